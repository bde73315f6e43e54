"""Carrying out `generate`, and printing its draft."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from turnproof.cli.screen import columns, emit_json, note, safe, say
from turnproof.formats.archives import files_at
from turnproof.formats.writing import OWN_LAYOUT, check_layout
from turnproof.model.errors import TurnproofError
from turnproof.model.stored import StoredSet
from turnproof.model.testset import TestSet
from turnproof.model.text import count, shorten
from turnproof.workspace.authoring.exporting import export_set
from turnproof.workspace.authoring.generate_set import (
    Request,
    draft_report,
    generate_draft,
    has_judge,
    store_draft,
)
from turnproof.workspace.config import FILE_NAME
from turnproof.workspace.workspace import Workspace

_CASES_SHOWN = 20


def generate_set(
    sources: Sequence[Path], agent: str | None, request: Request, output: Path | None, *, as_json: bool
) -> None:
    """Writes a draft, stores it, and reports it."""
    if output and not output.is_dir():
        _check_output(output)
    settings = [path for path in sources if path.name == FILE_NAME and path.is_file()]
    files = files_at([path for path in sources if path not in settings])
    with Workspace.open(settings[0].parent if settings else None) as workspace:
        if has_judge(workspace):
            note("Writing…")
        draft = asyncio.run(generate_draft(workspace, agent, request, files))
        stored = store_draft(workspace, agent, draft)
        if as_json:
            emit_json(draft_report(draft, stored))
        else:
            _print(draft.test_set, stored)
        for remark in draft.notes:
            note(remark.message)
        if output:
            paths, _ = export_set(
                workspace, draft.test_set.model_copy(update={"name": stored.name}), output, stored=stored
            )
            note(f"Wrote {paths[0]}.")


def _check_output(path: Path) -> None:
    """Checks the output path before any judge is paid. It could be a source, or a reviewed draft."""
    if path.exists():
        raise TurnproofError(f"{path} exists, and the draft would replace it. Choose another name.")
    check_layout(OWN_LAYOUT, path.suffix)


def _print(test_set: TestSet, stored: StoredSet) -> None:
    shown = test_set.cases[:_CASES_SHOWN]
    rows = [[safe(shorten(case.title, 60)), safe(shorten(case.source or "", 56))] for case in shown]
    say(*columns([["case", "source"], *rows]))
    if more := len(test_set.cases) - len(shown):
        say(f"… and {more:,} more")
    say(
        "",
        safe(f'Saved the draft "{stored.name}", with {count(stored.cases, "case")}.'),
        f"Review it in `turnproof serve`, then: turnproof run {stored.id}",
    )
