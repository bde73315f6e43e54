"""The roles that people, groups and applications have on agents."""

from collections.abc import Collection

from sqlalchemy import select

from turnproof.store.database import Database
from turnproof.store.tables import grants


class Grants:
    """Queries on sharing."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def held_by(self, principals: Collection[str]) -> list[tuple[str, str]]:
        """The agent and role of every grant to any of them."""
        query = select(grants.c.agent, grants.c.role).where(grants.c.principal.in_(principals))
        with self._database.reading() as connection:
            return [(agent, role) for agent, role in connection.execute(query)]
