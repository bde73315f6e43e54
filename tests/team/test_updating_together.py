"""Updates from a file, while someone else works on the set."""

import json

import pytest

from tests.team.people import session
from tests.team.shared_set import FORMATS, two_makers
from turnproof.workspace.authoring import editing
from turnproof.workspace.sets import list_sets
from turnproof.workspace.team.accounts import add_account

CASES = [{"id": ask, "ask": ask, "expected": "old"} for ask in "abc"]


def clashes(answer):
    assert answer.status_code == 409, answer.text
    return [(each["case"], each["kind"], each["author"]) for each in answer.json()["clashes"]]


@pytest.mark.parametrize("format", FORMATS)
def test_both_peoples_changes_are_kept_and_the_preview_lists_them(team, format):
    ann, bob = two_makers(team, CASES)
    file = ann.export(format)
    file.change("a", "expected", "Ann's")
    file.change("b", "source", "Handbook")
    file.remove("c")
    file.add("d")
    bob.edit("b", expected="Bob's")
    bob.add({"ask": "e"})
    editing.change_settings(bob.workspace, bob.set_id, {"name": "Renamed", "description": "His"}, based_on=1)
    [preview] = ann.update(file, preview=True).json()["updates"]
    assert sorted((each["case"], each["kind"]) for each in preview["changes"]) == [
        ("a", "changed"),
        ("b", "changed"),
        ("c", "removed"),
        ("d", "added"),
    ]
    assert (preview["exported_from"], ann.version) == (1, 4)
    assert ann.update(file).status_code == 201
    assert ann.answers() == {"a": "Ann's", "b": "Bob's", "d": None, "e": None}
    content = ann.content()
    assert (content.name, content.description, content.cases[1].source) == ("Renamed", "His", "Handbook")
    assert (ann.update(file).status_code, ann.version) == (201, 5)  # a second time changes nothing


def test_a_clash_is_asked_about_and_an_answer_fits_only_what_was_shown(team):
    ann, bob = two_makers(team, CASES)
    file = ann.export("xlsx")
    file.change("a", "expected", "Ann's")
    file.remove("b")
    bob.edit("a", expected="Bob's")
    bob.edit("b", expected="Bob's")
    ann.edit("c", expected="later")
    refused = ann.update(file)
    assert clashes(refused) == [("a", "changed", "Bob"), ("b", "removed", "Bob")]
    keys = [each["key"] for each in refused.json()["clashes"]]
    choices = json.dumps(dict(zip(keys, ["file", "stored"], strict=True)))
    bob.edit("a", expected="Bob's second")
    assert clashes(ann.update(file, choices=choices)) == [("a", "changed", "Bob")]
    assert ann.update(file, choices=choices, on_clash="file", based_on=4).status_code == 409
    assert ann.update(file, choices=choices, on_clash="file", based_on=5).status_code == 201
    assert ann.answers() == {"a": "Ann's", "b": "Bob's", "c": "later"}


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_that_names_no_version_asks_before_it_undoes_anything(team, format):
    ann, bob = two_makers(team, CASES, description="About leave", checks=["not_empty"])
    file = ann.export(format)
    file.forget_version()
    file.change("a", "expected", "Ann's")
    bob.edit("b", expected="Bob's")
    bob.delete("c")
    bob.add({"ask": "d"})
    assert clashes(ann.update(file, name="Set")) == [
        ("b", "changed", "Bob"),
        ("d", "removed", "Bob"),
        ("c", "added", "Bob"),
    ]
    ann.update(file, target=ann.set_id, on_clash="stored")
    assert ann.answers() == {"a": "Ann's", "b": "Bob's", "d": None}
    assert (ann.content().description, ann.content().checks) == ("About leave", ["not_empty"])


def test_an_export_without_its_name_makes_no_stray_set(team):
    ann, _ = two_makers(team, CASES)
    file = ann.export("xlsx")
    file.forget_version()
    assert "Name the set to update" in ann.update(file).json()["message"]
    assert len(list_sets(team.workspace)) == 1


def test_what_two_columns_cannot_hold_stays(team):
    named = {"name": "Leave", "greet": True, "tags": ["hr"], "ask": "a", "checks": [{"contains": "25"}]}
    talks = [{"turns": ["b", {"press": "Yes"}], "checks": ["quality"]}, {"turns": ["c", "d"]}]
    ann, bob = two_makers(team, [named, *talks], description="About leave")
    wanted = ann.content()
    wanted.cases[0].turns[0].expected = "25 days"
    assert bob.upload("Set.csv", b"question,expectedResponse\na,25 days\nb,\n").status_code == 201
    assert ann.content() == wanted


