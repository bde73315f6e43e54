"""JSON records, read as the table that their keys head."""

from collections.abc import Iterator
from typing import Any

from turnproof.formats.imported import RawFile
from turnproof.formats.tables.cells import json_cell
from turnproof.formats.tables.columns import QUESTIONS, header_key, names_expected
from turnproof.formats.tables.expectations import whole_characters
from turnproof.formats.tables.table import Table
from turnproof.model.base import as_data

_MAX_KEYS = 1000


def records_as_table(file: RawFile, records: list[tuple[int, Any]]) -> Iterator[Table]:
    """The table of some records, each with its line or its place in the list. No table if none is valid."""
    table = Table(file.name, file.options, file.imported, iter(()), encoding=file.encoding)
    objects = []
    for line, record in records:
        if not isinstance(record, dict):
            table.problem(line, 'a record should be an object, as in {"question": "…", "response": "…"}.')
            continue
        try:
            objects.append(
                (line, {key: _cell(key, value) for key, value in record.items() if value is not None})
            )
        except ValueError as error:
            table.problem(line, f"{error}.")
    if not objects:
        return
    table.header = list(dict.fromkeys(key for _, record in objects for key in record))
    if len(table.header) > _MAX_KEYS:
        table.problem(
            None, f"the records have more than {_MAX_KEYS:,} different keys. Keep those that matter."
        )
        return
    columns = {key: index for index, key in enumerate(table.header)}
    table.empty_texts = {
        (n, columns[key]) for n, record in objects for key in record if not record[key].strip()
    }
    table.rows = ((line, [record.get(key, "") for key in table.header]) for line, record in objects)
    yield table


def _cell(key: str, value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        if names_expected(key) and len(value) > 1:
            raise ValueError(f'"{key}" lists several texts. Give one, or name them "keywords"')
        if names_expected(key) or header_key(key) in QUESTIONS["response"]:
            value = "\n\n".join(value)
    if not isinstance(value, str):
        return json_cell(as_data(value))
    return whole_characters(value)
