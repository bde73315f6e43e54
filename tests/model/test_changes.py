import pytest
from scipy import stats

from turnproof.model.grades import Status
from turnproof.model.outline import CaseOutcome
from turnproof.model.statistics import change_of, is_new_failure


def outcome(passes, repeats, otherwise="failed"):
    return CaseOutcome(Status("passed" if passes == repeats else otherwise), passes, repeats)


@pytest.mark.parametrize(
    ("before", "after", "flip"),
    [
        ((19, 20), (0, 20), "regressed"),
        ((4, 5), (0, 5), "regressed"),
        ((1, 5), (0, 1), "regressed"),
        ((19, 20), (12, 20), "regressed"),
        ((19, 20), (13, 20, "error"), "regressed"),
        ((20, 20), (19, 20), "regressed"),
        ((19, 20), (14, 20), None),
        ((4, 5), (1, 5), None),
        ((0, 5), (0, 5), None),
        ((0, 20), (19, 20), None),
        ((19, 20), (0, 20, "unknown"), "undecided"),
        ((20, 20), (1, 20, "passed"), "undecided"),  # the other 19 were invalid
        ((4, 5), (5, 5), "fixed"),
    ],
)
def test_a_case_regresses_when_its_share_falls_beyond_noise_or_to_nothing(before, after, flip):
    assert change_of(outcome(*before), outcome(*after))[0] == flip


@pytest.mark.parametrize("chance", [0.3, 0.5, 0.7, 0.9])
def test_a_fall_that_is_only_chance_is_seldom_called_beyond_noise(chance):
    odds = stats.binom(20, chance).pmf(range(21))
    sometimes = range(1, 20)
    alarms = [(a, b) for a in sometimes for b in sometimes if change_of(outcome(a, 20), outcome(b, 20))[0]]
    assert 0 < sum(odds[a] * odds[b] for a, b in alarms) < 0.025


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        (None, "failed", True),
        (None, "invalid", True),
        ("skipped", "unknown", True),
        ("unknown", "failed", True),
        ("unknown", "unknown", False),
        ("failed", "error", False),
    ],
)
def test_only_a_verdict_in_the_base_run_excuses_a_failure(before, after, is_new):
    assert is_new_failure(before and outcome(0, 1, before), outcome(0, 1, after)) is is_new
