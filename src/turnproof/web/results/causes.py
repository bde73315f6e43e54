"""Causes on a page. Finding them among many results takes a while, so the page does not wait for that."""

from collections.abc import Callable
from threading import Lock

from fastapi import Response
from starlette.background import BackgroundTask

from turnproof.model.causes import SharedCause
from turnproof.model.comparison import Comparison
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
                find()
            finally:
                _finding.release()

    if not takes_a_while(workspace, run, comparison):
        return draw(find())
    response = draw(None)
    response.background = BackgroundTask(find_unless_busy)
    return response
