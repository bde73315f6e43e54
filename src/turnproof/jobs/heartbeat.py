"""A worker's heartbeat, by which the others know that it is alive.

A worker that has been silent for a while counts as lost, and others take over its slices and workflows. But
an outage of the database silences everyone. So a worker judges others only once its own beats are steady.
"""

import asyncio
import logging
import math
import time
from secrets import token_hex

from turnproof.store.database import Database, StoreError
from turnproof.store.leases import EXPIRY_SECONDS
from turnproof.store.workers import Workers

HEARTBEAT_SECONDS = min(2, EXPIRY_SECONDS / 6)

log = logging.getLogger(__name__)


class Heartbeat:
    """A worker's id and heartbeat, and whether it is leaving."""

    def __init__(self, database: Database) -> None:
        self.id = token_hex(8)
        self.leaving = asyncio.Event()
        self.workers = Workers(database)
        self._database = database
        self._beat_at = self._steady_since = -math.inf

    def expiry(self) -> float:
        """How long another may be silent before it counts as lost.

        After an outage everyone has been silent. So it is endless until we have been back for a whole expiry.
        """
        moment = time.time()
        steady = moment - self._beat_at < EXPIRY_SECONDS / 2 and moment - self._steady_since > EXPIRY_SECONDS
        return EXPIRY_SECONDS if steady else math.inf

    def beat(self) -> None:
        """Tells the others that we are at work."""
        self.workers.beat(self.id)
        moment = time.time()
        if moment - self._beat_at >= EXPIRY_SECONDS / 2:
            self._steady_since = moment
        self._beat_at = moment
        self._database.end_stalled_transactions(EXPIRY_SECONDS / 3)

    async def keep_beating(self) -> None:
        """Beats until it is cancelled, and logs each outage once."""
        in_touch = True
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            try:
                await asyncio.to_thread(self.beat)
            except StoreError as error:
                if in_touch:
                    log.warning("%s Background work waits for it.", error)
                in_touch, self._beat_at = False, -math.inf
            else:
                if not in_touch:
                    log.warning("The store is back. Background work goes on.")
                in_touch = True
