"""Prose that was typed into a CSV without quotes, so that its commas cut it into cells."""

import csv
import re
from collections.abc import Iterator
from operator import itemgetter

from turnproof.formats.tables.columns import QUESTIONS
from turnproof.formats.tables.table import Row, Table
from turnproof.model.text import QUESTION_ENDS, SENTENCE_ENDS

_LINE = re.compile(r".*\n|.+")
_PROSE = frozenset(key for role in ("question", "expected", "response", "answer") for key in QUESTIONS[role])
_THOUSANDS = re.compile(r"\d{3}(?!\d)")
_QUOTED = re.compile(r'(?<![^,;]) *+"(?:[^"]|"")*+"?')


class Lines:
    """A cursor that only moves on."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._index = self._offset = 0

    def starting_at(self, index: int) -> Iterator[str]:
        """The lines from one on, each with its line break."""
        for _ in range(index - self._index):
            self._offset = self.text.find("\n", self._offset) + 1 or len(self.text)
        self._index = index
        return map(itemgetter(0), _LINE.finditer(self.text, self._offset))


def mended(table: Table, rows: Iterator[Row], lines: Lines, separator: str) -> Iterator[Row]:
    """The rows, with prose joined again where only one reading is possible. Any other cut is a problem."""
    width, prose = len(table.header), _columns_to_watch(table, lines, separator)
    # A space after the separator is a habit of the file, if it mostly stands where a text has clearly ended.
    habit, doubts = 0, []
    for line, cells in rows:
        if len(cells) > width and "".join(cells[width:]).strip() and not cells[0].startswith("# "):
            if joined := _joined(table, line, cells, lines, separator):
                yield line, joined
            continue
        for index in prose:
            if index + 1 >= len(cells) or not (start := cells[index]) or not (rest := cells[index + 1]):
                continue
            typed = _QUOTED.sub('"', next(lines.starting_at(line - 1)))
            is_spaced = f"{start}{separator} {rest}" in typed
            if is_spaced and _has_ended(start, rest):
                habit += 1
            elif not is_spaced and not (rest[-1] == "?" and _cuts_a_number(start, rest, typed)):
                habit -= 1
            elif not cells[0].startswith("# "):
                # No habit explains "Hello, how are you?".
                doubts.append((line, table.header[index], rest[0].islower() and rest.endswith(QUESTION_ENDS)))
        yield line, cells
    for line, column, reads_on in doubts:
        if reads_on or habit <= 0:
            message = f'it is unclear whether a {separator!r} ends the "{column}" or is part of it.'
            table.problem(line, f"{message} Put quotes around that text, or start the next with no space.")


def _columns_to_watch(table: Table, lines: Lines, separator: str) -> list[int]:
    """Those whose prose could run on into the next, unless the header shows that cells are set apart so."""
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


def _cuts_a_number(start: str, rest: str, typed: str) -> bool:
    return _is_one_number(start, rest) and f"{start},{rest}" in typed


def _is_one_number(start: str, rest: str) -> bool:
    return start[-1:].isdigit() and bool(_THOUSANDS.match(rest))


def _joined(table: Table, line: int, cells: list[str], lines: Lines, separator: str) -> list[str] | None:
    """A row that has too many cells, or None if that is a problem."""
    raw, width = next(csv.reader(lines.starting_at(line - 1), delimiter=separator)), len(table.header)
    is_alike = len(raw) == len(cells)
    # A separator at the end of the row is no part of its last text.
    for _ in range(sum(not cell.startswith(" ") for cell in raw) - width):
        if not raw[-1]:
            raw.pop()
    starts = _starts(raw, width, ends_in_prose=table.keys[-1] in _PROSE) if is_alike else None
    if starts is None:
        table.problem(
            line,
            f"the row has {len(cells)} cells and the header has {width}. "
            f"Put quotes around each text that holds {separator!r}.",
        )
        return None
    table.remark(line, f"The row has more cells than the header: {separator!r} was read as text.")
    return [separator.join(raw[a:b]) for a, b in zip(starts, [*starts[1:], len(raw)], strict=True)]


def _starts(cells: list[str], width: int, *, ends_in_prose: bool) -> list[int] | None:
    """The pieces with which the row's cells start."""
    # In prose a space follows a comma, unless it is within a number; between cells it does not.
    starts = [index for index, cell in enumerate(cells) if index == 0 or not cell.startswith(" ")]
    if len(starts) == width and not any(_is_one_number(cells[i - 1], cells[i]) for i in starts[1:]):
        return starts
    is_whole = width == 1 or cells[width - 2].rstrip().endswith(SENTENCE_ENDS)
    return list(range(width)) if is_whole and ends_in_prose else None
