"""Grading recorded replies, in a browser and through the API."""

import json

import pytest
from playwright.sync_api import expect

from tests.web.authoring.using import add_check, field, fill, press, settled, upload
from turnproof.workspace.setup.setups import add_setup

REPLIES = b"Question,Reply\nHow much leave?,You get 25 days.\nWho approves it?,Nobody knows.\n"


@pytest.fixture
def site(serve):
    served = serve(jobs=True)
    add_setup(served.workspace, "agents", "bot", {"kind": "demo"})
    return served


def statuses(page):
    return page.locator("table.cases tbody td:first-child")


def test_a_file_is_mapped_graded_by_chosen_checks_and_regraded_by_others(site, page):
    page.goto(f"{site.url}/agents/bot")
    page.get_by_role("link", name="Grade a file").click()
    page.wait_for_load_state()
    upload(page, "log.csv", REPLIES.replace(b"Reply", b"Svar"))
    expect(page.locator("#grade")).to_contain_text("No replies were found")
    field(page, "Agent's reply").select_option("Svar")
    settled(page)
    expect(page.locator("tbody tr").first).to_contain_text("You get 25 days.")
    add_check(page, "matches")
    fill(page.get_by_role("group", name="Matches"), Text="(25")
    fill(page, Name_of_the_run="March")
    press(page, "Grade")
    expect(page.get_by_role("group", name="Matches").locator(".problem")).to_be_visible()
    fill(page.get_by_role("group", name="Matches"), Text="25")
    press(page, "Grade")
    expect(statuses(page)).to_have_text(["Failed", "Passed"])
    expect(page.locator("h1")).to_have_text("March")
    expect(page.locator(".crumbs")).to_have_text("bot")

    expect(page.locator("#title")).not_to_contain_text("Running")
    field(page, "More").click()
    page.get_by_role("link", name="Regrade with other checks").click()
    page.wait_for_load_state()
    add_check(page, "not_empty")
    press(page, "Regrade")
    expect(statuses(page)).to_have_text(["Passed", "Passed"])


def test_replies_that_were_dropped_to_be_imported_can_be_graded_instead(site, page):
    page.goto(f"{site.url}/agents/bot/sets/new")
    upload(page, "log.csv", b"Question,Expected response,Test method,Reply\nHi,Hello,Exact match,Go away\n")
    press(page, "Grade the replies instead")
    expect(statuses(page)).to_have_text(["Failed"])
    assert site.workspace.store.sets.current() == []


def test_the_api_grades_a_file_as_the_command_line_does(project, site):
    (project.folder / "log.csv").write_bytes(REPLIES)
    wanted = project("grade", "log.csv", "--check", "contains: 25", "--json").json
    sent = {"files": {"file": ("log.csv", REPLIES)}, "data": {"checks": json.dumps([{"contains": "25"}])}}
    run = site.api.post("/gradings", **sent).json()["id"]
    site.api.get(f"/runs/{run}/events")
    found = site.api.get(f"/runs/{run}").json()
    assert [each["status"] for each in found["results"]] == ["passed", "failed"]
    assert [each["grades"] for each in found["results"]] == [each["grades"] for each in wanted["results"]]

    for checks in ('["contians"]', "{", "3", '{"a": 1}'):
        assert site.api.post("/gradings", **sent | {"data": {"checks": checks}}).status_code == 422
    refused = site.api.post("/gradings", files={"file": ("asks.csv", b"Question\nHi\n")})
    assert (refused.status_code, "holds no replies" in refused.text) == (400, True)


def test_a_number_in_a_check_is_looked_for_as_it_was_written(site):
    file = ("log.csv", b"Question,Reply\nThe fee?,It is 1.10\nThe tax?,It is 1.15\n")
    run = site.api.post("/gradings", files={"file": file}, data={"checks": '[{"contains": 1.10}]'}).json()[
        "id"
    ]
    site.api.get(f"/runs/{run}/events")
    assert [each["status"] for each in site.api.get(f"/runs/{run}").json()["results"]] == ["passed", "failed"]
