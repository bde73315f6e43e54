"""Why a case did not pass, in the words that the terminal, pytest, JUnit and Markdown all give."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from turnproof.model.conversation import Reply
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Result
from turnproof.model.testset import Turn
from turnproof.model.text import shorten

NOTHING_COUNTS = "No grade counts: give a critical turn, or the case, a check."
_LONGEST = 4000


class Finding(NamedTuple):
    """A grade at fault, with its question, expected, actual and reason, where it has them."""

    grade: Grade
    facts: dict[str, str]

    @classmethod
    def of(cls, grade: Grade, turns: Sequence[Turn], replies: Sequence[Reply]) -> Finding:
        """The finding of one grade of a conversation."""
        read = slice(None) if grade.turn is None else slice(grade.turn, grade.turn + 1)
        facts = {
            "Question": "\n".join(turn.said for turn in turns[read]),
            "Expected": grade.expected or "\n".join(turn.expected for turn in turns[read] if turn.expected),
            "Actual": "\n".join(reply.reading.written for reply in replies[read] if not reply.fault).strip(),
            "Reason": grade.reason,
        }
        return cls(grade, {name: text for name, text in facts.items() if text})


def findings(result: Result) -> list[Finding]:
    """One for each distinct reason. Turns that were skipped because of another's fault are left out."""
    fine = (Status.PASSED,) if result.status == Status.SKIPPED else (Status.PASSED, Status.SKIPPED)
    by_reason: dict[str, Grade] = {}
    for grade in sorted(result.grades, key=lambda grade: not grade.critical):
        if grade.final not in fine:
            by_reason.setdefault(grade.reason, grade)
    return [Finding.of(grade, result.case.turns, result.conversation.replies) for grade in by_reason.values()]


def remarks_on(grade: Grade) -> str:
    """What to know of a grade besides its status."""
    remarks = [
        f"score {grade.score:g}" if grade.score is not None else "",
        f"judged by {grade.judged_by}" if grade.judged_by else "",
        "close call" if grade.close_call else "",
        f"overruled, was {grade.status}" if grade.overruled else "",
        "" if grade.critical else "not critical",
    ]
    return ", ".join(filter(None, remarks))


def as_text(found: Iterable[Finding]) -> str:
    """Findings as plain text."""
    blocks = []
    for grade, facts in found:
        remarks = remarks_on(grade)
        lines = [f"{grade.title}: {grade.final}" + (f" ({remarks})" if remarks else "")]
        blocks.append(
            "\n".join(lines + [f"  {name}: {shorten(text, _LONGEST)}" for name, text in facts.items()])
        )
    return "\n\n".join(blocks) or NOTHING_COUNTS
