"""Carrying runs out: in this process, or by handing them to the workers."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice

from turnproof.agents.base import Agent
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Status
from turnproof.model.rate import Estimate, parse_limit
from turnproof.model.run import Result, Run, RunStatus, Stage
from turnproof.store.database import StoreError
from turnproof.store.leases import Lease
from turnproof.store.results import Rows
from turnproof.workspace.connections import profile_tokens
from turnproof.workspace.results.finalize import (
    COPYING,
    abort,
    cases_at,
    conclude,
    missing_positions,
)
from turnproof.workspace.results.visibility import as_seen
from turnproof.workspace.running.case_runner import messages_of
from turnproof.workspace.running.circuit_breaker import CircuitBreaker
from turnproof.workspace.running.last_look import LastLook
from turnproof.workspace.running.pacing import least_seconds
from turnproof.workspace.running.planning import Plan
from turnproof.workspace.running.recorder import Recorder
from turnproof.workspace.running.run_context import RunContext, open_run_context, prepare_checks
from turnproof.workspace.running.runner import Runner
from turnproof.workspace.workspace import Workspace


def count_messages(plan: Plan, positions: Iterable[int]) -> int:
    """How many messages the cases at these positions send."""
    cases, repeat = plan.test_set.cases, plan.run.settings.repeat
    return sum(messages_of(cases[position // repeat]) for position in positions)


def store_estimate(workspace: Workspace, plan: Plan, agent: Agent, messages: int) -> None:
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


class Observer:
    """Follows a run. This one ignores all that it is told."""

    def notice(self, text: str) -> None:
        """Something that the user should know."""

    def started(self, run: Run, cases: int, messages: int) -> None:
        """The run is stored, with so many cases and messages to go."""

    def stored(self, results: Sequence[Result]) -> None:
        """These results are durable."""

    def regraded(self, before: Status, result: Result) -> None:
        """The last look has changed the status of a result that was stored."""

    def stopping(self) -> None:
        """The run was interrupted, and is keeping what is on its way."""

    def waiting(self, cases: int) -> None:
        """So many cases wait for late evidence."""


async def carry_out(
    workspace: Workspace, plan: Plan, observer: Observer | None = None, *, wait: bool = True
) -> Run:
    """Runs a plan to its end. Cancelling it, as Ctrl-C does, stops the run and keeps what is done."""
    observer, stopping = observer or Observer(), asyncio.Event()
    for notice in plan.notices:
        observer.notice(notice)
    async with open_run_context(workspace, plan.run, plan.test_set, plan.agent) as rig:
        await prepare_checks(plan.test_set, rig.grading)
        work = asyncio.create_task(_carry_out(workspace, plan, rig, observer, stopping))
        try:
            run = await asyncio.shield(work)
        except asyncio.CancelledError:
            stopping.set()
            observer.stopping()
            await work
            raise
        if run.status == RunStatus.COMPLETED:
            await _fetch_evidence(workspace, run, rig, observer.waiting, wait=wait)
    return workspace.store.runs.get(run.id) or run


async def _carry_out(
    workspace: Workspace, plan: Plan, rig: RunContext, observer: Observer, stopping: asyncio.Event
) -> Run:
    store, run = workspace.store, plan.run
    if _lacks_only_evidence(plan):
        store.runs.update(run.id, stop_requested=False)
        observer.started(run, 0, 0)
        return run
    lease = await asyncio.to_thread(_begin, workspace, plan, background=False)
    try:
        todo = to_do(workspace, run, lease.positions)
        messages = count_messages(plan, todo) if rig.line else 0
        if rig.line:
            await asyncio.to_thread(store_estimate, workspace, plan, rig.line.agent, messages)
        observer.started(run, len(todo), messages)
        concurrency = run.settings.concurrency
        recorder = Recorder(store.leases, lease, rig.secrets, batch=concurrency, marks_beginnings=False)
        runner = Runner(recorder, rig.grading, concurrency, stopping, observer.stored)
        if rig.line:
            rig.line.pacer.on_notice = observer.notice
            cases = cases_at(plan.test_set, todo, run.settings.repeat)
            health = CircuitBreaker(answered=run.planned > len(todo))
            last_look = LastLook(
                store.results, run.id, rig.secrets, rig.grading, on_changed=observer.regraded
            )
            await runner.converse(rig.line, _one_by_one(cases), health, last_look)
        else:
            await runner.regrade(_one_by_one(store.results.read(run.id, todo)))
        await asyncio.to_thread(abort_if_due, workspace, run, rig, runner)
        return await asyncio.to_thread(conclude, workspace, run, lease, stopped=stopping.is_set())
    finally:
        with suppress(StoreError):
            store.leases.release(lease)


def _lacks_only_evidence(plan: Plan) -> bool:
    return not (plan.snapshot or plan.agent or plan.run.settings.regrades)


def _begin(workspace: Workspace, plan: Plan, *, background: bool) -> Lease:
    """Stores the run with the results that it starts with, and leases it."""
    store, run = workspace.store, plan.run
    run.background = background
    if plan.snapshot is None:
        return store.leases.reopen(run, background=background)
    if not plan.given:
        return store.leases.open(run, plan.snapshot)
    # One transaction would hold up other runs. So the run says that it is not whole, until it is.
    copying = run.model_copy(update={"background": False, "stages": {COPYING: Stage(status="running")}})
    lease, given = store.leases.open(copying, plan.snapshot), iter(plan.given)
    try:
        while batch := [Rows.of(run.id, result) for result in islice(given, 1000)]:
            store.leases.commit(lease, batch)
        store.runs.update(run.id, background=background, stages={})
    except BaseException:
        with suppress(StoreError):
            store.leases.release(lease)
        raise
    return lease


def to_do(workspace: Workspace, run: Run, positions: range) -> list[int]:
    """The positions that are yet to be held, or graded."""
    if run.settings.regrades:
        return workspace.store.results.positions(run.id, positions, unfinished=True)
    return missing_positions(workspace.store, run, positions)


async def _one_by_one[T](items: Iterable[T]) -> AsyncIterator[T]:
    for item in items:
        yield item


def abort_if_due(workspace: Workspace, run: Run, rig: RunContext, runner: Runner) -> None:
    """Aborts the run if its runner found that it cannot go on."""
    if runner.abort_reason:
        abort(workspace, run, f"{run.agent}: {rig.secrets.scrub(runner.abort_reason)}")


def keep(workspace: Workspace, plan: Plan) -> Run:
    """Stores a run whose results are all given, such as one imported with its verdicts."""
    return conclude(workspace, plan.run, _begin(workspace, plan, background=False))


async def launch(workspace: Workspace, plan: Plan) -> Run:
    """Verifies and stores a run, and hands it to the background workers."""
    if workspace.launcher is None:
        raise TurnproofError("Nothing runs in the background here. Start `turnproof serve`.")
    await store_for_workers(workspace, plan)
    await asyncio.to_thread(workspace.launcher, plan.run)
    stored = await asyncio.to_thread(workspace.store.runs.get, plan.run.id)
    return await asyncio.to_thread(as_seen, workspace, stored or plan.run)


async def store_for_workers(workspace: Workspace, plan: Plan) -> None:
    """Verifies a run, and stores it with all its slices free."""
    async with open_run_context(workspace, plan.run, plan.test_set, plan.agent) as rig:
        if _lacks_only_evidence(plan):
            await asyncio.to_thread(workspace.store.runs.update, plan.run.id, stop_requested=False)
        else:
            lease = await asyncio.to_thread(_begin, workspace, plan, background=True)
            try:
                if rig.line:
                    todo = await asyncio.to_thread(to_do, workspace, plan.run, lease.positions)
                    messages = count_messages(plan, todo)
                    await asyncio.to_thread(store_estimate, workspace, plan, rig.line.agent, messages)
            finally:
                await asyncio.to_thread(workspace.store.leases.release, lease)


async def fetch_evidence(workspace: Workspace, run: Run) -> float | None:
    """Asks the evidence sources once for what a run lacks. Gives the seconds until they are due again."""
    store = workspace.store
    head = await asyncio.to_thread(store.snapshots.read, run.snapshot, 0, 0)
    async with open_run_context(workspace, run, head, None) as rig:
        await _fetch_evidence(workspace, run, rig, Observer().waiting, wait=False, again=True)
    stages = (await asyncio.to_thread(store.runs.get, run.id) or run).stages
    sources = rig.sources.configured() if rig.sources else {}
    waiting = (name for name in sources if name in stages and stages[name].status == "pending")
    return min((sources[name].interval for name in waiting), default=None)


async def _fetch_evidence(
    workspace: Workspace,
    run: Run,
    rig: RunContext,
    on_waiting: Callable[[int], None],
    *,
    wait: bool,
    again: bool = False,
) -> None:
    if rig.sources is None:
        return
    from turnproof.workspace.running.late_evidence import fetch_late_evidence

    tokens = cache(partial(profile_tokens, workspace, secrets=rig.secrets))
    await fetch_late_evidence(
        workspace.store,
        run,
        rig.sources,
        rig.grading,
        rig.http,
        lambda profile, scope: tokens(profile)(scope),
        secrets=rig.secrets,
        wait=wait,
        again=again,
        on_waiting=on_waiting,
        stopped=partial(workspace.store.runs.stop_requested, run.id),
    )
