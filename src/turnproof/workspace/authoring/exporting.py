"""Taking sets and results out as files."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path, PureWindowsPath

from turnproof.formats.attached_files import MOST_EXPORTED_BYTES, for_export
from turnproof.formats.files import write_atomically
from turnproof.formats.imported import ReadOptions, Stamp
from turnproof.formats.reading import read_path
from turnproof.formats.writing import OWN_LAYOUT, check_layout, write_run, write_set
from turnproof.model.advice import advise, joined
from turnproof.model.errors import NotFound, TurnproofError
from turnproof.model.stored import StoredSet
from turnproof.model.testset import TestSet
from turnproof.workspace.overwriting import (
    check_not_needed,
    check_report_target,
    check_set_target,
    files_of_sets,
)
from turnproof.workspace.results.gating import full_report
from turnproof.workspace.results.runs import find_run
from turnproof.workspace.sets import find_set, list_sets, read_set
from turnproof.workspace.workspace import Workspace

SCHEMA_FILE = "turnproof.schema.json"
_RESERVED_NAME = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.I)


@dataclass(frozen=True, slots=True)
class Export:
    """Files by name, and what they could not hold."""

    files: dict[str, Iterable[bytes]]
    losses: list[str] = field(default_factory=list)


def file_name(name: str, ending: str) -> str:
    """A set's name as that of a file, on any system."""
    stem = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]+', "_", name)[:60].strip(" .") or "Test set"
    return f"{'_' if _RESERVED_NAME.fullmatch(stem.partition('.')[0]) else ''}{stem}{ending}"


def named_set(workspace: Workspace, stored: StoredSet) -> TestSet:
    """A stored set under the name that it is known by, so that an edited export updates this very set."""
    return read_set(workspace, stored).model_copy(update={"name": stored.name})


def set_files(
    workspace: Workspace,
    test_set: TestSet,
    name: str,
    layout: str = OWN_LAYOUT,
    stored: StoredSet | None = None,
) -> Export:
    """A set as the file of this name or, for Studio, as many files as its limits call for.

    The file names the `stored` version that it holds, except in Studio's layout, which has no place for it.
    """
    path = PureWindowsPath(name)
    check_layout(layout, path.suffix)
    if layout == OWN_LAYOUT:
        whole, left_out = for_export(test_set, workspace.store.files.read)
        limit = f"An export holds {MOST_EXPORTED_BYTES >> 20} MB of attached files."
        losses = [f"{limit} It only names {', '.join(left_out)}."] if left_out else []
        return Export({name: write_set(whole, path.suffix, Stamp.of(stored) if stored else None)}, losses)
    from turnproof.formats.studio.templates import fill_templates

    filled = fill_templates(test_set)
    if not filled.files:
        raise TurnproofError("\n".join(["Studio's templates can hold no case of this set.", *filled.losses]))
    return Export(
        {f"{path.stem}{part}{path.suffix}": [data] for part, data in filled.files.items()}, filled.losses
    )


def export_set(
    workspace: Workspace,
    test_set: TestSet,
    path: Path | None = None,
    layout: str = OWN_LAYOUT,
    *,
    force: bool = False,
    stored: StoredSet | None = None,
) -> tuple[list[Path], list[str]]:
    """Writes a set. Gives the files that were written, and what they could not hold."""
    workspace.access.require_local("write a file")
    path = _destination(path, test_set.name, ".yaml" if layout == OWN_LAYOUT else ".csv")
    check_not_needed(path)
    export = set_files(workspace, test_set, path.name, layout, stored)
    paths = [path.with_name(name) for name in export.files]
    if taken := [each for each in paths if each != path and each.exists()]:
        raise TurnproofError(
            f"{taken[0]} exists, and you did not name it. Remove it, or choose another name."
        )
    for each, chunks in zip(paths, export.files.values(), strict=True):
        content = b"".join(chain(_schema_pointer(each), chunks))
        if not force:
            check_set_target(workspace, each, test_set, content)
        write_atomically(each, [content])
    return paths, export.losses


