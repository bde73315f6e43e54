"""Grading Studio's results in a browser."""

from playwright.sync_api import expect

from tests.cli.test_kept_verdicts import RESULTS
from tests.web.authoring.using import press, upload


def test_the_verdicts_that_the_preview_promises_are_kept_and_marked(serve, page):
    page.goto(f"{serve(jobs=True).url}/grade")
    upload(page, "results.csv", RESULTS.encode())
    for lack in ('"Keyword match" cannot be graded again: the export lacks its settings', "tool calls"):
        expect(page.locator("#grade")).to_contain_text(f"{lack}. It keeps Copilot Studio's verdict")
    press(page, "Grade")
    expect(page.locator("table.cases tbody td:first-child")).to_have_text(
        ["Failed", "Failed", "Error", "Passed"]
    )
    page.get_by_role("link", name="Leave?").click()
    expect(page.locator(".grade.failed")).to_contain_text("by Copilot Studio")
