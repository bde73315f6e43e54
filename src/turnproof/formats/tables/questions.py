"""Tables with a question in each row: Copilot Studio's, Turnproof's own, and home-made ones.

The columns get their roles from the header. Rows are then grouped into cases, and each row becomes a turn. A
table that also has the agent's replies gives recorded conversations, which can be graded.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from turnproof.formats.imported import STAMP_KEY, InputFile, Stamp
from turnproof.formats.tables.cells import read_whole_number, unguarded
from turnproof.formats.tables.expectations import EVIDENCE_READERS, evidence_in
from turnproof.formats.tables.preamble import names_a_version, set_settings
from turnproof.formats.tables.roles import ask_about_unused_expectations, give_roles, has_retrieved_passages
from turnproof.formats.tables.row_data import RowData, refuse_unfilled
from turnproof.formats.tables.table import Row, Table
from turnproof.formats.tables.turns import RowReader, turn_fields_of
from turnproof.model.conversation import Conversation, Recorded, Reply
from turnproof.model.testset import Case, TestSet

CONTINUED = re.compile(r"(.+) continued \d+")
"""Heads a column that holds more of a text than fits in one cell of a workbook."""

_CASE_FIELDS = {"case_checks": "checks"} | {
    role: role
    for role in (
        "name",
        "tags",
        "greet",
        "variables",
        "source",
        "known_issue",
        "skip",
        "profile",
        "id",
        "each",
    )
}
_STUDIO_HEADERS = {
    "template-4col": ["question", "expectedResponse", "testMethodType", "passingScore"],
    "template-2col": ["question", "expectedResponse"],
}


class _Step(NamedTuple):
    line: int
    values: dict[str, Any]
    turn: dict[str, Any]


def read_questions(table: Table) -> None:
    """Reads a set or, where the table has the agent's responses too, recorded conversations."""
    is_own = _is_export(table)
    if is_own:
        table.rows = _as_written(table, list(table.header), table.rows)
    give_roles(table, is_own=is_own)
    if "question" not in table.roles:
        table.problem(table.header_line, table.no_header())
        return
    reader = RowReader(table, is_own=is_own)
    stated = set_settings(table, reader)
    stamp = Stamp.parse(stated.pop(STAMP_KEY, None))
    settings = {"name": table.name, "checks": table.set_checks} | stated
    groups = _grouped(table, _steps(table, reader, RowData(table, is_plain=not is_own)))
    if "response" in table.roles:
        groups = list(groups)
    cases = [case for steps in groups if (case := _case(table, steps))]
    reader.give_contents(cases)
    if not is_own:
        ask_about_unused_expectations(table)
    if "conversation" in table.roles and not settings.get("checks") and "method" not in table.roles:
        # Studio does not compare a conversation with its reference replies, even one of a single turn.
        settings["checks"] = [] if "checks" in table.roles else ["quality"]
    has_replies = "response" in table.roles and (
        any("response" in step.values for steps in groups for step in steps)
        or any(column == table.roles["response"] for _, column in table.empty_texts)
    )
    test_set = table.validated(None, TestSet, settings | {"cases": cases})
    if test_set and cases and has_replies:
        table.imported.recorded.append(
            Recorded(test_set=test_set, conversations=[_conversation(table, steps) for steps in groups])
        )
        if "expected" not in table.roles and _may_be_expected(table):
            table.imported.sets.append(_expecting_responses(test_set, groups))
    elif test_set and cases:
        table.imported.sets.append(test_set)
        table.imported.sources.append((test_set, _source(table, stated, stamp)))
    elif table.sheet:
        table.note(None, "The sheet has no cases.")
    if is_own:
        table.finish("turnproof")
    elif has_replies:
        table.finish("replies")
    else:
        table.finish(_dialect(table, settings))


def _is_export(table: Table) -> bool:
    """Whether Turnproof wrote the table, even if some of its columns have been deleted since."""
    keys = set(table.keys)
    if keys.isdisjoint(("caseid", "casechecks")):
        return False
    return "turn" in keys or names_a_version(table)


def _source(table: Table, stated: dict[str, Any], stamp: Stamp | None) -> InputFile:
    """Which fields the table has a place for. A setting counts as emptied only if the comment rows remain."""
    is_whole = stamp is not None and "name" in stated
    settings = TestSet.model_fields if is_whole else [name for name, value in stated.items() if value]
    case_fields = {name for role, name in _CASE_FIELDS.items() if role in table.roles}
    if "turn" in table.roles or "conversation" in table.roles:
        case_fields.add("turns")
    return InputFile(
        frozenset(settings),
        frozenset(case_fields),
        turn_fields_of(table.roles),
        stamp,
        is_table=True,
    )


