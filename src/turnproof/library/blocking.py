"""Calling async code from sync code, also where an event loop is running already, as in a notebook."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from typing import Any, Self


class LoopThread:
    """An event loop in a thread of its own."""

    def __init__(self) -> None:
        self._started: Future[asyncio.AbstractEventLoop] = Future()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve()), name="turnproof", daemon=True
        )
        self._thread.start()

    async def _serve(self) -> None:
        self._started.set_result(asyncio.get_running_loop())
        await self._closing.wait()

    def call[T](self, work: Coroutine[Any, Any, T]) -> T:
        """The outcome of the work. Ctrl-C cancels it, and lets it keep what it has done."""
        loop, ended = self._started.result(), threading.Event()

        async def watched() -> T:
            try:
                return await work
            finally:
                ended.set()

        outcome = asyncio.run_coroutine_threadsafe(watched(), loop)
        try:
            while not outcome.done():
                wait([outcome], timeout=0.2)  # on Windows, Ctrl-C cannot interrupt an endless wait
        except KeyboardInterrupt:
            outcome.cancel()
            ended.wait(30)
            raise
        return outcome.result()

    def close(self) -> None:
        """Ends the loop."""
        self._started.result().call_soon_threadsafe(self._closing.set)
        self._thread.join(30)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
