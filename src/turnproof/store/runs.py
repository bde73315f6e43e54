"""Runs, apart from their results."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from turnproof.model.advice import advice_to_store
from turnproof.model.confirmation import RETRY_MARK
from turnproof.model.run import Run, RunStatus, Stage
from turnproof.model.summary import Summary
from turnproof.store.database import Database
from turnproof.store.snapshots import SNAPSHOT_LOCK, delete_unused_snapshots
from turnproof.store.tables import runs

_RUNS = select(*runs.c[tuple(Run.model_fields)])


def run_lock(run_id: str) -> str:
    """The lock under which a run's ownership and results change."""
    return f"run {run_id}"


def update_run(connection: Connection, run_id: str, **values: Any) -> None:
    """Sets some of a run's columns. A message brings its advice with it."""
    if "message" in values:
        values["advice"] = advice_to_store(values["message"])
    connection.execute(runs.update().where(runs.c.id == run_id).values(**values))


@dataclass(frozen=True, slots=True)
class RunFilter:
    """Which runs to list. None lets all through.

    A round of retries is a part of the run that it confirms. So it is found only by its own id, or among the
    runs that are running, where workers look for it.
    """

    agents: Collection[str] | None = None
    set_id: str | None = None
    prefix: str | None = None
    status: RunStatus | None = None
    set_name: str | None = None
    before: datetime | None = None
    since: datetime | None = None
    production: bool | None = None

    def conditions(self) -> list[Any]:
        """The filter in SQL."""
        conditions: list[Any] = [] if self.agents is None else [runs.c.agent.in_(self.agents)]
        if self.status != RunStatus.RUNNING and RETRY_MARK not in (self.prefix or ""):
            conditions.append(~runs.c.id.contains(RETRY_MARK))
        if self.since is not None:
            conditions.append(runs.c.started_at >= self.since)
        if self.production is not None:
            is_test = runs.c.production.is_(None)
            conditions.append(~is_test if self.production else is_test)
        equal = {runs.c.set_id: self.set_id, runs.c.status: self.status, runs.c.set_name: self.set_name}
        starts = [] if self.prefix is None else [runs.c.id.startswith(self.prefix, autoescape=True)]
        return [
            *conditions,
            *starts,
            *([] if self.before is None else [runs.c.started_at < self.before]),
            *(column == value for column, value in equal.items() if value is not None),
        ]


def _kept_summary(text: str | None) -> Summary | None:
    try:
        return Summary.model_validate_json(text) if text else None
    except ValueError:
        return None  # it is damaged, and can be derived again


class Runs:
    """Queries on runs."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, run_id: str) -> Run | None:
        """The run with exactly this id."""
        with self._database.reading() as connection:
            row = connection.execute(_RUNS.where(runs.c.id == run_id)).mappings().first()
        return Run(**row) if row else None

    def newest(self, which: RunFilter, limit: int | None = None, offset: int = 0) -> list[Run]:
        """Runs, newest first."""
        query = (
            _RUNS.where(*which.conditions()).order_by(runs.c.started_at.desc()).limit(limit).offset(offset)
        )
        with self._database.reading() as connection:
            return [Run(**row) for row in connection.execute(query).mappings()]

    def latest_of_each_set(self, which: RunFilter) -> list[Run]:
        """The newest run of each set on each agent, newest first. Runs without a set count as one."""
        place = func.row_number().over(
            partition_by=(runs.c.agent, runs.c.set_id), order_by=runs.c.started_at.desc()
        )
        placed = select(runs.c.id, place.label("place")).where(*which.conditions()).subquery()
        query = _RUNS.where(runs.c.id.in_(select(placed.c.id).where(placed.c.place == 1)))
        with self._database.reading() as connection:
            return [
                Run(**row) for row in connection.execute(query.order_by(runs.c.started_at.desc())).mappings()
            ]

    def count(self, which: RunFilter) -> int:
        """How many runs there are."""
        with self._database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(runs).where(*which.conditions())) or 0

    def update(self, run_id: str, **values: Any) -> None:
        """Sets some of a run's fields, such as its name."""
        with self._database.writing() as connection:
            update_run(connection, run_id, **values)

    def set_notice(self, run_id: str, notice: str | None) -> None:
        """Says what holds a run up, unless it has ended."""
        running = runs.update().where(runs.c.id == run_id, runs.c.status == RunStatus.RUNNING)
        with self._database.writing(run_lock(run_id)) as connection:
            connection.execute(running.values(notice=notice))

    def set_stage(self, run_id: str, name: str, stage: Stage) -> None:
        """Sets one stage, leaving the others as they are."""
        with self._database.writing(run_lock(run_id)) as connection:
            stages = connection.scalar(select(runs.c.stages).where(runs.c.id == run_id)) or {}
            update_run(connection, run_id, stages=stages | {name: stage.model_dump()})

    def stop_requested(self, run_id: str) -> bool:
        """Whether the run was asked to stop, or is gone."""
        with self._database.reading() as connection:
            return connection.scalar(select(runs.c.stop_requested).where(runs.c.id == run_id)) is not False

    def kept_summaries(self, run_ids: Collection[str]) -> dict[str, tuple[int, Summary | None]]:
        """For each run, the revision of its results, and their summary if it was derived since."""
        query = select(runs.c.id, runs.c.revision, runs.c.summary).where(runs.c.id.in_(run_ids))
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        return {key: (revision, _kept_summary(text)) for key, revision, text in rows}

    def keep_summary(self, run_id: str, revision: int, summary: Summary) -> None:
        """Keeps a summary, unless the results changed while it was derived."""
        unchanged = runs.update().where(runs.c.id == run_id, runs.c.revision == revision)
        with self._database.writing() as connection:
            connection.execute(unchanged.values(summary=summary.model_dump_json()))

    def delete(self, run_id: str) -> None:
        """Deletes a run, its results and its retries."""
        its_retries = runs.c.id.startswith(run_id + RETRY_MARK, autoescape=True)
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            connection.execute(runs.delete().where((runs.c.id == run_id) | its_retries))
            delete_unused_snapshots(connection)
