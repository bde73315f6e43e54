"""Results in brief: what totals, filters and comparisons need, without the conversations."""

from collections.abc import Collection
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal, NamedTuple

from turnproof.model.grades import Status
from turnproof.model.run import Result
from turnproof.model.testset import Case

_DEFINING = {"profile", "greet", "variables", "turns", "checks"}


class Tally(NamedTuple):
    """What a result adds to a summary. Many results share one, so totals can be grouped by it."""

    status: Status
    grades: tuple[tuple[str, Status], ...]
    tags: tuple[str, ...]
    overruled: int
    close_calls: int
    mark: Literal["", "known_issue", "skip"] = ""
    reviewed: bool | None = None
    """Whether any grade has a review. None in the results that version 0.1.0 stored."""

    @classmethod
    def of(cls, result: Result) -> Tally:
        """The tally of a result."""
        grades, overruled, close_calls, reviewed = [], 0, 0, False
        for grade in result.grades:
            grades.append((grade.title, grade.final))
            if grade.review:
                overruled += grade.overruled
                reviewed = True
            else:
                close_calls += grade.close_call
        case = result.case
        tally = cls(result.status, tuple(grades), tuple(case.tags), overruled, close_calls, "", reviewed)
        if case.skip:
            return tally._replace(mark="skip")
        return tally._replace(mark="known_issue") if case.known_issue else tally


@dataclass(frozen=True, slots=True)
class ResultFilter:
    """Which results to list. With a check, the statuses are those of that check's grades."""

    statuses: Collection[Status] = ()
    check: str | None = None
    tag: str | None = None
    text: str | None = None
    close_calls: bool = False
    cause: str | None = None
    """A cause's id, or its number from 1. The workspace replaces it with `positions` for the store."""
    positions: Collection[int] | None = None

    def admits(self, tally: Tally) -> bool:
        """Whether results of this tally pass the filter, its text and cause aside."""
        found = (
            [status for check, status in tally.grades if check == self.check]
            if self.check
            else [tally.status]
        )
        return (
            any(not self.statuses or status in self.statuses for status in found)
            and (not self.tag or self.tag in tally.tags)
            and (not self.close_calls or tally.close_calls > 0)
        )


class Outline(NamedTuple):
    """A result's identity and status."""

    position: int
    case_id: str
    definition: str
    name: str
    status: Status


class CaseOutcome(NamedTuple):
    """How a case fared over its repeats. It has the status of its worst result."""

    status: Status
    passes: int
    repeats: int


def definition_of(case: Case) -> str:
    """A digest of what a case says and checks, which tells whether it was changed."""
    text = Case.__pydantic_serializer__.to_json(case, include=_DEFINING, exclude_defaults=True)
    return blake2b(text, digest_size=8).hexdigest()
