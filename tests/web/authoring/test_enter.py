"""Enter in a field does what its form is for, and nothing else."""

from playwright.sync_api import expect

from tests.web.authoring.using import asks, field, make_set, open_case, saved, settled


def test_enter_saves_a_case_or_the_settings_and_starts_no_run(site, page):
    launched = []
    site.workspace.launcher = launched.append
    stored = make_set(site, ["One"])
    open_case(page, site, stored)
    field(page, "Tags").fill("smoke")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    page.goto(f"{site.url}/sets/{stored.id}/settings")
    field(page, "Name").fill("Renamed")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved as version 3")).to_be_visible()
    assert (saved(site).name, saved(site).cases[0].tags, launched) == ("Renamed", ["smoke"], [])


def test_enter_on_a_tick_box_deletes_nothing(site, page):
    page.goto(f"{site.url}/sets/{make_set(site, ['One', 'Two']).id}")
    page.evaluate("addEventListener('submit', () => console.error('A form was submitted'))")
    page.get_by_label("Tick case 1").check()
    page.keyboard.press("Enter")
    settled(page)
    assert asks(site) == ["One", "Two"]
