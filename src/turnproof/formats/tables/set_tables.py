"""A set as a table that holds all of it, with a row for each turn."""

from collections.abc import Iterator, Sequence
from typing import Any

from turnproof.formats.imported import Stamp
from turnproof.formats.tables.cells import (
    BASE64,
    checks_cell,
    json_cell,
    lines_cell,
    list_cell,
    pairs_cell,
    text_cell,
)
from turnproof.formats.tables.output import CELL_CHARACTERS, Cell, Column, Sheet, csv_chunks
from turnproof.formats.tables.preamble import comments_for
from turnproof.formats.tables.rows import rows_as_text
from turnproof.model.attachments import Attachment
from turnproof.model.templates import Vary
from turnproof.model.testset import Case, TestSet, Turn, case_ids
from turnproof.turns.actions import ACTION_COLUMNS, ActionColumn

_SWITCH = ("yes", "no")
_COMMON_CHECKS = (
    *("meaning", "quality", "similarity", "equals", "contains", "not_contains", "starts_with", "ends_with"),
    *(
        "keywords",
        "matches",
        "not_empty",
        "outcome: answered",
        "outcome: not_answered",
        "safety",
        "latency: 10",
    ),
)
_CHECKS_HINT = "One check a line (Alt+Enter), such as:\nmeaning: 70\ncontains: 25 days\ntopic: Leave"
_COLUMNS = (
    Column("Case", 24, hint="A name for the case, if you want one. Renaming keeps its history."),
    Column("Turn", 8, hint="Empty or 1 starts a case. 2, 3 and so on go on with its conversation."),
    Column("Question", 50),
    Column("Expected response", 60),
    Column("Checks", 28, _COMMON_CHECKS, f"On this turn. {_CHECKS_HINT}", is_open=True),
    Column("Critical", 10, _SWITCH, "With no, this turn does not decide the case."),
    Column("Case checks", 20, _COMMON_CHECKS, f"On the whole conversation. {_CHECKS_HINT}", is_open=True),
    Column("Tags", hint="Parted by commas."),
    Column("Greet", 9, _SWITCH, "Send startConversation first."),
    Column("Variables", hint='To set first, such as {"Language": "fr"}.'),
    *(Column(each.title, hint=each.hint) for each in ACTION_COLUMNS if each.role != "question"),
    Column("Wordings", 30, hint="Other ways to ask the question, one a line (Alt+Enter)."),
    Column("Typos", 9, hint="How many copies of the question with a typo to run."),
    Column("Paraphrases", 13, hint="How many paraphrases the judge writes, once."),
    Column(
        "Each",
        20,
        hint="The name of a sheet, or a table as CSV. The case runs for each row, with {{column}} filled in.",
    ),
    Column("Capture", 20, hint="One a line, such as:\nref: LV-\\d+\nLater turns and checks can use {{ref}}."),
    Column("Wait", 9, hint="Seconds to wait for a slow reply."),
    Column("Turn name"),
    Column("Turn greet", choices=_SWITCH),
    Column("Turn variables", 17),
    Column("Written paraphrases", 20, hint="What the judge wrote, one a line. You may change them."),
    Column("Paraphrases of", 16, hint="Once the question differs from this, they are written again."),
    Column("Known issue", 16, hint="Why it is expected to fail. It is run, and left out of gates."),
    Column("Skip", 16, hint="Why it is not to be run. Nothing is sent for it."),
    Column("Source"),
    Column("Profile", hint="Who to test this case as, in place of the set's profile."),
    Column("Case id", 20, hint="Ties the rows to their case and its history. Leave it empty for a new case."),
)
_ATTACHED_DATA = Column(
    "Attached data", hint="The contents of the attached files. Leave it as it is.", is_hidden=True
)


def write_csv(test_set: TestSet, stamp: Stamp | None = None) -> Iterator[bytes]:
    """The set as CSV."""
    return csv_chunks(_sheet(test_set, stamp))


def write_workbook(test_set: TestSet, stamp: Stamp | None = None) -> Iterator[bytes]:
    """The set as a workbook for editing in bulk."""
    from turnproof.formats.tables.workbook_output import workbook_chunks

    return workbook_chunks(_sheet(test_set, stamp))


