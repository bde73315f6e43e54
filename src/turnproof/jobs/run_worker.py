"""A worker's shift on a run: one runner, fed slice after slice until the run ends or the worker leaves."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from turnproof.jobs.heartbeat import Heartbeat
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run, RunStatus, Stage
from turnproof.model.testset import Case, TestSet
from turnproof.store.database import StoreError
from turnproof.store.leases import Lease, LeaseLost
from turnproof.store.outages import retry_on_outage, user_message
from turnproof.store.runs import RunFilter
from turnproof.workspace.actors import on_behalf_of
from turnproof.workspace.connections import entries, named_agent
from turnproof.workspace.results.finalize import (
    abort,
    cases_at,
    conclude,
    mark_interrupted,
    missing_positions,
)
from turnproof.workspace.running.case_runner import Stopped
from turnproof.workspace.running.circuit_breaker import CircuitBreaker
from turnproof.workspace.running.driver import abort_if_due, fetch_evidence, to_do
from turnproof.workspace.running.last_look import LastLook
from turnproof.workspace.running.recorder import Recorder
from turnproof.workspace.running.run_context import RunContext, open_run_context, prepare_checks
from turnproof.workspace.running.runner import Runner
from turnproof.workspace.team.lost_access import stop_if_forbidden
from turnproof.workspace.workspace import Workspace

DRAIN_SECONDS = 120
"""How long a worker that is leaving waits for the conversations that it has begun."""
_LOOK_SECONDS = 0.25
# A slice is about this much work: enough to be worth taking, and so little that workers end together.
_SLICE_SECONDS = 0.5
_LARGEST_SLICE = 1000

log = logging.getLogger(__name__)


async def work_on(workspace: Workspace, run_id: str, presence: Heartbeat) -> None:
    """Returns when the run needs no worker any more, or when this one is leaving."""
    store = workspace.store
    while not presence.leaving.is_set() and (run := await retry_on_outage(store.runs.get, run_id)):
        slices = store.slices(run)
        need = await retry_on_outage(slices.need, presence.expiry())
        if need == "nothing":
            return
        if need == "work":
            async with _aborting_on_failure(workspace, run):
                await _work(await asyncio.to_thread(on_behalf_of, workspace, run.started_by), run, presence)
        elif need == "end" and (lease := await retry_on_outage(slices.take_to_end, presence.expiry())):
            with suppress(LeaseLost):  # another worker has ended it
                await retry_on_outage(_end, workspace, run, lease)
        else:
            await asyncio.sleep(_LOOK_SECONDS)


def _end(workspace: Workspace, run: Run, lease: Lease) -> None:
    """Only now can it be seen that the agent answered no worker."""
    store, health = workspace.store, CircuitBreaker()
    if not (store.runs.stop_requested(run.id) or store.results.positions(run.id, unfinished=False)):
        for result in store.results.every(run.id):
            for reply in result.conversation.replies:
                health.note(reply.fault)
    if reason := health.diagnosis(at_end=True):
        abort(workspace, run, f"{run.agent}: {reason}")
    conclude(workspace, run, lease)


@asynccontextmanager
async def _aborting_on_failure(workspace: Workspace, run: Run) -> AsyncIterator[None]:
    try:
        yield
    except LeaseLost:
        log.warning("This worker was silent for too long, and lost its slices of run %s.", run.id)
    except Exception as error:
        await retry_on_outage(abort, workspace, run, user_message(error))


async def _work(workspace: Workspace, run: Run, presence: Heartbeat) -> None:
    # The role may have gone while the run was being verified, before there was a run to stop.
    if await asyncio.to_thread(stop_if_forbidden, workspace, run):
        return
    store, slices = workspace.store, workspace.store.slices(run)
    head = await asyncio.to_thread(store.snapshots.read, run.snapshot, 0, 0)
    talks_to = None if run.settings.regrades else run.agent
    agent = await asyncio.to_thread(named_agent, workspace, talks_to) if talks_to else None
    async with open_run_context(workspace, run, head, agent) as rig:
        if lease := await asyncio.to_thread(slices.take, run.settings.concurrency, presence.expiry()):
            try:
                # While we hold the slices, or another could end as completed a run that we have cut short.
                async with _aborting_on_failure(workspace, run):
                    await _Stint(workspace, run, rig, lease, presence).work()
            finally:
                with suppress(StoreError):  # or else it expires
                    await asyncio.to_thread(slices.give_back, lease)


class _LeavingRecorder(Recorder):
    """Once its worker is leaving, no conversation begins, and those cut short are left to the next."""

    leaving = False

    async def clear_to_send(self, position: int) -> None:
        if self.leaving and position not in self.under_way:
            raise Stopped
        await super().clear_to_send(position)

    def record(self, result: Result) -> None:
        if self.leaving and result.unfinished and result.status == Status.SKIPPED:
            self.under_way.discard(result.position)
        else:
            super().record(result)


class _Stint:
    """One runner, and the slices that it is fed for as long as any are free."""

    def __init__(
        self, workspace: Workspace, run: Run, rig: RunContext, first: Lease, presence: Heartbeat
    ) -> None:
        self._workspace, self._run, self._rig = workspace, run, rig
        self._first, self._presence = first, presence
        self._stopping = asyncio.Event()
        self._last_look: LastLook | None = None
        self._began_at, self._stored = time.monotonic(), 0
        self._recorder = _LeavingRecorder(
            workspace.store.leases,
            first,
            rig.secrets,
            batch=run.settings.concurrency,
            marks_beginnings=rig.line is not None and not rig.line.agent.safe_to_repeat,
        )

    async def work(self) -> None:
        """Works until no slice is free, the run is stopped, or the worker has drained."""
        rig, concurrency = self._rig, self._run.settings.concurrency
        runner = Runner(self._recorder, rig.grading, concurrency, self._stopping, self._count)
        draining = asyncio.create_task(self._drain_when_leaving())
        try:
            if rig.line:
                last_look = self._last_look = LastLook(
                    self._workspace.store.results,
                    self._run.id,
                    rig.secrets,
                    rig.grading,
                    wait_for_others=self._wait_for_others,
                )
                await runner.converse(rig.line, self._cases(), CircuitBreaker(answered=True), last_look)
            else:
                await runner.regrade(self._results())
        finally:
            draining.cancel()
        await retry_on_outage(abort_if_due, self._workspace, self._run, rig, runner)

    async def _wait_for_others(self) -> None:
        """Only we can look at our conversations again, and the run cannot end while we hold a slice."""
        while await retry_on_outage(self._only_others_have_work):  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_SECONDS)
        slices = self._workspace.store.slices(self._run)
        if await retry_on_outage(slices.need, self._presence.expiry()) == "work":
            await self._wait_for_early_looks(time.monotonic() + DRAIN_SECONDS)

    async def _wait_for_early_looks(self, deadline: float) -> None:
        """The run will outlast this runner, so its conversations are first heard for their whole time."""
        while self._last_look and self._last_look.is_awaited and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_SECONDS)

    def _only_others_have_work(self) -> bool:
        store, run = self._workspace.store, self._run
        if store.slices(run).need(self._presence.expiry()) != "wait":
            return False  # a slice is free again, and waiting for it would keep us from taking it
        return any(missing_positions(store, run, positions) for positions in store.leases.held(run))

    def _count(self, results: Sequence[Result]) -> None:
        self._stored += len(results)

    async def _drain_when_leaving(self) -> None:
        await self._presence.leaving.wait()
        self._recorder.leaving = True
        deadline = time.monotonic() + DRAIN_SECONDS
        while self._recorder.under_way and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_SECONDS / 5)
        await self._wait_for_early_looks(deadline)
        self._stopping.set()

    async def _cases(self) -> AsyncIterator[tuple[int, Case]]:
        async for test_set, first, positions in self._slices():
            for each in cases_at(test_set, positions, self._run.settings.repeat, first):
                if self._presence.leaving.is_set():
                    return
                yield each

    async def _results(self) -> AsyncIterator[Result]:
        read = self._workspace.store.results.read
        async for _, _, positions in self._slices():
            for result in await retry_on_outage(lambda some: list(read(self._run.id, some)), positions):
                yield result

    async def _slices(self) -> AsyncIterator[tuple[TestSet, int, list[int]]]:
        """For each slice, its cases, the number of the first, and the positions that are to be done."""
        slices = self._workspace.store.slices(self._run)
        lease: Lease | None = self._first
        while lease:
            test_set, first, positions = await retry_on_outage(self._open, lease)
            await prepare_checks(test_set, self._rig.grading)
            yield test_set, first, positions
            size = self._next_size(lease, was_done=not positions)
            lease = await retry_on_outage(
                lambda size: slices.take(size, self._presence.expiry(), self._first), size
            )

    def _next_size(self, last: Lease, *, was_done: bool) -> int:
        pace = self._stored / max(time.monotonic() - self._began_at, _SLICE_SECONDS)
        # A resumed run has long stretches with nothing to do.
        wanted = 2 * len(last.positions) if was_done else round(pace * _SLICE_SECONDS)
        return max(self._run.settings.concurrency, min(wanted, _LARGEST_SLICE))

    def _open(self, lease: Lease) -> tuple[TestSet, int, list[int]]:
        """What a lost holder may have begun is not said again."""
        store, run, repeat = self._workspace.store, self._run, self._run.settings.repeat
        positions = to_do(self._workspace, run, lease.positions)
        mark_interrupted(store, run, lease, [position for position in positions if position < lease.begun])
        first = lease.positions.start // repeat
        test_set = store.snapshots.read(run.snapshot, first, (lease.positions.stop - 1) // repeat + 1)
        return test_set, first, [position for position in positions if position >= lease.begun]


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
        sources = list(agent.written.get("evidence") or ()) if agent else []
        return await fetch_evidence(workspace, run) if sources else None
    except Exception as error:
        failed = Stage(status="error", message=user_message(error))
        for name in sources or run.stages:
            await asyncio.to_thread(runs.set_stage, run_id, name, failed)
        return None
