"""Running a test set, or grading real users' conversations, at set times."""

import asyncio
import logging
import math
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from hashlib import blake2b
from itertools import pairwise
from secrets import token_hex
from typing import TypedDict
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterError, croniter

from turnproof.model.base import now
from turnproof.model.errors import Conflict, Forbidden, NotFound, TurnproofError
from turnproof.model.run import RunStatus
from turnproof.model.sampling import Sampling
from turnproof.model.text import quote
from turnproof.net.secrets import Secrets
from turnproof.store.outages import user_message
from turnproof.store.schedules import Schedule
from turnproof.workspace.access import Action
from turnproof.workspace.actors import actor_by_id, on_behalf_of
from turnproof.workspace.connections import choose_agent, named_profile
from turnproof.workspace.fields import refuse_fields
from turnproof.workspace.results.baselines import default_base
from turnproof.workspace.running.confirming import ask_to_confirm
from turnproof.workspace.running.driver import store_for_workers
from turnproof.workspace.running.planning import Plan, RunOptions, plan_stored
from turnproof.workspace.running.production import check_sampling, plan_from_dataverse
from turnproof.workspace.running.production_cases import NoConversations
from turnproof.workspace.running.production_dataverse import dataverse_of
from turnproof.workspace.sets import find_set
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace

_MOST_AN_AGENT = 100
_TURNS_LOOKED_AT = 200
# croniter also takes seconds, years and random times.
_FIELD = re.compile(r"(?:[0-9*,/#L-]|[a-z]{3}){1,200}", re.IGNORECASE)
# cron reads "9-9" as 9, and croniter as every hour.
_RANGE_OF_ONE = re.compile(r"\b(\w+)-\1\b(?:/\d+)?", re.IGNORECASE)
_CRON_ADVICE = 'Give the minute, hour, day, month and weekday, as in "0 6 * * mon-fri".'

log = logging.getLogger(__name__)


@cache
def time_zones() -> list[str]:
    """The names of the time zones."""
    return sorted(available_timezones() - {"localtime", "Factory"})


def next_time(cron: str, time_zone: str, after: datetime) -> datetime:
    """The first time after a moment. A set hour that comes twice, as clocks go back, counts once."""
    times = croniter(_RANGE_OF_ONE.sub(r"\1", cron), after.astimezone(ZoneInfo(time_zone)))
    found: datetime = times.get_next(datetime)
    while found.fold and not cron.split()[1].startswith("*"):
        found = times.get_next(datetime)
    return found.astimezone(UTC)


def _cron_problem(cron: str) -> str | None:
    fields = cron.split()
    if len(fields) != 5 or not all(map(_FIELD.fullmatch, fields)) or not croniter.is_valid(cron):
        return f"{quote(cron, 60)} is not a cron expression. {_CRON_ADVICE}"
    try:
        next_time(cron, "UTC", now())
    except CroniterError:
        return f"{quote(cron, 60)} names a date that never comes. {_CRON_ADVICE}"
    return None


def list_schedules(workspace: Workspace, agent: str) -> list[Schedule]:
    """An agent's schedules. Only a schedule's maker sees why it failed, since it ran with their identity."""
    workspace.access.require(Action.VIEW, agent)
    return [_as_seen(workspace, each) for each in workspace.store.schedules.of(agent)]


def is_own(workspace: Workspace, schedule: Schedule) -> bool:
    """Whether the schedule runs as the actor."""
    return workspace.actor.local or schedule.made_by == workspace.actor.id


def maker_of(workspace: Workspace, schedule: Schedule) -> str:
    """The name of the person that a schedule runs as."""
    maker = actor_by_id(workspace, schedule.made_by)
    return "The server's own user" if maker.local else maker.name


def _as_seen(workspace: Workspace, schedule: Schedule) -> Schedule:
    if is_own(workspace, schedule) or not schedule.problem:
        return schedule
    return replace(schedule, problem="Its last run could not start. Whoever made the schedule can see why.")


def add_schedule(
    workspace: Workspace,
    agent: str,
    test_set: str | Sampling,
    cron: str,
    time_zone: str,
    profile: str | None = None,
    *,
    confirm: bool = False,
) -> Schedule:
    """Schedules a stored set, by name or id, or a sample of real conversations.

    It runs as the actor, for as long as they may do that.
    """
    workspace.access.require(Action.RUN, agent)
    agent, cron = choose_agent(workspace, agent), " ".join(cron.split())
    problems = {"cron": _cron_problem(cron)}
    if time_zone not in time_zones():
        problems["time_zone"] = f'There is no time zone {quote(time_zone, 60)}. Give one like "Europe/Paris".'
    refuse_fields(((name,), problem) for name, problem in problems.items() if problem)
    schedules, set_id, production = workspace.store.schedules, None, None
    if isinstance(test_set, Sampling):
        production, profile = _checked_sampling(workspace, agent, test_set, cron), None
    else:
        set_id = find_set(workspace, test_set, agent).id
    if profile:
        named_profile(workspace, profile, Secrets())
    if len(schedules.of(agent)) >= _MOST_AN_AGENT:
        raise TurnproofError(f"An agent has at most {_MOST_AN_AGENT} schedules. Delete one first.")
    schedule = Schedule(
        id=token_hex(6),
        agent=agent,
        set_id=set_id,
        production=production,
        confirm=confirm and production is None,
        cron=cron,
        time_zone=time_zone,
        profile=profile or None,
        made_by=workspace.actor.id,
        made_at=now(),
        next_at=next_time(cron, time_zone, now()),
    )
    if existing := schedules.add(schedule):
        whose = "You have" if is_own(workspace, existing) else f"{maker_of(workspace, existing)} has"
        work = "grades real conversations" if production else "runs this test set"
        paused = "" if existing.next_at else " It is paused: resume it."
        raise Conflict(f"{whose} a schedule that {work} at these times already.{paused}")
    return schedule


