"""The agents, profiles, judge and rubrics that were saved from the browser or through the API."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, select

from turnproof.model.errors import Conflict
from turnproof.model.run import RunStatus
from turnproof.store.database import Database
from turnproof.store.grants import GRANT_LOCK, clear_name, delete_rows, has_history, move_rows
from turnproof.store.server_tables import generations, schedules, webhooks
from turnproof.store.tables import connections, grants, runs, sends, sets


@dataclass(frozen=True, slots=True)
class ConnectionRow:
    """One entry of a section."""

    section: str
    name: str
    public: dict[str, Any]
    """Its settings with their secrets masked, which can be shown even if the key is lost."""
    sealed: str
    """All its settings, encrypted."""
    owner: str
    shared: bool
    version: int
    saved_by: str
    """Who chose its addresses."""


def _is(section: str, name: str) -> ColumnElement[bool]:
    return (connections.c.section == section) & (connections.c.name == name)


class Connections:
    """Queries on stored settings."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, section: str) -> list[ConnectionRow]:
        """A section's entries, by name."""
        query = select(connections).where(connections.c.section == section).order_by(connections.c.name)
        with self._database.reading() as connection:
            return [ConnectionRow(**row) for row in connection.execute(query).mappings()]

    def add(self, kept: ConnectionRow, role: str | None = None, history_as: str | None = None) -> None:
        """Stores a new entry. With a role, its owner alone gets that on the agent of its name.

        With `history_as`, an earlier agent's runs, sets and roles move to that name.
        """
        with self._database.writing(GRANT_LOCK) as connection:
            if connection.scalar(select(connections.c.name).where(_is(kept.section, kept.name))):
                raise Conflict(f'Someone added "{kept.name}" meanwhile.')
            connection.execute(connections.insert().values(asdict(kept)))
            if role:
                clear_name(connection, kept.name, history_as)
                connection.execute(grants.insert().values(agent=kept.name, principal=kept.owner, role=role))

    def replace(self, kept: ConnectionRow) -> None:
        """Stores an entry in the place of its previous version, unless that is gone."""
        previous = _is(kept.section, kept.name) & (connections.c.version == kept.version - 1)
        with self._database.writing(GRANT_LOCK) as connection:
            if not connection.execute(connections.update().where(previous).values(asdict(kept))).rowcount:
                raise Conflict(f'Someone changed "{kept.name}" meanwhile. Open it again to see their change.')

    def delete(self, section: str, name: str, history_as: str | None = None) -> None:
        """Deletes an entry. With `history_as`, an agent's runs, sets and roles move to that name."""
        with self._database.writing(GRANT_LOCK) as connection:
            connection.execute(connections.delete().where(_is(section, name)))
            if section == "agents":
                clear_name(connection, name, history_as)

    def rename_agent(self, name: str, new_name: str) -> None:
        """Renames an agent and all that refers to it, wholly or not at all."""
        running = select(runs.c.id).where(runs.c.agent == name, runs.c.status == RunStatus.RUNNING)
        renaming = connections.update().where(_is("agents", name)).values(name=new_name)
        with self._database.writing(GRANT_LOCK) as connection:
            if connection.scalar(running.limit(1)):
                raise Conflict(f'A run of "{name}" is under way. Wait for it, or stop it first.')
            if connection.scalar(select(connections.c.name).where(_is("agents", new_name))):
                raise Conflict(f'Someone added "{new_name}" meanwhile.')
            if not connection.execute(renaming).rowcount:
                raise Conflict(f'Someone renamed or deleted "{name}" meanwhile.')
            # An agent that left turnproof.yaml may have left these under the new name.
            delete_rows(connection, (grants, schedules, webhooks), new_name)
            move_rows(
                connection, (sets, runs, grants, schedules, webhooks, sends, generations), name, new_name
            )

    def has_history(self, agent: str) -> bool:
        """Whether runs or test sets are kept under an agent's name."""
        with self._database.reading() as connection:
            return has_history(connection, agent)

    def reseal(self, rotate: Callable[[str], str]) -> int:
        """Encrypts every entry anew, as after a change of key, and says how many there are."""
        with self._database.writing(GRANT_LOCK) as connection:
            rows = connection.execute(select(*connections.c["section", "name", "sealed"])).all()
            for section, name, sealed in rows:
                connection.execute(
                    connections.update().where(_is(section, name)).values(sealed=rotate(sealed))
                )
        return len(rows)
