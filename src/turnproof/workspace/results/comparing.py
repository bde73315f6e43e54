"""Writing a comparison to a file."""

from importlib import import_module
from pathlib import Path

from turnproof.formats.files import write_atomically
from turnproof.formats.run_json import RunReport
from turnproof.model.comparison import Comparison, Side
from turnproof.model.errors import TurnproofError
from turnproof.workspace.results.runs import report_of
from turnproof.workspace.workspace import Workspace

_WRITERS = {".json": "run_json", ".xml": "reports.junit", ".md": "reports.markdown", ".html": "reports.html"}


def check_comparison_ending(path: Path) -> None:
    """Raises if a comparison cannot be written to a file of this name."""
    if path.suffix.lower() not in _WRITERS:
        endings = ", ".join(_WRITERS)
        raise TurnproofError(
            f'a comparison cannot be written as "{path.suffix}". End the name with one of: {endings}.'
        )


def export_comparison(workspace: Workspace, comparison: Comparison, path: Path) -> None:
    """Writes a comparison in the format that the file's ending names."""
    workspace.access.require_local("write a file")
    check_comparison_ending(path)
    write = import_module(f"turnproof.formats.{_WRITERS[path.suffix.lower()]}").write_comparison
    write_atomically(
        path, write(comparison, _report(workspace, comparison.base), _report(workspace, comparison.later))
    )


def _report(workspace: Workspace, side: Side) -> RunReport | None:
    """The run's replies, unless it is known only from an exported file."""
    run = workspace.store.runs.get(side.run.id)
    return report_of(workspace, run) if run else None
