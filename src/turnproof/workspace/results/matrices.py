"""Putting runs side by side, and reading the replies that the actor may see there."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from turnproof.formats.files import write_atomically
from turnproof.formats.run_json import RunReport
from turnproof.formats.writing import check_run_ending
from turnproof.model.comparison import Side
from turnproof.model.gates import objections
from turnproof.model.matrix import Matrix, check_run_count, side_by_side
from turnproof.model.run import GateOptions
from turnproof.workspace.overwriting import check_report_target
from turnproof.workspace.results.comparing import side_of
from turnproof.workspace.results.gating import present_objections
from turnproof.workspace.results.runs import find_run, report_of
from turnproof.workspace.workspace import Workspace


def matrix_of(workspace: Workspace, references: Sequence[str]) -> Matrix:
    """Stored runs or exported ones, side by side. It reads rows when asked, so keep the workspace open."""
    check_run_count(len(references))
    sides = [side_of(workspace, reference) for reference in references]
    return side_by_side(sides, [_objections(workspace, side) for side in sides])


def stored_matrix(workspace: Workspace, references: Sequence[str]) -> Matrix:
    """The same of stored runs alone, for a server, where no name may stand for a file."""
    check_run_count(len(references))
    return matrix_of(workspace, [find_run(workspace, reference).id for reference in references])


def _objections(workspace: Workspace, side: Side) -> list[str]:
    if side.snapshot:
        return present_objections(workspace, side.run)
    options = side.run.settings.gate_options or GateOptions()
    regressions = options.regressions if options.baseline else None
    return objections(side.run, side.summary, lambda: side.outcomes, options.min_pass_rate, regressions)


def reports_of(workspace: Workspace, matrix: Matrix) -> list[RunReport | None]:
    """Each run's replies. There are none for a run from a file, or one that the actor may not read."""
    sides = [column.side for column in matrix.columns]
    return [
        report_of(workspace, side.run) if side.snapshot and workspace.access.may_read(side.run) else None
        for side in sides
    ]


def matrix_file(workspace: Workspace, matrix: Matrix, ending: str) -> Iterator[bytes]:
    """A matrix in the format that an ending such as `.html` names."""
    from turnproof.formats.reports.matrix import write_matrix

    check_run_ending(ending)
    return write_matrix(matrix, reports_of(workspace, matrix), ending.lower())


def export_matrix(workspace: Workspace, matrix: Matrix, path: Path) -> None:
    """Writes a matrix to a file."""
    workspace.access.require_local("write a file")
    check_report_target(path)
    write_atomically(path, matrix_file(workspace, matrix, path.suffix))
