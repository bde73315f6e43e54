"""Rows under a header, with the means to say what is wrong with one.

CSV, workbooks and JSON records all become a `Table`, so a layout's reader never knows which it was. Problems
are collected with their lines instead of raised, so that the user sees all of them at once.
"""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import PureWindowsPath

from pydantic import BaseModel, ValidationError

from turnproof.formats.files import TOO_MANY_CASES, refusal
from turnproof.formats.imported import Detected, Imported, ReadOptions
from turnproof.formats.tables.columns import (
    Vocabulary,
    column_letter,
    header_key,
    header_likeness,
    names_expected,
)
from turnproof.formats.validation_messages import explain
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_CASES, MAX_TURNS
from turnproof.model.errors import Problem, suggest
from turnproof.model.testset import CheckSpec
from turnproof.model.text import QUESTION_ENDS, count, quote

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""
Cells = dict[str, str]
"""A row's trimmed cells by role, less the empty ones."""

HEADER_SEARCH = 1000
"""The header is among this many first rows."""
_TITLE_ROWS = 50
_MAX_COLUMNS = 16_384  # as in Excel
MAX_PROBLEMS = 1000
_NUMBERS = ("turn", "wait", "pass_score", "order", "position", "threshold", "pass_grade")


class Formatted(str):
    """A number as a workbook shows it, which may round it or add words."""

    exact: str


def find_header(rows: Iterable[Sequence[str]], options: ReadOptions) -> int | None:
    """The index of the header: the first row that is sure to be one, or else the likeliest."""
    filled = ((index, _filled(cells)) for index, cells in enumerate(islice(rows, HEADER_SEARCH)))
    candidates = (row for row in filled if row[1] and not _is_comment(row[1]) and row[1][0].lower() != "sep=")
    first = best = None
    is_alone = False
    for index, cells in islice(candidates, _TITLE_ROWS):
        first = index if first is None else first
        likeness = header_likeness(cells, options.columns)
        if likeness == 2 or not options.has_header:
            return index
        # A title such as "Questions" names the question too, but stands alone in its row.
        if likeness and (best is None or (is_alone and len(cells) > 1)):
            best, is_alone = index, len(cells) == 1
    return first if best is None and "question" in options.columns else best


def _is_comment(filled: Sequence[str]) -> bool:
    return filled[0].startswith("# ") or (len(filled) == 1 and filled[0].startswith("#"))


