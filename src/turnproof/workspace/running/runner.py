"""The runner: it takes cases and stores results, many at once.

Each case is a task. Two semaphores bound them: one for the conversations that speak at once, and one for the
cases that are begun but not yet stored, which is what a crash can lose.
"""

import asyncio
import sys
from collections.abc import AsyncIterable, Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any

from turnproof.checks.base import Grading
from turnproof.grading.regrading import regraded
from turnproof.model.run import Result
from turnproof.model.testset import Case
from turnproof.workspace.running.case_runner import AgentConnection, CaseRunner, RunState, messages_of
from turnproof.workspace.running.circuit_breaker import CircuitBreaker
from turnproof.workspace.running.last_look import LastLook
from turnproof.workspace.running.recorder import Recorder

_WANTED_OPEN_FILES = 4096
_GRACE_SECONDS = 5
_REGRADED_A_COMMIT = 200
# A listening conversation holds a socket or two, and a server runs several runs in one process.
_SOCKETS_A_LISTENER = 8


def socket_allowance() -> int:
    """The limit on open files, raised first where the system starts a process with as few as 256."""
    if sys.platform == "win32":
        return _WANTED_OPEN_FILES
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _WANTED_OPEN_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE,
                (_WANTED_OPEN_FILES if hard < 0 else min(_WANTED_OPEN_FILES, hard), hard),
            )
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _WANTED_OPEN_FILES if soft < 0 else min(soft, _WANTED_OPEN_FILES)


class Runner:
    """Works through one lease. Setting `stopping` ends it early, with what is done kept."""

    def __init__(
        self,
        recorder: Recorder,
        grading: Grading,
        concurrency: int,
        stopping: asyncio.Event,
        on_results: Callable[[Sequence[Result]], None],
    ) -> None:
        self.abort_reason: str | None = None
        self._recorder, self._grading, self._concurrency = recorder, grading, concurrency
        self._stopping, self._on_results = stopping, on_results
        self._tasks: set[asyncio.Task[None]] = set()
        self._case_runners: set[CaseRunner] = set()
        self._last_look: LastLook | None = None
        self._crash: BaseException | None = None
        # Bounds what a crash can lose: the cases that are begun but not yet stored.
        self._unstored = asyncio.Semaphore(2 * concurrency)
        recorder.on_stored, recorder.on_stop = self._stored, stopping.set

    async def converse(
        self,
        connection: AgentConnection,
        cases: AsyncIterable[tuple[int, Case]],
        breaker: CircuitBreaker,
        last_look: LastLook,
    ) -> None:
        """Runs and grades a conversation for each case, at its position, and then takes the last look."""
        self._last_look = last_look
        listeners = socket_allowance() // _SOCKETS_A_LISTENER
        if connection.agent.listens or connection.awaits_spans:
            self._unstored = asyncio.Semaphore(2 * self._concurrency + listeners)
        slots = asyncio.Semaphore(self._concurrency)
        state = RunState(
            connection, self._grading, self._recorder, slots, breaker, self._stopping, self._abort
        )
        try:
            await self._until_stopped(self._start_conversations(connection, state, cases, last_look))
        finally:
            await last_look.close()

    async def regrade(self, results: AsyncIterable[Result]) -> None:
        """Grades recorded conversations."""
        # Nothing is said twice if these are lost, so they are stored in larger groups.
        self._unstored, self._recorder.batch = asyncio.Semaphore(2 * _REGRADED_A_COMMIT), _REGRADED_A_COMMIT
        await self._until_stopped(self._start_gradings(results))

    async def _start_conversations(
        self,
        connection: AgentConnection,
        state: RunState,
        cases: AsyncIterable[tuple[int, Case]],
        last_look: LastLook,
    ) -> None:
        pacer, breaker, position = connection.pacer, state.breaker, 0
        async for position, case in cases:
            await self._unstored.acquire()
            if pacer.has_long_limits:
                await pacer.wait_for_room(messages_of(case), self._messages_left)
            await state.slots.acquire()
            if breaker.is_tripped:
                state.slots.release()
                if await self._abort_if_agent_is_down(breaker, position):
                    return
                await state.slots.acquire()
            self._case_runners.add(case_runner := CaseRunner(state, position, case))
            self._spawn(self._run_case(case_runner, last_look))
        await self._drain()
        await self._recorder.wait_until_stored()
        await last_look.take()
        await self._abort_if_agent_is_down(breaker, position)

    async def _abort_if_agent_is_down(self, breaker: CircuitBreaker, position: int) -> bool:
        # Refusals come back faster than answers, so the cases still under way are heard first.
        await self._drain()
        await self._recorder.wait_until_stored()
        if reason := await breaker.reason_to_abort(position):
            self._abort(reason)
        return reason is not None

    def _messages_left(self) -> int:
        return sum(case_runner.messages_left for case_runner in self._case_runners)

    async def _start_gradings(self, results: AsyncIterable[Result]) -> None:
        slots = asyncio.Semaphore(self._concurrency)
        async for result in results:
            await self._unstored.acquire()
            await slots.acquire()
            self._spawn(self._grade(result, slots))
        await self._drain()

    async def _run_case(self, case_runner: CaseRunner, last_look: LastLook) -> None:
        try:
            result = await case_runner.run()
        except asyncio.CancelledError:
            result = case_runner.cut_short()
        self._case_runners.discard(case_runner)
        last_look.keep(case_runner.session, result)
        self._recorder.record(result)

    async def _grade(self, result: Result, slots: asyncio.Semaphore) -> None:
        result = await regraded(result, self._grading)
        slots.release()
        self._recorder.record(result)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._crash = self._crash or error
            self._stopping.set()

    def _stored(self, results: Sequence[Result]) -> None:
        for _ in results:
            self._unstored.release()
        self._on_results(results)

    def _abort(self, reason: str) -> None:
        self.abort_reason = self.abort_reason or reason
        self._stopping.set()

    async def _drain(self, timeout: float | None = None) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=timeout)

    async def _until_stopped(self, starting: Coroutine[Any, Any, None]) -> None:
        async with self._recorder:
            starter, stop = asyncio.create_task(starting), asyncio.create_task(self._stopping.wait())
            try:
                await asyncio.wait((starter, stop), return_when=asyncio.FIRST_COMPLETED)
                starter.cancel()
                # Replies that are on their way were paid for, so they get a moment to arrive.
                await self._drain(0 if self._recorder.failure else _GRACE_SECONDS)
            finally:
                for task in (starter, stop, *self._tasks):
                    task.cancel()
                await self._drain()
            if self._stopping.is_set() and self._last_look and not self._recorder.failure:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_GRACE_SECONDS):
                        await self._recorder.wait_until_stored()
                        await self._last_look.take_quickly()
        if error := self._recorder.failure or self._crash:
            raise error
        if starter.done() and not starter.cancelled():
            starter.result()
