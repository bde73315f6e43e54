"""How far a figure can be trusted."""

import math

SIGNIFICANCE = 0.05
"""A change whose p-value is below this is beyond noise."""

_Z_95 = 1.959963984540054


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
