"""Sheets out to a workbook, with frozen headers, filters and drop-down lists. No text becomes a formula.

XlsxWriter makes all of it but the rows, for which it takes several times as long as all else in an export.
"""

import io
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, repeat
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

from xlsxwriter import Workbook

from turnproof.formats.tables.columns import column_letter
from turnproof.formats.tables.output import Cell, Sheet, fitted
from turnproof.model.errors import TurnproofError

_EXCEL_ROWS = 1_048_576
_STYLES = (
    # The text format keeps Excel from turning what is typed later into a date or a formula.
    {"num_format": "@", "text_wrap": True, "valign": "top"},
    {"valign": "top"},
    {"font_color": "#595959"},
    {"bold": True, "bg_color": "#E7ECF3", "bottom": 1},
)
# XlsxWriter numbers the styles from 1, in the order in which it meets them.
_TEXT, _NUMBER, _COMMENT, _TITLE = range(1, len(_STYLES) + 1)
_CONTROLS = bytes(set(range(32)) - set(b"\t\n"))
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
_ROWS = re.compile(rb"<sheetData>.*</sheetData>", re.S)


def workbook_chunks(*sheets: Sheet) -> Iterator[bytes]:
    """The workbook."""
    frame, whole = io.BytesIO(), io.BytesIO()
    with ExitStack() as stack:
        spools = {
            f"xl/worksheets/sheet{n + 1}.xml": stack.enter_context(TemporaryFile())
            for n in range(len(sheets))
        }
        with Workbook(frame, {"in_memory": True}) as book:
            styles = [book.add_format(style) for style in _STYLES]
            for sheet, spool in zip(sheets, spools.values(), strict=True):
                _lay_out(book.add_worksheet(sheet.name), sheet, styles, _write_rows(sheet, spool))
        with ZipFile(frame) as parts, ZipFile(whole, "w", ZIP_DEFLATED, compresslevel=1) as packed:
            for name in parts.namelist():
                if name in spools:
                    _pack_sheet(packed, name, parts.read(name), spools[name])
                else:
                    packed.writestr(name, parts.read(name))
    yield whole.getvalue()


def _lay_out(page: Any, sheet: Sheet, styles: Sequence[Any], lines: int) -> None:
    top, right = len(sheet.comments), len(sheet.columns) - 1
    for index, column in enumerate(sheet.columns):
        page.set_column(index, index, column.width, styles[0])
        if column.choices:
            choices = {"validate": "list", "source": list(column.choices), "show_error": not column.is_open}
            page.data_validation(top + 1, index, _EXCEL_ROWS - 1, index, choices)
        if column.hint:
            page.data_validation(top, index, top, index, {"validate": "any", "input_message": column.hint})
    # These cells give way to the rows. They make the workbook state its styles and the sheet its extent.
    for index, style in enumerate(styles):
        page.write_blank(0, index, None, style)
    page.write_blank(lines - 1, max(right, len(styles)), None, styles[0])
    page.freeze_panes(top + 1, 0)
    page.autofilter(top, 0, lines - 1, right)


def _write_rows(sheet: Sheet, spool: IO[bytes]) -> int:
    letters = [column_letter(index) for index in range(len(sheet.columns))]
    styles = chain(repeat(_COMMENT, len(sheet.comments)), [_TITLE], repeat(_TEXT))
    line = 0
    for line, (row, style) in enumerate(zip(sheet.lines(), styles, strict=False), 1):
        if line > _EXCEL_ROWS:
            raise TurnproofError(
                f"a sheet holds {_EXCEL_ROWS:,} rows, and there are more. Export CSV instead."
            )
        spool.write(_row(str(line), zip(letters, row, strict=False), str(style)))
    return line


def _row(line: str, cells: Iterator[tuple[str, Cell]], style: str) -> bytes:
    parts = [f'<row r="{line}">']
    for letter, cell in cells:
        if isinstance(cell, str):
            if text := fitted(cell).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"):
                content = f'<is><t xml:space="preserve">{text}</t></is>'
                parts.append(f'<c r="{letter}{line}" s="{style}" t="inlineStr">{content}</c>')
        elif cell is not None:
            parts.append(f'<c r="{letter}{line}" s="{_NUMBER}"><v>{cell}</v></c>')
    row = "".join(parts) + "</row>"
    data = row.encode("utf-8", "replace")
    if len(data.translate(None, _CONTROLS)) == len(data) and not (
        "_x" in row or "\ufffe" in row or "\uffff" in row
    ):
        return data
    return _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", row).encode("utf-8", "replace")


def _pack_sheet(packed: ZipFile, name: str, frame: bytes, rows: IO[bytes]) -> None:
    before, after = _ROWS.split(frame)
    with packed.open(name, "w", force_zip64=rows.tell() + len(frame) > ZIP64_LIMIT) as part:
        part.write(before + b"<sheetData>")
        rows.seek(0)
        shutil.copyfileobj(rows, part)
        part.write(b"</sheetData>" + after)
