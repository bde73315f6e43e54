"""The editor, in a browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.web.authoring.using import add_check, asks, field, fill, make_set, open_case, press, saved, unfold
from turnproof.store.tables import grants
from turnproof.workspace.access import Actor
from turnproof.workspace.authoring import editing
from turnproof.workspace.sets import list_sets, page_of_cases

CARD = {"type": "AdaptiveCard", "body": [{"id": "a", "n": 1.5}, {"id": "b", "text": "</textarea>"}]}
EVERYTHING = {
    "name": " Two\nlines ",
    "tags": ["a, b", "é"],
    "source": "Handbook, page 3",
    "greet": True,
    "variables": {"Language": "fr", "Count": 3, "Off": None},
    "checks": [
        "quality",
        {"latency": 2.5},
        {"safety": {"categories": ["hate"], "level": 0}},
        {"incomplete": "Why"},
    ],
    "turns": [
        {
            "name": "First",
            "ask": "\nWindows\r\nlines\rand a NUL \0 ",
            "expected": "",
            "critical": False,
            "wait": 0.5,
            "greet": True,
            "variables": {"Code": "007"},
            "checks": [
                {"contains": {"text": " ", "ignore_case": True, "message": 0}},
                {"equals": {"message": "2 counting the greeting"}},
                {"meaning": {"text": "70", "pass_score": 0}},
                {"keywords": {"all": ["a\nb", " c"]}},
                {"suggested_actions": {"exactly": []}},
                {"outcome": {"is": "moderated"}},
                {"tools": {"all": ["T"], "arguments": {"T": {"n": 1}}, "pass_percent": 50, "ordered": True}},
            ],
        },
        {
            "press": "Order",
            "submit": {"size": "14"},
            "checks": [{"attachments": {"subset": CARD, "ignore": ["id"]}}],
        },
        {"submit": {}, "checks": [{"rubric": {"name": "Gone", "pass_grade": 3}}]},
        {
            "event": {"name": "ping", "value": False},
            "checks": [
                {
                    "judge": {
                        "instructions": "Polite?",
                        "on": "cards",
                        "labels": [{"name": "Yes", "passes": True}, {"name": "No", "passes": False}],
                    }
                }
            ],
        },
    ],
}


def test_saving_a_case_changes_only_what_was_changed(site, page):
    stored = make_set(site, [EVERYTHING])
    [case] = saved(site).cases
    open_case(page, site, stored)
    press(page, "Add turn")
    press(page, "Remove: Turn 5")
    fill(page.get_by_role("group", name="Turn 4"), Expected_response="Pong")
    press(page, "Save")
    case.turns[3].expected = "Pong"
    assert saved(site).cases[0].model_dump_json() == case.model_dump_json()


def test_the_longest_conversation_can_be_saved(site, page):
    turns = [{"ask": f"Question {n}", "checks": [{"contains": "a"}]} for n in range(200)]
    open_case(page, site, make_set(site, [{"turns": turns}]))
    page.locator('[name="turns.199.ask"]').fill("The last")
    with page.expect_navigation():
        page.keyboard.press("Control+s")
    assert [turn.ask for turn in saved(site).cases[0].turns[-2:]] == ["Question 198", "The last"]


def test_a_set_is_written_by_hand_with_turns_and_checks(site, page):
    page.goto(f"{site.url}/agents/bot/sets/new?way=hand")
    fill(page, Name_of_the_test_set="Mine")
    press(page, "Create")
    expect(field(page, "Question")).to_be_focused()
    page.keyboard.type("I forgot my password")
    add_check(page, "keywords")
    expect(field(page, "Any of")).to_be_focused()
    page.keyboard.type("link\ncall")
    press(page, "Duplicate: Turn 1")
    second = page.get_by_role("group", name="Turn 2")
    field(second, "The user").select_option("press")
    fill(second, Button="Send me a link")
    press(page, "Remove: Keywords", second)
    press(page, "Move up: Turn 2")
    press(page, "Move down: Turn 1")
    fill(page, Tags="it, smoke")
    press(page, "Save and add another")

    [case] = saved(site).cases
    assert case.model_dump(exclude_defaults=True, exclude={"id"}) == {
        "tags": ["it", "smoke"],
        "turns": [
            {"ask": "I forgot my password", "checks": [{"keywords": ["link", "call"]}]},
            {"press": "Send me a link"},
        ],
    }
    expect(field(page, "Question")).to_be_empty()


@pytest.mark.parametrize("opened", ["new=1", "case=one"])
def test_an_error_stands_beside_its_field_and_nothing_typed_is_lost(site, page, opened):
    stored = make_set(site, [{"id": "one", "ask": "Hello"}])
    page.goto(f"{site.url}/sets/{stored.id}?{opened}")
    fill(page, Question="Typed <b>here</b>")
    add_check(page, "meaning")
    fill(page, Pass_score="150")
    unfold(page, "Meaning")
    press(page, "Save")
    expect(field(page, "Pass score")).to_be_focused()
    expect(field(page, "Pass score")).to_have_accessible_description(
        re.compile("^This should be less than or equal to 100")
    )
    expect(field(page, "Question")).to_have_value("Typed <b>here</b>")
    assert asks(site) == ["Hello"]


def test_leaving_unsaved_changes_asks_first(site, page):
    open_case(page, site, make_set(site, ["One", "Two"]))
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    field(page, "Question").click()
    page.keyboard.type(" more")
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Two").click(no_wait_after=True)
    expect(field(page, "Question")).to_have_value("One more")
    press(page, "Save")
    page.get_by_role("link", name="Two").click()
    expect(field(page, "Question")).to_have_value("Two")
    assert asked == ["beforeunload"]


def test_a_conflict_shows_the_other_save_and_keeps_what_was_typed(site, page):
    stored = make_set(site, [{"id": "one", "ask": "Hello"}])
    open_case(page, site, stored)
    fill(page, Expected_response="Mine")
    ada = site.workspace.acting_as(Actor("user:ada", "Ada", administrator=True))
    editing.change_case(ada, stored.id, "one", {"ask": "Hello", "expected": "Hers"}, based_on=1)
    add_check(page, "not_empty")  # drawing the form again must not take her version for seen
    press(page, "Save")
    expect(page.get_by_role("region", name="Saved by Ada in version 2")).to_contain_text("Hers")
    expect(field(page, "Expected response")).to_have_value("Mine")
    assert saved(site).cases[0].turns[0].expected == "Hers"
    press(page, "Save")
    assert saved(site).cases[0].turns[0].expected == "Mine"


def test_a_case_that_was_deleted_meanwhile_is_saved_as_a_new_one(site, page):
    stored = make_set(site, [{"id": "one", "ask": "Hello"}, "Other"])
    open_case(page, site, stored)
    fill(page, Question="Hello again")
    editing.delete_cases(site.workspace, stored.id, ["one"], based_on=1)
    press(page, "Save")
    expect(page.locator("#edited")).to_contain_text("Someone deleted this case")
    press(page, "Save")
    assert asks(site) == ["Other", "Hello again"]


def test_settings_checks_and_rubrics_are_edited_and_a_conflict_undoes_nothing_else(site, page):
    stored = make_set(site, ["Hello"], checks=[{"meaning": 60}], draft=True)
    page.goto(f"{site.url}/sets/{stored.id}/settings")
    fill(page, Pass_score="80")
    press(page, "Add rubric")
    fill(
        page.get_by_role("group", name="Rubric 1"),
        Name="Tone",
        **{f"Grade_{n}": f"G{n}" for n in range(1, 6)},
    )
    add_check(page, "rubric")
    page.locator('[name="checks.1.name"]').select_option("Tone")
    editing.change_settings(
        site.workspace, stored.id, {"checks": ["quality"], "description": "Hers"}, based_on=1
    )
    press(page, "Save")
    expect(page.locator(".theirs")).to_contain_text("Quality")
    press(page, "Save")
    press(page, "Mark as reviewed")
    content = saved(site)
    assert (content.checks, content.description, content.draft) == (
        [{"meaning": 80}, {"rubric": "Tone"}],
        "Hers",
        False,
    )
    assert content.rubrics["Tone"].grades == ["G1", "G2", "G3", "G4", "G5"]


def test_cases_are_moved_duplicated_and_deleted_and_a_version_is_restored(site, page):
    stored = make_set(site, ["A", "B", "C"])
    page.goto(f"{site.url}/sets/{stored.id}")
    press(page, "Move down: case 1")
    expect(page.get_by_role("button", name="Move down: case 2")).to_be_focused()
    press(page, "Duplicate: case 3")
    assert asks(site) == ["B", "A", "C", "C"]
    press(page, "Move")
    page.get_by_label("Its new place").fill("1")
    press(page, "Move", page.get_by_role("dialog"))
    assert asks(site) == ["C", "B", "A", "C"]
    page.get_by_role("link", name="Close the case").click()
    page.get_by_label("Tick every case").check()
    page.get_by_label("Tick case 3").uncheck()
    press(page, "Delete ticked")
    assert asks(site) == ["A"]

    page.get_by_role("link", name="Versions").click()
    page.get_by_role("link", name="Version 1").click()
    expect(page.get_by_role("link", name="Add case")).to_have_count(0)
    press(page, "Restore this version")
    assert asks(site) == ["A", "B", "C"]


def test_a_set_is_exported_duplicated_and_deleted(site, page):
    page.goto(f"{site.url}/sets/{make_set(site, ['Hello']).id}")
    unfold(page, "Export")
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    assert json.loads(download.value.path().read_bytes())["name"] == "Set"
    for item, confirm, left in (
        ("Duplicate the set", "Duplicate", ["Set", "Set (copy)"]),
        ("Delete the set", "Delete", ["Set"]),
    ):
        field(page, "More").press("Enter")
        press(page, item)
        press(page, confirm, page.get_by_role("dialog"))
        assert [each.name for each in list_sets(site.workspace)] == left


def test_cases_are_paged_and_searched(site, page):
    stored = make_set(site, [f"Question {n}{' ÉTÉ' * (n % 7 == 0)}" for n in range(1, 451)])
    page.goto(f"{site.url}/sets/{stored.id}")
    page.keyboard.press("/")
    page.keyboard.type("été\n")
    expect(page.locator(".cases footer")).to_contain_text("1–50 of 64 cases")
    page.get_by_role("link", name="Last page").click()
    page.get_by_role("link", name="Question 448").click()
    expect(page.locator("#case-title")).to_have_text("Case 448")
    expect(page.locator(".cases tbody tr")).to_have_count(14)


def test_a_search_reads_values_and_not_how_they_are_stored(site):
    cases = [
        {"id": "cafe", "ask": "One", "checks": [{"attachments": CARD}]},
        {"ask": "May I ask?", "tags": ["HR"]},
        {"ask": "Last", "expected": 'Say "so", Straße'},
    ]
    stored = make_set(site, cases)
    due = {"ask": [1], "turns": [], "cafe": [], '"so"': [2], "STRAßE": [2], "textarea": [0], "hr": [1]}
    assert {words: list(page_of_cases(site.workspace, stored, 0, 50, words).cases) for words in due} == due


def test_a_viewer_reads_a_set_and_can_change_nothing(site, page):
    stored = make_set(site, [{"id": "one", "ask": "Hello", "checks": [{"contains": "help desk"}]}])
    with site.workspace.store.database.writing() as connection:
        connection.execute(grants.insert().values(agent="bot", principal="user:vi", role="viewer"))
    site.act_as(Actor("user:vi", "Vi"))
    open_case(page, site, stored)
    expect(page.locator(".case")).to_contain_text("help desk")
    for tab in ("Settings and checks", "Versions", "Cases"):
        others = page.locator("main button:visible").filter(has_not_text="Run this case")
        expect(others).to_have_text(["Evaluate"])
        page.get_by_role("link", name=tab, exact=True).click()
    edit = {"_based_on": 1, "turns": "", "turns.0.does": "ask", "turns.0.ask": "Changed"}
    assert site.client.post(f"/sets/{stored.id}?case=one", data=edit).status_code == 403
    assert site.client.get("/agents/bot/sets/new").status_code == 403
    assert asks(site) == ["Hello"]


def test_evaluate_saves_the_open_case_first(site, page):
    launched = []
    site.workspace.launcher = launched.append
    open_case(page, site, make_set(site, ["Hello"], checks=["not_empty"]))
    fill(page, Question="Hello there")
    page.get_by_role("button", name="Evaluate").click()
    page.wait_for_url("**/runs/*")
    page.goto(f"{site.url}/sets/{launched[0].set_id}?new=1")  # a blank case does not stand in the way
    page.get_by_role("button", name="Evaluate").click()
    page.wait_for_url("**/runs/*")
    assert [run.set_version for run in launched] == [2, 2]
