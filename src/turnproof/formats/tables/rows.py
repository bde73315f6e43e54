"""The rows of a case's `each`, from a file of their own or from a table that is typed as text.

Rows are read into the set, so a stored or exported set is whole without the file. The first row of a table
names its columns, and every value is the text that its cell shows.
"""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from turnproof.formats.files import TOO_MANY_CASES, named_file, read_bytes, refusal
from turnproof.formats.imported import Imported, RawFile, ReadOptions
from turnproof.formats.tables.cells import json_cell, read_data, text_cell
from turnproof.formats.tables.delimited import open_delimited
from turnproof.formats.tables.table import Table
from turnproof.model.base import MAX_CASES
from turnproof.model.errors import BadInput
from turnproof.model.text import quote

Rows = list[dict[str, str]]


class RowFinder:
    """Finds the rows that a text stands for: a table, a sheet of the set's workbook, or a file beside it."""

    def __init__(self, folder: Path | None, file: RawFile | None = None) -> None:
        self._folder, self._file = folder, file
        self._read: dict[str, Rows] = {}
        self._total = 0

    def find(self, text: str) -> Any:
        """The rows. Raises `ValueError`."""
        rows = typed_rows(text)
        if isinstance(rows, str):
            if rows not in self._read:
                self._read[rows] = self._named(rows)
            rows = self._read[rows]
        self._total += len(rows) if isinstance(rows, list) else 0
        if self._total > MAX_CASES:
            raise ValueError(f"with its rows, {TOO_MANY_CASES}")
        return rows

    def _named(self, name: str) -> Rows:
        file = self._file
        try:
            if file and file.is_packed and name in _sheet_names(file):
                file.imported.sheets_of_rows.add(f"{file.name}[{name}]")
                return read_rows(file.name, file.data, name)
            if self._folder is None:
                raise ValueError(
                    f"{quote(name)} is no table, and a set that is uploaded or typed in cannot name a file. "
                    "Give a header row with values below it, or the name of a sheet of this workbook"
                )
            return read_rows(name, read_bytes(named_file(name, self._folder)))
        except BadInput as error:
            raise ValueError(str(error.problems[0])) from None
        except ValueError as error:
            raise ValueError(f"{error}.") from None


def _sheet_names(file: RawFile) -> list[str]:
    from python_calamine import CalamineWorkbook

    return CalamineWorkbook.from_filelike(io.BytesIO(file.data)).sheet_names


def read_rows(name: str, data: bytes, sheet: str | None = None) -> Rows:
    """The rows of a CSV file, a workbook's sheet (by default its first), or JSON or YAML records."""
    # The readers look for a header that names a question. These have none, so the first row is taken here.
    file = RawFile(name, data, ReadOptions(sheet=sheet, has_header=False), Imported())
    if file.is_packed:
        from turnproof.formats.tables.workbooks import workbook_tables

        tables = workbook_tables(name, data, file.archive, file.options, file.imported)
        table = next((table for table in tables if table.take_header()), None)
        rows = list(_named_rows(table)) if table else []
    elif file.ending in (".json", ".jsonl", ".ndjson", ".yaml", ".yml"):
        rows = _records(file)
    else:
        rows = _delimited_rows(name, file.text, file.imported)
    file.imported.raise_problems()
    if not rows:
        raise refusal(name, "there are no rows in it. Write the names in its first row, and values below.")
    return rows


def _delimited_rows(name: str, text: str, imported: Imported) -> Rows:
    table = Table(name, ReadOptions(has_header=False), imported, iter(()))
    return list(_named_rows(table)) if open_delimited(table, text) else []


def _named_rows(table: Table) -> Iterator[dict[str, str]]:
    line, header = next(table.rows)
    columns = {index: name for index, name in enumerate(map(str.strip, header)) if name}
    names = list(columns.values())
    if len(set(names)) < len(names):
        twin = next(name for name in names if names.count(name) > 1)
        raise refusal(table.file, f"two columns are headed {quote(twin)}. Rename one.", line)
    filled = (row for row in table.rows if "".join(row[1]).strip())
    for number, (line, cells) in enumerate(filled, 1):
        table.limit_cases(line, number)
        yield {name: cells[index].strip() if index < len(cells) else "" for index, name in columns.items()}


def _records(file: RawFile) -> Rows:
    from turnproof.formats.yaml_json import Document
    from turnproof.model.templates import as_rows

    text = file.text
    if file.ending in (".jsonl", ".ndjson"):
        text = "[" + ",\n".join(filter(str.strip, text.split("\n"))) + "]"
    records = Document(file.name, text, is_json=file.ending not in (".yaml", ".yml")).data
    if isinstance(records, list) and len(records) > MAX_CASES:
        raise refusal(file.name, TOO_MANY_CASES)
    try:
        return as_rows(records)
    except ValueError as error:
        raise refusal(file.name, f"{error}.") from None


def typed_rows(text: str) -> Any:
    """The rows in a cell or a form's field: a table as CSV or as pasted from Excel, or a JSON list.

    One line is no table, and is given back as the name of one. Raises `ValueError`.
    """
    if text.lstrip().startswith("["):
        return read_data(text)
    if "\n" not in text.strip():
        return text.strip()
    imported = Imported()
    try:
        rows = _delimited_rows("", text, imported)
        imported.raise_problems()
    except BadInput as error:
        problem = error.problems[0]
        raise ValueError(f"in line {problem.line or 1} of the rows, {problem.message}") from None
    return rows


def rows_as_text(rows: Rows | str) -> str:
    """The text from which `typed_rows` reads these rows: CSV where that keeps them exactly."""
    if isinstance(rows, str):
        return rows
    written = io.StringIO()
    writer = csv.writer(written, lineterminator="\n")
    writer.writerows([rows[0], *(row.values() for row in rows)])
    text = written.getvalue().removesuffix("\n")
    with suppress(ValueError):
        if text_cell(text) == text and typed_rows(text) == rows:
            return text
    return json_cell(rows)