def _sheet(test_set: TestSet, stamp: Stamp | None) -> Sheet:
    identities = case_ids(test_set.cases)
    has_files = any(turn.attach for case in test_set.cases for turn in case.turns)
    columns = (*_COLUMNS, _ATTACHED_DATA) if has_files else _COLUMNS
    rows = [row for pair in zip(test_set.cases, identities, strict=True) for row in _rows(*pair, columns)]
    longest = [
        max(len(cell) if isinstance(cell, str) else 0 for cell in cells) for cells in zip(*rows, strict=True)
    ]
    # A text that is too long for one cell goes on in further columns.
    overflow = [
        (index, start)
        for index, most in enumerate(longest)
        for start in range(CELL_CHARACTERS, most, CELL_CHARACTERS)
    ]
    more = [
        Column(
            f"{columns[index].title} continued {start // CELL_CHARACTERS}", is_hidden=columns[index].is_hidden
        )
        for index, start in overflow
    ]
    if overflow:
        rows = [_split_row(row, overflow) for row in rows]
    return Sheet("Cases", [*columns, *more], rows, list(comments_for(test_set, stamp)))


def _split_row(row: list[Cell], overflow: list[tuple[int, int]]) -> list[Cell]:
    """The row with its long texts cut, and their other parts in the extra columns."""
    first_parts = [_part(cell, 0) for cell in row]
    return first_parts + [_part(row[index], start) for index, start in overflow]


def _part(cell: Cell, start: int) -> Cell:
    """The part of a long text that fits a cell, from `start` on. Any other value has one part."""
    if isinstance(cell, str):
        return cell[start : start + CELL_CHARACTERS]
    return cell if start == 0 else None


def _rows(case: Case, identity: str, columns: Sequence[Column]) -> Iterator[list[Cell]]:
    of_case: dict[str, Cell] = {
        "Case": _text(case.name),
        "Case checks": checks_cell(case.checks),
        "Tags": list_cell(case.tags),
        "Greet": "yes" if case.greet else None,
        "Variables": _data(case.variables or None),
        "Known issue": _text(case.known_issue),
        "Skip": _text(case.skip),
        "Source": _text(case.source),
        "Profile": _text(case.profile),
        "Each": rows_as_text(case.each) if case.each else None,
    }
    for number, turn in enumerate(case.turns, 1):
        cells = (
            _of_turn(turn) | (of_case if number == 1 else {}) | {"Turn": number, "Case id": _text(identity)}
        )
        yield [cells.get(column.title) for column in columns]


def _of_turn(turn: Turn) -> dict[str, Cell]:
    action: dict[str, Cell] = {
        each.title: _action_cell(each, each.value_in(turn))
        for each in ACTION_COLUMNS
        if each.field != "attach"
    }
    if turn.attach:
        action |= _of_files(turn.attach)
    if turn.vary:
        action |= _of_vary(turn.vary)
    return {
        **action,
        "Wordings": lines_cell(turn.wordings),
        "Capture": pairs_cell(turn.capture),
        "Expected response": _text(turn.expected),
        "Checks": checks_cell(turn.checks),
        "Critical": None if turn.critical else "no",
        "Wait": None if turn.wait is None else repr(turn.wait).removesuffix(".0"),
        "Turn name": _text(turn.name),
        "Turn greet": "yes" if turn.greet else None,
        "Turn variables": _data(turn.variables or None),
    }


def _action_cell(column: ActionColumn, value: Any) -> Cell:
    if value is None:
        return None
    match column.holds:
        case "text":
            return text_cell(value)
        case "data":
            return json_cell(value)
        case "pairs":
            return pairs_cell(value)
        case "checks":
            return checks_cell(value)
        case "number":
            return int(value)


def _of_files(files: list[Attachment]) -> dict[str, Cell]:
    names = list(map(str, files))
    is_plain = all(text_cell(name) == name and not name.startswith("[") for name in names)
    return {
        "Attach": "\n".join(names) if is_plain else json_cell(names),
        _ATTACHED_DATA.title: " ".join(BASE64 + file.base64 for file in files if file.has_content),
    }


def _of_vary(vary: Vary) -> dict[str, Cell]:
    return {
        "Typos": vary.typos if vary.typos or not vary.paraphrases else None,
        "Paraphrases": vary.paraphrases or None,
        "Written paraphrases": lines_cell(vary.written),
        "Paraphrases of": _text(vary.written_for),
    }


def _text(text: str | None) -> str | None:
    return None if text is None else text_cell(text)


def _data(data: Any) -> str | None:
    return None if data is None else json_cell(data)
