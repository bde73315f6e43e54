"""The results of Copilot Studio's evaluation API, as cases with their verdicts.

The API names each case by an id, and gives neither its question nor the reply. So a case here is made from
that id alone, and is the same whatever its result. If it were made from its methods too, a case that erred
before any was applied would seem to have been edited, and a comparison would pass over it.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from turnproof.evidence.shapes import mapping, objects, text
from turnproof.formats.tables.methods import CHECK_OF, SCORED, Method
from turnproof.model.conversation import NOT_DISCLOSED, Conversation, Reply
from turnproof.model.grades import REPLY_CHECK, STUDIO, Grade, Status
from turnproof.model.run import Result
from turnproof.model.testset import Case, Turn
from turnproof.model.text import shorten

_STATUSES = {"Pass": Status.PASSED, "Fail": Status.FAILED, "Error": Status.ERROR}
_LACKS_EXPECTATION = (
    "ExpectedOutputIsNullOrEmpty",
    "ExpectedKeywordsAreNullOrEmpty",
    "ExpectedInvocationStepsAreNullOrEmpty",
)
_ONLY_IN_STUDIO = "Its question and test methods are in Copilot Studio."


def read_evaluation(sent: Sequence[dict[str, Any]], total: int) -> list[Result]:
    """A result for each of `total` cases. One that Studio left out is an error, or the rest could pass."""
    results = []
    for position, each in enumerate([*sent, *[{}] * (total - len(sent))]):
        case_id = text(each.get("testCaseId"))[:64] or f"without-result-{position + 1}"
        turn = Turn(ask=f"(Case {case_id} in Copilot Studio)", checks=[{"incomplete": _ONLY_IN_STUDIO}])
        name = shorten(text(each.get("testCaseName")), 200) or f"Case {case_id}"
        results.append(
            Result(
                position=position,
                case=Case(id=case_id, name=name, turns=[turn]),
                conversation=Conversation(replies=[Reply(ended_by=NOT_DISCLOSED)]),
                grades=_grades(each),
            )
        )
    return results


def _grades(case: dict[str, Any]) -> list[Grade]:
    grades = [_grade(metric) for metric in objects(case.get("metricsResults"))]
    state = text(case.get("state"))
    if state != "Completed" or not grades:
        reason = f"Copilot Studio gave no full result for this case. Its state is {state or 'missing'}."
        grades.append(Grade(check=REPLY_CHECK, turn=0, status=Status.ERROR, reason=reason, judged_by=STUDIO))
    return grades


def _grade(metric: dict[str, Any]) -> Grade:
    kind, result = text(metric.get("type")), mapping(metric.get("result"))
    said, error, data = (
        text(result.get("status")),
        text(result.get("errorReason")),
        mapping(result.get("data")),
    )
    status = _STATUSES.get(said, Status.UNKNOWN)
    if status == Status.ERROR and error in _LACKS_EXPECTATION:
        status = Status.INVALID
    method = Method(kind) if kind in Method else None
    findings = ", ".join(f"{key}: {shorten(str(value), 200)}" for key, value in data.items())
    plain = f"Copilot Studio gave {said or 'no status'}" + (
        f" ({error or findings})." if error or data else "."
    )
    return Grade(
        check=CHECK_OF[method] if method else "judge",
        label=None if method else shorten(kind, 60) or None,
        turn=0,
        status=status,
        reason=text(result.get("aiResultReason")) or plain,
        score=_percent(data.get("score")) if method in SCORED else None,
        judged_by=STUDIO,
    )


def _percent(score: Any) -> float | None:
    """Studio's score is from 0 to 1, and may come as a text."""
    with suppress(TypeError, ValueError):
        if 0 <= float(score) <= 1:
            return round(100 * float(score), 1)
    return None
