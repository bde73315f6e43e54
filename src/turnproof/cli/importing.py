"""What `import` reports."""

from collections.abc import Iterator
from typing import Any

from turnproof.cli.screen import dim, emit_json, note, safe, say
from turnproof.formats.import_json import set_listing
from turnproof.formats.imported import Detected, Imported
from turnproof.formats.run_json import run_data
from turnproof.model.summary import percent
from turnproof.model.text import count, shorten
from turnproof.workspace.authoring.transfer import Kept, import_notes, sets_in
from turnproof.workspace.results.runs import summary_of
from turnproof.workspace.workspace import Workspace

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_PREVIEW = 5

Stored = tuple[Workspace, Kept]


def report_import(imported: Imported, file: str, stored: Stored | None, *, as_json: bool) -> None:
    """Says how a file was read, and what was stored of it."""
    notes = import_notes(imported, file)
    for remark in notes:
        note(str(remark))
    if as_json:
        emit_json(_data(imported, stored) | {"notes": notes, "detected": imported.detected})
    else:
        how = dict.fromkeys(map(_how, imported.detected))
        say(*map(dim, how), *map(safe, _stored_lines(*stored) if stored else _preview(imported)))


def _data(imported: Imported, stored: Stored | None) -> dict[str, Any]:
    sets = [set_listing(test_set) for test_set in sets_in(imported)]
    if stored is None:
        return {"sets": sets, "runs": []}
    workspace, kept = stored
    for listing, saved in zip(sets, kept.sets, strict=True):
        listing |= {"name": saved.name, "id": saved.id, "version": saved.number}
    return {"sets": sets, "runs": [run_data(run, summary_of(workspace, run)) for run in kept.runs]}


def _how(detected: Detected) -> str:
    separator = detected.separator and _SEPARATORS.get(detected.separator, repr(detected.separator))
    facts = ", ".join(filter(None, (detected.dialect, detected.encoding, separator)))
    roles = [f'{role} = "{header}"' for role, header in detected.columns.items() if not role[-1].isdigit()]
    return f"Read as {facts}" + (
        f": {', '.join(roles)}." if roles and detected.dialect != "turnproof" else "."
    )


def _stored_lines(workspace: Workspace, kept: Kept) -> Iterator[str]:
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
