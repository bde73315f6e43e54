"""CSV and similar text, as Excel, Copilot Studio and people write it.

The standard library's `csv` finds the separator in the header line and parses the rows. What is added here
keeps a mistyped file from being misread in silence. An unclosed quote is a problem, where it would swallow
the rows below it. So is a separator within unquoted prose, where it would cut a question in two.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from operator import itemgetter

from turnproof.formats.files import refusal
from turnproof.formats.imported import RawFile, ReadOptions
from turnproof.formats.tables.columns import QUESTIONS, header_likeness
from turnproof.formats.tables.table import HEADER_SEARCH, Row, Table, find_header
from turnproof.model.base import MAX_FILE_BYTES
from turnproof.model.text import QUESTION_ENDS, SENTENCE_ENDS

# In order of preference: a header's words hold a comma far more often than any of the others.
_SEPARATORS = "\t;,|"
_QUOTED = re.compile(rf'(?<![^\n{_SEPARATORS}])"(?:[^"]|"")*+"(?![^\n{_SEPARATORS}])')
_MARKDOWN_RULE = re.compile(r"\|?(?: *:?-{2,}:? *(?:\||\Z)){2,}+")
_LINE = re.compile(r".*\n|.+")
_PROSE = frozenset(key for role in ("question", "expected", "response", "answer") for key in QUESTIONS[role])
_THOUSANDS = re.compile(r"\d{3}(?!\d)")
_QUOTED_CELL = re.compile(r'(?<![^,;]) *+"(?:[^"]|"")*+"?')


class Lines:
    """The lines of a text, from any line on. To keep that linear, the starting line may only move forward."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._index = self._offset = 0

    def starting_at(self, index: int) -> Iterator[str]:
        """The lines from one on, each with its line break."""
        for _ in range(index - self._index):
            self._offset = self.text.find("\n", self._offset) + 1 or len(self.text)
        self._index = index
        return map(itemgetter(0), _LINE.finditer(self.text, self._offset))


def open_csv(file: RawFile) -> Iterator[Table]:
    """The one table in a text. Raises `BadInput` if it has no header."""
    table = Table(file.name, file.options, file.imported, iter(()), encoding=file.encoding)
    has_header = open_delimited(table, file.text)
    if not has_header and len(table.header) == 1 and header_likeness(table.header[0].split(","), {}) == 2:
        # Where Excel expects semicolons, it opens each line as one cell, and saves that in quotes.
        rows = csv.reader(io.StringIO(file.text, newline=None), delimiter=";")
        file.imported.problems.clear()
        table = Table(file.name, file.options, file.imported, iter(()), encoding=file.encoding)
        has_header = open_delimited(table, "\n".join(map(";".join, rows)))
    if not has_header:
        raise refusal(file.name, table.no_header())
    yield table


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
    table.rows = _checked_rows(table, rows, Lines(text), separator)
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


def _checked_rows(table: Table, rows: Iterator[Row], lines: Lines, separator: str) -> Iterator[Row]:
    """The rows. Wherever an unquoted separator may have cut a text in two, that is a problem."""
    width, watched = len(table.header), _columns_to_watch(table, lines, separator)
    # Some people put a space after every separator. This is above zero if the file mostly does.
    spacing_votes = 0
    doubts = []
    for line, cells in rows:
        if len(cells) > width and "".join(cells[width:]).strip() and not cells[0].startswith("# "):
            if joined := _overlong_row(table, line, cells, lines, separator):
                yield line, joined
            continue
        for index in watched:
            if index + 1 >= len(cells) or not cells[index] or not cells[index + 1]:
                continue
            start, rest = cells[index], cells[index + 1]
            typed = _QUOTED_CELL.sub('"', next(lines.starting_at(line - 1)))
            is_spaced = f"{start}{separator} {rest}" in typed
            cuts_a_number = rest[-1] == "?" and _is_one_number(start, rest) and f"{start},{rest}" in typed
            if is_spaced and _has_ended(start, rest):
                spacing_votes += 1
            elif not is_spaced and not cuts_a_number:
                spacing_votes -= 1
            elif not cells[0].startswith("# "):
                # "Hello, how are you?" reads as one question, however the other rows are spaced.
                is_one_question = rest[0].islower() and rest.endswith(QUESTION_ENDS)
                doubts.append((line, table.header[index], is_one_question))
        yield line, cells
    for line, column, is_one_question in doubts:
        if is_one_question or spacing_votes <= 0:
            message = f'it is unclear whether a {separator!r} ends the "{column}" or is part of it.'
            table.problem(line, f"{message} Put quotes around that text, or start the next with no space.")


