"""CSV and its kin, as Excel, Copilot Studio and people write them."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from turnproof.formats.files import refusal
from turnproof.formats.imported import Imported, ReadOptions
from turnproof.formats.tables.columns import QUESTIONS, header_key
from turnproof.formats.tables.dialects import no_header, read_table
from turnproof.formats.tables.table import HEADER_SEARCH, Row, Table, find_header
from turnproof.model.limits import MAX_FILE_BYTES

# In order of preference: a header's words hold a comma far more often than any of the others.
_SEPARATORS = "\t;,|"
_PROSE = frozenset(key for role in ("question", "expected", "response", "answer") for key in QUESTIONS[role])


def read_delimited(file: str, text: str, encoding: str, options: ReadOptions, imported: Imported) -> None:
    """Reads the one table in a text."""
    csv.field_size_limit(MAX_FILE_BYTES)
    lines = io.StringIO(text.replace("\r\r\n", "\n"), newline=None).readlines()
    separator = {"tab": "\t", "\\t": "\t"}.get(options.separator or "", options.separator)
    separator = separator or find_separator(lines, options)
    if len(separator) != 1 or separator in '"\r\n ':
        raise refusal(file, f'"{separator}" cannot be a separator. Give one sign, such as ; or the word tab.')
    table = Table(file, options, imported, iter(()), encoding=encoding, separator=separator)
    table.rows = _rows(table, lines, separator)
    if not table.take_header():
        raise refusal(file, no_header(table))
    table.rows = _mended(table, table.rows, lines, separator)
    read_table(table)


def find_separator(lines: list[str], options: ReadOptions) -> str:
    """The separator of the header line, as the comments and titles above it say nothing."""
    head = [line[:10_000] for line in lines[:HEADER_SEARCH]]
    index = find_header((re.split(f"[{_SEPARATORS}]", line.replace('"', "")) for line in head), options)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    with suppress(csv.Error):  # One column has no separator.
        return sniffer.sniff(re.sub(r'"[^"]*"', "", head[index or 0]).replace("'", ""), _SEPARATORS).delimiter
    return ","


def _from(lines: list[str], start: int) -> Iterator[str]:
    return map(lines.__getitem__, range(start, len(lines)))


def _rows(table: Table, lines: list[str], separator: str) -> Iterator[Row]:
    sign = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]|"")*+"[^\S\n{sign}]*+|(?!")[^{sign}\n]*+)'
    padded = re.compile(rf"{cell}(?:{sign}{cell})*+\n?")
    start = 0
    while start < len(lines):
        offset = start
        reader = csv.reader(_from(lines, offset), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield start + 1, cells
                start = offset + reader.line_num
        except csv.Error:
            # Spaces after a closing quote are harmless. Anything else may swallow the rows below.
            reader = csv.reader(_from(lines, start), delimiter=separator, skipinitialspace=True)
            cells = next(reader)
            if padded.fullmatch("".join(lines[start : start + reader.line_num])):
                yield start + 1, cells
            else:
                table.problem(
                    start + 1,
                    "a quotation mark is not closed at the end of its cell. "
                    'Put the whole cell in quotes, and write each " inside it as "".',
                )
            start += reader.line_num


def _mended(table: Table, rows: Iterator[Row], lines: list[str], separator: str) -> Iterator[Row]:
    """The rows, with prose that was cut at an unquoted separator joined again."""
    width = len(table.header)
    for line, cells in rows:
        if len(cells) > width and "".join(cells[width:]).strip() and not cells[0].startswith("# "):
            raw = next(csv.reader(_from(lines, line - 1), delimiter=separator))
            joined = _joined(raw, table.header, separator) if len(raw) == len(cells) else None
            if joined is None:
                table.problem(
                    line,
                    f"the row has {len(cells)} cells and the header has {width}. "
                    f"Put quotes around each text that holds {separator!r}.",
                )
                continue
            table.remark(line, f"The row has more cells than the header: {separator!r} was read as text.")
            cells = joined
        yield line, cells


def _joined(cells: list[str], header: list[str], separator: str) -> list[str] | None:
    # In prose a space follows a comma; between cells it does not.
    starts = [index for index, cell in enumerate(cells) if index == 0 or not cell.startswith(" ")]
    width = len(header)
    if len(starts) != width:
        is_whole = width == 1 or cells[width - 2].rstrip().endswith(("?", "？", ".", "!", "。"))
        if not (is_whole and header_key(header[-1]) in _PROSE):
            return None
        starts = list(range(width))
    return [separator.join(cells[a:b]) for a, b in zip(starts, [*starts[1:], len(cells)], strict=True)]
