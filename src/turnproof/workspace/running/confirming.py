"""Confirming a run: running again the cases that flipped against a baseline, until each is decided.

The retries go in rounds, and each round is an ordinary run of the cases that are still undecided. So retries
get the same pacing, leases, last look and late evidence as any run, and every attempt is kept whole. The
confirmed run keeps its first attempts, and notes the retries in its settings, where comparisons find them.
`model/confirmation.py` has the rule.

Every front end calls `next_round` and carries out or launches the plan, until there is none.
"""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress

from turnproof.checks.registry import build_check, traits_of
from turnproof.model.comparison import Comparison, Side, compare
from turnproof.model.confirmation import Attempt, Confirmation, Retries, retry_run_id
from turnproof.model.errors import Conflict, TurnproofError
from turnproof.model.grade_checks import checks_of_grades
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run, RunStatus
from turnproof.store.outages import user_message
from turnproof.workspace.access import Action
from turnproof.workspace.actors import on_behalf_of
from turnproof.workspace.connections import NamedAgent
from turnproof.workspace.results.comparing import side_of
from turnproof.workspace.results.finalize import close_if_orphaned
from turnproof.workspace.results.gating import update_gate
from turnproof.workspace.running.driver import Observer, carry_out, launch, store_for_workers
from turnproof.workspace.running.planning import Plan, RunOptions, agent_for, new_plan
from turnproof.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def ask_to_confirm(run: Run, baseline_id: str) -> None:
    """Marks a run as waiting to be confirmed. Earlier retries stay, so asking again gives no more chances."""
    if run.settings.regrades or run.settings.studio_run or run.settings.confirms:
        raise TurnproofError("Only a run that asked the agent its cases can be confirmed.")
    earlier = run.settings.confirmation or Confirmation(baseline=baseline_id)
    run.settings.confirmation = earlier.model_copy(update={"baseline": baseline_id, "is_finished": False})


def may_confirm(workspace: Workspace, run: Run) -> bool:
    """Whether the actor can confirm a run. Its retries speak with the identity of whoever started it."""
    asked_the_agent = run.agent and not (run.settings.regrades or run.settings.confirms)
    is_own = workspace.actor.local or run.started_by == workspace.actor.id
    is_allowed = is_own and workspace.access.may(Action.RUN, run.agent)
    return bool(asked_the_agent and is_allowed and run.status == RunStatus.COMPLETED)


def undecided_cases(comparison: Comparison) -> list[int]:
    """The numbers of the regressed cases that another retry could show to be only unstable."""
    later = comparison.later
    known = later.run.settings.confirmation.cases if later.run.settings.confirmation else {}
    return [
        number
        for _, _, number in comparison.places["regressed"]
        if number is not None
        and (outcome := later.outcomes[number])
        and (number not in known or known[number].needs_another(outcome.passes))
    ]


def next_round(
    workspace: Workspace, run_id: str, baseline: Side, agent: NamedAgent | None = None
) -> Plan | None:
    """Notes the round that has ended, and plans the next. With none to plan, the confirmation is finished."""
    store = workspace.store
    run = store.runs.get(run_id)
    if run is None or (confirmation := run.settings.confirmation) is None:
        return None
    numbers: list[int] = []
    may_go_on = _note_round(workspace, run, confirmation)
    _save(workspace, run.id, confirmation)
    later = side_of(workspace, run.id)
    if may_go_on and run.status == RunStatus.COMPLETED and not later.summary.gated().pending:
        comparison, repeat = compare(baseline, later), run.settings.repeat
        for number in set(undecided_cases(comparison)).difference(confirmation.cases):
            first_attempts = store.results.read(run.id, range(number * repeat, (number + 1) * repeat))
            confirmation.cases[number] = Retries(did_forbidden=_did_forbidden(first_attempts))
        later.run.settings.confirmation = confirmation
        numbers = undecided_cases(comparison)
    confirmation.is_finished = not numbers
    _save(workspace, run.id, confirmation)
    return _plan_round(workspace, run, confirmation.rounds + 1, numbers, agent) if numbers else None


def _give_up(workspace: Workspace, run_id: str) -> None:
    """Ends a confirmation that has not finished. The cases that it has not decided stay regressed."""
    run = workspace.store.runs.get(run_id)
    if run and (confirmation := run.settings.confirmation) and not confirmation.is_finished:
        with suppress(Conflict):
            _note_round(workspace, run, confirmation)
        confirmation.is_finished = True
        _save(workspace, run_id, confirmation)


def _save(workspace: Workspace, run_id: str, confirmation: Confirmation) -> None:
    if stored := workspace.store.runs.get(run_id):
        stored.settings.confirmation = confirmation
        workspace.store.runs.update(run_id, settings=stored.settings.model_dump())


def _latest_round(workspace: Workspace, run: Run) -> Run | None:
    """The round that is stored, and not yet noted."""
    rounds = run.settings.confirmation.rounds if run.settings.confirmation else 0
    found = workspace.store.runs.get(retry_run_id(run.id, rounds + 1))
    return close_if_orphaned(workspace.store, found) if found else None


def _has_running_round(workspace: Workspace, run_id: str) -> bool:
    run = workspace.store.runs.get(run_id)
    latest = _latest_round(workspace, run) if run else None
    return latest is not None and latest.status == RunStatus.RUNNING


