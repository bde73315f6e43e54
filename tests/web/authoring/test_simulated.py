"""A simulated user, in a browser."""

from playwright.sync_api import expect

from tests.web.authoring.using import field, make_set, open_case, press, saved
from turnproof.workspace.setup.setups import add_setup


def test_a_maker_simulates_a_user_and_saves_the_conversation_as_a_script(serve, page):
    site = serve(jobs=True)
    add_setup(site.workspace, "agents", "bot", {"kind": "demo"})
    open_case(page, site, make_set(site, [{"turns": ["I want to book leave", "Hi"]}]))
    turn = page.get_by_role("group", name="Turn 2", exact=True)
    field(turn, "The user").select_option(label="Is simulated")
    field(turn, "What the user knows").fill("first day: 1 March\nnumber of days: 3\nstand-in: Maria")
    turn.get_by_role("group", name="Until").get_by_role("button", name="Add check").click()
    page.locator("#check-picker").get_by_role("button", name="Contains").first.click()
    field(turn, "Text").fill("is booked")
    press(page, "Save")
    simulation = saved(site).cases[0].turns[1].simulate
    assert (simulation.facts["stand-in"], simulation.until) == ("Maria", [{"contains": "is booked"}])

    page.get_by_role("button", name="Run this case").click()
    page.wait_for_url("**/runs/**")
    page.get_by_role("link", name="I want to book leave").first.click()
    expect(page.get_by_text("Simulated", exact=True)).to_have_count(4)
    page.get_by_role("button", name="Save as scripted case").click()
    expect(page.locator("#case-title")).to_have_text("Case 2")
    script = saved(site).cases[1].turns
    assert sorted(each.said for each in script[1:]) == ["1 March", "3", "Maria", "[press] Yes"]
    assert script[-1].checks == [{"contains": "is booked"}]
