"""How far a figure can be trusted."""

import math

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
    log_all = math.lgamma(changes + 1) - changes * math.log(2)
    tail = math.fsum(
        math.exp(log_all - math.lgamma(k + 1) - math.lgamma(changes - k + 1))
        for k in range(min(better, worse) + 1)
    )
    return min(1.0, 2 * tail)


def cohens_kappa(both_pass: int, only_first: int, only_second: int, both_fail: int) -> float | None:
    """Two graders' agreement beyond chance, or None where both give only one and the same verdict."""
    first_passes, first_fails = both_pass + only_first, both_fail + only_second
    second_passes, second_fails = both_pass + only_second, both_fail + only_first
    chance_disagreement = first_passes * second_fails + first_fails * second_passes
    if not chance_disagreement:
        return None
    return 2 * (both_pass * both_fail - only_first * only_second) / chance_disagreement
