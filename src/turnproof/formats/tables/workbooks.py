"""Excel workbooks: a table in each sheet."""

import io
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from turnproof.formats.archives import Archive
from turnproof.formats.files import refusal
from turnproof.formats.imported import Imported, ReadOptions
from turnproof.formats.tables.dialects import no_header, read_table
from turnproof.formats.tables.number_formats import NumberFormats
from turnproof.formats.tables.table import Row, Table
from turnproof.formats.tables.workbook_limits import inspect_workbook
from turnproof.model.errors import Problem, suggest

_DEFAULT_NAME = re.compile(r"(Sheet|Hoja|Planilha|Folha|Foglio|Лист|シート|Tabelle|Feuil|Blad) ?\d*")
_DATAVERSE_SHEET = "hiddenSheet"


def workbook_tables(
    file: str, data: bytes, archive: Archive | None, options: ReadOptions, imported: Imported
) -> list[Table]:
    """A table for every visible sheet, or for the one that is asked for."""
    if archive:
        imported.notes += inspect_workbook(archive)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return list(_tables(file, book, NumberFormats(archive), options, imported))
    except PasswordError:
        raise refusal(file, "the workbook is encrypted. Save a copy without its password or label.") from None
    except CalamineError as error:
        raise refusal(file, f"the workbook cannot be read ({error}). Save it again as XLSX.") from None


def read_workbook(
    file: str, data: bytes, archive: Archive | None, options: ReadOptions, imported: Imported
) -> None:
    """Reads the sets and results in a workbook's sheets."""
    tables = workbook_tables(file, data, archive, options, imported)
    has_header = [table.take_header() for table in tables]
    is_sure = [found and not table.is_doubtful for table, found in zip(tables, has_header, strict=True)]
    has_header = is_sure if any(is_sure) else has_header
    for table, is_table in zip(tables, has_header, strict=True):
        if is_table:
            is_named = sum(has_header) > 1 or not _DEFAULT_NAME.fullmatch(table.sheet or "")
            table.name = table.sheet if table.sheet and is_named else table.name
            read_table(table)
        elif table.is_doubtful:
            table.note(
                None,
                "The sheet is skipped as a summary or a legend. To read it, choose that sheet (--sheet).",
            )
        elif table.header and any(has_header):
            table.note(None, f"The sheet is skipped: {no_header(table)}")
        elif table.header:
            table.problem(None, no_header(table))


def _tables(
    file: str, book: CalamineWorkbook, formats: NumberFormats, options: ReadOptions, imported: Imported
) -> Iterator[Table]:
    if options.sheet is not None and options.sheet not in book.sheet_names:
        raise refusal(
            file, f'there is no sheet "{options.sheet}". {suggest(options.sheet, book.sheet_names)}'
        )
    logical_names = _logical_names(book)
    for sheet in book.sheets_metadata:
        is_wanted = options.sheet in (None, sheet.name) and sheet.name != _DATAVERSE_SHEET
        if not is_wanted or sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        if sheet.visible != SheetVisibleEnum.Visible and options.sheet is None:
            message = f'The hidden sheet "{sheet.name}" is skipped. To read it, unhide it (or use --sheet).'
            imported.notes.append(Problem(file, None, message))
            continue
        rows = _rows(
            _values(book.get_sheet_by_name(sheet.name, load_merged_cells=True), formats), logical_names
        )
        yield Table(file, options, imported, rows, sheet=sheet.name)


def _logical_names(book: CalamineWorkbook) -> dict[str, str]:
    """Dataverse lists the column behind each header, whatever the language of its user."""
    if _DATAVERSE_SHEET not in book.sheet_names:
        return {}
    rows = book.get_sheet_by_name(_DATAVERSE_SHEET, load_merged_cells=False).to_python(nrows=1)
    pairs = re.findall(r"[:&](cat_\w+)=([^&]*)", str(rows[0][0]) if rows and rows[0] else "")
    return {unquote(header): name for name, header in pairs if name != "cat_copilottestid"}


def _values(sheet: CalamineSheet, formats: NumberFormats) -> list[list[Any]]:
    """The cells. One that is merged down a column, as an answer beside its questions is, fills each row."""
    rows = formats.apply(sheet.name, sheet.to_python(skip_empty_area=False))
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or ():
        if column == right and top < len(rows) and column < len(rows[top]):
            # A row with nothing of its own only makes the one above it taller.
            for row in filter(lambda row: row.count("") < len(row), rows[top + 1 : bottom + 1]):
                row[column] = rows[top][column]
    return rows


def _rows(rows: list[list[Any]], logical_names: dict[str, str]) -> Iterator[Row]:
    for line, row in enumerate(rows, 1):
        cells = [cell.replace("\r\n", "\n") if isinstance(cell, str) else _shown(cell) for cell in row]
        yield line, [logical_names.get(cell, cell) for cell in cells] if line == 1 else cells


def _shown(value: Any) -> str:
    """A number, switch or date as text. Excel keeps 15 digits."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{Decimal(f'{value:.15g}'):f}"
    if isinstance(value, datetime | time):
        return str(value.replace(microsecond=0)).removesuffix(":00").removesuffix(" 00:00")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    return str(value)
