"""Rows, wordings and captures, in a browser."""

from playwright.sync_api import expect

from tests.web.authoring.using import field, fill, make_set, open_case, press, saved, unfold
from turnproof.workspace.setup.setups import add_setup


def test_a_maker_pastes_rows_adds_wordings_and_sees_them_grouped(serve, page):
    site = serve(jobs=True)
    add_setup(site.workspace, "agents", "bot", {"kind": "demo"})
    checks = [{"contains": "{{Days}} days"}]
    stored = make_set(site, [{"ask": "How many days of {{Kind}} do I get?", "checks": checks}])
    open_case(page, site, stored)
    unfold(page, "More options")
    fill(page, Wordings="Any time off?\n{{Knid}} days", Capture=r"days: (\d+) days")
    unfold(page, "More options for the case")
    field(page, "Run it for each row").fill("Kind\tDays\nleave\t25\nannual leave\t25\n")
    press(page, "Save")
    expect(page.locator("#edited")).to_contain_text("Did you mean {{Kind}}?")
    [case] = saved(site).cases
    assert case.each == [{"Kind": "leave", "Days": "25"}, {"Kind": "annual leave", "Days": "25"}]
    assert case.turns[0].capture == {"days": r"(\d+) days"}

    page.get_by_role("button", name="Run this case").click()
    group = page.locator(".case-group")
    expect(group).to_contain_text("only some wordings")
    unfold(group, "How many days of {{Kind}} do I get?")
    expect(group.get_by_role("link")).to_have_count(6)
    group.get_by_role("link").nth(1).click()
    page.get_by_role("link", name="Edit case").click()
    expect(page.locator("#case-title")).to_have_text("Case 1")


def test_a_check_that_waits_for_a_rows_value_survives_a_save(site, page):
    checks = [{"latency": "{{most}}"}, {"outcome": "{{end}}"}]
    stored = make_set(site, [{"each": [{"most": "9", "end": "answered"}], "ask": "Hi", "checks": checks}])
    open_case(page, site, stored)
    fill(page, Question="Hello")
    press(page, "Save")
    [turn] = saved(site).cases[0].turns
    assert (turn.ask, turn.checks) == (
        "Hello",
        [{"latency": {"seconds": "{{most}}"}}, {"outcome": {"is": "{{end}}"}}],
    )
