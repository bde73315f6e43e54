"""Copilot Studio's results exports, as recorded conversations with the verdicts that they were given."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import count, takewhile
from typing import Any

from turnproof.checks.registry import CHECKS
from turnproof.formats.check_specs import Spellings
from turnproof.formats.recordings import recorded_reply
from turnproof.formats.tables.cells import read_choice, read_pass_score, unguarded
from turnproof.formats.tables.columns import QUESTIONS, normal, vocabulary
from turnproof.formats.tables.methods import (
    CHECK_OF,
    SCORED,
    SELF_CONTAINED,
    Method,
    method_named,
    plain_check,
)
from turnproof.formats.tables.table import Cells, Table
from turnproof.model.conversation import Conversation, Recorded
from turnproof.model.grades import STUDIO, Grade, Status
from turnproof.model.testset import Case, CheckSpec, TestSet

RESULTS = {"Pass": Status.PASSED, "Fail": Status.FAILED, "Invalid": Status.INVALID, "Error": Status.ERROR}
GRADE_HEADERS = ("testMethodType", "result", "passingScore", "explanation")
QUESTION, RESPONSE, NO_RESPONSE = "Question: ", "Agent response: ", "undefined"
NOT_CRITICAL = "(not critical) "
OWN_SETTINGS = " (The check has settings that this file does not hold.)"

_STATUSES = {normal(word): status for label, status in RESULTS.items() for word in (label, status)}
_SCORE = re.compile(r"(?:Similarity score: )?(\d{1,3}(?:\.\d+)?)/100\b")
_ON_ONE_TURN = re.compile(r"(?:(?:Similarity score: )?[\d.]+/100(?: - |; ))?Turn \d+: ")
_TOOL = re.compile(r"• (.+?)(?=; •|; Unused \(|;?\s*$|\n)")
_STARTED = re.compile(r"(?<!\d)\d{6}_\d{4}(?!\d)")


def read_results(table: Table) -> None:
    """Reads a results export, of single responses or of conversations."""
    numbers = list(takewhile(lambda number: f"testmethodtype{number}" in table.keys, count(1)))
    known = {role: QUESTIONS[role] for role in ("question", "expected", "response", "conversation_id")}
    of_grades = {f"{header}_{number}": header + str(number) for number in numbers for header in GRADE_HEADERS}
    table.use(known | vocabulary(conversation="conversation", **of_grades))
    reader = _ResultsReader(table, numbers)
    for line, cells in table.cells():
        table.limit_cases(line, len(reader.cases) + 1)
        try:
            reader.read(line, {role: unguarded(cell) for role, cell in cells.items()})
        except ValueError as error:
            table.problem(line, str(error))
    if reader.cases:
        test_set = TestSet(name=table.name, cases=reader.cases)
        table.imported.recorded.append(
            Recorded(
                test_set=test_set,
                conversations=reader.conversations,
                grades=reader.grades,
                held_at=_started(table.name),
            )
        )
    table.finish("results-conversation" if "conversation" in table.roles else "results-single")


def _started(name: str) -> datetime | None:
    """Studio names a run after the local time at which it began."""
    with suppress(ValueError):
        if found := _STARTED.search(name):
            return datetime.strptime(found[0], "%y%m%d_%H%M").astimezone()
    return None


class _ResultsReader:
    def __init__(self, table: Table, numbers: list[int]) -> None:
        self._table = table
        self._numbers = numbers
        self._spellings = Spellings()
        self.cases: list[Case] = []
        self.conversations: list[Conversation] = []
        self.grades: list[list[Grade]] = []

    def read(self, line: int, cells: Cells) -> None:
        is_single = "conversation" not in cells
        if is_single and "question" not in cells:
            raise ValueError("the question is empty. Export the results again, or remove the row.")
        pairs = (
            [(cells["question"], cells.get("response"))] if is_single else _exchanges(cells["conversation"])
        )
        turns: list[dict[str, Any]] = [{"ask": question} for question, _ in pairs]
        turns[-1]["expected"] = cells.get("expected")
        case: dict[str, Any] = {"turns": turns}
        replies = [recorded_reply(text) for _, text in pairs]
        is_answered = not any(reply.fault for reply in replies)
        grades, checks = [], []
        for number in self._numbers:
            name, result, pass_score, reason = (
                cells.get(f"{header}_{number}", "") for header in GRADE_HEADERS
            )
            if result and not name:
                raise ValueError(f"result_{number} has no testMethodType_{number}. Name its method.")
            if name:
                grades.append(_grade(name, result, pass_score, reason, turn=0 if is_single else None))
                checks.append(self._check(line, name, grades[-1], is_answered=is_answered))
        (turns[0] if is_single else case)["checks"] = checks
        if valid := self._table.validated(line, Case, case):
            self.cases.append(valid)
            self.conversations.append(Conversation(id=cells.get("conversation_id"), replies=replies))
            self.grades.append(grades)

    def _check(self, line: int, name: str, grade: Grade, *, is_answered: bool) -> CheckSpec:
        """The check that would grade the case again, where the export holds enough to tell."""
        method = method_named(name)
        if method in SELF_CONTAINED and _is_plain(grade):
            return self._spellings.canonical(plain_check(method, grade.pass_score))
        tools = _TOOL.findall(grade.reason) if method == Method.TOOLS else []
        lacking = "the agent's tool calls" if tools else "its settings"
        reason = f'"{name}" cannot be graded again: the export lacks {lacking}.'
        if grade.status == Status.PASSED and not is_answered:
            self._table.remark(line, f"{reason} Its pass is not kept, as the agent gave no answer.")
        elif grade.status != Status.INVALID:
            self._table.remark(line, f"{reason} It keeps {STUDIO}'s verdict, unless you choose other checks.")
        return self._spellings.canonical({"tools": tools}) if tools else {"incomplete": reason}


def _is_plain(grade: Grade) -> bool:
    """Whether the method's name says all. In an export of ours, the explanation tells if it does not."""
    return grade.critical and OWN_SETTINGS not in grade.reason and not _ON_ONE_TURN.match(grade.reason)


