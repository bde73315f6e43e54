"""Verdicts, and how a case's grades roll up to one status."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field

from turnproof.model.base import Model
from turnproof.model.errors import TurnproofError, suggest


class Status(StrEnum):
    """In order of precedence: a case takes the first that is found among its grades."""

    FAILED = "failed"
    ERROR = "error"
    PENDING = "pending"
    UNKNOWN = "unknown"
    SKIPPED = "skipped"
    PASSED = "passed"
    INVALID = "invalid"


PRECEDENCE = {status: rank for rank, status in enumerate(Status)}


def parse_statuses(text: str) -> list[Status]:
    """Statuses written as "failed,error"."""
    names = [name.strip().lower() for name in text.split(",")]
    for name in set(names).difference(Status):
        raise TurnproofError(f'unknown status "{name}". {suggest(name, Status)}')
    return [Status(name) for name in names]


REPLY_CHECK = "reply"
"""The check named by the grade of a turn that has no checks, yet erred or was not reached."""


class Verdict(Model):
    """What a check found. The reason names the values compared."""

    status: Status
    reason: str
    expected: str | None = None
    score: float | None = None
    pass_score: float | None = None
    judged_by: str | None = None
    """The model that decided, where one did."""
    close_call: bool = False
    details: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def of(cls, passed: bool, reason: str, **more: Any) -> Self:
        """A pass or a fail."""
        return cls(status=Status.PASSED if passed else Status.FAILED, reason=reason, **more)


class Review(Model):
    """A person's word on a grade. It stands beside the machine's."""

    by: str
    at: datetime
    verdict: Literal[Status.PASSED, Status.FAILED] | None = None
    comment: str | None = None
    judged_well: bool | None = None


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
