"""Verdicts, and how a case's grades roll up to one status."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Any, Literal, Self

from pydantic import Field

from turnproof.model.advice import Advice, Advised, advice_in
from turnproof.model.base import Model
from turnproof.model.errors import TurnproofError, suggest
from turnproof.model.figures import FigureValues


class Status(StrEnum):
    """The status of a grade or a case. A case takes the first, in this order, that any of its grades has.

    Example:
        >>> turnproof.Status("passed") is turnproof.Status.PASSED
        True
    """

    FAILED = "failed"
    ERROR = "error"
    PENDING = "pending"
    UNKNOWN = "unknown"
    SKIPPED = "skipped"
    PASSED = "passed"
    INVALID = "invalid"


PRECEDENCE = {status: rank for rank, status in enumerate(Status)}
DECIDED = (Status.PASSED, Status.FAILED)
STUDIO = "Copilot Studio"
"""The `judged_by` of a verdict that was read from a results export."""


def parse_statuses(text: str) -> list[Status]:
    """Statuses written as "failed,error"."""
    names = [name.strip().lower() for name in text.split(",")]
    if unknown := set(names).difference(Status):
        name = min(unknown)
        raise TurnproofError(f'unknown status "{name}". {suggest(name, Status)}')
    return [Status(name) for name in names]


REPLY_CHECK = "reply"
"""The check named by the grade of a turn that has no checks, yet erred or was not reached."""
OWN_CODE = "assertions"
"""The check named by the grade of what a test asserted in its own code, which cannot be graded again."""


class Verdict(Model):
    """What a check found.

    Args:
        status: Usually passed or failed, which `Verdict.of` picks from a boolean.
        reason: A sentence that names the values that were compared.
        score: Its score, for a check that has one. `pass_score` is the lowest that passes.

    Example:
        >>> turnproof.Verdict.of(False, "The reply has 80 words, of at most 50.").status
        <Status.FAILED: 'failed'>
    """

    status: Status
    reason: str
    expected: str | None = None
    score: float | None = None
    pass_score: float | None = None
    judged_by: str | None = None
    """The model that decided, where one did."""
    close_call: bool = False
    details: dict[str, Any] = Field(default_factory=dict)
    advice: tuple[Advice, ...] = ()
    """The ways out that the reason gives."""

    @property
    def explanation(self) -> Advised:
        """The reason with its advice."""
        return Advised(self.reason, self.advice)

    @classmethod
    def explained(cls, status: Status, reason: str, **more: Any) -> Self:
        """A verdict that keeps the advice in its reason."""
        return cls(status=status, reason=reason, advice=advice_in(reason), **more)

    figures: FigureValues = Field(default_factory=dict)
    """What it took to reach the verdict, by the names in `model/figures.py`."""

    @classmethod
    def of(cls, passed: bool, reason: str, **more: Any) -> Self:
        """A pass or a fail."""
        return cls(status=Status.PASSED if passed else Status.FAILED, reason=reason, **more)


ReviewPart = Literal["verdict", "comment", "judged_well"]
REVIEW_PARTS: tuple[ReviewPart, ...] = ("verdict", "comment", "judged_well")


class Reviewer(Model):
    """Who gave a part of a review, and when."""

    by: str
    at: datetime


class Review(Model):
    """What people said of a grade. It stands beside the machine's verdict.

    Each part may be by another person. `by` and `at` are those of the first part that is there, so of the
    verdict if there is one.
    """

    by: str
    at: datetime
    verdict: Literal[Status.PASSED, Status.FAILED] | None = None
    comment: str | None = None
    judged_well: bool | None = None
    authors: dict[ReviewPart, Reviewer] = Field(default_factory=dict)
    """Who gave each of the other parts, where that was another person or at another time."""

    @classmethod
    def of(cls, parts: Mapping[ReviewPart, tuple[Any, Reviewer]]) -> Self | None:
        """A review from the value and the author of each part. None if there are no parts."""
        authors = {name: parts[name][1] for name in REVIEW_PARTS if name in parts}
        if not authors:
            return None
        first = next(iter(authors.values()))
        values: dict[str, Any] = {name: value for name, (value, _) in parts.items()}
        others = {name: author for name, author in authors.items() if author != first}
        return cls(by=first.by, at=first.at, authors=others, **values)

    def author_of(self, part: ReviewPart) -> Reviewer:
        """Who gave one part."""
        return self.authors.get(part) or Reviewer(by=self.by, at=self.at)

    def parts(self) -> dict[ReviewPart, tuple[Any, Reviewer]]:
        """The value and the author of each part that is there."""
        given = [name for name in REVIEW_PARTS if getattr(self, name) is not None]
        return {name: (getattr(self, name), self.author_of(name)) for name in given}

    def by_person(self) -> list[tuple[Reviewer, list[ReviewPart]]]:
        """Each person, at the time of their latest part, with the parts that they gave."""
        given: dict[str, list[ReviewPart]] = {}
        for part, (_, author) in self.parts().items():
            given.setdefault(author.by, []).append(part)
        return [(max(map(self.author_of, parts), key=attrgetter("at")), parts) for parts in given.values()]

    def without(self, part: ReviewPart) -> Self | None:
        """The rest of the review, if there is any."""
        parts = self.parts()
        parts.pop(part, None)
        return self.of(parts)


class Grade(Verdict):
    """A verdict in its place in a case. `status` is the machine's; `final` is the one that counts."""

    check: str
    label: str | None = None
    """The user's own name for the check, where it has one."""
    turn: int | None = None
    critical: bool = True
    on_content: bool = True
    review: Review | None = None

    @property
    def final(self) -> Status:
        """The person's verdict where there is one, else the machine's."""
        return self.review.verdict if self.review and self.review.verdict else self.status

    @property
    def overruled(self) -> bool:
        """Whether a person's verdict differs from the machine's."""
        return self.final != self.status

    @property
    def title(self) -> str:
        """The name under which it is counted."""
        return f"{self.check}: {self.label}" if self.label else self.check


def roll_up(grades: Sequence[Grade]) -> Status:
    """The status of a case."""
    worst, any_invalid, any_on_content = Status.INVALID, False, False
    for grade in grades:
        if not grade.critical:
            continue
        if (status := grade.final) == Status.INVALID:
            any_invalid = True
        else:
            any_on_content |= grade.on_content
            worst = status if PRECEDENCE[status] < PRECEDENCE[worst] else worst
    return Status.INVALID if any_invalid and not any_on_content else worst
