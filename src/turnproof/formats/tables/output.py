"""A table to write, and its form as CSV, in which no text becomes a formula."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from turnproof.formats.tables.cells import guarded

Cell = str | float | None
CELL_CHARACTERS = 16_000
"""Excel holds 32,767 UTF-16 units in a cell, and a character may take two."""
_EXCEL_UNITS = 32_700
_CUT = " … (cut to fit a cell)"


@dataclass(frozen=True, slots=True)
class Column:
    """A column of a sheet."""

    title: str
    width: int = 14
    choices: Sequence[str] = ()
    """Offered in a drop-down list."""
    hint: str = ""
    """Shown on the header."""
    is_open: bool = False
    """Whether values besides the choices are allowed."""
    is_hidden: bool = False


@dataclass(frozen=True, slots=True)
class Sheet:
    """A table, under some comments."""

    name: str
    columns: Sequence[Column]
    rows: Iterable[Sequence[Cell]]
    comments: Sequence[str] = ()

    def lines(self) -> Iterator[Sequence[Cell]]:
        """The comments, the header and the rows."""
        return chain(([text] for text in self.comments), [[each.title for each in self.columns]], self.rows)


def fitted(text: str) -> str:
    """The text, cut and marked if a cell of Excel would not hold it."""
    if len(text) <= CELL_CHARACTERS or len(units := text.encode("utf-16-le", "replace")) <= 2 * _EXCEL_UNITS:
        return text
    return units[: 2 * _EXCEL_UNITS].decode("utf-16-le", "ignore") + _CUT


def csv_chunks(sheet: Sheet) -> Iterator[bytes]:
    """The form that both Excel and Copilot Studio read: UTF-8 with a mark, every cell quoted, CRLF."""
    rows = sheet.lines()
    yield BOM_UTF8
    while batch := list(islice(rows, 500)):
        buffer = io.StringIO()
        csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(
            [guarded(fitted(cell)) if isinstance(cell, str) else cell for cell in row] for row in batch
        )
        yield buffer.getvalue().encode("utf-8", "replace")
