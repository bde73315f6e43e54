"""A judge's answers by the digest of what it was asked, so that regrading costs nothing."""

from contextlib import suppress

from sqlalchemy import select

from turnproof.model.base import now
from turnproof.store.database import Database, StoreError
from turnproof.store.tables import judgements


class Judgements:
    """The judge's cache. While the store is unreachable, every look-up is a miss and not an error."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, digest: str) -> str | None:
        """The answer that was kept."""
        with suppress(StoreError), self._database.reading() as connection:
            body: str | None = connection.scalar(
                select(judgements.c.body).where(judgements.c.digest == digest)
            )
            return body
        return None

    def put(self, digest: str, body: str) -> None:
        """Keeps an answer."""
        with suppress(StoreError), self._database.writing() as connection:
            connection.execute(
                self._database.upsert(judgements), {"digest": digest, "body": body, "saved_at": now()}
            )
