"""Running a set on several agents, and printing runs as one matrix.

The agents are asked one after another, so that their latencies do not depend on each other.
"""

import asyncio
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from threading import Event

import typer

from turnproof.cli.report_files import is_baseline, replacing_reports
from turnproof.cli.run_reporting import Ending, on_sigterm, read_baseline, watch
from turnproof.cli.screen import (
    COULD_NOT_RUN,
    GATE_NOT_MET,
    bold,
    coloured,
    columns,
    complain,
    dim,
    emit,
    note,
    safe,
    say,
)
from turnproof.formats.reports.matrix import matrix_figures, outcome_of, write_json
from turnproof.formats.writing import check_run_ending
from turnproof.model.base import now
from turnproof.model.comparison import Side, compare
from turnproof.model.errors import TurnproofError
from turnproof.model.gates import verdict_of
from turnproof.model.matrix import KIND_TITLES, Matrix, MatrixRow, check_run_count, side_by_side
from turnproof.model.run import Run, RunStatus
from turnproof.model.text import shorten
from turnproof.workspace.results.comparing import side_of
from turnproof.workspace.results.gating import apply_gate
from turnproof.workspace.results.matrices import export_matrix, matrix_of
from turnproof.workspace.running.planning import Plan
from turnproof.workspace.running.run_start import connect_to_each
from turnproof.workspace.workspace import Workspace

_MOST_LISTED = 50


def compare_several(references: Sequence[str], outputs: Sequence[Path], *, as_json: bool) -> None:
    """Prints the matrix of runs that have been made already."""
    with replacing_reports(outputs, references, _check_ending), Workspace.open() as workspace:
        _report(workspace, matrix_of(workspace, references), outputs, as_json=as_json)


def run_on_each(agents: Sequence[str], planner: Callable[[Workspace, str], Plan], ending: Ending) -> None:
    """Makes a run for each agent, reports them as one matrix, and exits by the worst of their gates."""
    outputs, inputs = ending.outputs or (), [ending.source] if ending.source else []
    reports = [path for path in outputs if not is_baseline(path, ending.baseline)]
    with replacing_reports(reports, inputs, _check_ending) as replacement, Workspace.open() as workspace:
        check_run_count(len(agents))
        if len(reports) < len(outputs):
            raise TurnproofError("A matrix cannot replace the baseline. Write it to another file.")
        if ending.baseline == "last":
            raise TurnproofError("With several agents, `last` could be any one's run. Name the baseline.")
        baseline = read_baseline(workspace, ending)
        plans = [planner(workspace, agent) for agent in agents]
        with redirect_stdout(sys.stderr):  # an agent in Python may print as it is imported
            asyncio.run(connect_to_each(workspace, plans))
        runs, objections = _carry_out_each(workspace, plans, baseline, ending)
        with on_sigterm(lambda: None):  # the reports are all that is left to do
            matrix = side_by_side([side_of(workspace, run.id) for run in runs], objections)
            _report(workspace, matrix, outputs, as_json=ending.as_json)
        replacement.is_whole = all(run.status == RunStatus.COMPLETED for run in runs)
    _exit(matrix, runs)


def _check_ending(path: Path) -> None:
    check_run_ending(path.suffix)


def _carry_out_each(
    workspace: Workspace, plans: Sequence[Plan], baseline: Side | None, ending: Ending
) -> tuple[list[Run], list[list[str]]]:
    """The runs, and the objections to each. A stop exits, as a matrix that lacks an agent may look green."""
    runs, objections, interrupted = list[Run](), list[list[str]](), Event()
    for plan in plans:
        if runs and (interrupted.is_set() or runs[-1].status == RunStatus.STOPPED):
            kept = ", ".join(f"{run.id} on {run.agent}" for run in runs)
            note(f"\nStopped before {plan.run.agent} was asked, so there is no matrix. Runs kept: {kept}.")
            raise typer.Exit(GATE_NOT_MET)
        plan.run.started_at = now()
        ending.mark_gated(plan.run)
        against = baseline if ending.confirm else None
        run = watch(workspace, plan, wait=ending.wait, confirm_against=against, on_interrupt=interrupted.set)
        comparison = compare(baseline, side_of(workspace, run.id)) if baseline else None
        runs.append(run)
        objections.append(apply_gate(workspace, run, ending.min_pass_rate, comparison))
    return runs, objections


def _exit(matrix: Matrix, runs: Sequence[Run]) -> None:
    if matrix.objections:
        note(f"\n{verdict_of(matrix.objections)}")
    for run in runs:
        if run.status == RunStatus.ABORTED:
            complain(f"{run.agent}: {run.message}")
        if run.status != RunStatus.COMPLETED:
            note(f"`turnproof resume {run.id}` finishes the run on {run.agent}.")
    if any(run.status == RunStatus.ABORTED for run in runs):
        raise typer.Exit(COULD_NOT_RUN)
    if matrix.objections:
        raise typer.Exit(GATE_NOT_MET)


def _report(workspace: Workspace, matrix: Matrix, outputs: Sequence[Path], *, as_json: bool) -> None:
    if as_json:
        emit(write_json(matrix))
    else:
        say(*_matrix_lines(matrix))
    for path in outputs:
        export_matrix(workspace, matrix, path)
        note(f"Wrote {path}.")


def _matrix_lines(matrix: Matrix) -> Iterator[str]:
    """Each run's figures, then the cases that did not pass everywhere."""
    figures = [[safe(shorten(cell, 40)) for cell in row] for row in matrix_figures(matrix)]
    labels = figures[0][1:]
    yield from (
        "",
        bold(f"{matrix.name}, side by side"),
        "",
        *columns(figures, right=range(1, len(labels) + 1)),
    )
    for kind, indexes in matrix.by_kind.items():
        if indexes or kind == "differs":
            yield from ("", bold(f"{KIND_TITLES[kind]} ({len(indexes):,})"))
        if indexes and kind != "passed":
            yield from columns([[*labels, "case"], *map(_cells_of, matrix.rows(indexes[:_MOST_LISTED]))])
            if len(indexes) > _MOST_LISTED:
                yield dim(f"And {len(indexes) - _MOST_LISTED:,} more; --json lists them all.")
    if any(indexes for kind, indexes in matrix.by_kind.items() if kind != "passed"):
        yield from ("", dim("To read a whole conversation: `turnproof show RUN CASE`, with the case's name."))


def _cells_of(row: MatrixRow) -> list[str]:
    outcomes = [coloured(cell.worst.status if cell else "", outcome_of(cell)) for cell in row.cells]
    return [*outcomes, safe(shorten(row.name, 80)) + (dim("  edited") if row.is_edited else "")]
