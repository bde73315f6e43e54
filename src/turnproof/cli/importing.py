"""What `import` asks and reports."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import typer

from turnproof.cli.screen import dim, emit_json, note, safe, say
from turnproof.formats.imported import Detected, Imported, set_listing
from turnproof.formats.run_json import RunFigures
from turnproof.model.summary import percent
from turnproof.model.text import count, shorten
from turnproof.workspace.authoring.importing import (
    Destination,
    StoredImport,
    import_notes,
    sets_in,
    store_imported,
)
from turnproof.workspace.authoring.updating import Answers, CaseChange, Choice, Clashes, UpdateReport
from turnproof.workspace.results.runs import summary_of
from turnproof.workspace.workspace import Workspace

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_PREVIEW = 5
_CHANGES = 20

Stored = tuple[Workspace, StoredImport]


def store_asking(
    workspace: Workspace, imported: Imported, file: str, to: Destination, *, may_ask: bool
) -> StoredImport:
    """Stores a file. At a terminal it asks about each clash; elsewhere a clash is an error."""
    choices: dict[str, Choice] = {}
    while True:
        try:
            return store_imported(workspace, imported, file, to)
        except Clashes as error:
            if not (may_ask and sys.stdin.isatty() and sys.stdout.isatty()):
                raise
            choices |= {clash.key: _ask(clash) for clash in error.clashes}
            to = replace(to, answers=Answers(choices))


def _ask(clash: CaseChange) -> Choice:
    lines = [f"Clash: {clash}"]
    for side, text in (("Stored:", clash.stored), ("In the file:", clash.file)):
        lines += [f"  {side}", *(f"    {line}" for line in text.splitlines() or ["(nothing)"])]
    say(*map(safe, lines))
    return "file" if typer.confirm("Take the file's?", default=None) else "stored"


def report_import(
    imported: Imported, file: str, stored: Stored | None, updates: list[UpdateReport], *, as_json: bool
) -> None:
    """Says how a file was read, and what was stored of it."""
    notes = import_notes(imported, file, updates)
    for remark in notes:
        note(str(remark))
    if as_json:
        emit_json(
            _data(imported, stored) | {"notes": notes, "detected": imported.detected, "updates": updates}
        )
    else:
        how = dict.fromkeys(map(_how, imported.detected))
        changes = [line for update in updates for line in _update_lines(update)]
        outcome = _stored_lines(*stored) if stored else _preview(imported)
        say(*map(dim, how), *map(safe, changes), *map(safe, outcome))


def _update_lines(update: UpdateReport) -> Iterator[str]:
    yield f'In "{update.name}": {update.summary}.'
    outcomes = {None: "clash", "file": "clash, the file's taken", "stored": "clash, the stored one kept"}
    groups = (
        [f"{outcomes[clash.choice]}: {clash}" for clash in update.clashes],
        [f"{change.kind}: {change}" for change in update.changes],
        [f"kept as saved since the export: {change}" for change in update.kept],
    )
    for lines in groups:
        yield from (f"  {line}" for line in lines[:_CHANGES])
        if len(lines) > _CHANGES:
            yield f"  and {len(lines) - _CHANGES:,} more, which --json lists"


def _data(imported: Imported, stored: Stored | None) -> dict[str, Any]:
    sets = [set_listing(test_set) for test_set in sets_in(imported)]
    if stored is None:
        return {"sets": sets, "runs": []}
    workspace, kept = stored
    for listing, saved in zip(sets, kept.sets, strict=True):
        listing |= {"name": saved.name, "id": saved.id, "version": saved.number}
    return {"sets": sets, "runs": [RunFigures.of(run, summary_of(workspace, run)) for run in kept.runs]}


def _how(detected: Detected) -> str:
    separator = detected.separator and _SEPARATORS.get(detected.separator, repr(detected.separator))
    facts = ", ".join(filter(None, (detected.dialect, detected.encoding, separator)))
    roles = [f'{role} = "{header}"' for role, header in detected.columns.items() if not role[-1].isdigit()]
    return f"Read as {facts}" + (
        f": {', '.join(roles)}." if roles and detected.dialect != "turnproof" else "."
    )


def _stored_lines(workspace: Workspace, kept: StoredImport) -> Iterator[str]:
    for saved in kept.sets:
        version = f", as version {saved.number}" if saved.number > 1 else ""
        yield f'Imported "{saved.name}", {count(saved.cases, "case")}{version}.'
    for run in kept.runs:
        checks = summary_of(workspace, run).checks
        rates = ", ".join(f"{name} {percent(counts.pass_rate)}" for name, counts in checks.items())
        yield f'Imported run {run.id}, "{run.name}", {count(run.planned, "case")}: {rates}.'


def _preview(imported: Imported) -> Iterator[str]:
    for test_set in (*sets_in(imported), *(each.test_set for each in imported.recorded if each.grades)):
        yield f'"{test_set.name}", {count(len(test_set.cases), "case")}:'
        for case in test_set.cases[:_PREVIEW]:
            first = case.turns[0]
            yield f"  {shorten(first.said, 60)}" + (
                f" -> {shorten(first.expected, 60)}" if first.expected else ""
            )
    yield "Nothing was stored."
