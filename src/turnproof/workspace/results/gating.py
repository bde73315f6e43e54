"""A stored run's gate: applying it when the run ends, and saying later how the run stands."""

from dataclasses import replace
from functools import partial

from turnproof.formats.run_json import RunReport
from turnproof.model.comparison import Comparison
from turnproof.model.errors import NotFound
from turnproof.model.gates import check_percentage, objections, regressions_in
from turnproof.model.run import GateOptions, Run
from turnproof.workspace.results.baselines import history_up_to, record_gate
from turnproof.workspace.results.comparing import changes_between, require_test_run
from turnproof.workspace.results.runs import find_run, report_of, summary_of
from turnproof.workspace.workspace import Workspace

_IN_A_TREND = 30


def has_gate(run: Run) -> bool:
    """Whether the run has a gate in place of the default, that every case passes."""
    return bool(run.settings.gate or run.settings.gate_options)


def apply_gate(
    workspace: Workspace, run: Run, min_pass_rate: float | None = None, against: Comparison | None = None
) -> list[str]:
    """The objections to a run, given the caller's options. The verdict is recorded for `--baseline last`."""
    check_percentage(min_pass_rate)
    has_options = min_pass_rate is not None or against is not None
    if not has_options and run.settings.gate and (earlier := run.settings.gate_options):
        # Or else a plain `resume` would hold the run to its settings alone, which may be more lenient.
        unmet = present_objections(workspace, run)
        record_gate(workspace, run, met=not unmet, options=earlier)
        return unmet
    options = GateOptions(min_pass_rate=min_pass_rate)
    if against:
        require_test_run(against.base.run)
        options.baseline, options.regressions = against.base.run.id, regressions_in(against)
    unmet = _objections(workspace, run, options)
    if has_options or run.settings.gate or (run.settings.gate_unmet and not unmet):
        record_gate(workspace, run, met=not unmet, options=options if has_options else None)
    return unmet


def present_objections(workspace: Workspace, run: Run, baseline: Run | None = None) -> list[str]:
    """The objections to a run under the gate that it had, with any reviews and retries since.

    A `baseline` takes the place of its own.
    """
    options = (run.settings.gate_options or GateOptions()).model_copy()
    if baseline := baseline or stored_baseline(workspace, run):
        options.baseline = baseline.id
        options.regressions = regressions_in(changes_between(workspace, baseline, run))
    return _objections(workspace, run, options)


def update_gate(workspace: Workspace, run_id: str) -> None:
    """Records the verdict of a stored run's own gate, if it has one and its baseline is at hand."""
    run = workspace.store.runs.get(run_id)
    if run is None or not has_gate(run):
        return
    options, baseline = run.settings.gate_options or GateOptions(), stored_baseline(workspace, run)
    if baseline or not options.baseline:
        against = changes_between(workspace, baseline, run) if baseline else None
        apply_gate(workspace, run, options.min_pass_rate, against)


def stored_baseline(workspace: Workspace, run: Run) -> Run | None:
    """The baseline of the run's gate, unless it was a file, is deleted, or is hidden from the actor."""
    options = run.settings.gate_options
    try:
        return find_run(workspace, options.baseline) if options and options.baseline else None
    except NotFound:
        return None


def full_report(workspace: Workspace, run: Run, against: Comparison | None = None) -> RunReport:
    """A run's report with its gate, baseline and trend. `against` is for a baseline that may be a file."""
    report = replace(report_of(workspace, run), history=partial(history_up_to, workspace, run, _IN_A_TREND))
    baseline = stored_baseline(workspace, run)
    if baseline and against is None:
        against = changes_between(workspace, baseline, run)
    return replace(
        report,
        objections=present_objections(workspace, run) if has_gate(run) else None,
        comparison=against,
        baseline=report_of(workspace, baseline) if baseline and workspace.access.may_read(baseline) else None,
    )


def _objections(workspace: Workspace, run: Run, options: GateOptions) -> list[str]:
    outcomes = partial(workspace.store.results.outcomes, run)
    regressions = options.regressions if options.baseline else None
    return objections(run, summary_of(workspace, run), outcomes, options.min_pass_rate, regressions)
