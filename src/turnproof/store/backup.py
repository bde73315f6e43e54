"""The whole store as lines of JSON, alike for both databases.

The first line is a header. Each table follows as an object that names it, then an array for each row.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, Table, func, literal, select

from turnproof.model.errors import Conflict, TurnproofError
from turnproof.model.run import RunStatus
from turnproof.store import operations_tables, tables
from turnproof.store.database import Database

OPENING = b'{"format":"turnproof-backup"'
"""How every backup begins."""
_END = b'{"end":true}\n'
_ROWS_AT_ONCE = 200
# These say who is at work on this database, which is nobody on a copy of it.
_LEFT_OUT = (tables.schema_version, tables.slices, operations_tables.workers)


def _tables() -> dict[str, Table]:
    """Parents before their children."""
    return {table.name: table for table in tables.metadata.sorted_tables if table not in _LEFT_OUT}


def _holds_data(connection: Connection) -> bool:
    return any(connection.scalar(select(literal(1)).select_from(t).limit(1)) for t in _tables().values())


def is_empty(database: Database) -> bool:
    """Whether the store holds nothing that a backup would."""
    with database.reading() as connection:
        return not _holds_data(connection)


def dump(database: Database, counts: Counter[str]) -> Iterator[bytes]:
    """The lines of the store as it stood at one moment. Each table's rows are counted into `counts`."""
    yield OPENING + b',"schema":' + to_json(tables.REVISION) + b"}\n"
    with database.at_one_moment() as connection:
        for name, table in _tables().items():
            yield to_json({"table": name, "columns": table.c.keys()}) + b"\n"
            with connection.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE)) as rows:
                for row in rows:
                    counts[name] += 1
                    yield to_json(tuple(row)) + b"\n"
    yield _END


def load(database: Database, lines: Iterable[bytes]) -> Counter[str]:
    """Fills an empty store, wholly or not at all. Raises `ValueError` if the lines are not a whole backup."""
    lines, counts = iter(lines), Counter[str]()
    if (schema := from_json(next(lines))["schema"]) != tables.REVISION:
        raise TurnproofError(
            f"The backup has schema {schema}, and this Turnproof has {tables.REVISION}. "
            "Restore it with the version that made it, then upgrade."
        )
    with database.writing("restore") as connection:
        if _holds_data(connection):
            raise Conflict(
                f"{database.place} already holds data, so nothing was restored. "
                "Restore in a new folder, or set TURNPROOF_DATABASE_URL to an empty database."
            )
        for table, rows in _batches(lines):
            connection.execute(table.insert(), rows)
            counts[table.name] += len(rows)
        # The original may have gone on, so workers must not say the rest of a run again unasked.
        running = tables.runs.update().where(tables.runs.c.status == RunStatus.RUNNING)
        connection.execute(running.values(background=False))
        if not database.is_sqlite:
            _continue_sequences(connection)
    return counts


def _batches(lines: Iterator[bytes]) -> Iterator[tuple[Table, list[dict[str, Any]]]]:
    known, line = _tables(), next(lines, b"")
    while line != _END:
        head = from_json(line)
        table, rows = known.get(head.get("table")), []
        if table is None or head.get("columns") != table.c.keys():
            raise ValueError(f"the table {head.get('table')} is not one of this version's")
        names = table.c.keys()
        moments = [column.name for column in table.c if isinstance(column.type, tables.Moment)]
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
