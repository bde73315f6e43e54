"""Hearing all of a conversation's activities: on a socket where there is one, else by polling.

The socket is quick, but its frames can come out of order, so its watermark may run past one that we never
got. Polls therefore keep a watermark of their own, and only a poll proves that nothing was missed.
"""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable
from typing import Any, Protocol

import aiohttp

from turnproof.agents.botframework.calls import back_off
from turnproof.agents.directline.client import TOKEN_REFUSED, ConversationClient, is_activity_set
from turnproof.evidence.shapes import Activity
from turnproof.model.conversation import CallError, Cause
from turnproof.net.http import parse_json

_POLL_SECONDS = 1  # the most often that the service allows for long
_FIRST_POLL_SECONDS = 0.3
_SOCKET_ATTEMPTS = 3
_POLL_ATTEMPTS = 5


class SocketRecord(Protocol):
    """Whether sockets have worked in this run."""

    sockets_work: bool | None


class Feed:
    """Passes on each activity, and whether it came by polling. The same activity may be passed on twice."""

    def __init__(
        self,
        line: ConversationClient,
        seconds: float,
        record: SocketRecord,
        hear: Callable[[Activity, bool], None],
    ) -> None:
        self.listening = asyncio.Event()
        self.heard_until = 0.0
        """All that the service held at this time has been passed on."""
        self.live_since: float | None = None
        """Since when the socket has been open. Typing comes only that way."""
        self._line = line
        self._seconds = seconds
        self._record = record
        self._hear = hear
        self._watermark: str | None = None
        self._polled_watermark: str | None = None
        self._polling = asyncio.Lock()
        self._hurried = asyncio.Event()

    async def listen(self) -> None:
        """Listens until it is cancelled, or raises once the conversation cannot be heard."""
        if self._line.offers_socket and self._record.sockets_work is not False:
            await self._use_sockets()
        while True:
            hurried = self._hurried.is_set()
            self._hurried.clear()
            await self.catch_up()
            self.listening.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(
                    self._hurried.wait(), _FIRST_POLL_SECONDS if hurried else _POLL_SECONDS
                )

    def hurry(self) -> None:
        """Polls at once, and again soon. Call it after sending something."""
        self._hurried.set()

    async def catch_up(self, *, from_the_start: bool = False, give_up: float | None = None) -> None:
        """Polls until nothing is left. An outage is waited out until `give_up`, or else for a turn's time."""
        async with self._polling:
            give_up = give_up or time.monotonic() + self._seconds
            if from_the_start:
                self._polled_watermark = None
            for attempt in itertools.count(1):
                try:
                    await self._drain()
                    break
                except CallError as error:
                    lasting = error.fault.cause is Cause.MALFORMED or time.monotonic() > give_up
                    if error.fault.code in (TOKEN_REFUSED, "404") or (lasting and attempt >= _POLL_ATTEMPTS):
                        raise
                    await back_off(attempt - 1, error)

    async def _drain(self) -> None:
        started_again = False
        while True:
            asked_at, before = time.monotonic(), self._polled_watermark
            answer = await self._line.poll(before)
            self._take(answer, polled=True)
            after = self._polled_watermark = _watermark_of(answer) or before
            if _went_back(before, after) and not started_again:
                self._polled_watermark, started_again = None, True
            elif not answer["activities"] or after == before:
                self.heard_until = asked_at
                return

    async def _use_sockets(self) -> None:
        failures = 0
        while failures < _SOCKET_ATTEMPTS:
            failures += 1
            try:
                socket = await self._line.socket(self._watermark)
            except CallError as error:
                if error.fault.cause in (Cause.TIMEOUT, Cause.UNREACHABLE):
                    break
                continue
            self._record.sockets_work = True
            async with socket:
                self.live_since = time.monotonic()
                # A socket that was asked for without a watermark replays nothing.
                await self.catch_up()
                self.listening.set()
                if await self._read(socket):
                    failures = 0
                self.live_since = None
        self._record.sockets_work = bool(self._record.sockets_work)

    async def _read(self, socket: aiohttp.ClientWebSocketResponse) -> bool:
        """Reads until the socket fails, and says whether it brought anything new."""
        before = self._watermark
        # A broken frame ends the reading too: the next would move the watermark past what it held.
        with contextlib.suppress(CallError):
            async for frame in socket:
                if frame.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                    break
                if frame.data.strip() and is_activity_set(data := parse_json(frame.data, "Direct Line")):
                    self._take(data, polled=False)
        return self._watermark != before

    def _take(self, activity_set: dict[str, Any], *, polled: bool) -> None:
        for activity in activity_set["activities"]:
            if isinstance(activity, dict):
                self._hear(activity, polled)
        self._watermark = _watermark_of(activity_set) or self._watermark


def _watermark_of(activity_set: dict[str, Any]) -> str | None:
    watermark = activity_set.get("watermark")
    return None if watermark is None else str(watermark)


def _went_back(before: str | None, after: str | None) -> bool:
    """Whether the service has started its count again, so that our watermark hides what is new."""
    try:
        return int(after or "") < int(before or "")
    except ValueError:
        return False
