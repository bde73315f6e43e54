"""Test sets and every version of them."""

from collections.abc import Collection
from dataclasses import dataclass
from secrets import token_hex
from typing import Any, Protocol

from sqlalchemy import Connection, func, select

from turnproof.model.base import now
from turnproof.model.errors import Conflict, NotFound
from turnproof.model.stored import Origin, StoredSet
from turnproof.store.database import Database
from turnproof.store.snapshots import SNAPSHOT_LOCK, Snapshot, delete_unused_snapshots
from turnproof.store.tables import imported_files, set_versions, sets

_VERSIONS = select(
    *sets.c["id", "name", "path", "agent"],
    sets.c.version.label("current"),
    *set_versions.c["number", "snapshot", "cases", "draft", "origin", "author", "saved_at", "author_id"],
).join_from(sets, set_versions)
_CURRENT = set_versions.c.number == sets.c.version


class Author(Protocol):
    """Whoever saves a version."""

    @property
    def id(self) -> str:
        """Their account."""

    @property
    def name(self) -> str:
        """What they are called at the time."""


@dataclass(frozen=True, slots=True)
class ImportedFile:
    """An exported file that is brought back, with what it holds now."""

    export_id: str
    content: Snapshot


def _versions(connection: Connection, *conditions: Any) -> list[StoredSet]:
    query = _VERSIONS.where(*conditions).order_by(sets.c.name, sets.c.id, set_versions.c.number.desc())
    return [StoredSet(**row) for row in connection.execute(query).mappings()]


class Sets:
    """Queries on test sets."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, agents: Collection[str] | None = None) -> list[StoredSet]:
        """The current version of every set, or of those of some agents, by name."""
        with self._database.reading() as connection:
            return _versions(connection, _CURRENT, *([] if agents is None else [sets.c.agent.in_(agents)]))

    def versions(self, set_id: str) -> list[StoredSet]:
        """Every version of a set, newest first."""
        with self._database.reading() as connection:
            return _versions(connection, sets.c.id == set_id)

    def lineage(self, set_id: str) -> list[StoredSet]:
        """The versions that have been current, oldest first. Each was made from the one before it.

        The others are files that were run after the set had been edited here: see `save_file`.
        """
        versions = self.versions(set_id)
        if not versions:
            raise NotFound("The test set was deleted.")
        first, *later = reversed(versions)
        lineage, last_read = [first], first
        for version in later:
            if version.origin != "file" or not _was_edited(lineage[-1], last_read):
                lineage.append(version)
            if version.origin == "file":
                last_read = version
        return lineage

    def get(self, set_id: str, number: int | None = None) -> StoredSet | None:
        """One version of a set, by default the current one."""
        which = _CURRENT if number is None else set_versions.c.number == number
        with self._database.reading() as connection:
            return next(iter(_versions(connection, sets.c.id == set_id, which)), None)

    def create(self, snapshot: Snapshot, *, agent: str | None, origin: Origin, author: Author) -> StoredSet:
        """A new set. If the agent has one of that name, this one's name gets a number."""
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            return create_set(connection, snapshot, agent, origin, author)

    def update(
        self,
        set_id: str,
        snapshot: Snapshot,
        *,
        based_on: int | None,
        origin: Origin,
        author: Author,
        file: ImportedFile | None = None,
    ) -> StoredSet:
        """A new current version. With `based_on`, it is refused unless that version is still current.

        The `file` that it comes from is remembered, even if it changes nothing.
        """
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            current = _current(connection, set_id, based_on, author)
            if file:
                _remember_file(connection, set_id, file, author)
            if current.snapshot == snapshot.id:
                return current.seen_by(author.id)
            name = _free_name(connection, snapshot.test_set.name, current.agent, set_id)
            connection.execute(sets.update().where(sets.c.id == set_id).values(name=name))
            return _add_version(connection, set_id, snapshot, origin, author, current=True)

    def last_imported(self, set_id: str, export_id: str, author: Author) -> str | None:
        """The snapshot of what an exported file held when this author last imported it."""
        query = select(imported_files.c.snapshot).filter_by(
            set_id=set_id, export_id=export_id, account=author.id
        )
        with self._database.reading() as connection:
            return connection.scalars(query).first()

    def save_file(self, path: str, snapshot: Snapshot, *, agent: str | None, author: Author) -> StoredSet:
        """Stores a file's content as a version. It becomes current unless the set was edited here since."""
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            known = _versions(connection, sets.c.path == path)
            if not known:
                set_id = _insert_set(connection, snapshot.test_set.name, agent, path)
                return _add_version(connection, set_id, snapshot, "file", author, current=True)
            current = next(version for version in known if version.number == version.current)
            last_read = next(version for version in known if version.origin == "file")
            for version in (current, last_read):
                if version.snapshot == snapshot.id:
                    return version
            edited = _was_edited(current, last_read)
            if not edited:
                name = _free_name(connection, snapshot.test_set.name, current.agent, current.id)
                connection.execute(sets.update().where(sets.c.id == current.id).values(name=name))
            return _add_version(connection, current.id, snapshot, "file", author, current=not edited)

    def delete(self, set_id: str, *, based_on: int | None = None, by: Author | None = None) -> None:
        """Deletes a set and its versions. Its runs stay whole."""
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            _current(connection, set_id, based_on, by)
            connection.execute(sets.delete().where(sets.c.id == set_id))
            delete_unused_snapshots(connection)


