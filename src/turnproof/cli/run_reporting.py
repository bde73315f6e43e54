"""What the commands that make a run share: carrying it out, printing it, and the exit status."""

import asyncio
import gc
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

import typer

from turnproof.cli.progress import LiveProgress
from turnproof.cli.report_files import is_baseline, replacing_reports, write_reports
from turnproof.cli.screen import COULD_NOT_RUN, GATE_NOT_MET, complain, emit, note, say
from turnproof.cli.views import comparison_lines, print_run
from turnproof.formats import run_json
from turnproof.formats.writing import check_run_ending
from turnproof.model.comparison import Side, compare
from turnproof.model.errors import TurnproofError
from turnproof.model.gates import check_percentage, verdict_of
from turnproof.model.run import Run, RunStatus
from turnproof.model.text import count
from turnproof.workspace.results import runs
from turnproof.workspace.results.baselines import warning_about
from turnproof.workspace.results.comparing import baseline_of, side_of
from turnproof.workspace.results.gating import apply_gate, full_report
from turnproof.workspace.running.driver import carry_out
from turnproof.workspace.running.planning import Plan, RunOptions
from turnproof.workspace.workspace import Workspace

_FAILURES_SHOWN = 20


@contextmanager
def on_sigterm(action: Callable[[], object]) -> Iterator[None]:
    """Within the block, SIGTERM calls `action` instead of ending the process."""
    if threading.current_thread() is not threading.main_thread():  # only the main thread gets signals
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda _number, _frame: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


async def cancelled_by_sigterm[T](work: Awaitable[T]) -> T:
    """Awaits some work, which SIGTERM cancels."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()

    def cancel() -> None:
        # GitHub sends SIGINT and then SIGTERM. Cancelling twice would drop what is being saved.
        if task and not task.cancelling():
            task.cancel()

    with on_sigterm(lambda: loop.call_soon_threadsafe(cancel)):
        return await work


@dataclass(frozen=True, slots=True)
class Ending:
    """What to do with a run once it has ended."""

    as_json: bool
    outputs: Sequence[Path] | None
    min_pass_rate: float | None
    baseline: str | None
    wait: bool = True
    source: str | None = None
    """What the command reads, which may be a file."""
    confirm: bool = False

    @property
    def has_gate(self) -> bool:
        """Whether a gate was given, in place of the default that every case passes."""
        return self.min_pass_rate is not None or bool(self.baseline)

    def mark_gated(self, run: Run) -> None:
        """Marks a gated run as unmet from its start, so that a killed one does not become a baseline."""
        run.settings.gate_unmet |= self.has_gate or bool(run.settings.gate)


def execute(planner: Callable[[Workspace], Plan | Run], ending: Ending) -> None:
    """Plans and carries out a run, reports it, and exits by its gate. A stored run is only reported."""
    reports = [path for path in ending.outputs or () if not is_baseline(path, ending.baseline)]
    inputs = [ending.source] if ending.source else []
    with replacing_reports(reports, inputs, lambda path: check_run_ending(path.suffix)) as replacement:
        run, unmet = _run_and_report(planner, ending)
        replacement.is_whole = run.status == RunStatus.COMPLETED
    _exit(run, unmet)


def read_baseline(workspace: Workspace, ending: Ending) -> Side | None:
    """Checks the gate's options and reads its baseline. Do this before the run, which would be the `last`."""
    check_percentage(ending.min_pass_rate)
    if ending.confirm and not ending.baseline:
        raise TurnproofError(
            "--confirm retries the cases that flipped against a baseline. Give --baseline too."
        )
    if not ending.baseline:
        return None
    baseline = baseline_of(workspace, ending.baseline).read_now()  # it may be deleted meanwhile
    note(warning_about(baseline.run) or _introduction_of(baseline))
    return baseline


