"""The place of a check whose settings an imported file did not hold."""

from collections.abc import Collection

from pydantic import Field

from turnproof.checks.base import Check, CheckTraits, Subject
from turnproof.model.grades import Status, Verdict


class Incomplete(Check):
    """Always invalid, so that a test that lost its settings is neither passed nor graded by another check."""

    traits = CheckTraits(group=None, may_read_expected=False, defers_to_studio=True)
    main = "reason"

    reason: str = Field(min_length=1, description="What is missing, and how to supply it.")

    def why_ungradable(self, rubrics: Collection[str]) -> str:
        return "its settings were not in the file that was imported"

    def grade(self, subject: Subject) -> Verdict:
        return Verdict(status=Status.INVALID, reason=self.reason)
