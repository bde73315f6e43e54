"""The roles that people, groups and applications have on agents."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from turnproof.model.errors import Conflict
from turnproof.store.database import Database
from turnproof.store.operations_tables import schedules, webhooks
from turnproof.store.tables import connections, grants, runs, sets

GRANT_LOCK = "connections"
"""Under this an agent and its grants come and go together."""


def clear_name(connection: Connection, agent: str, history_as: str | None) -> None:
    """Ends an agent's sharing. With `history_as`, nothing at all is left for a later agent of its name."""
    for table in (grants, schedules, webhooks) if history_as else (grants,):
        connection.execute(table.delete().where(table.c.agent == agent))
    for table in (runs, sets) if history_as else ():
        connection.execute(table.update().where(table.c.agent == agent).values(agent=history_as))


class Grants:
    """Queries on sharing."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def held_by(self, principals: Collection[str], in_file: Collection[str] = ()) -> list[tuple[str, str]]:
        """The agent and role of every grant to any of them.

        Where an agent of the file hides an entered one of its name, the hidden one's grants do not count.
        """
        hidden = select(connections.c.name).where(
            connections.c.section == "agents", connections.c.name.in_(in_file)
        )
        query = select(grants.c.agent, grants.c.role).where(
            grants.c.principal.in_(principals), grants.c.agent.not_in(hidden)
        )
        with self._database.reading() as connection:
            return [(agent, role) for agent, role in connection.execute(query)]

    def on(self, agent: str) -> dict[str, str]:
        """The roles on an agent, by principal."""
        query = select(grants.c.principal, grants.c.role).where(grants.c.agent == agent)
        with self._database.reading() as connection:
            return {row.principal: row.role for row in connection.execute(query)}

    def agents(self) -> set[str]:
        """The names on which anyone has a role."""
        with self._database.reading() as connection:
            return set(connection.scalars(select(grants.c.agent).distinct()))

    def give(self, agent: str, principal: str, role: str | None, *, keep: str | None = None) -> None:
        """Gives a role in place of any other, or takes it away. Someone must still have the role `keep`."""
        ours = grants.c.agent == agent
        with self._database.writing(GRANT_LOCK) as connection:
            connection.execute(grants.delete().where(ours, grants.c.principal == principal))
            if role:
                connection.execute(grants.insert().values(agent=agent, principal=principal, role=role))
            if keep and not connection.scalar(select(grants.c.role).where(ours, grants.c.role == keep)):
                raise Conflict(f"{agent} would have no {keep}. Make someone else one first.")

    def retire(self, agent: str, history_as: str) -> None:
        """Clears the name of an agent that is gone."""
        with self._database.writing(GRANT_LOCK) as connection:
            clear_name(connection, agent, history_as)
