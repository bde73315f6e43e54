"""The driver: it works on a stored run, in a command's own process or on a worker.

`Driver` is the one place where a runner gets its recorder, circuit breaker and last look. Its two callers
differ only in where the cases come from. `carry_out` leases a whole run, and feeds it as one batch. A worker
(`jobs/run_worker.py`) feeds it one slice after another of a run that `launch` has stored. Both then call
`end_run`.
"""

import asyncio
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import batched
from typing import NamedTuple

from turnproof.model.advice import NO_WORKERS, joined
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run, RunStatus
from turnproof.model.testset import Case, TestSet
from turnproof.store.database import StoreError
from turnproof.store.leases import Lease
from turnproof.store.outages import retry_on_outage
from turnproof.workspace.connections import profile_tokens
from turnproof.workspace.results.finalize import abort, cases_at, conclude, read_to_regrade
from turnproof.workspace.results.visibility import as_seen
from turnproof.workspace.running.case_runner import AgentConnection, Stopped
from turnproof.workspace.running.circuit_breaker import CircuitBreaker, answered_in_store, why_never_answered
from turnproof.workspace.running.last_look import LastLook
from turnproof.workspace.running.pacing import Pacer
from turnproof.workspace.running.planning import Plan
from turnproof.workspace.running.recorder import Recorder
from turnproof.workspace.running.run_context import RunContext
from turnproof.workspace.running.run_start import (
    estimate_work,
    lacks_only_evidence,
    positions_to_do,
    store_run,
    store_unleased,
    verified,
)
from turnproof.workspace.running.runner import Runner
from turnproof.workspace.workspace import Workspace

_POLL_SECONDS = 0.05
_NOTICE_POLL_SECONDS = 0.25
_REGRADES_READ_AT_ONCE = 500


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

    def retrying(self, retry: Run) -> None:
        """A round of retries is about to begin."""

    def stopping(self) -> None:
        """The run was interrupted, and is keeping what is on its way."""

    def waiting(self, cases: int) -> None:
        """So many cases wait for late evidence."""


class Batch(NamedTuple):
    """Some positions of a run, with their cases."""

    positions: Sequence[int]
    test_set: TestSet
    first_case: int = 0
    """The number in the whole set of the first case of `test_set`."""


class _DrainingRecorder(Recorder):
    """While it drains, no conversation begins, and those that are cut short are left to the next worker."""

    is_draining = False

    async def clear_to_send(self, position: int) -> None:
        if self.is_draining and position not in self.under_way:
            raise Stopped
        await super().clear_to_send(position)

    def record(self, result: Result) -> None:
        if self.is_draining and result.unfinished and result.status == Status.SKIPPED:
            self.under_way.discard(result.position)
        else:
            super().record(result)


