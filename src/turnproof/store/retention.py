"""The retention period, and deleting what is older."""

from datetime import datetime

from sqlalchemy import func, select

from turnproof.store.database import Database
from turnproof.store.server_tables import retention
from turnproof.store.snapshots import SNAPSHOT_LOCK, delete_unused_snapshots
from turnproof.store.tables import judgements, runs


class Retention:
    """Queries on how long results are kept."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def days(self) -> int | None:
        """The period, if there is one."""
        with self._database.reading() as connection:
            days: int | None = connection.scalar(select(retention.c.days))
        return days

    def set_days(self, days: int | None) -> None:
        """Sets the period, or removes it."""
        with self._database.writing("retention") as connection:
            connection.execute(retention.delete())
            if days is not None:
                connection.execute(retention.insert().values(days=days))

    def count_ended_before(self, moment: datetime) -> int:
        """How many runs ended before a moment."""
        with self._database.reading() as connection:
            return connection.scalar(select(func.count()).where(runs.c.finished_at < moment)) or 0

    def delete_before(self, moment: datetime) -> list[str]:
        """Deletes the runs that ended before a moment and the judge's answers as old. Gives the runs' ids."""
        old, deleted = runs.c.finished_at < moment, []
        with self._database.reading() as connection:
            found = connection.scalars(select(runs.c.id).where(old)).all()
        # One at a time, so that runs under way can write; and not one that was resumed meanwhile.
        for run_id in found:
            with self._database.writing() as connection:
                if connection.execute(runs.delete().where(runs.c.id == run_id, old)).rowcount:
                    deleted.append(run_id)
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            connection.execute(judgements.delete().where(judgements.c.saved_at < moment))
            delete_unused_snapshots(connection)
        return deleted