@dataclass
class Table:
    """One sheet or file. A reader names its columns with `use`, then walks `cells`."""

    file: str
    options: ReadOptions
    imported: Imported
    rows: Iterator[Row]
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: list[str] = field(default_factory=list)
    header_line: int | None = None
    above: list[Row] = field(default_factory=list)
    """The comments and titles above the header."""
    roles: dict[str, int] = field(default_factory=dict)
    name: str = ""
    empty_texts: set[tuple[int, int]] = field(default_factory=set)
    """By line and column, where JSON has "". An empty cell does not tell that from a missing value."""
    spans: dict[int, range] = field(default_factory=dict)
    """By line, the columns that a row's only cell is merged across."""
    extra_lines: list[int] = field(default_factory=list)
    """In order, the lines of a text that go on with a cell and so start no row."""
    is_doubtful: bool = False
    """Whether the header may be a row of a summary ("Questions, 20") or of a legend of the columns."""
    set_checks: list[CheckSpec] = field(default_factory=list)
    """The checks that the file gives every case, outside its rows."""
    unused: set[int] = field(default_factory=set)
    """The columns that have values and no role, once `cells` has been walked."""
    _remarks: dict[str, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name = self.name or PureWindowsPath(self.file).stem or "Test set"
        if self.sheet:
            self.file = f"{self.file}[{self.sheet}]"

    def take_header(self) -> bool:
        """Moves past the header. False if there is none."""
        head = list(islice(self.rows, HEADER_SEARCH))
        for line, cells in head:
            if len(cells) > _MAX_COLUMNS:
                raise refusal(self.file, f"a table has at most {_MAX_COLUMNS:,} columns. Remove some.", line)
        index = find_header((cells for _, cells in head), self.options)
        if index is None:
            self.header = next((cells for _, cells in head if "".join(cells).strip()[:1] not in "#"), [])
            return False
        self.above, (self.header_line, header) = head[:index], head[index]
        if self.options.has_header:
            self.header, index = [cell.strip() for cell in header], index + 1
        else:
            self.header, self.header_line = [column_letter(i) for i in range(len(header))], None
        self.rows = chain(head[index:], self.rows)
        if header_likeness(header, self.options.columns) == 1:
            below = [cell for _, cells in head[index : index + 10] for cell in _filled(cells)[:1]]
            self.is_doubtful = any(map(str.isdigit, self.header)) or any(map(names_expected, below))
        return True

    def peek(self, count: int) -> list[Row]:
        """The next rows, which are still to be read afterwards."""
        head = list(islice(self.rows, count))
        self.rows = chain(head, self.rows)
        return head

    def no_header(self) -> str:
        """What to say if no column is known to hold the questions."""
        seen = ", ".join(quote(cell, 40) for cell in self.header[:8] if cell.strip())
        return joined(
            f'no column is headed "question"{f" (the first row has {seen})" if seen else ""}.',
            advise(
                "Add that header, or choose the column.",
                command="--column question=HEADER, or --no-header if it has none",
            ),
        )

    @cached_property
    def keys(self) -> list[str]:
        """The headers, normalised."""
        return [header_key(header) for header in self.header]

    def use(self, vocabulary: Vocabulary) -> None:
        """Gives the columns their roles: as the user maps them, else by their headers."""
        keys, mapping = self.keys, dict(self.options.columns)
        if not (self.options.has_header or mapping):
            mapping = dict(zip(("question", "expected"), self.header, strict=False))
        self.roles = {role: self._mapped(role, name, vocabulary) for role, name in mapping.items() if name}
        for role, labels in vocabulary.items():
            found = (keys.index(label) for label in labels if label in keys)
            index = next((index for index in found if index not in self.roles.values()), None)
            if role in mapping or index is None:
                continue
            self.roles[role] = index
            if [header.casefold() for header in self.header].count(self.header[index].casefold()) > 1:
                self.problem(
                    self.header_line, f"two columns are headed {quote(self.header[index])}. Rename one."
                )

    def _mapped(self, role: str, column: str, vocabulary: Vocabulary) -> int:
        if role not in vocabulary:
            raise refusal(self.file, f'unknown role "{role}" for a column. {suggest(role, vocabulary)}')
        letters = [column_letter(index) for index in range(len(self.header))]
        for wanted, names in ((column, self.header), (header_key(column), self.keys), (column, letters)):
            if wanted and wanted in names:
                return names.index(wanted)
        advice = suggest(column, filter(None, self.header))
        raise refusal(self.file, f'there is no column "{column}". {advice}', self.header_line)

    def cells(self) -> Iterator[tuple[int, Cells]]:
        """Each row that has something in it. Columns that have values and no role are noted."""
        roles = {index: role for role, index in self.roles.items()}
        numbers = [(role, self.roles[role]) for role in _NUMBERS if role in self.roles]
        for line, row in self.rows:
            cells = {}
            for index, cell in enumerate(row):
                if cell := cell.strip():
                    if index in roles:
                        cells[roles[index]] = cell
                    else:
                        self.unused.add(index)
            for role, index in numbers:
                if index < len(row) and isinstance(number := row[index], Formatted):
                    cells[role] = number.exact
            if aside := self._aside(line, row):
                self.remark(line, f"Skipped {aside}.")
            elif cells:
                yield line, cells
            elif "".join(row).strip():
                self.remark(line, "Skipped a row that has values only in columns that are not used.")
        self._note_unused(self.unused)

    def _aside(self, line: int, row: list[str]) -> str | None:
        """Describes a row that is no case, such as a comment or a heading. None for an ordinary row."""
        first = row[0].strip() if row else ""
        if first[:2] in ("#", "# ") and not "".join(row[1:]).strip():
            return 'a comment (a row with one cell, which starts with "# ")'
        if self.header_line and first == self.header[0] and _filled(row) == _filled(self.header):
            return "a repeat of the header"
        if (span := self.spans.get(line)) and span != self.spans.get(self.header_line or 0):
            covered, titles = _filled(self.header[span.start : span.stop]), _filled(self.header)
            if len(covered) >= min(2, len(titles)) and not "".join(row).strip().endswith(QUESTION_ENDS):
                return "a heading (a row with one cell, which is merged across columns)"
        return None

    def _note_unused(self, columns: set[int]) -> None:
        titles = dict(enumerate(self.header))
        names = [titles.get(index) or f"column {column_letter(index)}" for index in sorted(columns)]
        if names := [name for name in names if not header_key(name).startswith("donotmodify")]:
            self.note(self.header_line, f"Columns that are not used: {', '.join(map(quote, names))}.")

    def problem(self, line: int | None, message: str) -> None:
        """Records a problem. At `MAX_PROBLEMS` it raises them all, as nobody would read more."""
        self.imported.problems.append(Problem(self.file, line, message))
        if len(self.imported.problems) >= MAX_PROBLEMS:
            self.imported.raise_problems()

    def note(self, line: int | None, message: str) -> None:
        """Says what was left out or assumed."""
        self.imported.notes.append(Problem(self.file, line, message, line and self.row_of(line)))

    def row_of(self, line: int) -> int:
        """The row that starts on a line, as a spreadsheet numbers it."""
        return line - bisect(self.extra_lines, line)

    def remark(self, line: int, message: str) -> None:
        """A note that is given once, however many rows it holds for."""
        self._remarks.setdefault(message, []).append(line)

    def limit_cases(self, line: int, cases: int) -> None:
        """Stops at once when a set grows past the limit."""
        if cases > MAX_CASES:
            raise refusal(self.file, TOO_MANY_CASES, line)

    def limit_turns(self, line: int, turns: int) -> None:
        """Stops at once when a case grows past the limit."""
        if turns > MAX_TURNS:
            raise refusal(self.file, f"a case holds at most {MAX_TURNS} turns. Split it.", line)

    def parsed(
        self, line: int, cells: Cells, readers: Mapping[str, Callable[[str], object]]
    ) -> dict[str, object]:
        """The values of the cells that have a reader. A cell that cannot be read is a problem."""
        values = {}
        for role, cell in cells.items():
            if role in readers:
                try:
                    values[role] = readers[role](cell)
                except ValueError as error:
                    self.problem(line, f"{self.header[self.roles[role]]}: {error}")
        return values

    def validated[M: BaseModel](
        self, line: int | None, model: type[M], data: object, turns: Sequence[int] = ()
    ) -> M | None:
        """The model of some data, or None if that has problems. `turns` are the lines of a case's turns."""
        try:
            return model.model_validate(data)
        except ValidationError as error:
            for place, message in explain(error, model):
                is_in_turn = turns and len(place) > 1 and place[0] == "turns"
                self.problem(turns[int(place[1])] if is_in_turn else line, message)
            return None

    def finish(self, dialect: str) -> None:
        """Records how the table was read."""
        for message, lines in self._remarks.items():
            first, *others = dict.fromkeys(lines)
            shown = ", ".join(str(self.row_of(line)) for line in others[:10]) + (
                ", …" if len(others) > 10 else ""
            )
            also = f" Likewise {count(len(others), 'other row')}: {shown}." if others else ""
            self.note(first, message + also)
        columns = {role: self.header[index] for role, index in self.roles.items()}
        self.imported.detected.append(
            Detected(
                dialect, self.encoding, self.separator, self.sheet, self.header_line, self.header, columns
            )
        )


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]
