"""Runs that start from what was recorded: resuming, rerunning and regrading."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from turnproof.checks.registry import effective_case
from turnproof.formats.imported import Imported, ReadOptions
from turnproof.formats.reading import read_path
from turnproof.grading.regrading import grades_to_keep
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import Conversation, Recorded
from turnproof.model.errors import Conflict, NotFound, TurnproofError
from turnproof.model.grades import OWN_CODE, Status
from turnproof.model.outline import ResultFilter
from turnproof.model.run import EarlierGrade, Result, Run, RunStatus
from turnproof.model.testset import Case
from turnproof.model.text import count
from turnproof.workspace.access import Action
from turnproof.workspace.connections import NamedAgent, choose_agent, named_agent
from turnproof.workspace.results.finalize import COPYING, not_yet_graded, to_regrade
from turnproof.workspace.results.runs import find_results, find_run, summary_of
from turnproof.workspace.results.visibility import knows_cases
from turnproof.workspace.running.circuit_breaker import turned_away
from turnproof.workspace.running.planning import Plan, RunOptions, agent_for, merged, new_plan
from turnproof.workspace.workspace import Workspace

_MOST_NUMBERS = 10


class Remainder(NamedTuple):
    """What is left of a run that has ended."""

    has_cases: bool = False
    warning: str | None = None
    """Which of them the agent may have received already."""


def remainder_of(workspace: Workspace, run: Run) -> Remainder:
    """What `resume` would ask the agent. A completed run has cases left if a worker was lost on the way."""
    workspace.access.require(Action.VIEW, run.agent)
    results = workspace.store.results
    if run.status == RunStatus.RUNNING or run.settings.regrades or not results.has_unfinished(run.id):
        return Remainder()
    begun = results.read(run.id, results.unfinished_with_replies(run.id))
    numbers = [result.position + 1 for result in begun if _may_have_arrived(result)]
    if numbers:
        listed = ", ".join(map(str, numbers[:_MOST_NUMBERS])) + (", …" if numbers[_MOST_NUMBERS:] else "")
        return Remainder(
            True,
            f"The agent may already have acted on {count(len(numbers), 'unfinished conversation')} "
            f"(number {listed}). Resuming sends those messages again, from the first turn.",
        )
    if run.status == RunStatus.INTERRUPTED:  # a command does not record which conversations it has begun
        return Remainder(
            True,
            "The agent may already have acted on conversations that were under way when the run was "
            "interrupted. Resuming sends those messages again, from the first turn.",
        )
    return Remainder(True)


def _may_have_arrived(result: Result) -> bool:
    return any(not turned_away(reply.fault) for reply in result.conversation.replies)


def _plan_after(workspace: Workspace, earlier: Run, agent: NamedAgent | None, options: RunOptions) -> Plan:
    """A run of the set that an earlier run froze. Cases that are picked out of it are run once each."""
    workspace.access.require(Action.RUN, earlier.agent)
    if not knows_cases(workspace, earlier):
        workspace.access.require_reading(earlier)
    if earlier.settings.studio_run:
        advice = advise("Have Studio evaluate the set again.", command="turnproof studio run NAME")
        lacks = (
            f"Run {earlier.id} has Copilot Studio's verdicts, and no questions to ask or replies to grade."
        )
        raise Conflict(joined(lacks, advice))
    if earlier.status == RunStatus.RUNNING:
        raise Conflict(f"Run {earlier.id} is still running. Wait for it, or stop it.")
    options = replace(options, repeat=1 if options.case_ids else earlier.settings.repeat, tags=())
    plan = new_plan(workspace, workspace.store.snapshots.read(earlier.snapshot), None, agent, options)
    run = plan.run
    run.set_id, run.set_name, run.set_version = earlier.set_id, earlier.set_name, earlier.set_version
    run.production = earlier.production
    run.settings.varied |= earlier.settings.varied
    # It may carry over the very results that missed the gate, so it is no better a baseline.
    run.settings.gate_unmet = earlier.settings.gate_unmet
    chosen, before = run.settings.chosen, (workspace.store.runs.get(earlier.id) or earlier).settings.chosen
    chosen.replaces_checks |= before.replaces_checks
    if not chosen.case_ids:
        chosen.tags, chosen.exclude_tags, chosen.case_ids = before.tags, before.exclude_tags, before.case_ids
    run.name, run.agent = options.run_name or earlier.set_name, run.agent or earlier.agent
    return plan


def plan_rerun(
    workspace: Workspace,
    earlier: Run,
    only: Collection[Status],
    options: RunOptions,
    cause: str | None = None,
) -> Plan:
    """The same cases again. With `only` or a `cause`, other results are carried over.

    The pass rate then stays comparable.
    """
    if earlier.production:
        raise TurnproofError(
            "These are real users' requests, and the agent would act on them again. "
            "Add a conversation to a test set, and run that."
        )
    if OWN_CODE in summary_of(workspace, earlier).checks:
        raise TurnproofError(
            f"Run {earlier.id} was made by tests that have code of their own, which a rerun would leave out. "
            "Run those tests again."
        )
    settings = earlier.settings
    asked_concurrency = options.concurrency or (None if settings.regrades else settings.chosen.concurrency)
    concurrency = options.concurrency or (None if settings.regrades else settings.concurrency)
    options = replace(
        options, concurrency=concurrency, profile=options.profile or settings.profile, checks=()
    )
    plan = _plan_after(workspace, earlier, agent_for(workspace, options.agent or earlier.agent), options)
    plan.run.settings.reruns = earlier.id
    plan.run.settings.chosen.concurrency = asked_concurrency
    if only or cause:
        workspace.access.require_reading(earlier)
        if earlier.agent not in (None, plan.run.agent):
            message = f"Rerunning some cases would mix {earlier.agent}'s results with {plan.run.agent}'s."
            raise TurnproofError(
                joined(
                    message, advise("Rerun them all.", command=f"leave out --{'only' if only else 'cause'}")
                )
            )
        results = workspace.store.results
        again = set(find_results(workspace, earlier, ResultFilter(only, cause=cause))[0])
        kept = [position for position in results.positions(earlier.id) if position not in again]
        plan.given = results.read(earlier.id, kept)
        plan.notices.append(f"Carrying over {count(len(kept), 'result')} from run {earlier.id}.")
    return plan


def plan_regrade(workspace: Workspace, earlier: Run, options: RunOptions) -> Plan:
    """A run's stored replies graded again, into a new run."""
    workspace.access.require_reading(earlier)
    plan = _plan_after(workspace, earlier, None, options)
    plan.run.name = options.run_name or earlier.name
    plan.run.settings.regrades = earlier.id
    plan.run.settings.commit, plan.run.settings.branch = earlier.settings.commit, earlier.settings.branch
    # The replies were given to this profile, so it decides the run's base, and whom Run again speaks as.
    plan.run.settings.profile = earlier.settings.profile
    results = workspace.store.results
    plan.run.settings.regrades_unfinished = earlier.settings.regrades_unfinished or (
        earlier.status != RunStatus.COMPLETED and not earlier.settings.regrades
    )

    is_whole = earlier.status == RunStatus.COMPLETED and not results.has_unfinished(earlier.id)
    plan.run.settings.shares_replies = is_whole

    def copies() -> Iterator[Result]:
        for result in results.every(earlier.id):
            yield not_yet_graded(to_regrade(result, _case_at(plan, result.position)))

    plan.given = copies()
    return plan


