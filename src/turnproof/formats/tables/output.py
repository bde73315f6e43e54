"""Rows out to CSV and to workbooks. No text ever becomes a formula."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from turnproof.formats.tables.cells import guarded
from turnproof.model.errors import TurnproofError

Cell = str | float | None
CELL_CHARACTERS = 16_000
"""Excel holds 32,767 UTF-16 units in a cell, and a character may take two."""
_EXCEL_UNITS = 32_700
_EXCEL_ROWS = 1_048_576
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


def _fitted(text: str) -> str:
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
            [guarded(_fitted(cell)) if isinstance(cell, str) else cell for cell in row] for row in batch
        )
        yield buffer.getvalue().encode("utf-8", "replace")


def workbook_chunks(*sheets: Sheet) -> Iterator[bytes]:
    """A workbook with frozen headers, filters and drop-down lists."""
    from tempfile import TemporaryDirectory

    from xlsxwriter import Workbook

    buffer = io.BytesIO()
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        Workbook(buffer, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        for sheet in sheets:
            _fill(book, sheet)
    yield buffer.getvalue()


def _fill(book: Any, sheet: Sheet) -> None:
    page, top = book.add_worksheet(sheet.name), len(sheet.comments)
    # The text format keeps Excel from turning what is typed later into a date or a formula.
    text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
    number, comment = book.add_format({"valign": "top"}), book.add_format({"font_color": "#595959"})
    title = book.add_format({"bold": True, "bg_color": "#E7ECF3", "bottom": 1})
    for index, column in enumerate(sheet.columns):
        page.set_column(index, index, column.width, text)
        if column.choices:
            choices = {"validate": "list", "source": list(column.choices), "show_error": not column.is_open}
            page.data_validation(top + 1, index, _EXCEL_ROWS - 1, index, choices)
        if column.hint:
            page.data_validation(top, index, top, index, {"validate": "any", "input_message": column.hint})
    line = 0
    for line, row in enumerate(sheet.lines()):
        if line == _EXCEL_ROWS:
            raise TurnproofError(
                f"a sheet holds {_EXCEL_ROWS:,} rows, and there are more. Export CSV instead."
            )
        style = text if line > top else title if line == top else comment
        for index, cell in enumerate(row):
            if isinstance(cell, str) and cell.startswith("<r>"):
                # XlsxWriter would take this for its own markup, and write it unescaped.
                page.write_rich_string(line, index, "<", "r", _fitted(cell)[2:], style)
            elif isinstance(cell, str) and cell:
                page.write_string(line, index, _fitted(cell), style)
            elif isinstance(cell, int | float):
                page.write_number(line, index, cell, number)
    page.freeze_panes(top + 1, 0)
    page.autofilter(top, 0, line, len(sheet.columns) - 1)
