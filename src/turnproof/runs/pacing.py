"""How fast messages go out: within the agent's stated limits, and slower once it throttles us."""

import asyncio
import time
from collections.abc import Sequence

from turnproof.model.conversation import CallError, Cause
from turnproof.model.rate import Limit
from turnproof.store.database import StoreError
from turnproof.store.sends import Sends

_FIRST_GAP, _LONGEST_GAP = 0.5, 60.0
# Each probe waits this much longer than the last, so a wait overshoots by a sixth at most.
_GROWTH = 1.2
_LONGEST_THROTTLE = 65 * 60


def least_seconds(messages: int, limits: Sequence[Limit]) -> float:
    """The time that the limits alone make so many messages take."""
    return max(((messages - 1) // limit.messages * limit.seconds for limit in limits), default=0)


class Pacer:
    """Lets one run's messages go, in turn."""

    def __init__(self, agent: str, limits: Sequence[Limit], sends: Sends) -> None:
        self._agent = agent
        self._limits = limits
        self._sends = sends
        self._turn = asyncio.Lock()
        self._gap = 0.0
        self._last_sent = 0.0
        self._slowed_at = 0.0
        self._throttled_since: float | None = None
        self.accepted = 0
        """How many messages the agent has taken."""

    async def wait(self) -> None:
        """Returns when a message may go."""
        if not (self._limits or self._gap):
            return
        async with self._turn:
            while True:
                delay = max(self._last_sent + self._gap - time.monotonic(), 0) or await self._reserve()
                if not delay:
                    break
                await asyncio.sleep(min(delay, 1))
            self._last_sent = time.monotonic()

    async def _reserve(self) -> float:
        try:
            return (
                await asyncio.to_thread(self._sends.reserve, self._agent, self._limits) if self._limits else 0
            )
        except StoreError as error:
            if error.passing:
                return 1
            raise

    def note_accepted(self, sent_at: float) -> None:
        """The agent took a message that was sent at this monotonic time."""
        self.accepted += 1
        if self._gap and sent_at >= self._slowed_at:
            self._throttled_since = None
            self._gap = self._gap / 4 if self._gap > 0.05 else 0

    async def note_throttled(self, sent_at: float) -> None:
        """The platform's quota turned away a message that was sent at this monotonic time."""
        moment = time.monotonic()
        if sent_at >= self._slowed_at:  # those that were already on their way say nothing new
            self._gap = min(max(self._gap * _GROWTH, _FIRST_GAP), _LONGEST_GAP)
            self._slowed_at = self._last_sent = moment
        self._throttled_since = self._throttled_since or moment
        if moment - self._throttled_since > _LONGEST_THROTTLE:
            raise CallError(Cause.FATAL, "The agent has throttled every message for over an hour.")
        if self._limits:
            await asyncio.to_thread(self._sends.refund, self._agent)
