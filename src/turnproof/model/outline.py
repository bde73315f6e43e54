"""Results in brief: what totals, filters and comparisons need, without the conversations."""

from hashlib import blake2b
from typing import NamedTuple

from turnproof.model.grades import Status
from turnproof.model.run import Result
from turnproof.model.testset import Case


class Tally(NamedTuple):
    """What a result adds to a summary. Many results share one, so totals can be grouped by it."""

    status: Status
    grades: list[tuple[str, Status]]
    tags: list[str]
    overruled: int
    close_calls: int

    @classmethod
    def of(cls, result: Result) -> "Tally":
        """The tally of a result."""
        grades = result.grades
        return cls(
            result.status,
            [(grade.title, grade.final) for grade in grades],
            result.case.tags,
            sum(grade.overruled for grade in grades),
            sum(grade.close_call and not grade.review for grade in grades),
        )


class Outline(NamedTuple):
    """A result's identity and status."""

    position: int
    case_id: str
    definition: str
    name: str
    status: Status


def definition_of(case: Case) -> str:
    """A digest of what a case says and checks, which tells whether it was changed."""
    text = case.model_dump_json(include={"greet", "variables", "turns", "checks"}, exclude_defaults=True)
    return blake2b(text.encode(), digest_size=8).hexdigest()
