"""The files that `-o` names.

CI publishes a report whatever the exit status, so an earlier one is moved away before anything can go wrong.
It may be the only record of its run, so it is deleted only once the command has done its work. The baseline
is not moved: only a run that meets its gate replaces it.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from turnproof.cli.screen import note
from turnproof.formats.files import write_atomically
from turnproof.formats.run_json import RunReport
from turnproof.formats.writing import write_run
from turnproof.model.errors import TurnproofError
from turnproof.workspace.config import Config
from turnproof.workspace.overwriting import check_report_target, files_of_sets, is_same_file
from turnproof.workspace.workspace import Workspace, data_folder

_EARLIER_REPORTS = "earlier-reports"


@dataclass(slots=True)
class Replacement:
    """What the block of `replacing_reports` says of the reports that it wrote."""

    is_whole: bool = True
    """Whether they can stand in for the earlier ones. Those of a run that ended early cannot."""


@contextmanager
def replacing_reports(
    paths: Sequence[Path], inputs: Sequence[str], check_ending: Callable[[Path], None]
) -> Iterator[Replacement]:
    """Moves away the earlier reports at these paths. Those written within the block get their permissions.

    Raises if a report may not be written to one of the paths, but moves the others first.
    """
    set_files = _set_files() if any(path.exists() for path in paths) else []
    modes: dict[Path, int] = {}
    moved: dict[Path, Path] = {}
    problems = []
    for path in paths:
        try:
            check_ending(path)
            check_report_target(path, inputs, set_files)
        except TurnproofError as problem:
            problems.append(str(problem))
            continue
        # A file that is open in Excel may be closed by the time it is written. If not, that says so.
        with suppress(OSError):
            if path.is_file():
                modes[path] = path.stat().st_mode
                moved[path] = _move_away(path)
    replacement, is_replaced = Replacement(), False
    try:
        if problems:
            raise TurnproofError("\n".join(problems))
        yield replacement
        is_replaced = replacement.is_whole
    finally:
        for path, mode in modes.items():
            with suppress(OSError):
                path.chmod(mode)
        for path, kept in moved.items():
            if is_replaced:
                shutil.rmtree(kept.parent, ignore_errors=True)
            else:
                note(f"The earlier {path} is kept as {kept}.")


def _move_away(path: Path) -> Path:
    """Moves a report into a folder of its own, where a retry cannot overwrite it. Gives its new path."""
    settings = Config.find(Path.cwd())
    try:
        parent = data_folder(settings.parent if settings else Path.cwd()) / _EARLIER_REPORTS
        parent.mkdir(exist_ok=True)
    except TurnproofError, OSError:
        parent = None  # the workspace is read-only, so the system's temporary folder must do
    kept = Path(tempfile.mkdtemp(dir=parent)) / path.name
    try:
        shutil.move(path.resolve(), kept)
    except OSError:
        shutil.rmtree(kept.parent, ignore_errors=True)
        raise
    return kept


def _set_files() -> list[Path]:
    # Broken settings are reported later, and must not save an old report.
    with suppress(TurnproofError), Workspace.open() as workspace:
        return files_of_sets(workspace)
    return []


def is_baseline(path: Path, baseline: str | None) -> bool:
    """Whether `-o` names the file that `--baseline` does."""
    return baseline is not None and is_same_file(path, baseline)


def write_reports(report: RunReport, paths: Sequence[Path], baseline: str | None) -> None:
    """Writes a run to paths that `replacing_reports` accepted, or to its baseline if it met its gate."""
    for path in paths:
        if report.unmet and is_baseline(path, baseline):
            note(
                f"{path} stays the baseline, because this run missed its gate. "
                f"To accept the run instead: `turnproof export {report.run.id} -o {path}`."
            )
        else:
            write_atomically(path, write_run(report, path.suffix))
            note(f"Wrote {path}.")
