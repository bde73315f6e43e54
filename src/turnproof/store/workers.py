"""The processes that do background work, known by their heartbeats."""

from sqlalchemy import select

from turnproof.store.database import Database
from turnproof.store.leases import EXPIRY_SECONDS, is_live, this_process
from turnproof.store.server_tables import workers


class Workers:
    """The roll of workers."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def beat(self, worker: str) -> None:
        """Notes that this process is at work under an id."""
        with self._database.writing() as connection:
            row = {"id": worker, "heartbeat_at": self._database.clock(connection)}
            connection.execute(self._database.upsert(workers), row | this_process())

    def live(self, expiry: float = EXPIRY_SECONDS) -> set[str]:
        """The ids of those that are at work."""
        with self._database.reading() as connection:
            rows, moment = connection.execute(select(workers)).all(), self._database.clock(connection)
        return {row.id for row in rows if is_live(row, moment, expiry=expiry)}

    def leave(self, worker: str) -> None:
        """Strikes a worker off."""
        with self._database.writing() as connection:
            connection.execute(workers.delete().where(workers.c.id == worker))

    def forget_silent(self, seconds: float) -> None:
        """Deletes the workers that have sent no heartbeat for this long."""
        with self._database.writing() as connection:
            long_ago = self._database.clock(connection) - seconds
            connection.execute(workers.delete().where(workers.c.heartbeat_at < long_ago))
