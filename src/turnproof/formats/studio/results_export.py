"""A run in the layout of Copilot Studio's results export, for the reports that people have built on it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from turnproof.formats.studio.results import (
    GRADE_HEADERS,
    NO_RESPONSE,
    NOT_CRITICAL,
    OWN_SETTINGS,
    QUESTION,
    RESPONSE,
    RESULTS,
)
from turnproof.formats.tables.methods import CHECK_OF, SCORED, SELF_CONTAINED, Method
from turnproof.formats.tables.output import Cell, Column, Sheet, csv_chunks
from turnproof.formats.tables.run_tables import response_of, review_of
from turnproof.model.conversation import Reply
from turnproof.model.grade_checks import checks_of_grades
from turnproof.model.grades import Grade
from turnproof.model.run import Result
from turnproof.model.testset import CheckSpec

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
        has_conversations |= len(result.exchanges) > 1
    titles = ["conversation"] if has_conversations else ["conversationId", "question"]
    titles += ["expectedResponse", "actualResponse"]
    titles += [f"{header}_{number}" for number in range(1, width + 1) for header in GRADE_HEADERS]
    rows = (_row(result, width, as_conversation=has_conversations) for result in report.results())
    return csv_chunks(Sheet("", [Column(title) for title in titles], rows))


def _row(result: Result, width: int, *, as_conversation: bool) -> list[Cell]:
    turns, exchanges = result.case.turns, result.exchanges
    row: list[Cell]
    if as_conversation:
        lines = (
            f"{QUESTION}{each.turn.said}\n{RESPONSE}{_response(each.reply) or NO_RESPONSE}"
            for each in exchanges
        )
        row = ["\n".join(lines), turns[0].expected if len(turns) == 1 else None, None]
    else:
        [only] = exchanges
        row = [result.conversation.id, only.turn.said, only.turn.expected, _response(only.reply)]
    for grade, spec in zip(result.grades, checks_of_grades(result.case, result.grades), strict=True):
        row += _cells(grade, spec, is_conversation=len(turns) > 1)
    return row + [None] * (len(GRADE_HEADERS) * (width - len(result.grades)))


def _response(reply: Reply | None) -> str:
    return response_of(reply) if reply else ""


def _method_of(grade: Grade, spec: CheckSpec | None) -> str:
    """Studio's name for a check, or else ours."""
    if grade.check == "judge" and grade.label:
        return grade.label
    keywords = spec.get("keywords") if isinstance(spec, dict) else None
    if (isinstance(keywords, dict) and keywords.get("all")) or grade.details.get(
        "method"
    ) == Method.ALL_KEYWORDS:
        return Method.ALL_KEYWORDS
    return _METHODS.get(grade.check, grade.title)


def _hides_settings(grade: Grade, spec: CheckSpec | None) -> bool:
    """Whether a reader would take the method for its plain check, and so grade by another rule."""
    method = _METHODS.get(grade.check)
    if method not in SELF_CONTAINED or not isinstance(spec, dict) or grade.check not in spec:
        return False
    is_pass_score = method in SCORED and isinstance(spec[grade.check], int | float)
    return not is_pass_score


def _cells(grade: Grade, spec: CheckSpec | None, *, is_conversation: bool) -> list[Cell]:
    explanation = [
        "" if grade.critical else NOT_CRITICAL,
        "" if grade.score is None else _SCORES.get(grade.check, "").format(round(grade.score, 2)),
        f"Turn {grade.turn + 1}: " if is_conversation and grade.turn is not None else "",
        # Studio has no word for pending, unknown or skipped.
        "" if grade.final in _RESULTS else f"{grade.final.title()}: ",
        f"{grade.reason} {review_of(grade)}".strip(),
        OWN_SETTINGS if _hides_settings(grade, spec) else "",
    ]
    return [
        _method_of(grade, spec),
        _RESULTS.get(grade.final, "Error"),
        None if grade.pass_score is None else f"{grade.pass_score:g}",
        "".join(explanation),
    ]
