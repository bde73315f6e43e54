from playwright.sync_api import expect

from tests.production.real_users import ANSWER, DAY, EMAIL, ERROR, NO_ANSWER, set_up_with_judge, talked
from tests.web.browsing import accessibility_faults, scrolls_sideways
from turnproof.emulator import Emulator


def test_real_conversations_are_graded_charted_scheduled_and_made_a_case(project, endpoint, serve, page):
    with Emulator(transcript_delay=0) as emulator:
        set_up_with_judge(project, emulator, endpoint)
        for day in range(4):
            for said in [("Leave?", ANSWER)] * (6 - day) + [(f"<b>Parking</b> for {EMAIL}?", NO_ANSWER)]:
                talked(emulator, *said, ago=60 + day * DAY)
        talked(emulator, "Payslip?", ERROR, ago=DAY)
        served = serve(jobs=True)
        page.goto(f"{served.url}/agents/bot")
        page.get_by_role("link", name="Monitoring").click()
        page.get_by_role("button", name="Grade conversations").click()
        page.get_by_label("Of the last").fill("a week")
        page.get_by_role("button", name="Grade", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text('"a week" is not a period')
        page.get_by_label("Of the last").fill("1w")
        page.get_by_role("button", name="Grade", exact=True).click()
        page.get_by_role("link", name="Monitoring").click()
        expect(page.get_by_text("18 answered")).to_be_visible()
        expect(page.get_by_role("row", name="<b>Parking</b> for [masked email]? 4")).to_be_visible()
        assert accessibility_faults(page) == []
        page.set_viewport_size({"width": 390, "height": 800})
        assert not scrolls_sideways(page)

        page.get_by_role("button", name="Add as a case").click()
        expect(page.get_by_text('Added to "From real conversations"')).to_be_visible()

        page.goto(f"{served.url}/agents/bot/schedules")
        page.get_by_role("button", name="New schedule").click()
        page.get_by_label("Test set").select_option(label="Real conversations from Dataverse")
        page.get_by_label("Sample size").fill("50")
        page.get_by_role("button", name="Add schedule").click()
        expect(page.locator("tbody")).to_contain_text("up to 50 of the last 1d")