class Driver:
    """Works on a run under one lease token."""

    def __init__(
        self,
        workspace: Workspace,
        run: Run,
        context: RunContext,
        lease: Lease,
        observer: Observer,
        stopping: asyncio.Event | None = None,
    ) -> None:
        """Setting `stopping` ends the work early, with what is done kept."""
        self._workspace, self._run, self._context, self._observer = workspace, run, context, observer
        self._stopping = stopping or asyncio.Event()
        connection, concurrency = context.connection, run.settings.concurrency
        # Only a worker has a successor, who must know what may have been sent.
        marks_beginnings = run.background and connection is not None and not connection.agent.safe_to_repeat
        self._recorder = _DrainingRecorder(
            workspace.store.leases,
            lease,
            context.secrets,
            batch=concurrency,
            marks_beginnings=marks_beginnings,
            with_words=not run.settings.shares_replies,
        )
        self._runner = Runner(self._recorder, context.grading, concurrency, self._stopping, observer.stored)
        self._last_look = LastLook(
            workspace.store.results, run.id, context.secrets, context.grading, on_changed=observer.regraded
        )

    async def work(
        self, batches: AsyncIterable[Batch], before_last_look: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """Runs or regrades the batches, and aborts the run if it cannot go on."""
        if connection := self._context.connection:
            self._last_look.wait_for_others = before_last_look
            await self._converse(connection, batches)
        else:
            await self._runner.regrade(self._stored_results(batches))
        if reason := self._runner.abort_reason:
            message = joined(f"{self._run.agent}:", self._context.secrets.scrub(reason))
            await retry_on_outage(abort, self._workspace, self._run, message)

    async def drain(self, seconds: float) -> None:
        """Begins no more conversations, gives those under way some time to end, and then stops."""
        self._recorder.is_draining = True
        deadline = time.monotonic() + seconds
        while self._recorder.under_way and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        await self.wait_for_early_looks(deadline - time.monotonic())
        self._stopping.set()

    async def wait_for_early_looks(self, seconds: float) -> None:
        """Waits until the finished conversations have been listened to for their whole time."""
        deadline = time.monotonic() + seconds
        while self._last_look.is_awaited and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(5 * _POLL_SECONDS)

    async def _converse(self, connection: AgentConnection, batches: AsyncIterable[Batch]) -> None:
        breaker = CircuitBreaker(partial(answered_in_store, self._workspace.store, self._run))
        notices = asyncio.create_task(self._publish_notices(connection.pacer))
        try:
            await self._runner.converse(connection, self._cases(batches), breaker, self._last_look)
        finally:
            notices.cancel()

    async def _publish_notices(self, pacer: Pacer) -> None:
        """Tells the observer of throttling, and keeps it in the run for pages and the REST API."""
        published = self._run.notice
        while True:
            await asyncio.sleep(_NOTICE_POLL_SECONDS)
            notice = pacer.notice
            # Another worker's notice stands until one of our own messages has got through.
            if notice == published or not (notice or pacer.accepted):
                continue
            published = notice
            await retry_on_outage(self._workspace.store.runs.set_notice, self._run.id, notice)
            if notice:
                self._observer.notice(notice)

    async def _cases(self, batches: AsyncIterable[Batch]) -> AsyncIterator[tuple[int, Case]]:
        repeat = self._run.settings.repeat
        async for batch in batches:
            for numbered_case in cases_at(batch.test_set, batch.positions, repeat, batch.first_case):
                if self._recorder.is_draining:
                    return
                yield numbered_case

    async def _stored_results(self, batches: AsyncIterable[Batch]) -> AsyncIterator[Result]:
        store, run = self._workspace.store, self._run
        async for batch in batches:
            for positions in batched(batch.positions, _REGRADES_READ_AT_ONCE, strict=False):
                cases = dict(cases_at(batch.test_set, positions, run.settings.repeat, batch.first_case))
                for result in await retry_on_outage(read_to_regrade, store, run, cases):
                    yield result


def end_run(workspace: Workspace, run: Run, lease: Lease, *, stopped: bool = False) -> Run:
    """Ends a run. Aborts it if no case got an answer, which no single worker can tell."""
    store = workspace.store
    is_stopped = stopped or store.runs.stop_requested(run.id)
    if not (is_stopped or run.settings.regrades) and (reason := why_never_answered(store, run)):
        abort(workspace, run, joined(f"{run.agent}:", reason))
    return conclude(workspace, run, lease, stopped=stopped)


async def carry_out(
    workspace: Workspace, plan: Plan, observer: Observer | None = None, *, wait: bool = True
) -> Run:
    """Runs a plan in this process. Cancelling it, as Ctrl-C does, stops the run and keeps what is done."""
    observer, stopping = observer or Observer(), asyncio.Event()
    for notice in plan.notices:
        observer.notice(notice)
    async with verified(workspace, plan) as context:
        work = asyncio.create_task(_run_all_cases(workspace, plan, context, observer, stopping))
        try:
            run = await asyncio.shield(work)
        except asyncio.CancelledError:
            stopping.set()
            observer.stopping()
            await work
            raise
        if run.status == RunStatus.COMPLETED:
            await fetch_evidence(workspace, run, context, observer.waiting, wait=wait)
    return workspace.store.runs.get(run.id) or run


async def _run_all_cases(
    workspace: Workspace, plan: Plan, context: RunContext, observer: Observer, stopping: asyncio.Event
) -> Run:
    store, run = workspace.store, plan.run
    if lacks_only_evidence(plan):
        store.runs.update(run.id, stop_requested=False)
        observer.started(run, 0, 0)
        return run
    lease = await asyncio.to_thread(store_run, workspace, plan, background=False)
    try:
        positions = positions_to_do(workspace, run, lease.positions)
        messages = await asyncio.to_thread(estimate_work, workspace, plan, positions)
        observer.started(run, len(positions), messages)

        async def one_batch() -> AsyncIterator[Batch]:
            yield Batch(positions, plan.test_set)

        await Driver(workspace, run, context, lease, observer, stopping).work(one_batch())
        return await asyncio.to_thread(end_run, workspace, run, lease, stopped=stopping.is_set())
    finally:
        with suppress(StoreError):
            store.leases.release(lease)


def keep(workspace: Workspace, plan: Plan) -> Run:
    """Stores a run whose results are all given, such as one imported with its verdicts."""
    return conclude(workspace, plan.run, store_run(workspace, plan, background=False))


async def launch(workspace: Workspace, plan: Plan) -> Run:
    """Verifies and stores a run, and hands it to the background workers."""
    if workspace.launcher is None:
        raise TurnproofError(NO_WORKERS)
    await store_for_workers(workspace, plan)
    await asyncio.to_thread(workspace.launcher, plan.run)
    stored = await asyncio.to_thread(workspace.store.runs.get, plan.run.id)
    return await asyncio.to_thread(as_seen, workspace, stored or plan.run)


async def store_for_workers(workspace: Workspace, plan: Plan) -> None:
    """Verifies a run, and stores it with all its slices free."""
    async with verified(workspace, plan):
        await asyncio.to_thread(store_unleased, workspace, plan)


async def fetch_evidence(
    workspace: Workspace,
    run: Run,
    context: RunContext,
    on_waiting: Callable[[int], None],
    *,
    wait: bool,
    again: bool = False,
) -> None:
    """Fetches a completed run's late evidence, if its agent has any sources, and grades with it."""
    if context.sources is None:
        return
    from turnproof.workspace.running.late_evidence import fetch_late_evidence

    tokens = cache(partial(profile_tokens, workspace, secrets=context.secrets))
    await fetch_late_evidence(
        workspace.store,
        run,
        context.sources,
        context.grading,
        context.http,
        lambda profile, scope: tokens(profile)(scope),
        secrets=context.secrets,
        wait=wait,
        again=again,
        on_waiting=on_waiting,
        stopped=partial(workspace.store.runs.stop_requested, run.id),
    )
