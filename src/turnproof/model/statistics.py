"""Statistical tests, and the rules for when a case has regressed.

Gates, comparisons, reports and webhooks all go by these rules, so they cannot disagree. A case regresses when
it no longer passes every time, no longer passes at all, or passes less often than chance can explain.
"""

import math
from functools import lru_cache
from typing import Literal

from turnproof.model.confirmation import Retries
from turnproof.model.grades import Status
from turnproof.model.outline import CaseOutcome

SIGNIFICANCE = 0.05
"""A change whose p-value is below this is beyond noise."""

_CASE_SIGNIFICANCE = 0.01
"""For a case that was retried. It is stricter because a run tests many cases."""

_Z_95 = 1.959963984540054
Flip = Literal["regressed", "fixed", "undecided", "unstable"]

WRONG = (Status.FAILED, Status.ERROR)
COMPARABLE = (Status.PASSED, *WRONG)
"""The statuses that say something of the agent. A case with another status in either run is not compared."""
_UNREACHED = (Status.SKIPPED, Status.PENDING)


def wilson_interval(proportion: float, trials: float) -> tuple[float, float]:
    """The 95% Wilson score interval."""
    spread = _Z_95**2 / trials
    centre = (proportion + spread / 2) / (1 + spread)
    half = math.sqrt(spread * proportion * (1 - proportion) + spread**2 / 4) / (1 + spread)
    return max(0.0, centre - half), min(1.0, centre + half)


def sign_test(better: int, worse: int) -> float:
    """The two-sided exact p-value of paired changes (McNemar's test), were either direction as likely."""
    changes = better + worse
    log_all = changes * math.log(2)
    tail = math.fsum(math.exp(_log_choose(changes, k) - log_all) for k in range(min(better, worse) + 1))
    return min(1.0, 2 * tail)


def fisher_test(passes: int, trials: int, other_passes: int, other_trials: int) -> float:
    """Fisher's exact p-value that two shares of passes differ by chance: twice the smaller tail."""
    if passes * other_trials > other_passes * trials:
        return fisher_test(other_passes, other_trials, passes, trials)
    all_passes = passes + other_passes
    log_all = _log_choose(trials + other_trials, all_passes)
    tail = math.fsum(
        math.exp(_log_choose(trials, k) + _log_choose(other_trials, all_passes - k) - log_all)
        for k in range(max(0, all_passes - other_trials), passes + 1)
    )
    return min(1.0, 2 * tail)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def cohens_kappa(both_pass: int, only_first: int, only_second: int, both_fail: int) -> float | None:
    """Two graders' agreement beyond chance, or None where both give only one and the same verdict."""
    first_passes, first_fails = both_pass + only_first, both_fail + only_second
    second_passes, second_fails = both_pass + only_second, both_fail + only_first
    chance_disagreement = first_passes * second_fails + first_fails * second_passes
    if not chance_disagreement:
        return None
    return 2 * (both_pass * both_fail - only_first * only_second) / chance_disagreement


@lru_cache(maxsize=4096)
def change_of(old: CaseOutcome, new: CaseOutcome) -> tuple[Flip | None, int]:
    """How the verdict flipped, if it did; and a number that is above 0 if the case passes more often."""
    gain = new.passes * old.repeats - old.passes * new.repeats
    flip: Flip | None = None
    if _got_worse(old, new, gain):
        flip = "regressed" if new.status in WRONG else "undecided"
    elif old.status in WRONG and new.status == Status.PASSED:
        flip = "fixed"
    is_compared = old.status in COMPARABLE and new.status in COMPARABLE
    return flip, gain if is_compared else 0


def _got_worse(old: CaseOutcome, new: CaseOutcome, gain: int) -> bool:
    if old.status == Status.PASSED and new.status != Status.PASSED:
        return True
    if gain >= 0:
        return False
    return new.passes == 0 or fisher_test(old.passes, old.repeats, new.passes, new.repeats) < SIGNIFICANCE


def is_new_failure(old: CaseOutcome | None, new: CaseOutcome) -> bool:
    """Whether a case did not pass, and the base run cannot show that it was no better before."""
    if new.status == Status.PASSED:
        return False
    if old is None or old.status in _UNREACHED:
        return True
    return old.status not in COMPARABLE and new.status in WRONG


def change_with_retries(
    old: CaseOutcome, new: CaseOutcome, old_retries: Retries | None, new_retries: Retries | None
) -> tuple[Flip | None, int]:
    """The same as `change_of`, where either run may have retried the case. Retries never change the gain."""
    flip, gain = change_of(old, new)
    # Or else a case that was unlucky in the baseline could stop passing unseen.
    if old_retries and old_retries.passes and not new.passes:
        flip = "regressed" if new.status in WRONG else "undecided"
    if flip == "regressed" and new_retries and _is_only_unstable(old, new, new_retries):
        flip = "unstable"
    return flip, gain


def _is_only_unstable(old: CaseOutcome, new: CaseOutcome, retries: Retries) -> bool:
    """Whether a case that flipped can still pass, and about as often as before for all that is known."""
    passes, trials = new.passes + retries.passes, new.repeats + len(retries.attempts)
    if retries.did_forbidden or not passes:
        return False
    return fisher_test(old.passes, old.repeats, passes, trials) >= _CASE_SIGNIFICANCE