def _remember_file(connection: Connection, set_id: str, file: ImportedFile, author: Author) -> None:
    key = {"set_id": set_id, "export_id": file.export_id, "account": author.id}
    file.content.save(connection)
    connection.execute(imported_files.delete().filter_by(**key))
    connection.execute(imported_files.insert().values(**key, snapshot=file.content.id))


def _was_edited(current: StoredSet, last_read: StoredSet) -> bool:
    return current.origin != "file" and current.snapshot != last_read.snapshot


def _current(connection: Connection, set_id: str, based_on: int | None, asking: Author | None) -> StoredSet:
    found = _versions(connection, sets.c.id == set_id, _CURRENT)
    if not found:
        raise NotFound("The test set was deleted.")
    [current] = found
    if based_on is not None and based_on != current.number:
        author = current.seen_by(asking.id).author if asking else current.author
        raise Conflict(f'{author} saved version {current.number} of "{current.name}" meanwhile.')
    return current


def _free_name(connection: Connection, name: str, agent: str | None, own_id: str = "") -> str:
    query = select(sets.c.name).where(sets.c.id != own_id)
    taken = set(
        connection.scalars(query.where((sets.c.agent == agent) | sets.c.agent.is_(None)) if agent else query)
    )
    candidates = (name if number == 1 else f"{name} ({number})" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def create_set(
    connection: Connection, snapshot: Snapshot, agent: str | None, origin: Origin, author: Author
) -> StoredSet:
    """Adds a set, in a transaction that has `SNAPSHOT_LOCK`."""
    set_id = _insert_set(connection, snapshot.test_set.name, agent, path=None)
    return _add_version(connection, set_id, snapshot, origin, author, current=True)


def _insert_set(connection: Connection, name: str, agent: str | None, path: str | None) -> str:
    set_id, name = token_hex(6), _free_name(connection, name, agent)
    connection.execute(sets.insert().values(id=set_id, name=name, path=path, agent=agent, version=1))
    return set_id


def _add_version(
    connection: Connection, set_id: str, snapshot: Snapshot, origin: Origin, author: Author, *, current: bool
) -> StoredSet:
    snapshot.save(connection)
    latest = connection.scalar(select(func.max(set_versions.c.number)).where(set_versions.c.set_id == set_id))
    number = (latest or 0) + 1
    connection.execute(
        set_versions.insert().values(
            set_id=set_id,
            number=number,
            snapshot=snapshot.id,
            cases=snapshot.cases,
            draft=snapshot.test_set.draft,
            origin=origin,
            author=author.name,
            author_id=author.id,
            saved_at=now(),
        )
    )
    if current and number > 1:
        connection.execute(sets.update().where(sets.c.id == set_id).values(version=number))
    return _versions(connection, sets.c.id == set_id, set_versions.c.number == number)[0]
