"""The list of allowed hosts."""

from collections.abc import Collection

from sqlalchemy import select

from turnproof.store.database import Database
from turnproof.store.team_tables import hosts


class Hosts:
    """Queries on the list."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def rules(self) -> list[str]:
        """Its entries, in order."""
        with self._database.reading() as connection:
            return sorted(connection.scalars(select(hosts.c.rule)))

    def replace(self, rules: Collection[str]) -> None:
        """Stores another list in its place."""
        with self._database.writing("hosts") as connection:
            connection.execute(hosts.delete())
            if rules:
                connection.execute(hosts.insert(), [{"rule": rule} for rule in rules])
