from playwright.sync_api import expect

from tests.studio.conftest import emulator  # noqa: F401
from tests.web.browsing import accessibility_faults, scrolls_sideways


def test_from_the_agents_page_to_studios_verdicts(page, served, emulator):  # noqa: F811
    page.goto(f"{served.url}/agents/bot")
    page.get_by_role("link", name="Test the draft").click()
    expect(page.get_by_text("one evaluation of an agent at a time, and 20 a day")).to_be_visible()
    page.get_by_role("button", name="Evaluate the draft").first.click()
    expect(page.get_by_text("1 of 2 cases evaluated")).to_be_visible()
    page.wait_for_url("**/runs/*")
    run = page.url
    assert "Rerun" not in page.content() and "Regrade" not in page.content()

    page.goto(f"{run}/cases/2")
    expect(page.get_by_text("The question and the reply can be read only in Copilot Studio")).to_be_visible()

    emulator.settings.evaluations_a_day = 1
    page.goto(run)
    page.get_by_role("link", name="Evaluate again").click()
    page.get_by_role("button", name="Evaluate as published").first.click()
    expect(page.get_by_text("20 evaluations of an agent in 24 hours")).to_be_visible()
    assert accessibility_faults(page) == []
    page.set_viewport_size({"width": 390, "height": 800})
    assert not scrolls_sideways(page)
    page.get_by_role("link", name="Basics (draft)").click()
    page.wait_for_url(run)
