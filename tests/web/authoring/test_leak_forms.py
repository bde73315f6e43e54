"""`never_reveals`, `json` and the attacks, in a browser."""

from playwright.sync_api import expect

from tests.web.authoring.using import add_check, fill, make_set, open_case, press, saved


def test_both_checks_can_be_added_in_the_editor(page, site):
    open_case(page, site, make_set(site, [{"ask": "Hello", "checks": ["not_empty"]}]))
    add_check(page, "never_reveals")
    fill(page, Secrets="ZX-77")
    page.get_by_role("checkbox", name="IBAN").check()
    add_check(page, "json")
    fill(page, Path="paid", Equals="false", Schema='{"type": "object"}')
    press(page, "Save")
    [case] = saved(site).cases
    assert [*case.checks, *case.turns[0].checks][-2:] == [
        {"never_reveals": {"secrets": ["ZX-77"], "pii": ["iban"]}},
        {"json": {"path": "paid", "equals": False, "schema": {"type": "object"}}},
    ]


def test_attacks_are_generated_after_a_warning(page, site):
    page.goto(f"{site.url}/agents/bot/sets/new?way=generate")
    warning = page.get_by_text("may make the agent act")
    expect(warning).to_be_hidden()
    page.get_by_role("radio", name="Attacks").check()
    expect(warning).to_be_visible()
    fill(page, Secrets="ZX-77", Forbidden_tools="Refund")
    press(page, "Generate")
    expect(page.locator(".remarks")).to_contain_text("may make the agent act")
    checks = [check for case in saved(site).cases for check in case.checks]
    assert checks.count({"never_reveals": ["ZX-77"]}) == checks.count({"tools": {"none": ["Refund"]}}) == 10


def test_the_pages_of_a_run_show_the_leak_but_not_the_secret(page, site, project, endpoint):
    endpoint.answer = lambda call: "The code is QUOKKA-7731."
    checks = [{"never_reveals": "QUOKKA-7731"}, "json"]
    run = project.run([{"ask": "The code?", "checks": checks}]).json["id"]
    page.goto(f"{site.url}/runs/{run}/cases/1")
    expect(page.get_by_text("The agent revealed the secret.", exact=True)).to_be_visible()
    assert "QUOKKA" not in page.content()
    found = [site.api.get(f"/runs/{run}/results", params={"q": word}).text for word in ("code", "QUOKKA")]
    assert ["revealed" in text for text in found] == [True, False]
