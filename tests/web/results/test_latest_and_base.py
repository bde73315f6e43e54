"""Home, the trend and Compare go by the runs that stand for their set."""

import pytest

from tests.kept_runs import answered, kept_run
from tests.web.results.test_pages import words

PASSES = [answered(f"Question {number}") for number in range(6)]
ONE_FAILS = [*PASSES[:5], answered("Question 5", "failed")]


def odd_run(site, kind):
    """A run in which all passed, but which says little of the set."""
    run = kept_run(site.workspace, PASSES[:2] if kind == "partial" else PASSES)
    settings = {"regrade": {"regrades": "earlier"}, "partial": {"varied": True}}.get(kind, {})
    status = kind if kind == "stopped" else "completed"
    site.workspace.store.runs.update(run.id, settings=run.settings.model_dump() | settings, status=status)
    return run


@pytest.mark.parametrize("kind", ["regrade", "partial", "stopped"])
def test_an_odd_run_is_not_the_latest_nor_in_the_trend_nor_the_default_base(site, kind):
    real = kept_run(site.workspace, ONE_FAILS)
    odd = odd_run(site, kind)
    for path in ("/", "/agents/bot"):
        shown = words(site.client.get(path)).partition("Recent runs")[0]
        assert "83%" in shown and "All passed" not in shown, path
    later = kept_run(site.workspace, ONE_FAILS)
    chart = site.client.get("/agents/bot").text.partition('class="trend"')[2].partition("Recent runs")[0]
    assert [run.id in chart for run in (real, odd, later)] == [True, False, True]
    page = site.client.get(f"/runs/{later.id}/compare")
    assert f"compare.html?base={real.id}" in page.text
    assert "No case was fixed, and none regressed." in words(page)
    assert kind in page.text.partition(f"compare?base={odd.id}")[2].partition("</a>")[0]


def test_a_set_with_no_whole_run_shows_its_newest(site):
    odd_run(site, "regrade")
    assert "100% All passed recorded" in words(site.client.get("/")).partition("Recent runs")[0]


def test_a_comparison_says_how_many_cases_it_does_not_cover(site):
    base = kept_run(site.workspace, [PASSES[0], *(answered(f"Question {n}", "skipped") for n in range(1, 6))])
    later = kept_run(site.workspace, ONE_FAILS)
    shown = words(site.client.get(f"/runs/{later.id}/compare?base={base.id}"))
    assert "Of the 1 case compared, none was fixed and none regressed. 5 of 6 cases could not be" in shown
    found = site.api.get(f"/runs/{later.id}/compare", params={"base": base.id}).json()
    assert (found["not_compared"], found["gate"]["met"]) == (5, False)


def test_two_repeats_of_six_cases_are_not_called_twelve_cases(site):
    run = kept_run(site.workspace, [result for result in PASSES for _ in range(2)], repeat=2)
    exports = [f"/api/v1/runs/{run.id}/export?format={ending}" for ending in ("html", "md")]
    for path in ("/", "/runs", "/agents/bot", f"/runs/{run.id}", *exports):
        assert "12 cases" not in words(site.client.get(path)), path
    assert "12 results (6 cases × 2)" in words(site.client.get(f"/runs/{run.id}"))
    assert "6 × 2" in words(site.client.get("/runs"))
    assert "Case 6 of 6 Repeat 1 of 2" in words(site.client.get(f"/runs/{run.id}/cases/11"))
