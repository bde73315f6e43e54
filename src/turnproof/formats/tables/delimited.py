"""CSV and its kin, as Excel, Copilot Studio and people write them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from turnproof.formats.files import refusal
from turnproof.formats.imported import Imported, ReadOptions
from turnproof.formats.tables.columns import header_likeness
from turnproof.formats.tables.readers import read_table
from turnproof.formats.tables.table import HEADER_SEARCH, Row, Table, find_header
from turnproof.formats.tables.unquoted import Lines, mended
from turnproof.model.base import MAX_FILE_BYTES

# In order of preference: a header's words hold a comma far more often than any of the others.
_SEPARATORS = "\t;,|"
_QUOTED = re.compile(rf'(?<![^\n{_SEPARATORS}])"(?:[^"]|"")*+"(?![^\n{_SEPARATORS}])')
_MARKDOWN_RULE = re.compile(r"\|?(?: *:?-{2,}:? *(?:\||\Z)){2,}+")


def read_delimited(file: str, text: str, encoding: str, options: ReadOptions, imported: Imported) -> None:
    """Reads the one table in a text."""
    table = Table(file, options, imported, iter(()), encoding=encoding)
    has_header = open_delimited(table, text)
    if not has_header and len(table.header) == 1 and header_likeness(table.header[0].split(","), {}) == 2:
        # Where Excel expects semicolons, it opens each line as one cell, and saves that in quotes.
        rows = csv.reader(io.StringIO(text, newline=None), delimiter=";")
        imported.problems.clear()
        table = Table(file, options, imported, iter(()), encoding=encoding)
        has_header = open_delimited(table, "\n".join(map(";".join, rows)))
    if not has_header:
        raise refusal(file, table.no_header())
    read_table(table)


def open_delimited(table: Table, text: str) -> bool:
    """Gives a table its rows: those under the header or, if it has none and this is False, all of them."""
    csv.field_size_limit(MAX_FILE_BYTES)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    given = table.options.separator
    separator = {"tab": "\t", "\\t": "\t"}.get(given or "", given)
    separator = separator or _separator(Lines(text).starting_at(0), table.options)
    if len(separator) != 1 or separator in '"\r\n ':
        message = f'"{separator}" cannot be a separator. Give one sign, such as ; or the word tab.'
        raise refusal(table.file, message)
    table.separator, table.rows = separator, _rows(table, Lines(text), separator)
    if not table.take_header():
        table.rows = _rows(table, Lines(text), separator)
        return False
    rows = table.rows
    if separator == "|":
        rows = (row for row in rows if not _MARKDOWN_RULE.fullmatch("|".join(row[1])))
    table.rows = mended(table, rows, Lines(text), separator)
    return True


def _separator(lines: Iterable[str], options: ReadOptions) -> str:
    """The separator of the header line, as the comments and titles above it say nothing."""
    start = "\n".join(line[:10_000].rstrip("\n") for line in islice(lines, HEADER_SEARCH))
    head = _QUOTED.sub(lambda cell: cell[0].replace("\n", " "), start).split("\n")
    index = find_header((re.split(f"[{_SEPARATORS}]", line.replace('"', "")) for line in head), options)
    header = head[index or 0]
    # A sign within a heading is no separator, if another one sets more known headings apart.
    likeness = {s: header_likeness(header.replace('"', "").split(s), options.columns) for s in _SEPARATORS}
    signs = "".join(sign for sign in _SEPARATORS if likeness[sign] == max(likeness.values()))
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    with suppress(csv.Error):  # One column has no separator.
        return sniffer.sniff(re.sub(r'"[^"]*"', "", header).replace("'", ""), signs).delimiter
    return ","


def _rows(table: Table, lines: Lines, separator: str) -> Iterator[Row]:
    sign = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]|"")*+"[^\S\n{sign}]*+|(?!")[^{sign}\n]*+)'
    padded = re.compile(rf"{cell}(?:{sign}{cell})*+\n?")
    start = 0
    table.extra_lines.clear()
    while True:
        offset = start
        reader = csv.reader(
            lines.starting_at(offset), delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            for cells in reader:
                table.extra_lines += range(start + 2, offset + reader.line_num + 1)
                yield start + 1, cells
                start = offset + reader.line_num
            return
        except csv.Error:
            # Spaces after a closing quote are harmless. Anything else may swallow the rows below.
            reader = csv.reader(lines.starting_at(start), delimiter=separator, skipinitialspace=True)
            cells = next(reader)
            table.extra_lines += range(start + 2, start + reader.line_num + 1)
            if padded.fullmatch("".join(islice(lines.starting_at(start), reader.line_num))):
                yield start + 1, cells
            else:
                table.problem(
                    start + 1,
                    "a quotation mark is not closed at the end of its cell. "
                    'Put the whole cell in quotes, and write each " inside it as "".',
                )
            start += reader.line_num
