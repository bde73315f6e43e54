"""Drafts that are written in the background: how far each is, and what a worker needs to go on with it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from secrets import token_hex
from typing import Any

from sqlalchemy import Connection, select

from turnproof.model.advice import advice_to_store, with_stored_advice
from turnproof.model.base import now
from turnproof.model.errors import Conflict
from turnproof.store.database import Database, StoreError
from turnproof.store.server_tables import generation_answers, generation_files, generations
from turnproof.store.sets import Author, create_set
from turnproof.store.snapshots import SNAPSHOT_LOCK, Snapshot

_MOST_AT_ONCE = 3
_MOST_REMEMBERED = 20
_UNDER_WAY = generations.c.set_id.is_(None) & generations.c.problem.is_(None)


@dataclass(frozen=True, slots=True)
class Generation:
    """A draft that is being written. It ends with a stored set or with a problem."""

    started_by: str
    agent: str | None
    name: str
    request: dict[str, Any]
    wanted: int
    id: str = field(default_factory=lambda: token_hex(8))
    started_at: datetime = field(default_factory=now)
    written: int = 0
    stop_requested: bool = False
    set_id: str | None = None
    notes: list[dict[str, Any]] = field(default_factory=list)
    problem: str | None = None
    is_seen: bool = False
    """Whether its starter was shown how it ended."""
    advice: list[dict[str, Any]] = field(default_factory=list)
    """The ways out that its notes or its problem give."""

    def explained(self, message: str) -> str:
        """Its problem, or the message of one of its notes, with the advice."""
        return with_stored_advice(message, self.advice)

    @property
    def under_way(self) -> bool:
        """Whether it has yet to end."""
        return self.set_id is None and self.problem is None


class Generations:
    """Queries on generations."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, generation: Generation, files: Sequence[tuple[str, bytes]]) -> None:
        """Stores one with its files, and forgets the starter's oldest. Refuses if they have too many."""
        with self._database.writing(f"generations {generation.started_by}") as connection:
            theirs = _select(connection, generations.c.started_by == generation.started_by)
            if sum(each.under_way for each in theirs) >= _MOST_AT_ONCE:
                raise Conflict(
                    f"{_MOST_AT_ONCE} of your test sets are being written. Wait for one, or stop it."
                )
            oldest = [each.id for each in theirs[:-_MOST_REMEMBERED]]
            connection.execute(generations.delete().where(generations.c.id.in_(oldest), ~_UNDER_WAY))
            connection.execute(generations.insert().values(asdict(generation)))
            for number, (name, content) in enumerate(files):
                row = {"generation_id": generation.id, "number": number, "name": name, "content": content}
                connection.execute(generation_files.insert(), row)

    def get(self, generation_id: str) -> Generation | None:
        """The one with this id."""
        with self._database.reading() as connection:
            return next(iter(_select(connection, generations.c.id == generation_id)), None)

    def started_by(self, actor_id: str) -> list[Generation]:
        """Someone's own, oldest first."""
        with self._database.reading() as connection:
            return _select(connection, generations.c.started_by == actor_id)

    def under_way(self) -> list[Generation]:
        """Those that need a worker."""
        with self._database.reading() as connection:
            return _select(connection, _UNDER_WAY)

    def files(self, generation_id: str) -> list[tuple[str, bytes]]:
        """The name and content of each file that it is written from."""
        query = select(generation_files).where(generation_files.c.generation_id == generation_id)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(generation_files.c.number))
            return [(row.name, row.content) for row in rows]

    def answers(self, generation_id: str) -> GenerationAnswers:
        """What the judge has written for it so far."""
        return GenerationAnswers(self._database, generation_id)

    def update(self, generation_id: str, **values: Any) -> None:
        """Sets some of its fields, such as `written`."""
        with self._database.writing() as connection:
            connection.execute(generations.update().where(generations.c.id == generation_id).values(values))

    def succeed(
        self, generation_id: str, draft: Snapshot, notes: list[dict[str, Any]], author: Author
    ) -> None:
        """Stores the draft and ends the generation together, so that a second attempt adds no set."""
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            if found := _select(connection, generations.c.id == generation_id, _UNDER_WAY):
                stored = create_set(connection, draft, found[0].agent, "generated", author)
                advice = advice_to_store(*(note["message"] for note in notes))
                _end(
                    connection,
                    generation_id,
                    set_id=stored.id,
                    written=stored.cases,
                    notes=notes,
                    advice=advice,
                )

    def fail(self, generation_id: str, problem: str) -> None:
        """Ends it without a draft."""
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            _end(connection, generation_id, problem=problem, advice=advice_to_store(problem))


class GenerationAnswers:
    """A `JudgementCache` for one generation. It is only a saving, so an outage of the store is a miss."""

    def __init__(self, database: Database, generation_id: str) -> None:
        self._database, self._generation_id = database, generation_id

    def get(self, digest: str) -> str | None:
        """The answer that was kept."""
        query = select(generation_answers.c.body).filter_by(generation_id=self._generation_id, digest=digest)
        with suppress(StoreError), self._database.reading() as connection:
            body: str | None = connection.scalar(query)
            return body
        return None

    def put(self, digest: str, body: str) -> None:
        """Keeps an answer."""
        row = {"generation_id": self._generation_id, "digest": digest, "body": body}
        with suppress(StoreError), self._database.writing() as connection:
            connection.execute(self._database.upsert(generation_answers), row)


def _select(connection: Connection, *conditions: Any) -> list[Generation]:
    query = select(generations).where(*conditions).order_by(generations.c.started_at)
    return [Generation(**row) for row in connection.execute(query).mappings()]


def _end(connection: Connection, generation_id: str, **outcome: Any) -> None:
    connection.execute(
        generations.update().where(generations.c.id == generation_id, _UNDER_WAY).values(outcome)
    )
    for table in (generation_files, generation_answers):
        connection.execute(table.delete().where(table.c.generation_id == generation_id))
