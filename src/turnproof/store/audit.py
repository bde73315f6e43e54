"""The audit log. Nothing changes or deletes an entry."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, false, func, or_, select

from turnproof.store.database import Database
from turnproof.store.server_tables import audit


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """Something that someone did."""

    id: str
    at: datetime
    actor: str
    actor_name: str
    event: str
    agent: str | None
    subject: str


@dataclass(frozen=True, slots=True)
class AgentName:
    """A name under which an agent's entries were written."""

    name: str
    until: datetime | None = None
    """When it was renamed. Later entries under the name are another agent's."""


class Audit:
    """Queries on the log."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, entry: AuditEntry) -> None:
        """Appends an entry."""
        with self._database.writing() as connection:
            connection.execute(audit.insert().values(asdict(entry)))

    def agents(self) -> list[str]:
        """The names of agents that the log holds."""
        query = select(audit.c.agent).where(audit.c.agent.is_not(None)).distinct()
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def newest(
        self,
        equal: dict[str, str],
        limit: int | None = None,
        offset: int = 0,
        agents: Sequence[AgentName] | None = None,
    ) -> tuple[list[AuditEntry], int]:
        """A page of the entries with these values, perhaps only of some agents, and how many there are."""
        conditions = [audit.c[column] == value for column, value in equal.items()]
        if agents is not None:
            conditions.append(or_(false(), *map(_written_under, agents)))
        query = select(audit).where(*conditions).order_by(audit.c.at.desc()).limit(limit).offset(offset)
        with self._database.reading() as connection:
            total = connection.scalar(select(func.count()).select_from(audit).where(*conditions)) or 0
            return [AuditEntry(**row) for row in connection.execute(query).mappings()], total


def _written_under(agent: AgentName) -> ColumnElement[bool]:
    named = audit.c.agent == agent.name
    return named if agent.until is None else named & (audit.c.at <= agent.until)
