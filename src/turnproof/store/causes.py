"""The causes that were found in runs, kept because finding them reads every failure.

A row holds a run's own causes, or those of its regressions since a base run. It is current while its revision
is the sum of those runs' revisions, which only ever rise. It goes when either run does.
"""

from contextlib import suppress

from pydantic import TypeAdapter
from sqlalchemy import func, select

from turnproof.model.causes import SharedCause
from turnproof.store.database import Database
from turnproof.store.runs import run_lock
from turnproof.store.tables import causes, runs

_CAUSES = TypeAdapter(list[SharedCause])


def _parsed(body: str | None) -> list[SharedCause] | None:
    with suppress(ValueError):  # if it is damaged, it can be derived again
        return _CAUSES.validate_json(body or "")
    return None


class KeptCauses:
    """Queries on causes. For a run's own, `base_id` is the run's id."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, run_id: str, base_id: str) -> tuple[int, list[SharedCause] | None]:
        """The present revision, and the causes if they were found at it."""
        with self._database.reading() as connection:
            total = select(func.sum(runs.c.revision)).where(runs.c.id.in_([run_id, base_id]))
            revision = int(connection.scalar(total) or 0)
            query = select(causes.c.body).filter_by(run_id=run_id, base_id=base_id, revision=revision)
            return revision, _parsed(connection.scalar(query))

    def of_comparisons(self, run_id: str) -> list[SharedCause]:
        """The causes that were last found in each comparison of a run."""
        query = select(causes.c.body).where(causes.c.run_id == run_id, causes.c.base_id != run_id)
        with self._database.reading() as connection:
            return [cause for body in connection.scalars(query) for cause in _parsed(body) or ()]

    def keep(self, run_id: str, base_id: str, revision: int, found: list[SharedCause]) -> None:
        """Keeps causes, unless one of the runs was deleted meanwhile."""
        ids, body = {run_id, base_id}, _CAUSES.dump_json(found).decode()
        with self._database.writing(run_lock(run_id)) as connection:
            if len(connection.execute(select(runs.c.id).where(runs.c.id.in_(ids))).all()) == len(ids):
                row = {"run_id": run_id, "base_id": base_id, "revision": revision, "body": body}
                connection.execute(self._database.upsert(causes), row)

    def outlast_one_change(self, run_id: str) -> None:
        """Lets a run's own causes stand after a change that added no failure, if they were current."""
        own = causes.update().filter_by(run_id=run_id, base_id=run_id)
        with self._database.writing(run_lock(run_id)) as connection:
            connection.execute(own.values(revision=causes.c.revision + 1))