def _checked_sampling(workspace: Workspace, agent: str, sampling: Sampling, cron: str) -> Sampling:
    """Unless it is given, the period is the longest wait between two turns, so that none of it is missed."""
    workspace.access.require(Action.MONITOR, agent)
    if sampling.source != "dataverse":
        raise TurnproofError("A schedule takes conversations from Dataverse. Send a log when it is ready.")
    check_sampling(sampling)
    dataverse_of(workspace, agent, Secrets())
    times = [now()]
    for _ in range(_TURNS_LOOKED_AT):
        times.append(next_time(cron, "UTC", times[-1]))
    hours = math.ceil(max(later - earlier for earlier, later in pairwise(times[1:])) / timedelta(hours=1))
    period = f"{hours}h" if hours % 24 else f"{hours // 24}d"
    return sampling.model_copy(update={"since": sampling.since or period})


def _to_change(workspace: Workspace, agent: str, schedule_id: str) -> Schedule:
    workspace.access.require(Action.VIEW, agent)
    schedule = workspace.store.schedules.get(schedule_id)
    if schedule is None or schedule.agent != agent:
        raise NotFound(f"{agent} has no schedule {quote(schedule_id, 40)}.")
    if not (is_own(workspace, schedule) or workspace.access.may(Action.CONFIGURE, agent)):
        raise Forbidden("Only whoever made a schedule, or an owner of the agent, may change it.")
    return schedule


def pause_schedule(workspace: Workspace, agent: str, schedule_id: str, paused: bool) -> Schedule:
    """Pauses a schedule, or lets it go on from now."""
    schedule = _to_change(workspace, agent, schedule_id)
    if not (paused or is_own(workspace, schedule)):
        raise Forbidden("A schedule runs as whoever made it, so only they may start it again.")
    next_at = None if paused else schedule.next_at or next_time(schedule.cron, schedule.time_zone, now())
    workspace.store.schedules.set_next(schedule.id, next_at)
    return _as_seen(workspace, replace(schedule, next_at=next_at))


def delete_schedule(workspace: Workspace, agent: str, schedule_id: str) -> None:
    """Deletes a schedule. Its runs are kept."""
    workspace.store.schedules.delete(_to_change(workspace, agent, schedule_id).id)
    record(workspace, AuditEvent.DELETED, f"Schedule {schedule_id}", agent)


def due_schedules(workspace: Workspace) -> list[tuple[str, str]]:
    """The id of each schedule whose time has come, with that time."""
    return [(each.id, str(each.next_at)) for each in workspace.store.schedules.due(now())]


class Fired(TypedDict):
    """What came of one turn of a schedule. It has neither if the schedule was changed meanwhile."""

    run_id: str | None
    failed: bool


async def fire(workspace: Workspace, schedule_id: str, due_at: str) -> Fired:
    """Stores the run that is due at a time, once however often this is called."""
    store, schedules = workspace.store, workspace.store.schedules
    schedule = await asyncio.to_thread(schedules.get, schedule_id)
    if schedule is None or str(schedule.next_at) != due_at:
        return Fired(run_id=None, failed=False)
    run_id, problem = blake2b(f"{schedule_id} {due_at}".encode(), digest_size=5).hexdigest(), None
    failed = False
    try:
        if not await asyncio.to_thread(store.runs.get, run_id):
            theirs = await asyncio.to_thread(on_behalf_of, workspace, schedule.made_by)
            await store_for_workers(theirs, await asyncio.to_thread(_plan, theirs, schedule, run_id))
    except Exception as error:
        problem, failed = user_message(error), not isinstance(error, NoConversations)
        log.warning("Schedule %s of %s started no run.", schedule.id, schedule.agent)
    started, next_at = None if problem else run_id, next_time(schedule.cron, schedule.time_zone, now())
    await asyncio.to_thread(schedules.advance, schedule, next_at, started, problem)
    return Fired(run_id=started, failed=failed)


def _plan(workspace: Workspace, schedule: Schedule, run_id: str) -> Plan:
    if not workspace.access.may(Action.RUN, schedule.agent):
        raise Forbidden(f"Whoever made this schedule may no longer run {schedule.agent}.")
    last = workspace.store.runs.get(schedule.last_run) if schedule.last_run else None
    if last and last.status == RunStatus.RUNNING:
        raise Conflict(f"Its last run, {last.id}, was still running, so this turn was left out.")
    options = RunOptions(agent=schedule.agent, profile=schedule.profile)
    if schedule.production:
        plan = plan_from_dataverse(workspace, schedule.production, options)
    else:
        plan = plan_stored(workspace, find_set(workspace, schedule.set_id or ""), options)
    plan.run.id = run_id
    plan.run.settings.schedule = schedule.id
    if schedule.confirm and (baseline := default_base(workspace, plan.run)):
        ask_to_confirm(plan.run, baseline.id)
    return plan