def _as_written(table: Table, header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    """The rows of a table that Turnproof wrote, with formula guards removed and long texts joined."""
    found = {index: CONTINUED.fullmatch(title) for index, title in enumerate(header)}
    parts = {index: header.index(part[1]) for index, part in found.items() if part and part[1] in header}
    for line, row in rows:
        if table.separator:
            row = [unguarded(cell) if cell[:1] == "'" else cell for cell in row]
        for index, whole in parts.items():
            if index < len(row):
                row[whole], row[index] = row[whole] + row[index], ""
        yield line, row


def _steps(table: Table, reader: RowReader, data: RowData) -> Iterator[_Step]:
    for line, cells in table.cells():
        values = reader.values(line, cells)
        if turn := reader.turn(line, values):
            yield _Step(line, *data.filled(line, values, turn))


def _grouped(table: Table, steps: Iterator[_Step]) -> Iterable[list[_Step]]:
    """The rows of each case, in the order of its turns."""
    roles = table.roles
    is_numbered, by_conversation = "turn" in roles, "conversation" in roles
    if not (is_numbered or by_conversation):
        return _one_by_one(table, steps)
    key_role = next((role for role in ("conversation", "id", "conversation_id", "name") if role in roles), "")
    groups: list[list[_Step]] = []
    latest: dict[object, list[_Step]] = {}
    for step in steps:
        key = _key(step.values.get(key_role)) if by_conversation else step.values.get(key_role)
        group = latest.get(key)
        if group and is_numbered and not (by_conversation and key) and _opens(step, group, key):
            group = None
        elif group and by_conversation and not key:
            table.remark(step.line, "The conversation number is empty: the row goes on from the one above.")
        if group is None:
            groups.append(group := [])
            table.limit_cases(step.line, len(groups))
        group.append(step)
        table.limit_turns(step.line, len(group))
        # A row without a key belongs with the one above.
        latest[key] = latest[None] = group
    if is_numbered:
        for group in groups:
            group.sort(key=lambda step: step.values.get("turn", 1))
    return groups


def _one_by_one(table: Table, steps: Iterator[_Step]) -> Iterator[list[_Step]]:
    ids: set[str] = set()
    for cases, step in enumerate(steps, 1):
        table.limit_cases(step.line, cases)
        if (case_id := step.values.get("id")) in ids:
            table.problem(
                step.line,
                'an earlier row has this case id, and there is no column "Turn". For a later turn, '
                "put that column back. For a new case, empty its id.",
            )
        elif case_id:
            ids.add(case_id)
        yield [step]


def _key(number: str | None) -> object:
    try:
        # 1 and 1.0 are one conversation, but 1.1 and 1.10 are two.
        return number and str(read_whole_number(number))
    except ValueError:
        return number and number.casefold()


def _opens(step: _Step, group: list[_Step], key: object) -> bool:
    """Whether a row starts a case. After sorting, a first turn may stand below the others of its case."""
    turn = step.values.get("turn", 1)
    is_repeat = any(each.values.get("turn", 1) == turn for each in group)
    return bool(turn <= 1 and (is_repeat or not (key or turn > group[-1].values.get("turn", 1))))


def _case(table: Table, steps: list[_Step]) -> Case | None:
    case: dict[str, Any] = {"turns": [step.turn for step in steps]}
    for step in steps:
        for role in _CASE_FIELDS.keys() & step.values.keys():
            value, name = step.values[role], _CASE_FIELDS[role]
            if case.setdefault(name, value) == value:
                continue
            if isinstance(value, list) and name != "each":
                case[name] += [item for item in value if item not in case[name]]
            elif name == "name" and "id" not in table.roles:
                step.turn["name"] = value
            else:
                column = table.header[table.roles[role]]
                table.problem(
                    step.line, f"{column} differs from line {steps[0].line} of the same case. Empty one."
                )
    if "each" not in case:
        for step in steps:
            refuse_unfilled(
                table, step.line, [*step.turn.get("checks", ()), *step.values.get("case_checks", ())]
            )
    return table.validated(steps[0].line, Case, case, [step.line for step in steps])


def _may_be_expected(table: Table) -> bool:
    """Whether a lone "Response" column may be the expected response. For grading, it is the agent's reply."""
    index = table.roles["response"]
    if "expected" in table.options.columns or has_retrieved_passages(table) or "tools_called" in table.roles:
        return False
    if "response" in table.options.columns or table.keys[index] not in ("response", "reply", "output"):
        return False
    message = (
        f'"{table.header[index]}" is the expected response in a test set, and the reply when it is graded.'
    )
    table.note(table.header_line, message)
    return True


def _expecting_responses(test_set: TestSet, groups: Iterable[list[_Step]]) -> TestSet:
    def expecting(case: Case, steps: list[_Step]) -> Case:
        replied = zip(case.turns, steps, strict=False)
        turns = [turn.model_copy(update={"expected": step.values.get("response")}) for turn, step in replied]
        return case.model_copy(update={"turns": turns})

    return test_set.model_copy(update={"cases": list(map(expecting, test_set.cases, groups, strict=False))})


def _conversation(table: Table, steps: list[_Step]) -> Conversation:
    from turnproof.formats.recordings import recorded_reply

    replies = [
        Reply()
        if (line, table.roles["response"]) in table.empty_texts
        else recorded_reply(values.get("response"))
        for line, values, _ in steps
    ]
    if not EVIDENCE_READERS.keys().isdisjoint(table.roles):
        for step, reply in zip(steps, replies, strict=True):
            reply.evidence = evidence_in(step.values)
    return Conversation(id=steps[0].values.get("conversation_id"), replies=replies)


def _dialect(table: Table, settings: dict[str, Any]) -> str:
    if "conversation" in table.roles:
        return "conversation"
    if table.sheet:
        return "xlsx-workbook"
    if settings["name"] != table.name:
        return "exported-set"
    header, keys = list(filter(None, table.header)), list(filter(None, table.keys))
    if template := next((name for name, known in _STUDIO_HEADERS.items() if header == known), None):
        return template
    if keys[:1] == ["prompt"] and "testmethodtype" in keys:
        return "prompt-4col"
    if keys[:1] == ["question"] and set(table.roles) - {"method"} == {"question", "expected"}:
        return f"docs-{len(keys)}col" if len(keys) == len(table.roles) else "home-made"
    return "home-made"
