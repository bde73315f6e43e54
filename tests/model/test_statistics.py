import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from turnproof.model.statistics import cohens_kappa, fisher_test, sign_test, wilson_interval

seeded = settings(derandomize=True, max_examples=100, deadline=None)
counts = st.integers(0, 30) | st.integers(0, 50_000)


@seeded
@given(counts, counts)
def test_the_interval_is_scipys_wilson_interval(passed, failed):
    total = passed + failed
    assume(total)
    theirs = stats.binomtest(passed, total).proportion_ci(method="wilson")
    assert wilson_interval(passed / total, total) == pytest.approx((theirs.low, theirs.high), abs=1e-12)


@seeded
@given(counts, st.integers(-300, 300))
def test_the_paired_test_is_scipys_exact_binomial_test(better, difference):
    worse = max(0, better + difference)
    assume(better + worse)
    assert sign_test(better, worse) == pytest.approx(stats.binomtest(better, better + worse).pvalue, rel=1e-7)


@seeded
@given(st.tuples(*[st.integers(0, 8) | st.integers(0, 500)] * 4))
def test_two_shares_are_compared_by_twice_the_smaller_tail_of_scipys_fisher_test(cells):
    table = [cells[:2], cells[2:]]
    assume(all(map(sum, table)))
    tail = min(stats.fisher_exact(table, alternative=side).pvalue for side in ("less", "greater"))
    ours = fisher_test(cells[0], sum(table[0]), cells[2], sum(table[1]))
    assert ours == pytest.approx(min(1, 2 * tail), rel=1e-7)


def test_no_change_is_no_evidence():
    assert sign_test(0, 0) == 1


def test_six_changes_one_way_are_the_fewest_beyond_noise():
    assert sign_test(0, 6) < 0.05 < sign_test(0, 5)


@seeded
@given(st.tuples(*[st.integers(1, 500)] * 4))
def test_kappa_is_agreement_beyond_what_scipy_expects_by_chance(cells):
    total = sum(cells)
    by_chance = stats.contingency.expected_freq([cells[:2], cells[2:]]).trace() / total
    observed = (cells[0] + cells[3]) / total
    assert cohens_kappa(*cells) == pytest.approx((observed - by_chance) / (1 - by_chance), abs=1e-12)


@pytest.mark.parametrize(
    ("cells", "kappa"), [((5, 0, 0, 5), 1), ((0, 5, 5, 0), -1), ((9, 1, 0, 0), 0), ((10, 0, 0, 0), None)]
)
def test_kappa_at_its_extremes(cells, kappa):
    assert cohens_kappa(*cells) == kappa
