"""The whole job, from an empty workspace, with nothing but a browser."""

import csv
import re
import threading

from playwright.sync_api import expect

from tests.web.authoring.using import add_check, fill, press, unfold
from turnproof.emulator import Emulator


class PolicyAgent:
    """It cites no policy on disability, and holds back one answer until it is let go."""

    def __init__(self):
        self.let_go = threading.Event()

    async def __call__(self, turn):
        while "weather" in turn.text and not self.let_go.is_set():
            await turn.pause(0.02)
        knows = "unable to work" not in turn.text
        turn.say("Please see the **policy** handbook." if knows else "Ask your manager.")
        turn.complete()


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def connect(page, emulator):
    follow(page, "Connect an agent")
    follow(page, re.compile("^Direct Line"))
    unfold(page, "More settings")
    fill(page, Name="HR", Secret=emulator.settings.secret, Address=emulator.url)
    press(page, "Test connection")
    expect(page.locator("#setup")).to_contain_text("Works.")
    press(page, "Save")


def import_and_edit(page, file):
    follow(page, "New test set")
    page.set_input_files("#file", file)
    expect(page.locator("#new-set")).to_contain_text("7 cases")
    press(page, "Import")

    follow(page, "Settings and checks")
    add_check(page, "keywords")
    fill(page, Any_of="policy")
    page.get_by_label("Keep it beside").uncheck()  # these expected responses need a judge to compare with
    press(page, "Save")

    expect(page.locator("#edited")).to_contain_text("No check reads the expected response of 7 cases")
    page.get_by_role("link", name="Cases", exact=True).click()
    follow(page, "Which PTO policy applies to me?")
    fill(page, Question="Which leave policy applies to me?")
    press(page, "Save")
    expect(page.locator(".meta")).to_contain_text("Version 3")


def test_an_agent_is_connected_tested_reviewed_and_compared(serve, page, shared):
    agent = PolicyAgent()
    with Emulator(agent) as emulator:
        page.goto(serve(jobs=True).url)
        connect(page, emulator)
        import_and_edit(page, shared / "data/testsets/hrpolicy-v1-copilot-studio.csv")

        press(page, "Evaluate")
        rows, rate = page.locator("table.cases tbody tr"), page.locator(".rate b")
        expect(rows).to_have_count(6)
        expect(page.locator("#title")).to_contain_text("Running")
        agent.let_go.set()
        expect(rows).to_have_count(7)
        expect(page.get_by_role("button", name="Run again")).to_be_visible()
        expect(rate).to_have_text("86%")
        assert "Which leave policy applies to me?" in emulator.messages

        expect(rows.first).to_contain_text("Failed")
        follow(page, "temporarily unable to work")
        expect(page.locator(".bubble.agent")).to_contain_text("Ask your manager.")
        press(page, "Mark as passed")
        expect(page.locator(".grade")).to_contain_text("overruled, was failed")
        page.locator(".crumbs a").last.click()
        expect(rate).to_have_text("100%")

        # The first run now counts as all passed, so the same failure is a regression.
        first = page.url
        page.get_by_role("button", name="Run again").click()
        expect(page).not_to_have_url(first)
        expect(page.get_by_role("button", name="Run again")).to_be_visible()
        expect(rate).to_have_text("86%")

    with page.expect_download() as download:
        unfold(page, "Export")
        page.get_by_role("link", name="CSV", exact=True).click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        exported = list(csv.DictReader(file))
    assert len(exported) == 7
    assert sum("Ask your manager." in row.values() for row in exported) == 1

    unfold(page, "Compare with")
    page.locator(".menu[open] a").first.click()
    regressed = page.locator("section, tr", has_text="temporarily unable to work").last
    expect(regressed).to_contain_text("Regressed")
