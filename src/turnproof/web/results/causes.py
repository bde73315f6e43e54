"""Causes on a page. Finding them among many results takes a while, so the page does not wait for that."""

from collections.abc import Callable
from contextlib import suppress
from threading import Lock, Thread

from fastapi import Response

from turnproof.model.causes import SharedCause
from turnproof.model.comparison import Comparison
from turnproof.model.errors import TurnproofError
from turnproof.model.run import Run
from turnproof.workspace.results.causes import causes_of, takes_a_while
from turnproof.workspace.workspace import Workspace

_finding = Lock()
"""One search at a time. A page that finds it held asks again with its next refresh."""


def page_with_causes(
    workspace: Workspace,
    run: Run,
    draw: Callable[[list[SharedCause] | None], Response],
    comparison: Comparison | None = None,
) -> Response:
    """Draws a page with the causes of a run or a comparison, or with None while they are being found."""

    def find() -> list[SharedCause]:
        return comparison.causes if comparison else causes_of(workspace, run)

    def find_unless_busy() -> None:
        if _finding.acquire(blocking=False):
            try:
                with suppress(TurnproofError):  # the page itself reports a run or a store that is gone
                    find()
            finally:
                _finding.release()

    if not takes_a_while(workspace, run, comparison):
        return draw(find())
    response = draw(None)
    Thread(target=find_unless_busy, daemon=True).start()  # a server that is stopping need not wait for it
    return response
