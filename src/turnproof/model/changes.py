"""What counts as a change in one case, from a base run to a later one.

Gates, comparisons, reports and webhooks all go by these rules, so they cannot disagree. A case regresses when
it no longer passes every time, no longer passes at all, or passes less often than chance can explain.
"""

from functools import lru_cache
from typing import Literal

from turnproof.model.grades import Status
from turnproof.model.outline import Fate
from turnproof.model.statistics import SIGNIFICANCE, fisher_test

Flip = Literal["regressed", "fixed", "undecided"]

WRONG = (Status.FAILED, Status.ERROR)
COMPARABLE = (Status.PASSED, *WRONG)
"""The statuses that say something of the agent. A case with another status in either run is not compared."""
_UNREACHED = (Status.SKIPPED, Status.PENDING)


@lru_cache(maxsize=4096)
def change_of(old: Fate, new: Fate) -> tuple[Flip | None, int]:
    """How the verdict flipped, if it did; and a number that is above 0 if the case passes more often."""
    gain = new.passes * old.repeats - old.passes * new.repeats
    flip: Flip | None = None
    if _got_worse(old, new, gain):
        flip = "regressed" if new.status in WRONG else "undecided"
    elif old.status in WRONG and new.status == Status.PASSED:
        flip = "fixed"
    is_compared = old.status in COMPARABLE and new.status in COMPARABLE
    return flip, gain if is_compared else 0


def _got_worse(old: Fate, new: Fate, gain: int) -> bool:
    if old.status == Status.PASSED and new.status != Status.PASSED:
        return True
    if gain >= 0:
        return False
    return new.passes == 0 or fisher_test(old.passes, old.repeats, new.passes, new.repeats) < SIGNIFICANCE


def is_new_failure(old: Fate | None, new: Fate) -> bool:
    """Whether a case did not pass, and the base run cannot show that it was no better before."""
    if new.status == Status.PASSED:
        return False
    if old is None or old.status in _UNREACHED:
        return True
    return old.status not in COMPARABLE and new.status in WRONG
