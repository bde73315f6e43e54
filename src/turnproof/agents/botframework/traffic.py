"""One turn's traffic, and the reply that it amounts to."""

import time
from datetime import timedelta
from typing import Any

from pydantic_core import to_json

from turnproof.evidence.activities import is_message, read_turn
from turnproof.evidence.cards import without_sign_in_secrets
from turnproof.evidence.shapes import Activity
from turnproof.evidence.streams import UNFINISHED_STREAM, Streams, is_only_a_chunk
from turnproof.model.advice import advice_in
from turnproof.model.base import MAX_REPLY_BYTES, now
from turnproof.model.conversation import CallError, Fault, Message, Reply
from turnproof.net.http import too_large


class TurnTraffic:
    """What was sent and heard for a turn, or before one. Times are of the monotonic clock."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.reply = Reply()
        self.opening: TurnTraffic | None = None
        self.activities: list[Activity] = []
        self.streams = Streams()
        self.raw: list[Any] = []
        self.consents: list[str] = []
        self.fault: Fault | None = None
        """A failure of the channel, after which the reply cannot be known."""
        self.obstacle: Fault | None = None
        """What kept the agent from answering, although the channel worked."""
        self.doubt: str | None = None
        self.ended_by: str | None = None
        self.sent = time.monotonic()
        self.last_message: Message | None = None
        """Since the last thing that was sent."""
        self._read: Reply | None = None
        self._size = 0
        self._seconds_before = 0.0
        self._seconds_since_sent = 0.0

    def sending(self, activity: Activity) -> None:
        """Starts the clock. A consent continues a turn, so the agent's time before it still counts."""
        self.raw.append({"sent": activity})
        self.sent = time.monotonic()
        self.reply.sent_at = self.reply.sent_at or now()
        self._seconds_before += self._seconds_since_sent
        self._seconds_since_sent, self.last_message, self.ended_by = 0, None, None

    def keep(self, activity: Activity, after: float | None = None) -> Reply:
        """Records an activity with its time of arrival, and returns what that one activity says."""
        self.streams.hear(activity)
        self._read = None
        if self.streams.size > MAX_REPLY_BYTES:
            self.fail(too_large())
        # Each chunk can repeat all the text before it, so only `streams` keeps them.
        if is_only_a_chunk(activity) or not self.note(activity):
            return Reply()
        self._add(activity)
        alone = read_turn([activity]) if is_message(activity) else Reply()
        if alone.messages:
            self.last_message = alone.messages[-1]
            elapsed = time.monotonic() - self.sent
            seconds = elapsed if after is None else min(after, elapsed)
            self._seconds_since_sent = max(self._seconds_since_sent, seconds)
        return alone

    def _add(self, activity: Activity) -> None:
        self.activities.append(activity)

    def note(self, activity: Activity) -> bool:
        """Adds an activity to the raw traffic, unless the reply has grown past the limit."""
        self._size += len(to_json(activity))
        if self._size > MAX_REPLY_BYTES:
            self.fail(too_large())
            return False
        self.raw.append({"received": without_sign_in_secrets(activity)})
        return True

    def withdraw(self, activity: Activity) -> None:
        """Takes an activity out of the reply. It stays in the raw traffic."""
        self.activities = [each for each in self.activities if each is not activity]
        self._read = None

    def fail(self, error: CallError) -> None:
        """Records the first failure."""
        if not self.fault:
            self.fault, self.ended_by = error.fault, "fault"
            self.raw += error.raw

    def read(self) -> Reply:
        """The messages, evidence and platform's error so far."""
        self._read = self._read or read_turn(self.activities, streams=self.streams)
        return self._read

    def amend(self) -> Reply:
        """Brings the reply up to date, in place."""
        read, reply = self.read(), self.reply
        reply.messages, reply.evidence, reply.ended_by = read.messages, read.evidence, self.ended_by
        reply.events = read.events
        reply.fault = read.fault or self.fault or self.obstacle
        if read.fault and read.fault.code == UNFINISHED_STREAM:
            # It is no fault while the turn goes on, and a failure of the channel says why it did not.
            reply.fault = self.fault or (read.fault if self.ended_by else None)
        reply.consents, reply.doubt = list(self.consents), self.doubt
        reply.advice = advice_in(self.doubt)
        reply.greeting = self.opening.read().messages if self.opening else []
        reply.raw = (self.opening.raw if self.opening else []) + self.raw
        if self.last_message and reply.sent_at:
            seconds = self._seconds_before + self._seconds_since_sent
            reply.latency_ms = round(seconds * 1000, 1)
            reply.received_at = reply.sent_at + timedelta(seconds=seconds)
        return reply
