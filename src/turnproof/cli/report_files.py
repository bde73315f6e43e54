"""The files that `-o` names.

CI publishes a report whatever the exit status, so an earlier one is removed before anything can go wrong. The
baseline is the exception: only a run that meets its gate replaces it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from turnproof.cli.screen import note
from turnproof.formats.files import write_atomically
from turnproof.formats.run_json import RunReport
from turnproof.formats.writing import write_run
from turnproof.model.errors import TurnproofError
from turnproof.workspace.overwriting import check_report_target, files_of_sets, is_same_file
from turnproof.workspace.workspace import Workspace


@contextmanager
def replacing_reports(
    paths: Sequence[Path], inputs: Sequence[str], check_ending: Callable[[Path], None]
) -> Iterator[None]:
    """Removes the earlier reports at these paths. Those written within the block get their permissions.

    Raises if a report may not be written to one of the paths, but removes the others first.
    """
    set_files = _set_files() if any(path.exists() for path in paths) else []
    modes: dict[Path, int] = {}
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
                path.resolve().unlink()
    if problems:
        raise TurnproofError("\n".join(problems))
    try:
        yield
    finally:
        for path, mode in modes.items():
            with suppress(OSError):
                path.chmod(mode)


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
