"""Sheets out to a workbook, in which no text becomes a formula."""

import io
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

from xlsxwriter import Workbook

from turnproof.formats.tables.output import Sheet, fitted
from turnproof.model.errors import TurnproofError

_EXCEL_ROWS = 1_048_576


def workbook_chunks(*sheets: Sheet) -> Iterator[bytes]:
    """A workbook with frozen headers, filters and drop-down lists."""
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
        page.set_column(index, index, column.width, text, {"hidden": column.is_hidden})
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
        if line < top:
            style = comment
        elif line == top:
            style = title
        else:
            style = text
        for index, cell in enumerate(row):
            if isinstance(cell, str) and cell.startswith("<r>"):
                # XlsxWriter would take this for its own markup, and write it unescaped.
                page.write_rich_string(line, index, "<", "r", fitted(cell)[2:], style)
            elif isinstance(cell, str) and cell:
                page.write_string(line, index, fitted(cell), style)
            elif isinstance(cell, int | float):
                page.write_number(line, index, cell, number)
    page.freeze_panes(top + 1, 0)
    page.autofilter(top, 0, line, len(sheet.columns) - 1)
