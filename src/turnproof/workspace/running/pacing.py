"""How fast messages go out: within the agent's stated limits, and within the quota that it turns out to have.

A throttled first turn costs little, as it is sent again in a new conversation. A throttled later turn
costs its case. So first turns find out when the quota has room and how much, and later turns keep within it.
"""

import asyncio
import math
import time
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from turnproof.model.conversation import CallError, Cause
from turnproof.model.rate import Limit
from turnproof.store.database import StoreError
from turnproof.store.sends import Sends

_FIRST_GAP, _LONGEST_GAP = 0.25, 60.0
# Probes are apart by this share of the time spent throttled, which bounds how far a wait overshoots.
_PROBE_SHARE = 0.1
# Where no first turn is left to probe, each probe can cost a case.
_FIRST_COSTLY_GAP, _COSTLY_PROBE_SHARE = 2.0, 3
# A message reaches the platform a little after it is let go, and not always by the same little.
_MARGIN = 1.02
_LONGEST_THROTTLE = 65 * 60
_MOST_REMEMBERED = 10_000
_LONGEST_SLEEP = 0.25
_MOST_OVERTAKINGS = 8
_PAST_A_MINUTE_QUOTA = 150
_NOTICE_AFTER = 20
_LONG_LIMIT_SECONDS = 3600
_WAITING = "The platform is throttling the agent. The run waits for its quota, for up to 65 minutes."


def least_seconds(messages: int, limits: Sequence[Limit], ages: Sequence[float] = ()) -> float:
    """The time that the limits alone make so many messages take, after others sent `ages` seconds ago."""
    sent, moment = sorted(-age for age in ages), 0.0
    for _ in range(messages):
        for limit in limits:
            if len(sent) >= limit.messages:
                moment = max(moment, sent[-limit.messages] + limit.seconds)
        sent.append(moment)
    return moment


class Quota:
    """What the platform's throttling has shown of its quota. Times are of the monotonic clock."""

    def __init__(self) -> None:
        self.limit: Limit | None = None
        """As many messages as were taken between two recoveries, in as long a time."""
        self.throttled_since: float | None = None
        self._sent: list[float] = []  # less those that were throttled
        self._last_sent = -math.inf
        self._recovered = self._known_recovered = -math.inf
        self._probe_failed = False
        self._trial = -math.inf
        self._before_recovery: tuple[float | None, Limit | None, float] = (None, None, -math.inf)

    def delay(self, now: float, *, first: bool) -> float:
        """The seconds until a first turn, or a later one, may go."""
        if self.throttled_since is not None:
            least, share = (_FIRST_GAP, _PROBE_SHARE) if first else (_FIRST_COSTLY_GAP, _COSTLY_PROBE_SHARE)
            last = max(self._last_sent, self.throttled_since)
            longest = _LONGEST_GAP if first else _LONGEST_GAP + _FIRST_COSTLY_GAP
            return last + min(max(least, share * (last - self.throttled_since)), longest) - now
        # Others share the quota, so it may have grown. First turns try beyond it, until one is throttled.
        if first and self.limit and now - self._trial > self.limit.seconds:
            return 0
        return self._until_room(now)

    def _until_room(self, now: float) -> float:
        if self.limit is None or len(self._sent) < self.limit.messages:
            return 0
        return self._sent[-self.limit.messages] + self.limit.seconds - now

    def sent(self, now: float) -> None:
        """A message is let go."""
        if self.throttled_since is None and self._until_room(now) > 0:
            self._trial = now
        if len(self._sent) >= 2 * _MOST_REMEMBERED:
            del self._sent[:_MOST_REMEMBERED]
        self._sent.append(now)
        self._last_sent = now

    def accepted(self, sent_at: float, now: float) -> None:
        """The message that was let go at this time was taken."""
        if sent_at == self._trial and self.limit:
            self._trial = -math.inf
            # A fixed window can take twice its quota across its edge, so less than that proves nothing.
            in_window = len(self._sent) - bisect_left(self._sent, sent_at - self.limit.seconds)
            self.limit = self.limit if in_window <= 2 * self.limit.messages else None
        elif self.throttled_since is not None and sent_at > self.throttled_since:
            self._before_recovery = (self.throttled_since, self.limit, self._recovered)
            taken = self._sent[bisect_left(self._sent, self._recovered) : bisect_left(self._sent, sent_at)]
            # A throttle that ends at once was a moment's bad luck, and says nothing of the quota.
            if taken and self._probe_failed:
                self.limit, self._trial = Limit(len(taken), (sent_at - taken[0]) * _MARGIN), now
            self.throttled_since, self._recovered, self._known_recovered = None, sent_at, now

    def throttled(self, sent_at: float, now: float) -> None:
        """The message that was let go at this time was turned away."""
        if index := bisect_right(self._sent, sent_at):
            del self._sent[index - 1]
        if sent_at == self._recovered:  # a holding message made it seem to have been taken
            self.throttled_since, self.limit, self._recovered = self._before_recovery
        if self.throttled_since is not None:
            self._probe_failed |= sent_at > self.throttled_since
        elif sent_at != self._trial and sent_at > self._known_recovered:
            self.throttled_since, self._probe_failed = now, False


