"""Runs that start by the clock."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import RowMapping, select

from turnproof.model.advice import advice_to_store, with_stored_advice
from turnproof.model.sampling import Sampling
from turnproof.store.database import Database
from turnproof.store.server_tables import schedules


@dataclass(frozen=True, slots=True)
class Schedule:
    """A test set to run on an agent, or its conversations to grade, at set times, as whoever made this."""

    id: str
    agent: str
    set_id: str | None
    cron: str
    time_zone: str
    profile: str | None
    made_by: str
    made_at: datetime
    next_at: datetime | None
    """None while it is paused."""
    last_run: str | None = None
    problem: str | None = None
    """Why no run started when it was last due."""
    production: Sampling | None = None
    """Which conversations it grades, if it has no test set."""
    confirm: bool = False
    """Whether the cases that flipped since the run before are retried."""


def _schedule(row: RowMapping) -> Schedule:
    fields = dict(row)
    if advice := fields.pop("advice"):
        fields["problem"] = with_stored_advice(fields["problem"], advice)
    if fields["production"] is not None:
        fields["production"] = Sampling.model_validate(fields["production"])
    return Schedule(**fields)


class Schedules:
    """Queries on schedules."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _where(self, condition: Any) -> list[Schedule]:
        query = select(schedules).where(condition).order_by(schedules.c.made_at)
        with self._database.reading() as connection:
            return [_schedule(row) for row in connection.execute(query).mappings()]

    def get(self, schedule_id: str) -> Schedule | None:
        """The schedule with this id."""
        return next(iter(self._where(schedules.c.id == schedule_id)), None)

    def of(self, agent: str) -> list[Schedule]:
        """An agent's schedules, oldest first."""
        return self._where(schedules.c.agent == agent)

    def due(self, moment: datetime) -> list[Schedule]:
        """Those whose time has come."""
        return self._where(schedules.c.next_at <= moment)

    def add(self, schedule: Schedule) -> Schedule | None:
        """Stores a new one, unless there is one like it already, which is then given back.

        Someone else's paused schedule does not count, since only they can start it again.
        """
        alike = select(schedules).filter_by(
            agent=schedule.agent,
            set_id=schedule.set_id,
            cron=schedule.cron,
            time_zone=schedule.time_zone,
            profile=schedule.profile,
        )
        alike = alike.where((schedules.c.made_by == schedule.made_by) | schedules.c.next_at.is_not(None))
        with self._database.writing(lock="schedules") as connection:
            if row := connection.execute(alike).mappings().first():
                return _schedule(row)
            production = schedule.production.model_dump() if schedule.production else None
            connection.execute(schedules.insert().values(asdict(schedule) | {"production": production}))
        return None

    def set_next(self, schedule_id: str, next_at: datetime | None) -> None:
        """Sets when it is due."""
        with self._database.writing() as connection:
            connection.execute(
                schedules.update().where(schedules.c.id == schedule_id).values(next_at=next_at)
            )

    def advance(self, due: Schedule, next_at: datetime, last_run: str | None, problem: str | None) -> None:
        """Notes what became of its turn, unless it was paused or advanced meanwhile."""
        unchanged = schedules.update().where(schedules.c.id == due.id, schedules.c.next_at == due.next_at)
        with self._database.writing() as connection:
            started = {"last_run": last_run} if last_run else {}
            connection.execute(
                unchanged.values(
                    next_at=next_at,
                    problem=problem,
                    advice=advice_to_store(problem),
                    **started,
                )
            )

    def delete(self, schedule_id: str) -> None:
        """Deletes it. Its runs are kept."""
        with self._database.writing() as connection:
            connection.execute(schedules.delete().where(schedules.c.id == schedule_id))
