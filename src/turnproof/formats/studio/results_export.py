"""A run in the layout of Copilot Studio's results export, for the reports that people have built on it."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

from turnproof.formats.studio.methods import CHECK_OF, Method
from turnproof.formats.studio.results import (
    GRADE_HEADERS,
    NO_RESPONSE,
    NOT_CRITICAL,
    QUESTION,
    RESPONSE,
    RESULTS,
)
from turnproof.formats.tables.output import Cell, Column, Sheet, csv_chunks
from turnproof.formats.tables.run_tables import response_of, review_of
from turnproof.model.conversation import Reply
from turnproof.model.grades import Grade
from turnproof.model.run import Result

if TYPE_CHECKING:
    from turnproof.formats.run_json import RunReport

_METHODS = {check: method for method, check in reversed(CHECK_OF.items()) if method != Method.CUSTOM}
_RESULTS = {status: label for label, status in RESULTS.items()}
_SCORES = {"meaning": "{:g}/100 - ", "similarity": "Similarity score: {:g}/100; "}


def write(report: RunReport) -> Iterator[bytes]:
    """A row for each case. One conversation among them gives all the layout for conversations."""
    width, has_conversations = 1, False
    for result in report.results():
        width = max(width, len(result.grades))
        has_conversations |= len(result.case.turns) > 1
    titles = ["conversation"] if has_conversations else ["conversationId", "question"]
    titles += ["expectedResponse", "actualResponse"]
    titles += [f"{header}_{number}" for number in range(1, width + 1) for header in GRADE_HEADERS]
    rows = (_row(result, width, as_conversation=has_conversations) for result in report.results())
    return csv_chunks(Sheet("", [Column(title) for title in titles], rows))


def _row(result: Result, width: int, *, as_conversation: bool) -> list[Cell]:
    turns, replies = result.case.turns, result.conversation.replies
    row: list[Cell]
    if as_conversation:
        lines = (
            f"{QUESTION}{turn.said}\n{RESPONSE}{_response(reply) or NO_RESPONSE}"
            for turn, reply in zip_longest(turns, replies[: len(turns)])
        )
        row = ["\n".join(lines), turns[0].expected if len(turns) == 1 else None, None]
    else:
        row = [result.conversation.id, turns[0].said, turns[0].expected, _response(next(iter(replies), None))]
    for grade in result.grades:
        row += _cells(grade, is_conversation=len(turns) > 1)
    return row + [None] * (len(GRADE_HEADERS) * (width - len(result.grades)))


def _response(reply: Reply | None) -> str:
    return response_of(reply) if reply else ""


def _cells(grade: Grade, *, is_conversation: bool) -> list[Cell]:
    explanation = [
        "" if grade.critical else NOT_CRITICAL,
        "" if grade.score is None else _SCORES.get(grade.check, "").format(round(grade.score, 2)),
        f"Turn {grade.turn + 1}: " if is_conversation and grade.turn is not None else "",
        # Studio has no word for pending, unknown or skipped.
        "" if grade.final in _RESULTS else f"{grade.final.title()}: ",
        f"{grade.reason} {review_of(grade)}".strip(),
    ]
    custom_name = grade.label if grade.check == "judge" else None
    return [
        custom_name or _METHODS.get(grade.check, grade.title),
        _RESULTS.get(grade.final, "Error"),
        None if grade.pass_score is None else f"{grade.pass_score:g}",
        "".join(explanation),
    ]