def _exchanges(cell: str) -> list[tuple[str, str | None]]:
    """Each question and its response. A line of a response may itself start with "Question: "."""
    pieces = f"\n{cell} ".split(f"\n{RESPONSE}")
    pairs: list[tuple[str, str | None]] = []
    question = pieces[0].strip()
    if len(pieces) < 2 or not question.startswith(QUESTION):
        raise ValueError(f'a conversation is lines of "{QUESTION}…" and "{RESPONSE}…". Export it again.')
    question, response = question.removeprefix(QUESTION), ""
    for piece in pieces[1:-1]:
        said, found, following = piece.rpartition(f"\n{QUESTION}")
        if found:
            pairs.append((question.strip(), (response + said).strip()))
            question, response = following, ""
        else:
            response += f"{piece}\n{RESPONSE}"
    pairs.append((question.strip(), (response + pieces[-1]).strip()))
    return [(ask, None if text == NO_RESPONSE else text) for ask, text in pairs]


def _grade(name: str, result: str, pass_score: str, reason: str, turn: int | None) -> Grade:
    # The portal shows an empty result as an error, and counts it as one.
    status = read_choice(result, _STATUSES, RESULTS) if result else Status.ERROR
    kind, _, detail = name.partition(":")
    method = method_named(name) or method_named(kind)
    if method and method != Method.CUSTOM and kind not in CHECKS.names():
        check, label = CHECK_OF[method], None if method_named(name) else detail.strip()
    else:
        check, label = (kind, detail.strip()) if kind in CHECKS.names() else ("judge", name)
    score = _SCORE.match(reason.removeprefix(NOT_CRITICAL)) if method in SCORED else None
    return Grade(
        check=check,
        label=label or None,
        turn=turn,
        critical=not reason.startswith(NOT_CRITICAL),
        on_content=check != "latency",
        status=status,
        reason=reason
        or f"Copilot Studio gave {f'{result}, with no explanation' if result else 'no result'}.",
        score=float(score[1]) if score else None,
        pass_score=read_pass_score(pass_score) if method in SCORED else None,
        judged_by=STUDIO,
        details={"method": method.value} if method == Method.ALL_KEYWORDS else {},
    )
