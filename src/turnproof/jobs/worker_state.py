"""The worker that this process is. DBOS allows one a process, and its workflows take only ids."""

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
    presence: Heartbeat
    _steps: set[asyncio.Task[object]] = field(default_factory=set)
    _draining: set[asyncio.Future[None]] = field(default_factory=set)

    @classmethod
    async def perform[T](cls, work: Callable[[Self], Awaitable[T]], *, drains: bool = False) -> T:
        """Does a step's work. Work that `drains` is awaited when the worker leaves; other is cancelled."""
        duty, task = cls.current, asyncio.current_task()
        if not isinstance(duty, cls) or task is None:
            raise asyncio.CancelledError
        duty._steps.add(task)
        task.add_done_callback(duty._steps.discard)
        if not duty.presence.leaving.is_set():
            done: asyncio.Future[None] = asyncio.Future()
            if drains:
                duty._draining.add(done)
                done.add_done_callback(duty._draining.discard)
            try:
                outcome = await retry_async_on_outage(lambda: work(duty))
            finally:
                done.set_result(None)
            if not duty.presence.leaving.is_set():
                return outcome
        # A step that never ends leaves its workflow pending, for another worker to recover.
        return await asyncio.Future[T]()

    async def drain(self) -> None:
        """Starts nothing more, and waits for the work that drains."""
        self.presence.leaving.set()
        if self._draining:
            await asyncio.wait(self._draining, timeout=1)
        if self._draining:
            log.warning("Waiting up to %d s for the conversations that have begun.", DRAIN_SECONDS)
            await asyncio.wait(self._draining)

    async def cancel(self) -> None:
        """Ends every workflow's task, without an outcome."""
        for task in self._steps:
            task.cancel()
        await asyncio.gather(*self._steps, return_exceptions=True)
