"""Connections and transactions, alike on SQLite and PostgreSQL.

Every write goes through `writing`, which can take a named lock. Times that several machines compare come from
the database's `clock`, since their own clocks may differ.
"""

import sqlite3
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import blake2b
from importlib import import_module
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Insert,
    LargeBinary,
    Table,
    cast,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError

from turnproof.model.errors import TurnproofError
from turnproof.model.text import shorten
from turnproof.store import (
    server_tables,  # noqa: F401 (they add to the metadata)
    tables,
)

_SIDE_FILES = ("-wal", "-shm", "-journal")
_BUSY_SECONDS = 30
_VALUES_A_STATEMENT = 999  # the most that SQLite took before 3.32
_APPLICATION = "turnproof"
# PostgreSQL's codes for a privilege that is missing, and for having no schema that the role may use.
_LACKS_RIGHTS = ("42501", "3F000")
# Without keep-alives, a call to a server that has vanished waits for hours.
POSTGRES_OPTIONS = {
    "application_name": _APPLICATION,
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
_END_STALLED = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = :application
      AND wait_event = 'ClientRead' AND state_change < clock_timestamp() - make_interval(secs => :seconds)
      AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock')
""")
_CLOCK = text("SELECT date_part('epoch', clock_timestamp())")


def keep_private(path: Path) -> None:
    """Takes away others' access to a file or folder, if it is there and ours to change."""
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & (stat.S_IRWXG | stat.S_IRWXO):
            path.chmod(mode & stat.S_IRWXU)


def keep_database_private(path: Path) -> None:
    """Makes a SQLite file that only its owner can read, or restricts the one that is there.

    SQLite gives new side files the permissions of the main file.
    """
    path = path.resolve()
    # Never open a file that exists: closing it would release the locks that SQLite holds in this process.
    # If the file cannot be made, SQLite reports why.
    with suppress(OSError):
        path.touch(mode=0o600, exist_ok=False)
    for ending in ("", *_SIDE_FILES):
        keep_private(Path(f"{path}{ending}"))


class StoreError(TurnproofError):
    """The database could not be read or written. Nothing of the failed transaction was kept."""

    def __init__(self, message: str, *, passing: bool = False) -> None:
        super().__init__(message)
        self.passing = passing
        """Whether the same transaction may succeed later, as after a restart of the server."""


class DamagedData(StoreError):
    """Something that was stored can no longer be read, as after a fault of the disk."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} is damaged in the store, and cannot be read. "
            "Delete what holds it, or restore an earlier backup in a new folder."
        )
        self.what = what


def _set_up_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            # Switching a new file to WAL does not wait for other processes as other statements do.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")


def _parsed(url: str | URL) -> URL:
    try:
        parsed = make_url(url)
    except ArgumentError, ValueError:
        parsed = None
    if parsed and parsed.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed and parsed.drivername == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed
    raise StoreError(
        "TURNPROOF_DATABASE_URL must be postgresql://user@host/database or sqlite:///path/to/file."
    )


class Database:
    """An open database whose schema is current."""

    def __init__(self, url: str | URL) -> None:
        self.url = _parsed(url)
        self.is_sqlite = self.url.drivername == "sqlite"
        self.place = self.url.database if self.is_sqlite else self.url.set(query={}).render_as_string()
        """Where it is, without a password."""
        options: dict[str, Any] = {"hide_parameters": True, "max_overflow": 40}
        if self.is_sqlite:
            keep_database_private(Path(str(self.url.database)))
            self.engine = create_engine(self.url, connect_args={"timeout": _BUSY_SECONDS}, **options)
            event.listen(self.engine, "connect", _set_up_sqlite)
        else:
            self.engine = create_engine(
                self.url, pool_pre_ping=True, connect_args=POSTGRES_OPTIONS, **options
            )
        self._bring_up_to_date()

    def close(self) -> None:
        """Closes the connections."""
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection to read from."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (IntegrityError, ProgrammingError) as error:
            if getattr(error.orig, "sqlstate", None) not in _LACKS_RIGHTS:
                raise
            raise StoreError(
                f"Could not use the store at {self.place}: {str(error.orig).splitlines()[0]}. Make its role "
                "the owner of the database, or grant it CREATE on the schema and all rights on the tables."
            ) from error
        except DBAPIError as error:
            raise self._explained(error) from error

    @contextmanager
    def writing(self, lock: str | None = None) -> Iterator[Connection]:
        """A transaction. Those that name the same lock run one after another."""
        with self.reading() as connection:
            if self.is_sqlite:
                # A plain BEGIN fails at its first write if another writer got in after its first read.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif lock:
                key = int.from_bytes(blake2b(lock.encode(), digest_size=7).digest())
                connection.execute(select(func.pg_advisory_xact_lock(key)))
            yield connection
            connection.commit()

    @contextmanager
    def at_one_moment(self) -> Iterator[Connection]:
        """A read-only snapshot: it sees no later change, and blocks no writer."""
        with self.reading() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
            )
            yield connection

    def clock(self, connection: Connection) -> float:
        """The time in seconds, by the one clock that all machines share."""
        return time.time() if self.is_sqlite else float(connection.execute(_CLOCK).scalar_one())

    def end_stalled_transactions(self, seconds: float) -> None:
        """Rolls back those of ours that block another while their process has been silent for so long."""
        if not self.is_sqlite:
            with self.reading() as connection:
                connection.execute(_END_STALLED, {"application": _APPLICATION, "seconds": seconds})

    def as_bytes(self, column: ColumnElement[str]) -> ColumnElement[bytes]:
        """A text column undecoded, so that bytes that are not UTF-8 spoil only their own row."""
        if self.is_sqlite:
            return cast(column, LargeBinary)
        return func.convert_to(column, "UTF8", type_=LargeBinary)

    def upsert(self, table: Table) -> Insert:
        """An insert that replaces the row with the same key."""
        return _upsert(self.engine.dialect.name, table)

    def upsert_many(self, connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
        """The same for whole rows of plain values, many to a statement.

        With a statement a row, each would take the interpreter's lock from the event loop and give it back.
        """
        values_of, most = itemgetter(*table.c.keys()), _VALUES_A_STATEMENT // len(table.c)
        for start in range(0, len(rows), most):
            some = rows[start : start + most]
            values = tuple(chain.from_iterable(map(values_of, some)))
            connection.exec_driver_sql(_upsert_text(self.is_sqlite, table, len(some)), values)

    def _explained(self, error: DBAPIError) -> StoreError:
        cause = shorten(str(error.orig))
        if any(words in cause.lower() for words in ("disk is full", "disk i/o error", "no space left")):
            return StoreError(
                f"{self.place}: {cause}. Free some disk space and try again; what was stored is safe."
            )
        if self.is_sqlite and ("malformed" in cause or cause.startswith("Could not decode")):
            return DamagedData(f"A part of {self.place}")
        return StoreError(
            f"Could not use the store at {self.place}: {cause}.",
            passing=not self.is_sqlite or "locked" in cause,
        )

    def _bring_up_to_date(self) -> None:
        with self.reading() as connection:
            if _revision(connection) == tables.REVISION:
                return
        with self.writing(lock="schema") as connection:
            if (found := _revision(connection)) is None:
                # The same as migrating from nothing, as a test proves, without the cost of importing Alembic.
                tables.metadata.create_all(connection, checkfirst=False)
                connection.execute(tables.schema_version.insert().values(version_num=tables.REVISION))
            elif found != tables.REVISION:
                from turnproof.store.migrating import migrate

                migrate(connection, found)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(tables.schema_version.name):
        return None
    return str(connection.scalar(select(tables.schema_version.c.version_num)))


@cache
def _upsert(dialect: str, table: Table) -> Insert:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    statement: Insert = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)
    return statement


@cache
def _upsert_text(is_sqlite: bool, table: Table, rows: int) -> str:
    """The SQL of an upsert, built once.

    SQLAlchemy would take longer to compile the rows than to store them.
    """
    row = f"({','.join(['?' if is_sqlite else '%s'] * len(table.c))})"
    columns, key = (", ".join(f'"{column.name}"' for column in part) for part in (table.c, table.primary_key))
    others = ", ".join(f'"{c.name}" = excluded."{c.name}"' for c in table.c if not c.primary_key)
    values = ",".join([row] * rows)
    return f"INSERT INTO {table.name} ({columns}) VALUES {values} ON CONFLICT ({key}) DO UPDATE SET {others}"
