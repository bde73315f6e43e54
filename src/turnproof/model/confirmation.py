"""Telling a case that regressed from one that is only unstable, by running it again.

A case that flipped against the baseline is retried until it passes once, or has failed `MOST_RETRIES` more
times. `benchmarks/confirming.py` measures this rule. The retries decide single cases only: the test of the
whole set reads first attempts alone, because retrying only the failures would hide a broad fall.
"""

from pydantic import Field

from turnproof.model.base import Model
from turnproof.model.grades import Status

MOST_RETRIES = 7
"""With one fewer, a set with 40 unsteady cases would raise a false alarm about twice as often."""

RETRY_MARK = "-retry"


def retry_run_id(run_id: str, round_number: int) -> str:
    """The id of the run that holds one round of a run's retries."""
    return f"{run_id}{RETRY_MARK}{round_number:02}"


class Attempt(Model):
    """One retry of a case, and where its result is stored."""

    run: str
    position: int
    status: Status


class Retries(Model):
    """What was learnt of a case that flipped."""

    attempts: list[Attempt] = Field(default_factory=list)
    did_forbidden: bool = False
    """Whether any attempt, the first included, said a forbidden text or made a forbidden tool call."""

    @property
    def passes(self) -> int:
        """How many retries passed."""
        return sum(attempt.status == Status.PASSED for attempt in self.attempts)

    def needs_another(self, first_passes: int) -> bool:
        """Whether the case is still undecided, given how often it passed in the run itself."""
        if self.did_forbidden or first_passes or self.passes:
            return False
        return len(self.attempts) < MOST_RETRIES


class Confirmation(Model):
    """The retries of a run."""

    baseline: str
    """The id of the run against which cases count as flipped."""
    rounds: int = 0
    """How many rounds of retries are recorded here."""
    is_finished: bool = False
    cases: dict[int, Retries] = Field(default_factory=dict)
    """By each case's number in the run, from 0."""