def plan_recorded(
    workspace: Workspace, recorded: Recorded, source: str, options: RunOptions, *, keep_grades: bool = False
) -> Plan:
    """Conversations from a file, graded; or, with `keep_grades`, taken with the verdicts that it holds."""
    agent = choose_agent(workspace, options.agent) if isinstance(options.agent, str) else None
    workspace.access.require(Action.RUN, agent)
    plan = new_plan(workspace, recorded.test_set, None, None, replace(options, repeat=1, tags=()))
    plan.run.agent, plan.run.settings.regrades = agent, source
    keeps_grades = keep_grades and recorded.grades is not None
    if keeps_grades:
        plan.run.started_at = recorded.held_at or plan.run.started_at

    def result_at(position: int, conversation: Conversation) -> Result:
        if recorded.grades is None:
            return _to_grade(plan, position, conversation, [])
        case = effective_case(recorded.test_set.cases[position], recorded.test_set)
        as_read = Result(
            position=position, case=case, conversation=conversation, grades=recorded.grades[position]
        )
        result = _to_grade(plan, position, conversation, grades_to_keep(as_read))
        return as_read.model_copy(update={"case": result.case}) if keeps_grades else result

    plan.given = starmap(result_at, enumerate(recorded.conversations))
    return plan


def plan_grading(
    workspace: Workspace, source: str, options: RunOptions, reading: ReadOptions | None = None
) -> Plan:
    """The grading of a file of recorded replies, or of a stored run."""
    if not (workspace.actor.local and Path(source).exists()):
        if Path(source).suffix:
            raise NotFound(f"{source}: there is no such file. Check the name and the folder.")
        return plan_regrade(workspace, find_run(workspace, source), options)
    return plan_replies(workspace, read_path(source, reading), source, options)


