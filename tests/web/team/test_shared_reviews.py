"""Two people review one shared run, in Chromium and through the API."""

import pytest
from playwright.sync_api import expect

from tests.kept_runs import answered, kept_run
from tests.team.people import COOKIE, bearer, person, session, team_server
from tests.web.browsing import accessibility_faults
from turnproof.model.run import RunStatus
from turnproof.workspace.results.reviews import review

REPLIES = b"Question,Reply\nHow much leave?,You get twenty-five days.\n"


class SharedRun:
    """A run of one case with two grades. Ada has it open in a browser, and Ben uses the API."""

    def __init__(self, served, page):
        ada, ben = (person(served.workspace, name, administrator=True) for name in ("ada", "ben"))
        self.api, self.page, self.ben = served.api, page, bearer(served.workspace, ben)
        sent = {
            "files": {"file": ("log.csv", REPLIES)},
            "data": {"checks": '[{"contains": "25"}, "not_empty"]'},
        }
        self.id = self.api.post("/gradings", **sent, headers=self.ben).json()["id"]
        self.api.get(f"/runs/{self.id}/events", headers=self.ben)
        served.workspace.store.runs.update(self.id, shared=True)
        cookie = session(served.workspace, ada)["Cookie"].partition("=")[2]
        page.context.add_cookies([{"name": COOKIE, "value": cookie, "url": served.url}])
        self.url, self.workspace = served.url, served.workspace
        page.goto(f"{self.url}/runs/{self.id}/cases/1")
        self.first, self.second = page.locator("#grade-1"), page.locator("#grade-2")

    def ben_reviews(self, **review):
        address = f"/runs/{self.id}/results/0/grades/0/review"
        assert self.api.patch(address, json=review, headers=self.ben).status_code == 200

    def stored(self, grade=0):
        return self.api.get(f"/runs/{self.id}/results/0", headers=self.ben).json()["grades"][grade]["review"]

    def ada_types(self, text):
        self.first.locator("summary").click()
        self.first.get_by_role("textbox").fill(text)

    def ada_presses(self, grade, name):
        with self.page.expect_navigation():
            grade.get_by_role("button", name=name).click()


@pytest.fixture
def run(tmp_path, page):
    with team_server(tmp_path, jobs=True) as served:
        yield SharedRun(served, page)


def test_overruling_from_a_stale_page_keeps_the_comment_and_credits_each_person(run):
    run.ben_reviews(comment="In words.\nThat is fine.")
    run.ada_presses(run.first, "Mark as passed")
    lines = run.first.locator("blockquote p")
    expect(lines).to_contain_text(["Ada", "Ben", "That is fine."])
    expect(lines.first).to_contain_text("marked as passed")

    run.ben_reviews(comment="In words,\nwhich is fine.")
    run.ada_presses(run.first, "The grader judged badly")
    review = run.stored()
    assert (review["by"], review["verdict"], review["judged_well"]) == ("Ada", "passed", False)
    assert (review["authors"]["comment"]["by"], review["comment"]) == ("Ben", "In words,\nwhich is fine.")


def test_a_review_made_on_the_command_line_is_not_by_you(run):
    stored = run.workspace.store.runs.get(run.id)
    assert review(run.workspace, stored, 0, 0, comment="Fine.").grades[0].review.by == "You"
    run.page.reload()
    expect(run.first.locator("blockquote p").first).to_contain_text("Command line,")
    assert run.stored()["by"] == "Command line"


def test_two_comments_at_once_are_both_kept_for_the_second_person_to_join(run):
    run.ada_types("Ask HR.")
    run.ben_reviews(comment="Fine by me.")
    run.ada_presses(run.first, "Save comment")
    expect(run.first).to_contain_text("Ben saved a comment here while you were writing")
    assert (run.stored()["comment"], accessibility_faults(run.page)) == ("Fine by me.", [])
    run.ada_presses(run.first, "Save comment")
    assert run.stored()["comment"] == "Fine by me.\n\nAsk HR."
    expect(run.first.get_by_role("textbox")).to_be_hidden()


def test_a_comment_being_typed_outlasts_another_grades_button_and_is_not_saved_unasked(run):
    run.ada_types("Half a thou")
    run.ben_reviews(comment="Fine by me.")
    run.ada_presses(run.second, "Mark as failed")
    expect(run.first.get_by_role("textbox")).to_have_value("Half a thou")
    assert (run.stored()["comment"], run.stored(1)["verdict"]) == ("Fine by me.", "failed")
    run.ada_presses(run.first, "Save comment")
    expect(run.first.get_by_role("textbox")).to_have_value("Fine by me.\n\nHalf a thou")


def test_a_regrade_by_the_workers_keeps_the_name_and_the_reviews(run):
    run.ben_reviews(verdict="passed", comment="In words.")
    run.api.patch(f"/runs/{run.id}", json={"name": "March"}, headers=run.ben)
    again = run.api.post(f"/runs/{run.id}/regrade", json={}, headers=run.ben).json()["id"]
    run.api.get(f"/runs/{again}/events", headers=run.ben)
    found = run.api.get(f"/runs/{again}", headers=run.ben).json()
    assert (found["name"], found["summary"]["passed"]) == ("March", 1)
    assert found["results"][0]["grades"][0]["review"] == run.stored()


def test_the_regrade_of_a_stopped_run_says_so_and_offers_no_resume(run):
    stopped = kept_run(run.workspace, [answered("Hi")], agent=None)
    run.workspace.store.runs.update(stopped.id, status=RunStatus.STOPPED, shared=True)
    again = run.api.post(f"/runs/{stopped.id}/regrade", json={}, headers=run.ben).json()["id"]
    run.api.get(f"/runs/{again}/events", headers=run.ben)
    run.workspace.store.runs.update(again, shared=True)
    run.page.goto(f"{run.url}/runs/{again}")
    expect(run.page.locator("#title")).to_contain_text("Stopped")
    expect(run.page.get_by_role("button", name="Resume")).to_have_count(0)
