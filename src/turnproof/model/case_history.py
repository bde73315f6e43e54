"""How a case fared from run to run."""

from datetime import datetime

from pydantic import Field

from turnproof.model.base import Model
from turnproof.model.grades import Status


class CaseInRun(Model):
    """A case in one run, over its repeats and any rows and wordings."""

    run_id: str
    run_name: str
    agent: str | None
    started_at: datetime
    status: Status = Field(description="That of its worst result.")
    position: int = Field(description="The place of its worst result in the run, from 0.")
    passed: int
    total: int
    edited: bool = Field(False, description="Whether its turns or checks differ from the run listed next.")
    readable: bool = Field(description="Whether you may read the run's replies.")

    @property
    def outcome(self) -> str:
        """Its status, or how many of its results passed."""
        return f"{self.passed:,} of {self.total:,} passed" if self.total > 1 else self.status


class UnstableCase(Model):
    """A case whose verdict comes and goes, although it was not edited."""

    case: str
    case_id: str
    changes: int = Field(description="How often its verdict changed. Repeats that disagree count as two.")
    history: list[CaseInRun] = Field(description="Newest first, back to its last edit.")


class UnstableCases(Model):
    """The unstable cases of a set on one agent, those that changed most first."""

    runs: int = Field(description="How many runs were read.")
    total: int
    cases: list[UnstableCase]
