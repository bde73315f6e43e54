"""The state of this process as a worker, which the steps of workflows work with.

DBOS has one instance a process, and a workflow's arguments are only ids. So a step finds the workspace here.
A worker that is leaving must not finish a step whose work it cut short. It keeps such a step waiting until it
shuts down, and then cancels it. That leaves the workflow pending, for another worker to recover.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import ClassVar, Self

from turnproof.jobs.heartbeat import Heartbeat
from turnproof.jobs.run_worker import DRAIN_SECONDS
from turnproof.store.outages import retry_async_on_outage
from turnproof.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(slots=True)
class WorkerState:
    """A workspace, and the steps that are at work in it."""

    current: ClassVar[WorkerState | None] = None

    workspace: Workspace
    heartbeat: Heartbeat
    _steps: set[asyncio.Task[object]] = field(default_factory=set)
    _draining: set[asyncio.Future[None]] = field(default_factory=set)
    _shutting_down: asyncio.Event = field(default_factory=asyncio.Event)

    @classmethod
    async def run_step[T](cls, work: Callable[[Self], Awaitable[T]], *, drains: bool = False) -> T:
        """Does a step's work. A worker that leaves waits for work that `drains`, and cancels other work."""
        worker, task = cls.current, asyncio.current_task()
        if not isinstance(worker, cls) or task is None:
            raise asyncio.CancelledError
        worker._steps.add(task)
        task.add_done_callback(worker._steps.discard)
        if not worker.heartbeat.leaving.is_set():
            done: asyncio.Future[None] = asyncio.Future()
            if drains:
                worker._draining.add(done)
                done.add_done_callback(worker._draining.discard)
            try:
                outcome = await retry_async_on_outage(lambda: work(worker))
            finally:
                done.set_result(None)
            if not worker.heartbeat.leaving.is_set():
                return outcome
        # Ending at once would free a place, and DBOS would give this worker the next workflow in the queue.
        await worker._shutting_down.wait()
        raise asyncio.CancelledError

    async def drain(self) -> None:
        """Starts nothing more, and waits for the work that drains."""
        self.heartbeat.leaving.set()
        if self._draining:
            await asyncio.wait(self._draining, timeout=1)
        if self._draining:
            log.warning("Waiting up to %d s for the conversations that have begun.", DRAIN_SECONDS)
            await asyncio.wait(self._draining)

    async def cancel(self) -> None:
        """Ends every workflow's task, without an outcome."""
        self._shutting_down.set()
        for task in self._steps:
            task.cancel()
        await asyncio.gather(*self._steps, return_exceptions=True)
