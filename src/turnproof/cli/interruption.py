"""SIGTERM, by which CI services and containers cancel a job. It stops a run as Ctrl-C does."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_sigterm(action: Callable[[], object]) -> Iterator[None]:
    """Within the block, SIGTERM calls `action` instead of ending the process."""
    if threading.current_thread() is not threading.main_thread():  # only the main thread gets signals
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda _number, _frame: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


async def cancelled_by_sigterm[T](work: Awaitable[T]) -> T:
    """Awaits some work, which SIGTERM cancels."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()

    def cancel() -> None:
        # GitHub sends SIGINT and then SIGTERM. Cancelling twice would drop what is being saved.
        if task and not task.cancelling():
            task.cancel()

    with on_sigterm(lambda: loop.call_soon_threadsafe(cancel)):
        return await work
