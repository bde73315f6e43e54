"""A worker's part in a run: feeding the driver one slice after another.

Any number of workers do this for the same run. Each leases a slice of positions that takes it about half a
second, so that they finish together. The worker that finds no slice left and none leased ends the run.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from turnproof.jobs.heartbeat import Heartbeat
from turnproof.model.run import Result, Run, RunStatus, Stage
from turnproof.store.database import StoreError
from turnproof.store.leases import Lease, LeaseLost
from turnproof.store.outages import retry_on_outage, user_message
from turnproof.store.runs import RunFilter
from turnproof.workspace.actors import on_behalf_of
from turnproof.workspace.connections import entries, named_agent
from turnproof.workspace.results.finalize import (
    abort,
    mark_interrupted,
    missing_positions,
)
from turnproof.workspace.running.driver import Batch, Driver, Observer, end_run, fetch_evidence
from turnproof.workspace.running.run_context import RunContext, open_run_context, prepare_checks
from turnproof.workspace.running.run_start import positions_to_do
from turnproof.workspace.team.lost_access import stop_if_forbidden
from turnproof.workspace.workspace import Workspace

DRAIN_SECONDS = 120
"""How long a worker that is leaving waits for the conversations that it has begun."""
_POLL_SECONDS = 0.25
# A slice is about this much work: enough to be worth taking, and so little that workers end together.
_SLICE_SECONDS = 0.5
_LARGEST_SLICE = 1000

log = logging.getLogger(__name__)


async def work_on(workspace: Workspace, run_id: str, heartbeat: Heartbeat) -> None:
    """Returns when the run needs no worker any more, or when this one is leaving."""
    store = workspace.store
    while not heartbeat.leaving.is_set() and (run := await retry_on_outage(store.runs.get, run_id)):
        slices = store.slices(run)
        need = await retry_on_outage(slices.need, heartbeat.expiry())
        if need == "nothing":
            return
        if need == "work":
            async with _aborting_on_failure(workspace, run):
                await _work(await asyncio.to_thread(on_behalf_of, workspace, run.started_by), run, heartbeat)
        elif need == "end" and (lease := await retry_on_outage(slices.take_to_end, heartbeat.expiry())):
            with suppress(LeaseLost):  # another worker has ended it
                await retry_on_outage(end_run, workspace, run, lease)
        else:
            await asyncio.sleep(_POLL_SECONDS)


@asynccontextmanager
async def _aborting_on_failure(workspace: Workspace, run: Run) -> AsyncIterator[None]:
    try:
        yield
    except LeaseLost:
        log.warning("This worker was silent for too long, and lost its slices of run %s.", run.id)
    except Exception as error:
        await retry_on_outage(abort, workspace, run, user_message(error))


async def _work(workspace: Workspace, run: Run, heartbeat: Heartbeat) -> None:
    # The role may have gone while the run was being verified, before there was a run to stop.
    if await asyncio.to_thread(stop_if_forbidden, workspace, run):
        return
    store, slices = workspace.store, workspace.store.slices(run)
    head = await asyncio.to_thread(store.snapshots.read, run.snapshot, 0, 0)
    talks_to = None if run.settings.regrades else run.agent
    agent = await asyncio.to_thread(named_agent, workspace, talks_to) if talks_to else None
    async with open_run_context(workspace, run, head, agent) as context:
        if lease := await asyncio.to_thread(slices.take, run.settings.concurrency, heartbeat.expiry()):
            try:
                # While we hold the slices, or another could end as completed a run that we have cut short.
                async with _aborting_on_failure(workspace, run):
                    await _SliceWorker(workspace, run, context, lease, heartbeat).work()
            finally:
                with suppress(StoreError):  # or else it expires
                    await asyncio.to_thread(slices.give_back, lease)


class _SliceWorker(Observer):
    """Feeds one driver with slices for as long as any are free."""

    def __init__(
        self, workspace: Workspace, run: Run, context: RunContext, first: Lease, heartbeat: Heartbeat
    ) -> None:
        self._workspace, self._run, self._context = workspace, run, context
        self._first, self._heartbeat = first, heartbeat
        self._began_at, self._stored = time.monotonic(), 0
        self._driver = Driver(workspace, run, context, first, observer=self)

    async def work(self) -> None:
        """Works until no slice is free, the run is stopped, or the worker has drained."""
        draining = asyncio.create_task(self._drain_when_leaving())
        try:
            await self._driver.work(self._batches(), before_last_look=self._wait_for_others)
        finally:
            draining.cancel()

    def stored(self, results: Sequence[Result]) -> None:
        self._stored += len(results)

    async def _drain_when_leaving(self) -> None:
        await self._heartbeat.leaving.wait()
        await self._driver.drain(DRAIN_SECONDS)

    async def _wait_for_others(self) -> None:
        """Keeps our slice, and so the run open, until the others are done. Only we can take our last look."""
        while await retry_on_outage(self._only_others_have_work):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        slices = self._workspace.store.slices(self._run)
        if await retry_on_outage(slices.need, self._heartbeat.expiry()) == "work":
            # The run will outlast this driver.
            await self._driver.wait_for_early_looks(DRAIN_SECONDS)

    def _only_others_have_work(self) -> bool:
        store, run = self._workspace.store, self._run
        if store.slices(run).need(self._heartbeat.expiry()) != "wait":
            return False  # a slice is free again, and waiting for it would keep us from taking it
        return any(missing_positions(store, run, positions) for positions in store.leases.held(run))

    async def _batches(self) -> AsyncIterator[Batch]:
        slices = self._workspace.store.slices(self._run)
        lease: Lease | None = self._first
        while lease:
            batch = await retry_on_outage(self._open, lease)
            await prepare_checks(batch.test_set, self._context.grading)
            yield batch
            size = self._next_size(lease, was_done=not batch.positions)
            lease = await retry_on_outage(
                lambda size: slices.take(size, self._heartbeat.expiry(), self._first), size
            )

    def _next_size(self, last: Lease, *, was_done: bool) -> int:
        pace = self._stored / max(time.monotonic() - self._began_at, _SLICE_SECONDS)
        # A resumed run has long stretches with nothing to do.
        wanted = 2 * len(last.positions) if was_done else round(pace * _SLICE_SECONDS)
        return max(self._run.settings.concurrency, min(wanted, _LARGEST_SLICE))

    def _open(self, lease: Lease) -> Batch:
        """A slice's cases. Those that a lost worker may have begun get an error, and are not sent again."""
        store, run, repeat = self._workspace.store, self._run, self._run.settings.repeat
        positions = positions_to_do(self._workspace, run, lease.positions)
        mark_interrupted(store, run, lease, [position for position in positions if position < lease.begun])
        first = lease.positions.start // repeat
        test_set = store.snapshots.read(run.snapshot, first, (lease.positions.stop - 1) // repeat + 1)
        return Batch([position for position in positions if position >= lease.begun], test_set, first)


async def needs_workers(workspace: Workspace, run_id: str) -> bool:
    """Whether a run is there, has not ended, and was not taken over by a command."""
    run = await asyncio.to_thread(workspace.store.runs.get, run_id)
    return run is not None and run.status == RunStatus.RUNNING and run.background


def running_in_background(workspace: Workspace) -> list[Run]:
    """The runs that need workers."""
    return [run for run in workspace.store.runs.newest(RunFilter(status=RunStatus.RUNNING)) if run.background]


async def look_for_evidence(workspace: Workspace, run_id: str) -> float | None:
    """Fetches what has arrived for a completed run. Gives the seconds until the next look, if one is due."""
    runs = workspace.store.runs
    run = await asyncio.to_thread(runs.get, run_id)
    if not run or run.status != RunStatus.COMPLETED or await asyncio.to_thread(runs.stop_requested, run_id):
        return None
    if await asyncio.to_thread(stop_if_forbidden, workspace, run):
        return None
    sources: list[str] = []
    try:
        workspace = await asyncio.to_thread(on_behalf_of, workspace, run.started_by)
        agent = (await asyncio.to_thread(entries, workspace, "agents")).get(run.agent or "")
        sources = [name for name in agent.written.get("evidence") or () if name != "otlp"] if agent else []
        return await _fetch_once(workspace, run) if sources else None
    except Exception as error:
        failed = Stage(status="error", message=user_message(error))
        for name in sources or run.stages:
            await asyncio.to_thread(runs.set_stage, run_id, name, failed)
        return None


async def _fetch_once(workspace: Workspace, run: Run) -> float | None:
    """Asks the evidence sources once for what a run lacks. Gives the seconds until they are due again."""
    store = workspace.store
    head = await asyncio.to_thread(store.snapshots.read, run.snapshot, 0, 0)
    async with open_run_context(workspace, run, head, None) as context:
        await fetch_evidence(workspace, run, context, Observer().waiting, wait=False, again=True)
    stages = (await asyncio.to_thread(store.runs.get, run.id) or run).stages
    sources = context.sources.configured() if context.sources else {}
    waiting = (name for name in sources if name in stages and stages[name].status == "pending")
    return min((sources[name].interval for name in waiting), default=None)
