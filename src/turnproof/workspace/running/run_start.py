"""Starting a run: verifying that it can start, and then storing it.

Every run goes through `verified` before `store_run`, whoever is to work on it. So a run that cannot start is
refused with the same error by every front end, and leaves nothing in the store.
"""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain, islice

from turnproof.agents.base import Agent
from turnproof.grading.grader import skipped
from turnproof.model.conversation import Conversation
from turnproof.model.rate import Estimate, parse_limit
from turnproof.model.run import Result, Run, Stage
from turnproof.store.database import StoreError
from turnproof.store.leases import Lease
from turnproof.store.results import Rows
from turnproof.workspace.results.finalize import COPYING, cases_at, missing_positions
from turnproof.workspace.running.case_runner import messages_of
from turnproof.workspace.running.pacing import least_seconds
from turnproof.workspace.running.planning import Plan
from turnproof.workspace.running.run_context import RunContext, open_run_context, prepare_checks
from turnproof.workspace.workspace import Workspace


@asynccontextmanager
async def verified(workspace: Workspace, plan: Plan) -> AsyncIterator[RunContext]:
    """Connects all that a plan needs and prepares its checks. Raises if the run cannot start."""
    async with open_run_context(workspace, plan.run, plan.test_set, plan.agent) as context:
        await prepare_checks(plan.test_set, context.grading)
        yield context


def lacks_only_evidence(plan: Plan) -> bool:
    """Whether the plan resumes a run that has all its conversations, and waits only for late evidence."""
    return not (plan.snapshot or plan.agent or plan.run.settings.regrades)


def store_run(workspace: Workspace, plan: Plan, *, background: bool) -> Lease:
    """Stores the run with the results that it starts with, and leases it."""
    store, run = workspace.store, plan.run
    run.background = background
    if plan.snapshot is None:
        return store.leases.reopen(run, background=background)
    # A command reads the earlier run as it grades. Workers get copies, since they may start much later.
    has_skips = plan.agent is not None and run.settings.outside_gates
    if not (plan.given or has_skips) or (run.settings.shares_replies and not background):
        return store.leases.open(run, plan.snapshot)
    # One transaction would hold up other runs. So the run says that it is not whole, until it is.
    copying = run.model_copy(update={"background": False, "stages": {COPYING: Stage(status="running")}})
    lease, given = store.leases.open(copying, plan.snapshot), chain(plan.given, _skipped_results(plan))
    try:
        while batch := [
            Rows.of(run.id, result, with_words=not result.unfinished) for result in islice(given, 1000)
        ]:
            store.leases.commit(lease, batch)
        store.runs.update(run.id, background=background, stages={})
    except BaseException:
        with suppress(StoreError):
            store.leases.release(lease)
        raise
    return lease


def _skipped_results(plan: Plan) -> Iterator[Result]:
    """The results of the cases that have `skip`. They are stored first, so that no runner takes them."""
    settings = plan.run.settings
    for number in settings.outside_gates if plan.agent else ():
        if plan.test_set.cases[number].skip:
            positions = range(number * settings.repeat, (number + 1) * settings.repeat)
            for position, case in cases_at(plan.test_set, positions, settings.repeat):
                yield Result(position=position, case=case, conversation=Conversation(), grades=skipped(case))


def store_unleased(workspace: Workspace, plan: Plan) -> None:
    """Stores the run for workers to lease."""
    if lacks_only_evidence(plan):
        workspace.store.runs.update(plan.run.id, stop_requested=False)
        return
    lease = store_run(workspace, plan, background=True)
    try:
        estimate_work(workspace, plan, positions_to_do(workspace, plan.run, lease.positions))
    finally:
        workspace.store.leases.release(lease)


def positions_to_do(workspace: Workspace, run: Run, positions: range) -> list[int]:
    """The positions that are yet to be run, or regraded."""
    missing = missing_positions(workspace.store, run, positions)
    if run.settings.regrades:
        return sorted(missing + workspace.store.results.positions(run.id, positions, unfinished=True))
    return missing


def estimate_work(workspace: Workspace, plan: Plan, positions: Iterable[int]) -> int:
    """Counts the messages that the cases at these positions send, and stores how long they will take."""
    if plan.agent is None:
        return 0
    cases, repeat = plan.test_set.cases, plan.run.settings.repeat
    messages = sum(messages_of(cases[position // repeat]) for position in positions)
    _store_estimate(workspace, plan, plan.agent.agent, messages)
    return messages


def _store_estimate(workspace: Workspace, plan: Plan, agent: Agent, messages: int) -> None:
    """Notes in a stored run how long so many messages take, where the rate holds them up."""
    run, estimate = plan.run, None
    if agent.rate:
        # The rate holds across runs, so what earlier ones sent can hold this one up.
        ages = workspace.store.sends.ages(run.agent or "")
        if seconds := least_seconds(messages, list(map(parse_limit, agent.rate)), ages):
            estimate = Estimate(seconds=seconds, rate=agent.rate)
    if estimate != run.settings.estimate:
        run.settings.estimate = estimate
        workspace.store.runs.update(run.id, settings=run.settings.model_dump())


async def connect_to_each(workspace: Workspace, plans: Sequence[Plan]) -> None:
    """Finds a mistake in the last agent's settings before the first agent's quota is spent."""
    for plan in plans:
        async with open_run_context(workspace, plan.run, plan.test_set, plan.agent):
            pass
