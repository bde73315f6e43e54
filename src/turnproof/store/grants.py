"""Who has which role on an agent, and which hosts may be called."""

from collections.abc import Collection

from sqlalchemy import Connection, Table, select

from turnproof.model.errors import Conflict
from turnproof.store.database import Database
from turnproof.store.server_tables import accounts, hosts, schedules, webhooks
from turnproof.store.tables import connections, grants, runs, sets

GRANT_LOCK = "connections"
"""Under this an agent and its grants come and go together."""


GROUP = "group:"
"""What a group's principal begins with."""


def move_rows(connection: Connection, tables: Collection[Table], agent: str, to: str) -> None:
    """Gives an agent's rows in some tables to another name."""
    for table in tables:
        connection.execute(table.update().where(table.c.agent == agent).values(agent=to))


def delete_rows(connection: Connection, tables: Collection[Table], agent: str) -> None:
    """Deletes an agent's rows in some tables."""
    for table in tables:
        connection.execute(table.delete().where(table.c.agent == agent))


def has_history(connection: Connection, agent: str) -> bool:
    """Whether runs or test sets are kept under an agent's name."""
    return any(
        connection.scalar(select(table.c.id).where(table.c.agent == agent).limit(1)) for table in (runs, sets)
    )


def clear_name(connection: Connection, agent: str, history_as: str | None) -> None:
    """Ends the sharing of a name. With `history_as`, nothing at all is left for a later agent of that name.

    The runs and sets then move to `history_as`, and the roles with them, so that nobody loses their work.
    """
    if history_as:
        delete_rows(connection, (schedules, webhooks), agent)
        if has_history(connection, agent):
            move_rows(connection, (runs, sets, grants), agent, history_as)
    delete_rows(connection, (grants,), agent)


def _someone_holds(connection: Connection, agent: str, role: str) -> bool:
    """Whether an enabled account has the role, itself or through one of its groups."""
    query = select(grants.c.principal).where(grants.c.agent == agent, grants.c.role == role)
    holders = set(connection.scalars(query))
    enabled = connection.execute(select(accounts.c.id, accounts.c.groups).where(~accounts.c.disabled)).all()
    for account_id, groups in enabled:
        if account_id in holders or any(GROUP + group in holders for group in groups):
            return True
    return False


class Grants:
    """Queries on sharing."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def held_by(self, principals: Collection[str], in_file: Collection[str] = ()) -> list[tuple[str, str]]:
        """The agent and role of every grant to any of them.

        Where an agent of the file hides a stored one of its name, the hidden one's grants do not count.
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
            if keep and not _someone_holds(connection, agent, keep):
                raise Conflict(
                    f"{agent} would have no {keep}. Make someone else one first. A disabled account does "
                    "not count, nor does a group until one of its members has signed in."
                )

    def retire(self, agent: str, history_as: str) -> None:
        """Clears the name of an agent that is gone, and ends its sharing."""
        with self._database.writing(GRANT_LOCK) as connection:
            delete_rows(connection, (grants,), agent)
            clear_name(connection, agent, history_as)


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
