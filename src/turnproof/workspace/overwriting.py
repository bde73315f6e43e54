"""Which files a command may replace.

A report may replace an earlier report, and a test set a copy of itself whose content is still at hand. Any
other file may be someone's only copy, so it is replaced only when they ask for that. The settings and a
command's own inputs are never replaced.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from turnproof.formats.recognising import is_report, is_set_schema
from turnproof.model.errors import BadInput, TurnproofError
from turnproof.model.testset import TestSet
from turnproof.workspace.config import FILE_NAME
from turnproof.workspace.sets import list_sets, read_set, set_versions
from turnproof.workspace.workspace import Workspace

_WAY_OUT = "Choose another name, or delete the file first."


def is_same_file(path: Path, other: Path | str) -> bool:
    """Whether two names lead to one existing file, through links too."""
    try:
        return path.samefile(other)
    except OSError:
        return False


def check_not_needed(path: Path, inputs: Iterable[Path | str] = ()) -> None:
    """Refuses to write to the settings, or to a file that the command reads."""
    if FILE_NAME in (path.name.lower(), path.resolve().name.lower()):
        raise TurnproofError(f"{path}: that name is for Turnproof's settings. Choose another name.")
    if any(is_same_file(path, each) for each in inputs):
        raise TurnproofError(f"{path} is the file that is read, and would be replaced. Choose another name.")


def has_content(path: Path) -> bool:
    """Whether replacing a file could lose anything."""
    return path.is_file() and path.stat().st_size > 0


def files_of_sets(workspace: Workspace) -> list[Path]:
    """The files that were run as test sets."""
    return [workspace.folder / stored.path for stored in list_sets(workspace) if stored.path]


def check_report_target(
    path: Path,
    inputs: Iterable[Path | str] = (),
    set_files: Iterable[Path] = (),
    *,
    studio_layout: bool = False,
) -> None:
    """Refuses to write a report over anything but an earlier report."""
    check_not_needed(path, inputs)
    if not has_content(path):
        return
    # A table of results can be run as a test set, and is then no mere report.
    if any(is_same_file(path, each) for each in set_files):
        raise TurnproofError(f"{path} is a test set, which the results would replace. Choose another name.")
    if not is_report(path, studio_layout=studio_layout):
        raise TurnproofError(f"{path} exists and is not an earlier report, so it is not replaced. {_WAY_OUT}")


def check_schema_target(path: Path) -> None:
    """Refuses to write the schema of a test set over anything but an earlier one."""
    check_not_needed(path)
    if has_content(path) and not is_set_schema(path):
        raise TurnproofError(
            f"{path} exists and is not Turnproof's schema, so it is not replaced. {_WAY_OUT}"
        )


def check_set_target(workspace: Workspace, path: Path, test_set: TestSet, content: bytes) -> None:
    """Refuses to write a set, as `content`, over a file that holds anything which would then be lost."""
    if has_content(path) and path.read_bytes() != content and not _is_spare_copy(workspace, path, test_set):
        raise TurnproofError(
            f'{path} exists and is not an unchanged export of "{test_set.name}", so it is not replaced. '
            "Choose another name, or add --force to replace it."
        )


def _is_spare_copy(workspace: Workspace, path: Path, test_set: TestSet) -> bool:
    """Whether a file holds only this set: as it is, or as one of its stored versions."""
    from turnproof.formats.reading import read_path

    try:
        imported = read_path(path)
    except BadInput:
        return False
    if len(imported.sets) != 1 or imported.recorded or imported.notes or _has_comments(path):
        return False
    held = imported.sets[0]
    if held.name != test_set.name:
        return False
    content = _content(held)
    if content == _content(test_set):
        return True
    namesakes = [stored for stored in list_sets(workspace) if stored.name == test_set.name]
    versions = [version for stored in namesakes for version in set_versions(workspace, stored.id)]
    alike = (version for version in versions if version.cases == len(held.cases))
    return any(_content(read_set(workspace, version)) == content for version in alike)


def _content(test_set: TestSet) -> dict[str, Any]:
    """What a person wrote in a set."""
    return test_set.model_dump(exclude={"name": True, "cases": {"__all__": {"id"}}})


def _has_comments(path: Path) -> bool:
    """Comments in YAML are in no stored version. The line that points editors to the schema is ours."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return False
    return re.search(rb"(?<!\S)#(?! yaml-language-server:)", path.read_bytes()) is not None
