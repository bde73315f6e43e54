"""Doing what an earlier run did, with its test set as it is now."""

from collections.abc import Sequence
from dataclasses import replace

from turnproof.model.errors import NotFound
from turnproof.model.run import Run
from turnproof.workspace.access import Action
from turnproof.workspace.running.expansion import with_variants
from turnproof.workspace.running.planning import Plan, RunOptions, agent_for, new_plan
from turnproof.workspace.running.replanning import plan_rerun
from turnproof.workspace.sets import find_set, read_set
from turnproof.workspace.workspace import Workspace


def plan_again(workspace: Workspace, earlier: Run, case_ids: Sequence[str] = ()) -> Plan:
    """A run with an earlier one's agent, choice of cases and options.

    With `case_ids` it has just those, once each, with their own checks. If the set no longer has them, they
    are run as the earlier run froze them.
    """
    workspace.access.require(Action.RUN, earlier.agent)
    earlier = workspace.store.runs.get(earlier.id) or earlier  # with any settings that were withheld
    settings, chosen = earlier.settings, earlier.settings.chosen
    # A partial run from an earlier release does not say how its cases and checks were chosen.
    is_choice_unknown = settings.varied and not (
        chosen.tags or chosen.exclude_tags or chosen.case_ids or chosen.replaces_checks
    )
    if earlier.set_id is None or (is_choice_unknown and not case_ids):
        return _as_frozen(workspace, earlier, case_ids)
    stored = find_set(workspace, earlier.set_id)
    test_set = read_set(workspace, stored)
    present = {case.id for case in (*test_set.cases, *with_variants(test_set).cases)}
    if not present.issuperset(case_ids):
        return _as_frozen(workspace, earlier, case_ids)
    options = RunOptions(
        checks=workspace.store.snapshots.read(earlier.snapshot, 0, 0).checks
        if chosen.replaces_checks
        else (),
        tags=chosen.tags,
        exclude_tags=chosen.exclude_tags,
        case_ids=[case_id for case_id in chosen.case_ids if case_id in present],
        concurrency=None if settings.regrades else chosen.concurrency,
        repeat=settings.repeat,
        profile=_profile_of(workspace, earlier),
    )
    if case_ids:
        options = replace(options, case_ids=case_ids, tags=(), exclude_tags=(), checks=(), repeat=1)
    elif chosen.case_ids and not options.case_ids:
        raise NotFound(f'The cases of this run have been deleted from "{stored.name}". Rerun it instead.')
    return new_plan(workspace, test_set, stored, agent_for(workspace, earlier.agent), options)


def _profile_of(workspace: Workspace, run: Run) -> str | None:
    """A profile is its owner's identity, so someone else gets the set's own."""
    is_own = workspace.actor.local or workspace.actor.id == run.started_by
    return run.settings.profile if is_own else None


def _as_frozen(workspace: Workspace, earlier: Run, case_ids: Sequence[str]) -> Plan:
    plan = plan_rerun(workspace, earlier, (), RunOptions(case_ids=case_ids))
    plan.notices.append(f"This uses the cases as they were in run {earlier.id}.")
    return plan
