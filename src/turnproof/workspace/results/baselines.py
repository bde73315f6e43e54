"""Which run speaks for a test set, and which run is the baseline of a gate.

A regrade says nothing new of the agent, a stopped run lacks cases, and a run of one tag or with other checks
measures something else. So webhooks, the Compare page, Home and the trend all pass over such runs, by
`stands_for_its_set`.

A gate's baseline is the user's choice. But a run that missed its gate is marked, so that a retry of the same
command is not compared with the regression itself. A run that was given no gate and has failures is the
baseline only if it is no worse than the last run that was accepted.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from turnproof.model.errors import NotFound
from turnproof.model.run import GateOptions, Run, RunStatus
from turnproof.model.summary import Summary
from turnproof.store.runs import RunFilter
from turnproof.workspace.results.runs import (
    find_run,
    last_run,
    latest_runs,
    newest_first,
    summary_of,
    with_figures,
)
from turnproof.workspace.results.visibility import as_seen
from turnproof.workspace.workspace import Workspace


def stands_for_its_set(run: Run) -> bool:
    """Whether a run asked the agent all of its set, with the set's own checks, and came to its end."""
    return _asked_to_the_end(run) and not run.settings.varied


def _asked_to_the_end(run: Run) -> bool:
    return run.status == RunStatus.COMPLETED and not run.settings.regrades


def _completed_before(workspace: Workspace, run: Run) -> Iterator[Run]:
    """The earlier completed runs of the same set and agent, newest first."""
    which = RunFilter(
        [run.agent] if run.agent else workspace.access.visible_agents(),
        run.set_id,
        status=RunStatus.COMPLETED,
        set_name=None if run.set_id else run.set_name,
        before=run.started_at,
    )
    return (each for each in newest_first(workspace, which) if each.agent == run.agent)


def _bases_of(workspace: Workspace, run: Run) -> Iterator[Run]:
    """The earlier runs that a run can be measured against. A partial run serves only for runs like it."""
    for each in _completed_before(workspace, run):
        is_alike = _asked_to_the_end(each) and each.snapshot == run.snapshot
        if each.settings.profile == run.settings.profile and (stands_for_its_set(each) or is_alike):
            yield as_seen(workspace, each)


def default_base(workspace: Workspace, run: Run) -> Run | None:
    """The run that this one is compared with, unless someone chooses another."""
    return next(_bases_of(workspace, run), None)


def latest_of_each_set(workspace: Workspace, agent: str | None = None) -> list[tuple[Run, Summary]]:
    """For each set and agent, the newest run that stands for the set. Where none does, its newest run."""
    found = []
    for newest, summary in latest_runs(workspace, agent):
        earlier = None
        if not stands_for_its_set(newest):
            earlier = next(filter(stands_for_its_set, _completed_before(workspace, newest)), None)
        found += with_figures(workspace, [earlier]) if earlier else [(newest, summary)]
    return found


def history_up_to(workspace: Workspace, run: Run, limit: int) -> list[tuple[Run, Summary]]:
    """A run and those before it that it can be measured against, newest first."""
    return with_figures(workspace, [run, *islice(_bases_of(workspace, run), limit - 1)])


def last_not_refused(workspace: Workspace) -> Run:
    """The newest run of a test set, or its set's last that did not miss a gate."""
    which = RunFilter(workspace.access.visible_agents(), production=False)
    last = find_run(workspace, "last")
    if last.production:
        if not (test := last_run(workspace, which)):
            raise NotFound("No test set has been run yet, so there is no baseline.")
        last = find_run(workspace, test.id)
    if not last.settings.gate_unmet:
        return last
    which = replace(which, status=RunStatus.COMPLETED)
    # Another set's run comes second: the set may have been renamed, or the baseline imported.
    for candidates in (replace(which, set_name=last.set_name), which):
        for each in newest_first(workspace, candidates):
            if not (each.settings.gate_unmet or each.settings.from_dialogues):
                return find_run(workspace, each.id)
    raise NotFound(
        f"The last run, {last.id}, missed its gate, and no earlier run can be the baseline. "
        "To accept its results as the baseline, give its id in place of `last`."
    )


def last_accepted(workspace: Workspace, run: Run) -> Run | None:
    """This run, or the newest before it of its set and agent, that met a gate or passed every case.

    A gate from settings alone does not count. It applies to every run, so nobody chose to accept that one.
    """
    for each in chain([run], _bases_of(workspace, run)):
        if each.settings.gate_met and (each.settings.gate_options or not each.settings.gate):
            return each
        counts = summary_of(workspace, each).gated()
        if counts.passed == counts.total and not each.settings.gate_unmet:
            return each
    return None


def record_gate(workspace: Workspace, run: Run, *, met: bool, options: GateOptions | None = None) -> None:
    """Notes whether a run met its gate, and what the caller added to that gate."""
    for each in filter(None, (run, stored := workspace.store.runs.get(run.id))):
        each.settings.gate_unmet, each.settings.gate_met, each.settings.gate_options = not met, met, options
    if stored:
        workspace.store.runs.update(run.id, settings=stored.settings.model_dump())


def warning_about(baseline: Run) -> str | None:
    """What to tell whoever chose a baseline that missed its own gate."""
    if not baseline.settings.gate_unmet:
        return None
    return f"The baseline, run {baseline.id}, missed its own gate. What failed in it now counts as accepted."
