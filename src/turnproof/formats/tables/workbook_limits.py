"""What must be known of a workbook before it is loaded, as a small file can describe a vast one."""

import re
from collections import Counter

from turnproof.formats.archives import Archive
from turnproof.formats.files import refusal
from turnproof.formats.tables.columns import column_number
from turnproof.model.errors import Problem
from turnproof.model.limits import MAX_UNPACKED_BYTES

# A sheet is loaded as a full rectangle, in which an empty cell takes this much too.
_BYTES_A_CELL = 32
_FILLED = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,7})(\d{1,10})"[^<>]*+(?<!/)>(?!</)')
_SHARED_USE = re.compile(rb' t="s"[^<>]*+>\s*+<(?:\w+:)?v>(\d{1,10})<')
_NO_VALUE = re.compile(
    rb'<c r="([A-Z]+\d+)"(?:[^<>]*? t="e"|[^<>]*+><f[^<>]*+>[^<]*+</f>(?:</c>|(?<!t="str")<v ?/>))'
)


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