def export_run(
    workspace: Workspace,
    run_ref: str,
    path: Path | None = None,
    layout: str = OWN_LAYOUT,
    *,
    force: bool = False,
) -> Path:
    """Writes a run, by default as a CSV that is named after its set."""
    workspace.access.require_local("write a file")
    run = find_run(workspace, run_ref)
    path = _destination(path, run.set_name, ".csv")
    if force:
        check_not_needed(path)
    else:
        check_report_target(path, set_files=files_of_sets(workspace), studio_layout=layout != OWN_LAYOUT)
    write_atomically(path, write_run(full_report(workspace, run), path.suffix, layout))
    return path


def export_either(
    workspace: Workspace,
    source: str,
    path: Path | None,
    layout: str = OWN_LAYOUT,
    sheet: str | None = None,
    *,
    force: bool = False,
) -> tuple[list[Path], list[str]]:
    """Writes the stored set, the file or the run that `source` names. Gives the files, and remarks."""
    workspace.access.require_local("write a file")
    is_stored = any(source in (stored.id, stored.name) for stored in list_sets(workspace))
    if source != "last" and is_stored:
        stored = find_set(workspace, source)
        return export_set(workspace, named_set(workspace, stored), path, layout, force=force, stored=stored)
    if source == "last" or not Path(source).exists():
        try:
            return [export_run(workspace, source, path, layout, force=force)], []
        except NotFound:
            if source == "last":
                raise
            advice = advise(
                "Look in their lists.", command="`turnproof sets` and `turnproof runs`", page="runs"
            )
            raise NotFound(joined(f'There is no file, stored set or run "{source}".', advice)) from None
    if path:
        check_not_needed(path, [source])
    from turnproof.workspace.running.planning import one_set

    imported = read_path(source, ReadOptions(sheet=sheet))
    paths, losses = export_set(workspace, one_set(imported, Path(source).stem), path, layout, force=force)
    has_replies = len(imported.every_set()) > len(imported.sets)
    only = [f"{source}: only its questions are exported, not its replies."] if has_replies else []
    return paths, [*map(str, imported.notes), *only, *losses]


def _destination(path: Path | None, name: str, ending: str) -> Path:
    """The file that was named. Without one, a name that replaces nothing."""
    if path is not None and not path.is_dir():
        return path
    names = (file_name(name, f" ({number}){ending}" if number > 1 else ending) for number in count(1))
    return next(free for free in ((path or Path()) / each for each in names) if not free.exists())


def _schema_pointer(path: Path) -> Iterator[bytes]:
    """The comment by which editors find the schema, if there is one in the file's folder or above it."""
    whole = path.resolve()
    schemas = [folder / SCHEMA_FILE for folder in whole.parents if (folder / SCHEMA_FILE).is_file()]
    if schemas and path.suffix.lower() in (".yaml", ".yml"):
        relative = Path(os.path.relpath(schemas[0], whole.parent)).as_posix()
        yield f"# yaml-language-server: $schema={relative}\n".encode()


def write_template(path: Path, layout: str = OWN_LAYOUT, *, conversations: bool = False) -> None:
    """Writes a blank file to fill in, never over another."""
    from turnproof.formats.blanks import write_blank

    if path.exists():
        raise TurnproofError(f"{path} exists, and a blank would replace it. Choose another name.")
    blank = write_blank(path.stem, path.suffix, layout, conversations=conversations)
    write_atomically(path, chain(_schema_pointer(path), blank))


def case_id_of(workspace: Workspace, stored: StoredSet, case: str) -> str:
    """The id of the one case with this id, name, or number from 1."""
    cases = read_set(workspace, stored).identify().cases
    found = [index for index, each in enumerate(cases) if case in (each.id, each.title)]
    found = found or [index for index in range(len(cases)) if case == str(index + 1)]
    if len(found) != 1:
        numbers = ", ".join(str(index + 1) for index in found[:20]) or f"1 to {len(cases):,}"
        raise NotFound(f'"{stored.name}" has {len(found) or "no"} cases "{case}". Give a number: {numbers}.')
    return str(cases[found[0]].id)