class Overtakings:
    """Tells a case that is throttled on its own account from one that waits for the shared quota."""

    def __init__(self) -> None:
        self._taken: list[float] = []
        self._throttled: defaultdict[int, list[float]] = defaultdict(list)

    def accepted(self, sent_at: float) -> None:
        """The message that was let go at this time was taken."""
        insort(self._taken, sent_at)

    def throttled(self, case: int, sent_at: float) -> None:
        """A case's message was turned away, perhaps after a "one moment" that made it seem taken."""
        del self._taken[bisect_left(self._taken, sent_at) : bisect_right(self._taken, sent_at)]
        self._throttled[case].append(sent_at)

    def is_singled_out(self, case: int) -> bool:
        """Whether the quota kept having room for other messages, but not for this case's."""
        tries = self._throttled.get(case, [])
        overtaken = sum(a < b for a, b in pairwise(bisect_left(self._taken, each) for each in tries))
        if not overtaken or overtaken >= _MOST_OVERTAKINGS:
            return bool(overtaken)
        # A long wait is an hourly limit only if it also holds up a case that nothing has overtaken.
        latest = self._taken[-1]
        return tries[-1] - latest > _PAST_A_MINUTE_QUOTA and all(
            others[0] < latest for others in self._throttled.values()
        )


class Pacer:
    """Lets one run's messages go, in turn."""

    def __init__(self, agent: str, limits: Sequence[Limit], sends: Sends) -> None:
        self._agent = agent
        self._limits = limits
        self._long_limits = [limit for limit in limits if limit.seconds >= _LONG_LIMIT_SECONDS]
        self.has_long_limits = bool(self._long_limits)
        self._sends = sends
        self._turn = asyncio.Lock()
        self._quota = Quota()
        self.accepted = 0
        """How many messages the agent has taken."""
        self.overtakings = Overtakings()

    @property
    def notice(self) -> str | None:
        """What to tell the user while throttling has held the run up for a long time."""
        since = self._quota.throttled_since
        return _WAITING if since is not None and time.monotonic() - since > _NOTICE_AFTER else None

    async def wait(self, *, first: bool = True) -> float | None:
        """The monotonic time at which a message may go, once it has come.

        None tells a later turn to make way for first turns, and to ask again after `recovery`.
        """
        if not (self._limits or self._quota.limit or self._quota.throttled_since or self._turn.locked()):
            self._quota.sent(moment := time.monotonic())
            return moment
        async with self._turn:
            while True:
                delay = self._quota.delay(time.monotonic(), first=first)
                if delay > 0 and not first and self._quota.throttled_since is not None:
                    return None
                if delay <= 0 and not (delay := await self._reserve()):
                    self._quota.sent(moment := time.monotonic())
                    return moment
                await asyncio.sleep(min(delay, _LONGEST_SLEEP))

    async def wait_for_room(self, messages: int, promised: Callable[[], int]) -> None:
        """Waits until the limits by the hour or day have room for a whole new conversation.

        Otherwise it could stall between two turns for so long that the agent forgets the first.
        `promised` tells how many messages the open conversations have yet to send.
        """
        # A conversation that is longer than a limit can only wait for all of it.
        messages = min(messages, *(limit.messages for limit in self._long_limits))
        while True:
            needed = messages + promised()
            try:
                if await asyncio.to_thread(self._sends.has_room, self._agent, self._long_limits, needed):
                    return
            except StoreError as error:
                if not error.passing:
                    raise
            await asyncio.sleep(_LONGEST_SLEEP)

    async def recovery(self) -> None:
        """Returns when the agent takes messages again, or when no first turn has come to find that out."""
        quota = self._quota
        while quota.throttled_since is not None and quota.delay(time.monotonic(), first=False) > 0:  # noqa: ASYNC110
            await asyncio.sleep(_FIRST_GAP / 4)

    async def _reserve(self) -> float:
        if not self._limits:
            return 0
        try:
            return await asyncio.to_thread(self._sends.reserve, self._agent, self._limits)
        except StoreError as error:
            if error.passing:
                return 1
            raise

    def note_accepted(self, sent_at: float) -> None:
        """The agent took the message that `wait` let go at this time."""
        self.accepted += 1
        self.overtakings.accepted(sent_at)
        self._quota.accepted(sent_at, time.monotonic())

    async def note_throttled(self, sent_at: float) -> None:
        """The platform's quota turned away the message that `wait` let go at this time."""
        moment = time.monotonic()
        self._quota.throttled(sent_at, moment)
        since = self._quota.throttled_since or moment
        if moment - since > _LONGEST_THROTTLE:
            raise CallError(Cause.FATAL, "The agent has throttled every message for over an hour.")
        if self._limits:
            await asyncio.to_thread(self._sends.refund, self._agent)
