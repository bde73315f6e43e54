"""Webhooks, and the deliveries that each is due."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import literal, select

from turnproof.model.base import now
from turnproof.store.database import Database
from turnproof.store.server_tables import deliveries, webhooks
from turnproof.store.tables import runs

_STILL_NEWS = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class WebhookRow:
    """A webhook as it is stored."""

    id: str
    agent: str
    host: str
    only_regressions: bool
    sealed: str
    """Its address and signing secret, encrypted."""
    made_by: str
    made_at: datetime
    tried_at: datetime | None = None
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Delivery:
    """One ending of a run, owed to one webhook. A run that is resumed ends again."""

    webhook_id: str
    run_id: str
    finished_at: datetime


class Webhooks:
    """Queries on webhooks."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _where(self, condition: Any) -> list[WebhookRow]:
        query = select(webhooks).where(condition).order_by(webhooks.c.made_at)
        with self._database.reading() as connection:
            return [WebhookRow(**row) for row in connection.execute(query).mappings()]

    def get(self, webhook_id: str) -> WebhookRow | None:
        """The webhook with this id."""
        return next(iter(self._where(webhooks.c.id == webhook_id)), None)

    def of(self, agent: str) -> list[WebhookRow]:
        """An agent's webhooks, oldest first."""
        return self._where(webhooks.c.agent == agent)

    def add(self, webhook: WebhookRow) -> None:
        """Stores a new one."""
        with self._database.writing() as connection:
            connection.execute(webhooks.insert().values(asdict(webhook)))

    def delete(self, webhook_id: str) -> None:
        """Deletes it, with what it is still owed."""
        with self._database.writing() as connection:
            connection.execute(webhooks.delete().where(webhooks.c.id == webhook_id))

    def note_attempt(self, webhook_id: str, problem: str | None) -> None:
        """Notes how the latest call went."""
        one = webhooks.update().where(webhooks.c.id == webhook_id)
        with self._database.writing() as connection:
            connection.execute(one.values(tried_at=now(), problem=problem))

    def owed(self, moment: datetime) -> list[Delivery]:
        """The deliveries that have not been queued yet, in the order in which their runs ended."""
        made = deliveries.c
        same = (made.webhook_id == webhooks.c.id) & (made.run_id == runs.c.id)
        query = (
            select(webhooks.c.id, runs.c.id, runs.c.finished_at)
            .join_from(webhooks, runs, runs.c.agent == webhooks.c.agent)
            .outerjoin(deliveries, same & (made.finished_at == runs.c.finished_at))
            .where(runs.c.finished_at > webhooks.c.made_at, runs.c.finished_at > moment - _STILL_NEWS)
            .where(made.run_id.is_(None))
            .order_by(runs.c.finished_at)
        )
        with self._database.reading() as connection:
            return [Delivery(*row) for row in connection.execute(query)]

    def mark_queued(self, delivery: Delivery) -> None:
        """Records that the job queue has a delivery, so that it is no longer owed."""
        both = select(literal(1)).where(
            select(webhooks).where(webhooks.c.id == delivery.webhook_id).exists(),
            select(runs.c.id).where(runs.c.id == delivery.run_id).exists(),
        )
        with self._database.writing() as connection:
            if connection.scalar(both):
                connection.execute(self._database.upsert(deliveries), asdict(delivery))

    def reseal(self, rotate: Callable[[str], str]) -> int:
        """Encrypts every webhook anew, as after a change of key, and says how many there are."""
        with self._database.writing() as connection:
            rows = connection.execute(select(webhooks.c.id, webhooks.c.sealed)).all()
            for key, sealed in rows:
                connection.execute(
                    webhooks.update().where(webhooks.c.id == key).values(sealed=rotate(sealed))
                )
        return len(rows)
