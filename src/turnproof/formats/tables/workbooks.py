"""Excel workbooks: a table in each sheet."""

import io
import re
from collections import Counter
from collections.abc import Iterator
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
from turnproof.formats.imported import Imported, RawFile, ReadOptions
from turnproof.formats.tables.columns import column_number
from turnproof.formats.tables.number_formats import CellStyles, shown, unrounded
from turnproof.formats.tables.table import Formatted, Row, Table
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_UNPACKED_BYTES
from turnproof.model.errors import Problem, suggest

# A sheet is loaded as a full rectangle, in which an empty cell takes this much too.
_BYTES_A_CELL = 32
_FILLED = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,7})(\d{1,10})"[^<>]*+(?<!/)>(?!</)')
_SHARED_USE = re.compile(rb' t="s"[^<>]*+>\s*+<(?:\w+:)?v>(\d{1,10})<')
_NO_VALUE = re.compile(
    rb'<c r="([A-Z]+\d+)"(?:[^<>]*? t="e"|[^<>]*+><f[^<>]*+>[^<]*+</f>(?:</c>|(?<!t="str")<v ?/>))'
)
_DEFAULT_NAME = re.compile(r"(Sheet|Hoja|Planilha|Folha|Foglio|Лист|シート|Tabelle|Feuil|Blad) ?\d*")
_DATAVERSE_SHEET = "hiddenSheet"


def inspect_workbook(archive: Archive) -> list[Problem]:
    """Refuses a workbook that is too large in memory. Notes the cells that have no value to read."""
    shared = [name for name in archive.names if name.lower() == "xl/sharedstrings.xml"]
    lengths = [len(text) for name in shared for text in re.split(rb"<(?:\w+:)?si\b", archive.read(name))[1:]]
    size, notes = 0, []
    for name in archive.names:
        # Reading every member proves that none is larger than it declares.
        sheet = archive.read(name) if name not in shared else b""
        if b"sheetData" not in sheet:
            continue
        uses = Counter(map(int, _SHARED_USE.findall(sheet)))
        size += sum(lengths[index] * times for index, times in uses.items() if index < len(lengths))
        size += _BYTES_A_CELL * _area(sheet)
        if size > MAX_UNPACKED_BYTES:
            raise refusal(
                archive.file,
                f"its cells would take more than {MAX_UNPACKED_BYTES >> 20} MB. "
                "Delete any stray cell far below or to the right of the table, or split the workbook.",
            )
        if (b"</f>" in sheet or b't="e"' in sheet) and (cells := _NO_VALUE.findall(sheet)):
            shown = b", ".join(cells[:10]).decode()
            message = f"Read as empty, as they hold an error or a formula that was never calculated: {shown}."
            notes.append(Problem(archive.file, None, message))
    return notes


def _area(sheet: bytes) -> int:
    last_column, last_row = b"", 0
    for cell in _FILLED.finditer(sheet):
        column, row = cell.groups()
        last_row = max(last_row, int(row))
        if (len(column), column) > (len(last_column), last_column):
            last_column = column
    return last_row * column_number(last_column)


def workbook_tables(
    file: str, data: bytes, archive: Archive | None, options: ReadOptions, imported: Imported
) -> list[Table]:
    """A table for every visible sheet, or for the one that is asked for."""
    if archive:
        imported.notes += inspect_workbook(archive)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return list(_tables(file, book, CellStyles(archive), options, imported))
    except PasswordError:
        raise refusal(file, "the workbook is encrypted. Save a copy without its password or label.") from None
    except CalamineError as error:
        raise refusal(file, f"the workbook cannot be read ({error}). Save it again as XLSX.") from None


def open_workbook(file: RawFile) -> Iterator[list[Table]]:
    """All the sheets together, as one of them may refer to another."""
    yield workbook_tables(file.name, file.data, file.archive, file.options, file.imported)


def open_sheets(tables: list[Table]) -> Iterator[Table]:
    """The sheets that have a header. Each of the others gets a note or a problem."""
    has_header = [table.take_header() for table in tables]
    is_sure = [found and not table.is_doubtful for table, found in zip(tables, has_header, strict=True)]
    if any(is_sure):
        has_header = is_sure
    for table, is_table in zip(tables, has_header, strict=True):
        if is_table:
            is_named = sum(has_header) > 1 or not _DEFAULT_NAME.fullmatch(table.sheet or "")
            table.name = table.sheet if table.sheet and is_named else table.name
            yield table
        elif table.is_doubtful:
            advice = advise("To read it, choose that sheet.", command="--sheet")
            table.note(None, joined("The sheet is skipped as a summary or a legend.", advice))
        elif table.header and any(has_header):
            table.note(None, joined("The sheet is skipped:", table.no_header()))
        elif table.header:
            table.problem(None, table.no_header())


def _tables(
    file: str, book: CalamineWorkbook, styles: CellStyles, options: ReadOptions, imported: Imported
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
            advice = advise("To read it, unhide it.", command="or use --sheet")
            message = joined(f'The hidden sheet "{sheet.name}" is skipped.', advice)
            imported.notes.append(Problem(file, None, message))
            continue
        table = Table(file, options, imported, iter(()), sheet=sheet.name)
        values = _values(table, book.get_sheet_by_name(sheet.name, load_merged_cells=True), styles)
        table.rows = _rows(values, logical_names)
        yield table


def _logical_names(book: CalamineWorkbook) -> dict[str, str]:
    """The Dataverse column behind each header, from a hidden sheet. It is the same in every language."""
    if _DATAVERSE_SHEET not in book.sheet_names:
        return {}
    rows = book.get_sheet_by_name(_DATAVERSE_SHEET, load_merged_cells=False).to_python(nrows=1)
    pairs = re.findall(r"[:&](cat_\w+)=([^&]*)", str(rows[0][0]) if rows and rows[0] else "")
    return {unquote(header): name for name, header in pairs if name != "cat_copilottestid"}


def _values(table: Table, sheet: CalamineSheet, styles: CellStyles) -> list[list[Any]]:
    """The cells. One that is merged down a column, as an answer beside its questions is, fills each row."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    if not styles.are_known and any(isinstance(cell, float) for row in rows for cell in row):
        table.note(None, "Numbers are read without their format, such as $ or %. To keep it, save as XLSX.")
    for (index, column), code in styles.number_formats(sheet.name).items():
        if 0 <= index < len(rows) and column < len(rows[index]):
            rows[index][column] = _formatted(rows[index][column], code)
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or ():
        if top >= len(rows) or column >= len(rows[top]):
            continue
        if column == right:
            # A row with nothing of its own only makes the one above it taller.
            for row in filter(lambda row: row.count("") < len(row), rows[top + 1 : bottom + 1]):
                row[column] = rows[top][column]
        elif rows[top][column] != "" and rows[top].count("") == len(rows[top]) - 1:
            table.spans[top + 1] = range(column, right + 1)
    return rows


def _formatted(value: Any, code: str) -> str:
    text = shown(value, code) or shown(value)  # A format can hide its value.
    if isinstance(value, float | int):
        text = Formatted(text)
        text.exact = unrounded(value, code)
    return text


def _rows(rows: list[list[Any]], logical_names: dict[str, str]) -> Iterator[Row]:
    for line, row in enumerate(rows, 1):
        cells = [cell.replace("\r\n", "\n") if type(cell) is str else shown(cell) for cell in row]
        yield line, [logical_names.get(cell, cell) for cell in cells] if line == 1 else cells
