"""Spans on their way from the run that listens on a port to the run that they belong to."""

import uuid
from collections.abc import Mapping

from sqlalchemy import select

from turnproof.store.database import Database
from turnproof.store.tables import relayed_spans

_KEPT_SECONDS = 600


class RelayedSpans:
    """A queue of encrypted batches for each receiver."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, batches: Mapping[str, str]) -> None:
        """Leaves a batch for each of some receivers, and drops the old ones that nobody took."""
        with self._database.writing() as connection:
            moment = self._database.clock(connection)
            connection.execute(relayed_spans.delete().where(relayed_spans.c.at < moment - _KEPT_SECONDS))
            rows = [
                {"id": uuid.uuid4().hex, "receiver": receiver, "sealed": sealed, "at": moment}
                for receiver, sealed in batches.items()
            ]
            connection.execute(relayed_spans.insert(), rows)

    def take(self, receiver: str) -> list[str]:
        """Removes and returns a receiver's batches."""
        is_ours = relayed_spans.c.receiver == receiver
        with self._database.reading() as connection:
            # It is asked many times a second and nearly always empty, so it takes no lock to find that out.
            if connection.scalar(select(relayed_spans.c.id).where(is_ours).limit(1)) is None:
                return []
        with self._database.writing() as connection:
            return list(
                connection.scalars(relayed_spans.delete().where(is_ours).returning(relayed_spans.c.sealed))
            )