def _note_round(workspace: Workspace, run: Run, confirmation: Confirmation) -> bool:
    """Adds the attempts of the latest round. False if it ended early, so that no other should follow."""
    latest = _latest_round(workspace, run)
    if latest is None:
        return True
    if latest.status == RunStatus.RUNNING:
        raise Conflict(f"Run {run.id} is being confirmed already. Wait for that, or stop run {latest.id}.")
    numbers = {case_id: number for number, case_id in enumerate(workspace.store.snapshots.ids(run.snapshot))}
    # An abort counts as whole if every case was tried: a round of one case aborts on a single error.
    is_whole = latest.status in (RunStatus.COMPLETED, RunStatus.ABORTED)
    for result in workspace.store.results.every(latest.id):
        retries = confirmation.cases[numbers[str(result.case.id)]]
        retries.did_forbidden |= _did_forbidden([result])
        if result.status in (Status.SKIPPED, Status.PENDING):
            is_whole = False
        else:
            retries.attempts.append(Attempt(run=latest.id, position=result.position, status=result.status))
    confirmation.rounds += 1
    return is_whole


def _did_forbidden(results: Iterable[Result]) -> bool:
    """Whether some result failed on something forbidden, such as a leak or a tool call."""
    for result in results:
        for grade, spec in zip(result.grades, checks_of_grades(result.case, result.grades), strict=True):
            if spec is None or not grade.critical or grade.final != Status.FAILED:
                continue
            try:
                if traits_of(grade.check).forbids_text or build_check(spec).found_forbidden(grade):
                    return True
            except ValueError:  # its plugin is missing, so nothing shows that the failure was harmless
                return True
    return False


def _plan_round(
    workspace: Workspace, run: Run, round_number: int, numbers: list[int], agent: NamedAgent | None
) -> Plan:
    frozen = workspace.store.snapshots.read(run.snapshot)
    flipped = frozen.model_copy(update={"cases": [frozen.cases[number] for number in numbers], "gate": None})
    options = RunOptions(concurrency=run.settings.concurrency, profile=run.settings.profile)
    plan = new_plan(workspace, flipped, None, agent_for(workspace, agent or run.agent), options)
    retry = plan.run
    retry.id, retry.name = retry_run_id(run.id, round_number), f"Retry {round_number} of {run.name}"
    retry.set_id, retry.set_name, retry.set_version = run.set_id, run.set_name, run.set_version
    retry.shared = run.shared
    retry.settings.confirms, retry.settings.varied, retry.settings.gate = run.id, True, None
    plan.notices.clear()  # the run itself gave them
    return plan


async def carry_out_and_confirm(
    workspace: Workspace, plan: Plan, baseline: Side, observer: Observer, *, wait: bool = True
) -> Run:
    """Runs a plan in this process, and then its retries. What they leave undecided stays regressed."""
    ask_to_confirm(plan.run, baseline.run.id)
    if plan.snapshot is None:  # it is resumed, and so stored already
        workspace.store.runs.update(plan.run.id, settings=plan.run.settings.model_dump())
    try:
        run = await carry_out(workspace, plan, observer, wait=wait)
        try:
            while retry := next_round(workspace, run.id, baseline, plan.agent):
                observer.retrying(retry.run)
                await carry_out(workspace, retry, wait=wait)
        except TurnproofError as error:
            observer.notice(f"The retries ended early, so what is undecided counts as regressed. {error}")
    finally:
        _give_up(workspace, plan.run.id)
    return workspace.store.runs.get(run.id) or run


async def start_confirming(workspace: Workspace, run: Run, baseline: Run) -> Run:
    """Confirms a run that has ended, in the background. Gives the run as it then stands."""

    def first_round() -> Plan | None:
        workspace.access.require(Action.RUN, run.agent)
        workspace.access.require_starter(run)
        stored = workspace.store.runs.get(run.id) or run
        if stored.status != RunStatus.COMPLETED:
            raise Conflict(f"Run {run.id} is {stored.status}. Only a completed run can be confirmed.")
        ask_to_confirm(stored, baseline.id)
        workspace.store.runs.update(run.id, settings=stored.settings.model_dump())
        return next_round(workspace, run.id, side_of(workspace, baseline.id))

    if plan := await asyncio.to_thread(first_round):
        try:
            await launch(workspace, plan)
        except TurnproofError:
            await asyncio.to_thread(_give_up, workspace, run.id)
            raise
    else:
        await asyncio.to_thread(update_gate, workspace, run.id)
    return await asyncio.to_thread(lambda: side_of(workspace, run.id).run)


async def after_background_run(workspace: Workspace, run_id: str) -> str | None:
    """A worker's step once a run or a round has all its verdicts. Gives the id of a round to work on.

    With no round left, it applies the gate. It is safe to repeat.
    """
    store = workspace.store
    ended = await asyncio.to_thread(store.runs.get, run_id)
    run = ended and await asyncio.to_thread(store.runs.get, ended.settings.confirms or run_id)
    if not run or run.status == RunStatus.RUNNING:
        return None
    confirmation = run.settings.confirmation
    if confirmation and not confirmation.is_finished:
        latest = await asyncio.to_thread(_latest_round, workspace, run)
        if latest and latest.status == RunStatus.RUNNING:
            return latest.id if latest.background else None
        try:
            theirs = await asyncio.to_thread(on_behalf_of, workspace, run.started_by)
            baseline = await asyncio.to_thread(side_of, theirs, confirmation.baseline)
            if plan := await asyncio.to_thread(next_round, theirs, run.id, baseline):
                await store_for_workers(theirs, plan)
                return plan.run.id
        except Exception as error:
            if await asyncio.to_thread(_has_running_round, workspace, run.id):
                return None  # another worker took this step at the same time, and has stored the round
            log.warning("Run %s could not be confirmed: %s", run.id, user_message(error))
            await asyncio.to_thread(_give_up, workspace, run.id)
    await asyncio.to_thread(update_gate, workspace, run.id)
    return None