def _columns_to_watch(table: Table, lines: Lines, separator: str) -> list[int]:
    """The columns whose prose could run on into the next. None if the header itself is spaced like prose."""
    spaced = f"{separator} "
    if separator not in ",;" or not (spaced in lines.text or re.search(r",\d{3}(?<=\d....)", lines.text)):
        return []
    if table.header_line and spaced in next(lines.starting_at(table.header_line - 1)):
        return []
    # Of the columns that share a header, only the first is read.
    firsts = {table.keys.index(key): key for key in _PROSE.intersection(table.keys[:-1])}
    return [index for index in sorted(firsts) if not _is_recorded(firsts[index], table.keys[index + 1])]


def _is_recorded(key: str, after: str) -> bool:
    """Whether a script wrote the next column: it quotes what it must, and a reply may start with a space."""
    return key in QUESTIONS["expected"] and after in QUESTIONS["response"]


def _has_ended(start: str, rest: str) -> bool:
    ends = QUESTION_ENDS if rest.endswith(QUESTION_ENDS) else SENTENCE_ENDS
    return start.endswith((*ends, " "))


def _is_one_number(start: str, rest: str) -> bool:
    return start[-1:].isdigit() and bool(_THOUSANDS.match(rest))


def _overlong_row(
    table: Table, line: int, cells: list[str], lines: Lines, separator: str
) -> list[str] | None:
    """A row with more cells than the header, with its cut text joined again. None if that is a problem."""
    width = len(table.header)
    first_line = next(lines.starting_at(line - 1))
    typed = next(csv.reader(lines.starting_at(line - 1), delimiter=separator))  # with its spaces
    joined = None
    if len(typed) == len(cells):
        surplus = len(typed) - width
        first_text = separator.join(typed[: surplus + 1])
        if first_line.startswith(f'{first_text}{separator}"') and _is_one_text(typed[: surplus + 1]):
            # Excel drops the quotes of the first cell, and of no other, when it takes a line for one cell.
            joined = [first_text, *typed[surplus + 1 :]]
        else:
            joined = _with_last_text_joined(table, typed, separator)
    if joined:
        table.remark(line, f"The row has more cells than the header: {separator!r} was read as text.")
        return joined
    table.problem(
        line,
        f"the row has {len(cells)} cells and the header has {width}. "
        f"Put quotes around each text that holds {separator!r}.",
    )
    return None


def _with_last_text_joined(table: Table, cells: list[str], separator: str) -> list[str] | None:
    """The row, if a sentence ends before its last column and all that follows is one text.

    Microsoft's own sample is typed so: `Who wrote it?,Shakespeare wrote it, in 1600.`
    """
    last = len(table.header) - 1
    pieces = cells[last:]
    while not pieces[-1]:
        pieces.pop()
    if last > 0:
        follows_a_sentence = cells[last - 1].rstrip().endswith(SENTENCE_ENDS)
        if not (follows_a_sentence and table.keys[last] in _PROSE and _is_one_text(pieces)):
            return None
    return [*cells[:last], separator.join(pieces)]


def _is_one_text(pieces: list[str]) -> bool:
    """Whether each separator between these pieces stands in the middle of a sentence or of a number."""
    for before, after in pairwise(pieces):
        is_mid_sentence = after.startswith(" ") and not before.endswith(QUESTION_ENDS)
        if not (is_mid_sentence or _is_one_number(before, after)):
            return False
    return True