def test_an_export_of_another_set_removes_nothing_unasked(team):
    ann, _ = two_makers(team, CASES)
    file = ann.export("csv")
    other = editing.create_set(ann.workspace, "bot", {"name": "Other"}, [{"ask": "z"}])
    assert clashes(ann.update(file, target=other.id)) == [("z", "removed", None)]


def test_only_ones_own_files_are_replaced_without_a_question(team):
    ann, bob = two_makers(team, CASES)
    for asks in ("x", "y", "z"):
        assert ann.upload("ci.yaml", f"cases: [{asks}]".encode()).status_code == 201
    assert clashes(bob.upload("ci.yaml", b"cases: [w]")) == [("z", "removed", "Ann")]


def test_several_sheets_ask_which(team):
    ann, _ = two_makers(team, CASES)
    file = ann.export("xlsx")
    file.add("d")
    data = file.saved(sheets=("Cases", "Ideas"))
    for form in ({}, {"target": ann.set_id}):
        assert '"Cases", "Ideas". Choose the sheet' in ann.upload("Set.xlsx", data, **form).json()["message"]
    ann.upload("Set.xlsx", data, sheet="Cases")
    assert (list(ann.answers()), len(list_sets(team.workspace))) == (list("abcd"), 1)


def test_undoing_a_delete_keeps_what_was_saved_before_and_after_it(team):
    ann, bob = two_makers(team, CASES)
    bob.edit("a", expected="before")
    deleted = ann.delete("b", based_on=1).json()["number"]
    bob.edit("c", expected="after")
    assert ann.ask("POST", f"/sets/{ann.set_id}/versions/{deleted}/undo").status_code == 200
    assert list(ann.answers().items()) == [("a", "before"), ("b", "old"), ("c", "after")]
    ann.edit("a", expected="since")
    refused = bob.ask("POST", f"/sets/{ann.set_id}/versions/2/undo")
    assert (refused.status_code, "Ann changed" in refused.text) == (409, True)


def test_saved_by_you_is_not_said_to_a_namesake(team):
    ann, _ = two_makers(team, CASES)
    namesake = add_account(team.workspace, "local", "ann2", "Ann", administrator=True)
    address = f"/sets/{ann.set_id}"
    assert "Saved by Ann" in team.client.get(address, headers=session(team.workspace, namesake)).text
    assert "Saved by you" in team.client.get(address, headers=session(team.workspace, ann.account)).text


def test_a_plain_table_asks_before_it_brings_back_a_deleted_case(team):
    ann, bob = two_makers(team, CASES)
    bob.delete("b")
    assert clashes(ann.upload("Set.csv", b"Question\na\nb\nc\n")) == [("b", "added", "Bob")]


def without_columns(file, *titles):
    for title in titles:
        index = file.header.index(title)
        for row in file.rows:
            del row[index : index + 1]
    return file


@pytest.mark.parametrize("format", ["xlsx", "csv"])
def test_an_export_without_its_turn_column_still_knows_its_cases(team, format):
    ann, bob = two_makers(team, CASES)
    file = without_columns(ann.export(format), "Turn", "Case checks")
    file.rows[-1][file.header.index("Question")] = "c, reworded"
    bob.edit("c", expected="Bob's")
    assert ann.update(file).status_code == 201
    assert ann.answers() == {"a": "old", "b": "old", "c, reworded": "Bob's"}


def test_later_turns_do_not_become_cases_when_the_turn_column_is_deleted(team):
    ann, _ = two_makers(team, [{"turns": ["a", "b"]}])
    refused = ann.update(without_columns(ann.export("xlsx"), "Turn"))
    assert (refused.status_code, "put that column back" in refused.text, ann.version) == (422, True, 1)


def test_a_note_on_unread_responses_is_about_the_set_after_the_update(team):
    cases = [{"ask": "a", "expected": "old", "checks": ["meaning"]}, "b"]
    ann, _ = two_makers(team, cases, checks=["not_empty"])
    file = without_columns(ann.export("xlsx"), "Checks")
    assert ann.update(file, preview=True).json()["notes"] == []
    file.change("b", "expected", "new")
    [note] = ann.update(file).json()["notes"]
    assert 'expected response of 1 case ("b")' in note["message"]


def test_the_set_to_update_can_be_named_by_its_id(team):
    ann, _ = two_makers(team, CASES)
    ann.upload("more.csv", b"Question\na\nb\nc\nd\n", name=ann.set_id).raise_for_status()
    assert (list(ann.answers()), len(list_sets(team.workspace))) == (list("abcd"), 1)