def _run_and_report(planner: Callable[[Workspace], Plan | Run], ending: Ending) -> tuple[Run, list[str]]:
    with Workspace.open() as workspace:
        baseline = read_baseline(workspace, ending)
        with _kept_from_garbage_collection():
            plan = planner(workspace)
        if isinstance(plan, Run):
            return plan, _report(workspace, plan, baseline, ending)
        ending.mark_gated(plan.run)
        run = watch(workspace, plan, wait=ending.wait, confirm_against=baseline if ending.confirm else None)
        # A regrade would lack the retries.
        if not ending.confirm and (regrade := _regrade_with_a_judge(workspace, run)):
            regrade.run.settings.gate_unmet |= ending.has_gate
            run = watch(workspace, regrade, wait=ending.wait)
        with on_sigterm(lambda: None):  # the reports are all that is left to do
            return run, _report(workspace, run, baseline, ending)


def _regrade_with_a_judge(workspace: Workspace, run: Run) -> Plan | None:
    """The plan to grade the replies again, if some needed a judge and the user takes the built-in one."""
    if run.status != RunStatus.COMPLETED or not runs.summary_of(workspace, run).unknown:
        return None
    from turnproof.cli.judge_offer import offer_judge
    from turnproof.workspace.running.replanning import plan_regrade

    return plan_regrade(workspace, run, RunOptions()) if offer_judge(workspace, run) else None


@contextmanager
def _kept_from_garbage_collection() -> Iterator[None]:
    """For building what lives as long as the command, which every collection would only walk again."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def _introduction_of(baseline: Side) -> str:
    """Names the baseline, and says how many failures it accepts."""
    summary = baseline.summary
    if accepted := summary.failed + summary.error:
        return f"The baseline is run {baseline.run.id}. Its {count(accepted, 'failure')} will be accepted."
    return f"The baseline is run {baseline.run.id}."


def _report(workspace: Workspace, run: Run, baseline: Side | None, ending: Ending) -> list[str]:
    """Prints a run and writes its reports. Gives the gate's objections."""
    comparison = compare(baseline, side_of(workspace, run.id)) if baseline else None
    unmet = apply_gate(workspace, run, ending.min_pass_rate, comparison)
    report = replace(full_report(workspace, run, comparison), objections=unmet)
    if ending.as_json:
        changes = run_json.Changes.of(comparison) if comparison else None
        emit(run_json.write(report, run_json.GatedRun, gate=run_json.Gate.of(unmet), comparison=changes))
    else:
        print_run(workspace, run, failures=0 if run.status == RunStatus.ABORTED else _FAILURES_SHOWN)
        if comparison:
            say("", *comparison_lines(comparison))
    write_reports(report, ending.outputs or (), ending.baseline)
    return unmet


def _exit(run: Run, unmet: list[str]) -> None:
    if run.status == RunStatus.ABORTED:
        complain(f"\n{run.message}\nOnce that is mended, `turnproof resume {run.id}` finishes the run.")
        raise typer.Exit(COULD_NOT_RUN)
    if unmet:
        note(f"\n{verdict_of(unmet)}")
        if run.status != RunStatus.COMPLETED:
            note(f"`turnproof resume {run.id}` finishes the run.")
        raise typer.Exit(GATE_NOT_MET)


def watch(
    workspace: Workspace,
    plan: Plan,
    *,
    wait: bool = True,
    lines: bool = True,
    confirm_against: Side | None = None,
    on_interrupt: Callable[[], object] = lambda: None,
) -> Run:
    """Carries a plan out with live progress. After Ctrl-C or SIGTERM it gives the run as it was left."""
    # What an agent or a check in Python prints must not land in the JSON document.
    with redirect_stdout(sys.stderr), LiveProgress(lines=lines) as progress:
        if confirm_against:
            from turnproof.workspace.running.confirming import carry_out_and_confirm

            work = carry_out_and_confirm(workspace, plan, confirm_against, progress, wait=wait)
        else:
            work = carry_out(workspace, plan, progress, wait=wait)
        try:
            return asyncio.run(cancelled_by_sigterm(work))
        except KeyboardInterrupt, asyncio.CancelledError:
            on_interrupt()
            if progress.run is None:
                raise KeyboardInterrupt from None
            return runs.find_run(workspace, progress.run.id)