def plan_replies(workspace: Workspace, imported: Imported, source: str, options: RunOptions) -> Plan:
    """The grading of all the recorded replies that were read from a file."""
    if not imported.recorded:
        raise TurnproofError(
            f"{source} holds no replies to grade. Add a response column, or run it as a test set."
        )
    recorded = imported.recorded[0]
    if len(imported.recorded) > 1:
        test_set = merged([each.test_set for each in imported.recorded], Path(source).stem)
        conversations, grades = [], []
        for each in imported.recorded:
            conversations += each.conversations
            grades += each.grades or [[] for _ in each.conversations]
        recorded = Recorded(test_set=test_set, conversations=conversations, grades=grades)
    plan = plan_recorded(workspace, recorded, Path(source).name, options)
    plan.notices[:0] = map(str, imported.notes)
    graded = {each.test_set.name for each in imported.recorded}
    plan.notices += [
        f'{source}: "{each.name}" holds no replies, so it is not graded.'
        for each in imported.sets
        if each.name not in graded
    ]
    return plan


def _to_grade(plan: Plan, position: int, conversation: Conversation, earlier: list[EarlierGrade]) -> Result:
    """A result that waits to be graded."""
    case = _case_at(plan, position)
    return not_yet_graded(
        Result(
            position=position,
            case=case,
            conversation=conversation,
            grades=[],
            unfinished=True,
            earlier_grades=earlier,
        )
    )


def _case_at(plan: Plan, position: int) -> Case:
    return effective_case(plan.test_set.cases[position // plan.run.settings.repeat], plan.test_set)


def plan_resume(workspace: Workspace, run: Run, concurrency: int | None = None) -> Plan:
    """The rest of a run: the cases that did not have their chance, and its late evidence."""
    workspace.access.require(Action.RUN, run.agent)
    workspace.access.require_starter(run)
    run = workspace.store.runs.get(run.id) or run  # whole: its settings are stored again
    if COPYING in run.stages:
        raise Conflict(run.stages[COPYING].message or f"Run {run.id} is still running. Wait for it.")
    if run.settings.regrades_unfinished and not workspace.store.results.positions(run.id, unfinished=True):
        raise Conflict(
            f"Run {run.id} regrades run {run.settings.regrades}, which ended early. "
            "Resume the run that called the agent, then regrade it again."
        )
    needs_agent = run.status != RunStatus.COMPLETED or workspace.store.results.positions(
        run.id, unfinished=True
    )
    agent = (
        named_agent(workspace, run.agent) if needs_agent and run.agent and not run.settings.regrades else None
    )
    run.settings.concurrency = RunOptions(concurrency=concurrency).concurrency or run.settings.concurrency
    plan = Plan(run, workspace.store.snapshots.read(run.snapshot), agent, None)
    if warning := remainder_of(workspace, run).warning:
        plan.notices.append(warning)
    if agent and agent.public != run.settings.agent:
        plan.notices.append(
            f"The settings of {agent.name} have changed since the run began. The rest uses the new ones."
        )
    return plan
