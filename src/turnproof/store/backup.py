"""The whole store as lines of JSON, alike for both databases.

The first line is a header. Each table follows as an object that names it, then an array for each row.

A backup of an earlier release is first loaded into a temporary SQLite store with that release's tables. The
usual migrations bring that store up to date, and its own backup is then restored. So a backup needs no
migrations of its own.
"""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    DateTime,
    NullPool,
    Table,
    create_engine,
    func,
    literal,
    select,
)
from sqlalchemy.exc import DatabaseError

from turnproof.model.errors import Conflict
from turnproof.model.run import RunStatus
from turnproof.store import server_tables, tables
from turnproof.store.database import Database

OPENING = b'{"format":"turnproof-backup"'
"""How every backup begins."""
_END = b'{"end":true}\n'
_ROWS_AT_ONCE = 200
# These say who is at work on this database, which is nobody on a copy of it.
_LEFT_OUT = (
    tables.schema_version,
    tables.slices,
    tables.relayed_spans,
    tables.causes,  # derived again when asked for
    server_tables.workers,
    server_tables.generations,
    server_tables.generation_files,
    server_tables.generation_answers,
)
# These fill by themselves, as when someone tries to sign in to a new server, and hold nobody's work.
_NOBODYS_WORK = (server_tables.attempts, tables.sends)


def _tables() -> dict[str, Table]:
    """Parents before their children."""
    return {table.name: table for table in tables.metadata.sorted_tables if table not in _LEFT_OUT}


def _holds_data(connection: Connection) -> bool:
    kept = (table for table in _tables().values() if table not in _NOBODYS_WORK)
    return any(connection.scalar(select(literal(1)).select_from(table).limit(1)) for table in kept)


def is_empty(database: Database) -> bool:
    """Whether the store holds nothing that is worth a backup."""
    with database.reading() as connection:
        return not _holds_data(connection)


def dump(database: Database, counts: Counter[str], *, salvage: bool = False) -> Generator[bytes]:
    """The lines of the store as it stood at one moment. Each table's rows are counted into `counts`.

    With `salvage`, a damaged SQLite file gives all the rows that can still be read.
    """
    yield OPENING + b',"schema":' + to_json(tables.REVISION) + b"}\n"
    read_rows = _salvaged_rows if salvage and database.is_sqlite else _rows
    with database.at_one_moment() as connection:
        for name, table in _tables().items():
            yield to_json({"table": name, "columns": table.c.keys()}) + b"\n"
            with closing(read_rows(connection, table)) as rows:
                for row in rows:
                    counts[name] += 1
                    yield to_json(tuple(row)) + b"\n"
    yield _END


def _rows(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> Generator[Sequence[Any]]:
    query = select(table).where(*conditions).execution_options(yield_per=_ROWS_AT_ONCE)
    with connection.execute(query) as rows:
        yield from rows


def _salvaged_rows(connection: Connection, table: Table) -> Generator[Sequence[Any]]:
    """Results are read one by one, so that a damaged page of the file loses only the rows on it."""
    sqlite: Any = connection.connection.driver_connection
    sqlite.text_factory = lambda text: text.decode(errors="replace")
    try:
        if table not in (tables.results, tables.records):
            yield from _rows(connection, table)
            return
        for run_id, planned in connection.execute(select(*tables.runs.c["id", "planned"])).all():
            for position in range(planned):
                with suppress(DatabaseError):
                    yield from _rows(
                        connection, table, table.c.run_id == run_id, table.c.position == position
                    )
    finally:
        sqlite.text_factory = str


def load(database: Database, lines: Iterable[bytes]) -> Counter[str]:
    """Fills an empty store, wholly or not at all. Raises `ValueError` if the lines are not a whole backup."""
    lines = iter(lines)
    schema = from_json(next(lines))["schema"]
    if schema != tables.REVISION:
        with _migrated(lines, schema) as migrated, closing(dump(migrated, Counter())) as new_lines:
            return load(database, new_lines)
    counts = Counter[str]()
    with database.writing("restore") as connection:
        if _holds_data(connection):
            raise Conflict(
                f"{database.place} already holds data, so nothing was restored. "
                "Restore in a new folder, or set TURNPROOF_DATABASE_URL to an empty database."
            )
        for table, rows in _batches(lines, _tables()):
            connection.execute(table.insert(), rows)
            counts[table.name] += len(rows)
        # The original may have gone on, so workers must not say the rest of a run again unasked.
        running = tables.runs.update().where(tables.runs.c.status == RunStatus.RUNNING)
        connection.execute(running.values(background=False))
        if not database.is_sqlite:
            _continue_sequences(connection)
    return counts


@contextmanager
def _migrated(lines: Iterator[bytes], schema: str) -> Iterator[Database]:
    """A temporary, up-to-date store that holds the rows of an older backup."""
    from turnproof.store.migrating import make_old_schema  # Alembic is slow to import

    with TemporaryDirectory(prefix="turnproof-restore-") as folder:
        url = URL.create("sqlite", database=str(Path(folder) / "old.db"))
        with create_engine(url, poolclass=NullPool).begin() as connection:
            old_tables = make_old_schema(connection, schema)
            for table, rows in _batches(lines, old_tables):
                connection.execute(table.insert(), rows)
        with closing(Database(url)) as database:
            yield database


def _batches(lines: Iterator[bytes], known: dict[str, Table]) -> Iterator[tuple[Table, list[dict[str, Any]]]]:
    line = next(lines, b"")
    while line != _END:
        head = from_json(line)
        table, rows = known.get(head.get("table")), []
        names = head.get("columns", [])
        if table is None or set(names) != set(table.c.keys()):
            raise ValueError(f"the table {head.get('table')} is not one of its version's")
        moments = [column.name for column in table.c if isinstance(column.type, tables.Moment | DateTime)]
        while (line := next(lines, b"")).startswith(b"["):
            row = dict(zip(names, from_json(line), strict=True))
            rows.append(row | {name: row[name] and datetime.fromisoformat(row[name]) for name in moments})
            if len(rows) == _ROWS_AT_ONCE:
                yield table, rows
                rows = []
        if rows:
            yield table, rows
    if next(lines, None) is not None:  # reading to the end also has the checksum verified
        raise ValueError("it goes on after its end")


def _continue_sequences(connection: Connection) -> None:
    for name, table in _tables().items():
        if (column := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(name, column.name)
            connection.execute(select(func.setval(sequence, func.max(column))))
