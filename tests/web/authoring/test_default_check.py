"""Adding a check does not take a case's default check away unasked."""

import pytest
from playwright.sync_api import expect

from tests.web.authoring.using import add_check, field, fill, make_set, open_case, press, saved

LEAVE = {"ask": "How long is parental leave?", "expected": "20 weeks"}
KEYWORDS = {"keywords": ["weeks"]}


def add_keywords(page):
    add_check(page, "keywords")
    field(page, "Any of").fill("weeks")
    press(page, "Save")
    expect(page.locator(".toasts .notice")).to_be_visible()


def test_the_default_is_shown_and_stays_beside_a_new_check(site, page):
    open_case(page, site, make_set(site, [LEAVE]))
    expect(page.get_by_role("group", name="Default check")).to_contain_text("Meaning")
    add_keywords(page)
    [case] = saved(site).cases
    assert (case.checks, case.turns[0].checks) == (["meaning"], [KEYWORDS])
    expect(page.get_by_role("button", name="Remove: Meaning")).to_be_visible()
    expect(page.get_by_role("group", name="Default check")).to_have_count(0)


def test_dropping_it_says_that_the_expected_response_is_not_read(site, page):
    open_case(page, site, make_set(site, [LEAVE]))
    page.get_by_label("Keep it beside").uncheck()
    add_keywords(page)
    assert saved(site).cases[0].checks == []
    expect(page.locator("#edited")).to_contain_text("No check reads the expected response")
    expect(page.locator(".cases")).to_contain_text("Expected not checked")


def test_a_check_on_every_case_leaves_each_its_default(site, page):
    stored = make_set(site, [LEAVE, "Hello", {"ask": "Own", "checks": ["not_empty"]}])
    page.goto(f"{site.url}/sets/{stored.id}/settings")
    add_keywords(page)
    assert [case.checks for case in saved(site).cases] == [["meaning"], ["quality"], []]


def test_a_check_on_every_case_names_the_cases_that_it_leaves_untested(site, page):
    page.goto(f"{site.url}/sets/{make_set(site, [LEAVE]).id}/settings")
    page.get_by_label("Keep it beside").uncheck()
    add_keywords(page)
    expect(page.locator("#edited")).to_contain_text("No check reads the expected response of 1 case")


@pytest.mark.parametrize(
    ("check", "reason"), [("equals", "it has no expected response"), ("safety", "it needs a judge")]
)
def test_saving_a_check_that_cannot_be_graded_says_so(site, page, check, reason):
    stored = make_set(site, [])
    page.goto(f"{site.url}/sets/{stored.id}?new=1")
    fill(page, Question="Hello")
    add_check(page, check)
    press(page, "Save")
    expect(page.locator("#edited")).to_contain_text(f"The {check} check cannot be graded: {reason}")
    [remark] = site.api.get(f"/sets/{stored.id}/remarks").json()["remarks"]
    assert reason in remark


def test_run_this_case_saves_it_and_runs_it_alone(site, page):
    launched = []
    site.workspace.launcher = launched.append
    stored = make_set(site, ["One", "Two"], checks=["not_empty"])
    open_case(page, site, stored, 1)
    fill(page, Question="Edited")
    page.get_by_role("button", name="Run this case").click()
    page.wait_for_url("**/runs/*")
    [run] = launched
    assert (run.planned, run.set_version, run.settings.varied) == (1, 2, True)
    assert site.workspace.store.snapshots.read(run.snapshot).cases[0].title == "Edited"
