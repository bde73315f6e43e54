"""The place of a check whose settings an imported file did not hold."""

from pydantic import Field

from turnproof.checks.base import Check, Subject
from turnproof.model.grades import Status, Verdict


class Incomplete(Check):
    """Always invalid, so that a test that lost its settings is neither passed nor graded by another check."""

    main = "reason"

    reason: str = Field(min_length=1, description="What is missing, and how to supply it.")

    def grade(self, subject: Subject) -> Verdict:
        return Verdict(status=Status.INVALID, reason=self.reason)
