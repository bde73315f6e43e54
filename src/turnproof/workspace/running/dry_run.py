"""What a run would send, and how long it would take. Nothing is sent, stored or connected."""

from pathlib import Path

from turnproof.formats.imported import ReadOptions
from turnproof.formats.reading import read_path
from turnproof.model.base import Model
from turnproof.model.gate_settings import GateSettings
from turnproof.model.rate import parse_limit
from turnproof.model.run import RunStatus
from turnproof.model.testset import TestSet
from turnproof.store.runs import RunFilter
from turnproof.workspace.connections import entries
from turnproof.workspace.results.runs import summary_of
from turnproof.workspace.running.case_runner import messages_of
from turnproof.workspace.running.expansion import with_variants
from turnproof.workspace.running.pacing import least_seconds
from turnproof.workspace.running.planning import (
    Plan,
    RunOptions,
    agent_for,
    is_folder,
    new_plan,
    one_set,
    read_folder,
)
from turnproof.workspace.sets import find_set, read_set
from turnproof.workspace.workspace import Workspace

_RECENT_RUNS = 10


class PlannedCase(Model):
    """A case of a run that has not begun."""

    case: str
    messages: int
    skip: str | None


class DryRun(Model):
    """What a run would do."""

    set_name: str
    agent: str | None
    cases: list[PlannedCase]
    conversations: int
    messages: int
    seconds: float | None
    """The longer of the two below. None if the agent has neither a rate nor an earlier run."""
    seconds_by_rate: float | None
    seconds_by_latency: float | None
    gate: GateSettings | None
    notices: list[str]


def dry_run(
    workspace: Workspace, source: str, options: RunOptions, reading: ReadOptions | None = None
) -> DryRun:
    """The run that `plan_run` would make of a file, a folder or a stored set."""
    test_set, agent, notices = _read(workspace, source, options, reading)
    if any(turn.lacks_paraphrases for case in test_set.cases for turn in case.turns):
        notices.append("Paraphrases that the judge has yet to write are not counted.")
    plan = new_plan(
        workspace, with_variants(test_set), None, agent_for(workspace, options.agent or agent), options
    )
    cases = [
        PlannedCase(
            case=case.title, messages=0 if case.skip else messages_of(case) * options.repeat, skip=case.skip
        )
        for case in plan.test_set.cases
    ]
    messages = sum(case.messages for case in cases)
    conversations = sum(not case.skip for case in cases) * options.repeat
    by_rate = _seconds_by_rate(workspace, plan, messages)
    by_latency = _seconds_by_latency(workspace, plan, messages, conversations)
    return DryRun(
        set_name=plan.run.set_name,
        agent=plan.run.agent,
        cases=cases,
        conversations=conversations,
        messages=messages,
        seconds=max((each for each in (by_rate, by_latency) if each is not None), default=None),
        seconds_by_rate=by_rate,
        seconds_by_latency=by_latency,
        gate=plan.run.settings.gate,
        notices=[*notices, *plan.notices],
    )


def _read(
    workspace: Workspace, source: str, options: RunOptions, reading: ReadOptions | None
) -> tuple[TestSet, str | None, list[str]]:
    """The set, the agent that it belongs to, and notices."""
    path = Path(source)
    if not (workspace.actor.local and path.exists()):
        stored = find_set(workspace, source, options.agent if isinstance(options.agent, str) else None)
        return (
            read_set(workspace, stored),
            stored.agent if stored.agent in entries(workspace, "agents") else None,
            [],
        )
    if is_folder(path):
        test_set, notices = read_folder(workspace, path, options, reading, is_dry=True)
        return test_set, None, notices
    imported = read_path(path, reading)
    return one_set(imported, path.stem).identify(), None, list(map(str, imported.notes))


def _seconds_by_rate(workspace: Workspace, plan: Plan, messages: int) -> float | None:
    if not (plan.agent and plan.agent.agent.rate):
        return None
    limits = list(map(parse_limit, plan.agent.agent.rate))
    return least_seconds(messages, limits, workspace.store.sends.ages(plan.agent.name)) or None


def _seconds_by_latency(workspace: Workspace, plan: Plan, messages: int, conversations: int) -> float | None:
    """From how fast the agent answered in its latest run."""
    which = RunFilter([plan.run.agent or ""], status=RunStatus.COMPLETED)
    for run in workspace.store.runs.newest(which, _RECENT_RUNS):
        if latency := summary_of(workspace, run).latency:
            at_once = max(1, min(plan.run.settings.concurrency, conversations))
            return messages * latency.mean_ms / 1000 / at_once
    return None
