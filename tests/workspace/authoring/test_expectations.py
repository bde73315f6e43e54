import pytest

from turnproof.model.errors import Conflict, TurnproofError
from turnproof.workspace.authoring.editing import change_case
from turnproof.workspace.authoring.expectations import expect_reply
from turnproof.workspace.results.runs import find_run
from turnproof.workspace.sets import read_set


def card(text):
    body = [{"type": "TextBlock", "text": text}]
    return {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "content": {"type": "AdaptiveCard", "body": body},
    }


def test_a_failed_case_passes_once_its_replies_are_expected(project, endpoint):
    turns = [
        {"ask": "One", "expected": "Old", "checks": ["equals"], "critical": False},
        {"ask": "Two", "checks": [{"equals": {"text": "Old", "ignore_case": True}}]},
    ]
    assert project.run([{"turns": turns}]).statuses == ["failed"]
    with project.workspace() as workspace:
        run = find_run(workspace, "last")
        expect_reply(workspace, run, 0, 0)
        [case] = read_set(workspace, expect_reply(workspace, run, 0, 1)).cases
    assert [(turn.expected, turn.checks) for turn in case.turns] == [
        ("One", ["equals"]),
        ("Two", [{"equals": {"ignore_case": True}}]),
    ]
    assert project("run", "Set", "--json").statuses == ["passed"]


@pytest.mark.parametrize("checks", [["not_empty"], [{"attachments": {"equals": [card("Old")]}}]])
def test_an_expected_card_passes_until_it_changes(project, endpoint, checks):
    project.agent(kind="http", url=endpoint.url, attachments="cards")
    endpoint.answer = lambda _: {"reply": "Here", "cards": [card("New")]}
    project.run([{"ask": "Card", "checks": checks}])
    with project.workspace() as workspace:
        expect_reply(workspace, find_run(workspace, "last"), 0, 0, card=True)
    assert project("run", "Set", "--json").statuses == ["passed"]
    endpoint.answer = lambda _: {"reply": "Here", "cards": [card("Newer")]}
    assert project("run", "Set", "--json").statuses == ["failed"]


@pytest.mark.parametrize("edit", [{"ask": "Other", "expected": "Old"}, {"ask": "One", "expected": "Edited"}])
def test_a_later_edit_is_not_undone(project, endpoint, edit):
    [result] = project.run([{"ask": "One", "expected": "Old"}], checks=["equals"]).json["results"]
    with project.workspace() as workspace:
        run = find_run(workspace, "last")
        change_case(workspace, run.set_id, result["case_id"], edit, based_on=1)
        with pytest.raises(Conflict):
            expect_reply(workspace, run, 0, 0)


def test_an_error_cannot_be_expected(project, endpoint):
    endpoint.answer = lambda _: (500, "Broken", {})
    project.run([{"ask": "One", "checks": ["not_empty"]}])
    with project.workspace() as workspace, pytest.raises(TurnproofError, match="ended in an error"):
        expect_reply(workspace, find_run(workspace, "last"), 0, 0)
