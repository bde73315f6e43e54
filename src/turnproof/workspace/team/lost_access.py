"""Ending the work that goes on in the name of someone who may no longer do it.

A run or a schedule calls the agent as whoever made it, long after the request that was checked. So whatever
can take a role away calls `end_forbidden_work` afterwards: a change of sharing, groups that change at a
sign-in, an administrator who steps down.
"""

from turnproof.model.run import Run, RunStatus
from turnproof.store.runs import RunFilter
from turnproof.workspace.access import Action
from turnproof.workspace.actors import actor_by_id, actor_of
from turnproof.workspace.connections import entries, every_entry
from turnproof.workspace.workspace import Workspace


def end_forbidden_work(workspace: Workspace, *, agent: str | None = None, person: str | None = None) -> None:
    """Stops the runs and pauses the schedules, of an agent or a person, that they may no longer run."""
    under_way = RunFilter([agent] if agent else None, status=RunStatus.RUNNING)
    for run in workspace.store.runs.newest(under_way):
        if person in (None, run.started_by):
            stop_if_forbidden(workspace, run)
    schedules = workspace.store.schedules
    names = [agent] if agent else every_entry(workspace, "agents")
    for name in names:
        for schedule in schedules.of(name):
            if person in (None, schedule.made_by) and not _may_run(workspace, schedule.made_by, name):
                schedules.set_next(schedule.id, None)


def stop_if_forbidden(workspace: Workspace, run: Run) -> bool:
    """Stops a run that its starter may no longer run, and says whether it did."""
    if _may_run(workspace, run.started_by, run.agent):
        return False
    workspace.store.runs.update(run.id, stop_requested=True)
    return True


def stop_runs_without_profile(workspace: Workspace, profile: str) -> None:
    """Stops the runs that speak as a profile which no longer serves their starter."""
    for run in workspace.store.runs.newest(RunFilter(status=RunStatus.RUNNING)):
        if profile in (run.settings.profile, *run.settings.case_profiles):
            theirs = workspace.acting_as(actor_by_id(workspace, run.started_by))
            if profile not in entries(theirs, "profiles"):
                workspace.store.runs.update(run.id, stop_requested=True)


def _may_run(workspace: Workspace, principal: str, agent: str | None) -> bool:
    account = workspace.store.accounts.get(principal)
    if account is None:  # the command line has no role to lose
        return True
    return workspace.acting_as(actor_of(account)).access.may(Action.RUN, agent)
