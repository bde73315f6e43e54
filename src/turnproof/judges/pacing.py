"""How fast calls go to the judge."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence

from turnproof.model.rate import Limit


class JudgePacer:
    """Lets calls go in turn, within the stated limits and any pause that the judge has asked for."""

    def __init__(self, limits: Sequence[Limit]) -> None:
        self._limits = limits
        self._sent: deque[float] = deque(maxlen=max((limit.messages for limit in limits), default=0))
        self._turn = asyncio.Lock()
        self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        """Holds every call back."""
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    async def wait(self) -> None:
        """Returns when a call may go."""
        async with self._turn:
            while (delay := self._next_free() - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(delay)
            self._sent.append(time.monotonic())

    def _next_free(self) -> float:
        full = [limit for limit in self._limits if len(self._sent) >= limit.messages]
        return max([self._paused_until, *(self._sent[-limit.messages] + limit.seconds for limit in full)])
