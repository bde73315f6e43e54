"""How well a check agrees with the verdicts that people gave."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from turnproof.checks.base import Grading
from turnproof.checks.registry import CHECKS
from turnproof.grading.grader import Grader
from turnproof.model.base import Model
from turnproof.model.conversation import Conversation
from turnproof.model.grades import PRECEDENCE, REPLY_CHECK, Grade, Status
from turnproof.model.reading.messages import Reading
from turnproof.model.statistics import cohens_kappa, sign_test, wilson_interval
from turnproof.model.testset import Case, CheckSpec

FEWEST_OF_EACH = 5
"""A pass score is suggested from this many right replies and as many wrong ones."""
_THRESHOLDS = ("pass_score", "pass_grade")


@dataclass(frozen=True, slots=True)
class Labelled:
    """A turn, or a whole conversation, that is known to be right or wrong."""

    position: int
    case: Case
    conversation: Conversation
    turn: int | None
    right: bool
    index: int | None = None
    """Where the label is a mark in a run, the index of the marked grade in its result."""

    @property
    def label(self) -> Status:
        """The verdict that a check should give."""
        return Status.PASSED if self.right else Status.FAILED

    def case_with(self, check: CheckSpec) -> Case:
        """The case with that one check, on what the label is about."""
        turns = [
            turn.model_copy(update={"checks": [check] if index == self.turn else []})
            for index, turn in enumerate(self.case.turns)
        ]
        return self.case.model_copy(update={"turns": turns, "checks": [check] if self.turn is None else []})

    async def grade(self, check: CheckSpec, grading: Grading) -> Grade:
        """What a check makes of it. Where that is a grade for each turn, the worst."""
        grades = await Grader(self.case_with(check), self.conversation, grading).grade()
        own = (grade for grade in grades if grade.check != REPLY_CHECK)
        return min(own, key=lambda grade: (PRECEDENCE[grade.status], grade.score or 0))


class Share(Model):
    """A count out of a total, as a percentage with its 95% Wilson interval."""

    count: int
    total: int
    percent: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, count: int, total: int) -> Share:
        """The share, which has no percentage if the total is 0."""
        if not total:
            return cls(count=0, total=0, percent=None, interval=None)
        low, high = wilson_interval(count / total, total)
        return cls(count=count, total=total, percent=100 * count / total, interval=(100 * low, 100 * high))


class Disagreement(Model):
    """A reply to which the check did not give its label."""

    position: int
    case: str
    turn: int | None
    reply: str
    label: Status
    status: Status
    score: float | None
    reason: str


class Suggestion(Model):
    """The pass score that fits these labels best, and its mistakes on them."""

    option: str
    pass_score: float
    current: float
    """The pass score that most of the grades had."""
    is_current: bool
    beyond_noise: bool
    """Whether it mends more verdicts than it spoils, by the exact paired test at 5%."""
    false_passes: int
    false_fails: int

    @property
    def mistakes(self) -> str:
        """Its mistakes in words."""
        return f"{self.false_passes:,} wrong would pass and {self.false_fails:,} right would fail"


class Calibration(Model):
    """A check beside the labels. A grade that is neither passed nor failed counts as a disagreement."""

    check: str
    judged_by: list[str]
    agreement: Share
    kappa: float | None
    """Cohen's kappa of the grades that were decided."""
    false_passes: Share
    """Of the wrong replies, those that passed."""
    false_fails: Share
    """Of the right replies, those that failed."""
    undecided: int
    suggestion: Suggestion | None
    disagreements: list[Disagreement]


def mark_of(grade: Grade) -> bool | None:
    """Whether a person found the reply right: by their own verdict, or by their thumb on the machine's."""
    review = grade.review
    if review and review.verdict:
        return review.verdict == Status.PASSED
    if review and review.judged_well is not None and grade.status in (Status.PASSED, Status.FAILED):
        return review.judged_well == (grade.status == Status.PASSED)
    return None


def calibrate(graded: Sequence[tuple[Labelled, Grade]]) -> Calibration:
    """Compares one check's own verdicts, never a person's overruling, with the labels."""
    cells = Counter((item.right, grade.status) for item, grade in graded)
    table = [cells[right, status] for right in (True, False) for status in (Status.PASSED, Status.FAILED)]
    true_passes, false_fails, false_passes, true_fails = table
    right = sum(item.right for item, _ in graded)
    return Calibration(
        check=graded[0][1].title,
        judged_by=sorted({grade.judged_by for _, grade in graded if grade.judged_by}),
        agreement=Share.of(true_passes + true_fails, len(graded)),
        kappa=cohens_kappa(*table),
        false_passes=Share.of(false_passes, len(graded) - right),
        false_fails=Share.of(false_fails, right),
        undecided=len(graded) - sum(table),
        suggestion=_suggestion(graded),
        disagreements=[_disagreement(item, grade) for item, grade in graded if grade.status != item.label],
    )


def _disagreement(item: Labelled, grade: Grade) -> Disagreement:
    exchanges = item.conversation.exchanges(item.case.turns)
    replies = [each.reply for each in exchanges if each.reply and item.turn in (None, each.index)]
    return Disagreement(
        position=item.position,
        case=item.case.title,
        turn=item.turn,
        reply=Reading([message for reply in replies for message in reply.messages]).written,
        label=item.label,
        status=grade.status,
        score=grade.score,
        reason=grade.reason,
    )


def _suggestion(graded: Sequence[tuple[Labelled, Grade]]) -> Suggestion | None:
    """The best pass score.

    It weighs false passes and false failures by rate, so the commoner label cannot decide.
    """
    name = graded[0][1].check
    fields = CHECKS[name].model_fields if name != REPLY_CHECK else {}
    option = next((option for option in _THRESHOLDS if option in fields), None)
    scores = [(item.right, grade.score) for item, grade in graded if grade.score is not None]
    right, wrong = (sorted(score for label, score in scores if label == kind) for kind in (True, False))
    in_use = Counter(grade.pass_score for _, grade in graded if grade.pass_score is not None)
    if not (option and in_use) or min(len(right), len(wrong)) < FEWEST_OF_EACH:
        return None
    current = in_use.most_common(1)[0][0]

    def mistakes(pass_score: float) -> tuple[int, int]:
        return len(wrong) - bisect_left(wrong, pass_score), bisect_left(right, pass_score)

    def cost(pass_score: float) -> tuple[int, float]:
        false_passes, false_fails = mistakes(pass_score)
        return false_passes * len(right) + false_fails * len(wrong), abs(pass_score - current)

    # Whole numbers midway between scores: a threshold that touches a score is fitted to that one reply.
    between = {math.ceil((low + high) / 2) for low, high in pairwise(sorted({*right, *wrong}))}
    best = min([current, *sorted(score for score in between if score > 1)], key=cost)
    false_passes, false_fails = mistakes(best)
    # Moving a threshold one way only removes mistakes of one kind, and only adds those of the other.
    gains = [before - after for before, after in zip(mistakes(current), mistakes(best), strict=True)]
    mended, spoiled = max(gains), -min(gains)
    return Suggestion(
        option=option,
        pass_score=best,
        current=current,
        is_current=best == current,
        beyond_noise=mended > spoiled and sign_test(mended, spoiled) < 0.05,
        false_passes=false_passes,
        false_fails=false_fails,
    )
