"""The one writer of a lease's results. It commits in groups, and keeps the lease alive."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self

from turnproof.model.run import Result
from turnproof.net.secrets import Secrets
from turnproof.store.database import StoreError
from turnproof.store.leases import EXPIRY_SECONDS, Lease, Leases
from turnproof.store.results import Rows
from turnproof.workspace.running.redaction import redacted

_LINGER_SECONDS = 0.02
_HEARTBEAT_SECONDS = 0.5
_OUTAGE_SECONDS = 600
_MOST_UNSTORED_CHARACTERS = 16_000_000
# Well inside the expiry, so that we fall silent before anyone can take over.
_LEASE_SECONDS = EXPIRY_SECONDS / 3


class Recorder:
    """Writes from a thread of its own, so that neither the disk nor a busy event loop delays the other."""

    def __init__(
        self,
        leases: Leases,
        lease: Lease,
        secrets: Secrets,
        *,
        batch: int,
        marks_beginnings: bool,
        with_words: bool = True,
    ) -> None:
        self.lease = lease
        self.on_stored: Callable[[Sequence[Result]], None] = lambda _results: None
        self.on_stop: Callable[[], None] = lambda: None
        """Called when the run was asked to stop, or when `failure` is set."""
        self.failure: Exception | None = None
        self.batch = batch
        """So many results are committed without waiting for more."""
        self._leases, self._secrets = leases, secrets
        self._marks_beginnings, self._with_words = marks_beginnings, with_words
        self._loop = asyncio.get_running_loop()
        self._changed = threading.Condition()
        self._fresh: deque[Result] = deque()
        self._waiting: list[Rows] = []
        self._unannounced: deque[Result] = deque()
        self._unstored_characters = 0
        self._closing = False
        self._is_awaited = False
        self.under_way: set[int] = set()
        """The positions that were cleared to send and have no result yet."""
        self._beginning: set[int] = set()
        self._renewed_at = 0.0
        self._committed = asyncio.Event()
        self._thread = threading.Thread(target=self._write, name="turnproof-recorder", daemon=True)

    async def __aenter__(self) -> Self:
        self._thread.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._encode(everything=True)
        with self._changed:
            self._closing = True
            self._changed.notify()
        await asyncio.to_thread(self._thread.join)

    def record(self, result: Result) -> None:
        """Hands a result over. `on_stored` tells when it is durable."""
        self.under_way.discard(result.position)
        if not self._fresh:
            self._loop.call_soon(self._encode)
        self._fresh.append(result)

    def _encode(self, *, everything: bool = False) -> None:
        """Turns fresh results into rows. Those are several times as large, so only so many wait at once."""
        # In one go and on this thread, while the results are in its processor's cache.
        encoded: list[Rows] = []
        while self._fresh and (everything or self._unstored_characters <= _MOST_UNSTORED_CHARACTERS):
            try:
                result, rows = redacted(
                    self.lease.run_id, self._fresh.popleft(), self._secrets, with_words=self._with_words
                )
            except Exception as error:
                self._fresh.clear()
                self.failure = error
                self.on_stop()
                break
            self._unannounced.append(result)
            self._unstored_characters += len(rows.record["body"])
            encoded.append(rows)
        if not encoded:
            return
        with self._changed:
            was_idle = not self._waiting
            self._waiting += encoded
            if was_idle or self._is_urgent():
                self._changed.notify()

    async def clear_to_send(self, position: int) -> None:
        """Returns once the lease is known to be ours and, for a worker, the store knows of this beginning.

        It also waits while very large results are being stored, so that no more of them pile up in memory.
        """
        while self._unstored_characters > _MOST_UNSTORED_CHARACTERS:
            await self._committed.wait()
        if self._marks_beginnings and position not in self.under_way:
            with self._changed:
                if not self._beginning:
                    # Other conversations begin in this turn of the loop too, and one commit serves them all.
                    self._loop.call_soon(self._wake_writer)
                self._beginning.add(position)
        self.under_way.add(position)
        # The wall clock, because a monotonic one may stand still while the machine sleeps.
        while time.time() - self._renewed_at > _LEASE_SECONDS or position in self._beginning:
            await self._committed.wait()

    def _wake_writer(self) -> None:
        with self._changed:
            self._changed.notify()

    async def wait_until_stored(self) -> None:
        """Returns once every result that was handed over is durable."""
        # No more results are expected, so these are committed without waiting to fill a group.
        self._encode()
        with self._changed:
            self._is_awaited = bool(self._waiting)
            self._changed.notify()
        while self._fresh or self._unannounced:
            await self._committed.wait()

    def _write(self) -> None:
        first, closing = True, False
        try:
            while not closing:
                with self._changed:
                    self._changed.wait_for(
                        lambda: self._waiting or self._is_urgent(), 0 if first else _HEARTBEAT_SECONDS
                    )
                    if self._waiting:
                        self._changed.wait_for(self._is_urgent, _LINGER_SECONDS)
                    rows, self._waiting = self._waiting, []
                    self._is_awaited = False
                    begun, closing = sorted(self._beginning), self._closing
                first = False
                started, stop = self._commit(rows, begun)
                with self._changed:
                    self._beginning.difference_update(begun)
                self._renewed_at = started
                characters = sum(len(each.record["body"]) for each in rows)
                self._loop.call_soon_threadsafe(self._announce, len(rows), characters, stop)
        except Exception as error:
            self.failure, self._renewed_at = error, 0.0
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self.on_stop)

    def _is_urgent(self) -> bool:
        is_full = len(self._waiting) >= self.batch
        return is_full or self._closing or self._is_awaited or bool(self._beginning)

    def _commit(self, rows: list[Rows], begun: list[int]) -> tuple[float, bool]:
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            started = time.time()
            try:
                return started, self._leases.commit(self.lease, rows, begun)
            except StoreError as error:
                if not error.passing or time.monotonic() > deadline:
                    raise
                time.sleep(_HEARTBEAT_SECONDS)

    def _announce(self, stored: int, characters: int, stop: bool) -> None:
        self._unstored_characters -= characters
        if stop:
            self.on_stop()
        self._committed.set()
        self._committed.clear()
        if stored:
            self.on_stored([self._unannounced.popleft() for _ in range(stored)])
            self._encode()
