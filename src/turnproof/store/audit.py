"""The audit log. Nothing changes or deletes an entry."""

from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import func, select

from turnproof.store.database import Database
from turnproof.store.team_tables import audit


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


class Audit:
    """Queries on the log."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, entry: AuditEntry) -> None:
        """Appends an entry."""
        with self._database.writing() as connection:
            connection.execute(audit.insert().values(asdict(entry)))

    def newest(self, equal: dict[str, str], limit: int, offset: int) -> tuple[list[AuditEntry], int]:
        """A page of the entries whose columns have these values, and how many there are."""
        query = select(audit).filter_by(**equal).order_by(audit.c.at.desc()).limit(limit).offset(offset)
        with self._database.reading() as connection:
            total = connection.scalar(select(func.count()).select_from(audit).filter_by(**equal)) or 0
            return [AuditEntry(**row) for row in connection.execute(query).mappings()], total
