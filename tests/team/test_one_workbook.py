"""A maker keeps editing one exported file, and brings it back again and again."""

from copy import deepcopy

import pytest

from tests.team.people import session
from tests.team.shared_set import FORMATS, two_makers
from tests.team.test_updating_together import CASES, clashes
from turnproof.workspace.authoring import editing


def bring_back(maker, file, **form):
    answer = maker.update(file, **form)
    assert answer.status_code == 201, answer.text
    return maker.answers()


@pytest.mark.parametrize("format", FORMATS)
def test_each_round_applies_its_own_edits_and_keeps_a_colleagues(team, format):
    ann, bob = two_makers(team, CASES)
    file = ann.export(format)
    file.change("a", "expected", "first")
    file.add("d")
    bob.edit("b", expected="Bob's")
    bring_back(ann, file)
    file.change("a", "expected", "second")
    file.change("d", "expected", "new")
    bob.delete("c")
    bob.add({"ask": "e"})
    assert bring_back(ann, file) == {"a": "second", "b": "Bob's", "d": "new", "e": None}
    file.change("a", "expected", "old")
    file.remove("d")
    assert bring_back(ann, file) == {"a": "old", "b": "Bob's", "e": None}


def test_the_only_edit_can_be_changed_back(team):
    ann, _ = two_makers(team, CASES)
    file = ann.export("xlsx")
    for text in ("first", "second", "old", "third"):
        file.change("a", "expected", text)
        assert bring_back(ann, file)["a"] == text


def test_an_answered_clash_is_not_asked_again_but_a_new_one_is(team):
    ann, bob = two_makers(team, CASES)
    file = ann.export("xlsx")
    file.change("a", "expected", "Ann's")
    bob.edit("a", expected="Bob's")
    bring_back(ann, file, on_clash="stored")
    file.change("b", "expected", "Ann's")
    assert bring_back(ann, file) == {"a": "Bob's", "b": "Ann's", "c": "old"}
    bob.edit("b", expected="Bob's")
    file.change("b", "expected", "old")
    assert clashes(ann.update(file)) == [("b", "changed", "Bob")]


def test_two_exports_of_one_version_are_merged(team):
    ann, _ = two_makers(team, CASES)
    one, other = ann.export("xlsx"), ann.export("xlsx")
    one.change("a", "expected", "one")
    other.change("b", "expected", "other")
    bring_back(ann, one)
    assert bring_back(ann, other) == {"a": "one", "b": "other", "c": "old"}


def test_a_second_copy_of_one_export_takes_nothing_back_unasked(team):
    ann, bob = two_makers(team, CASES)
    one = ann.export("xlsx")
    other = deepcopy(one)
    one.change("a", "expected", "one")
    one.add("d")
    other.change("b", "expected", "other")
    bring_back(ann, one)
    assert clashes(ann.update(other)) == [("a", "changed", "Ann"), ("d", "removed", "Ann")]
    assert bring_back(bob, other) == {"a": "one", "b": "other", "c": "old", "d": None}


def test_after_a_restore_the_file_applies_again_unless_a_colleague_restored(team):
    ann, bob = two_makers(team, CASES)
    file = ann.export("xlsx")
    file.change("a", "expected", "Ann's")
    bring_back(ann, file)
    editing.restore_version(ann.workspace, ann.set_id, 1, based_on=2)
    assert bring_back(ann, file)["a"] == "Ann's"
    editing.restore_version(bob.workspace, ann.set_id, 1, based_on=4)
    assert clashes(ann.update(file)) == [("a", "changed", "Bob")]


def test_deleting_another_set_forgets_no_file(team):
    ann, bob = two_makers(team, CASES)
    file = ann.export("xlsx")
    file.change("a", "expected", "first")
    bob.edit("b", expected="Bob's")
    bring_back(ann, file)
    editing.delete_set(ann.workspace, editing.duplicate_set(ann.workspace, ann.set_id).id, based_on=1)
    file.change("a", "expected", "second")
    assert bring_back(ann, file)["a"] == "second"
    editing.delete_set(ann.workspace, ann.set_id, based_on=ann.version)


def test_a_row_that_is_copied_above_its_original_is_the_new_case(team):
    ann, bob = two_makers(team, CASES)
    file = ann.export("xlsx")
    copy = ["z" if index == 2 else cell for index, cell in enumerate(file.rows[-1])]
    file.rows.insert(-1, copy)
    bob.edit("c", expected="Bob's")
    assert bring_back(ann, file) == {"a": "old", "b": "old", "z": "old", "c": "Bob's"}
    assert ann.content().cases[-1].id == "c"


def test_a_save_on_the_command_line_is_not_said_to_be_yours(team):
    ann, _ = two_makers(team, CASES)
    editing.change_case(team.workspace, ann.set_id, "a", {"ask": "a", "expected": "CI's"}, based_on=1)
    page = team.client.get(f"/sets/{ann.set_id}", headers=session(team.workspace, ann.account))
    assert "Saved by Command line" in page.text
    assert ann.ask("GET", f"/sets/{ann.set_id}/versions").json()["items"][0]["author"] == "Command line"
    assert "Command line saved version 2" in ann.edit("a", based_on=1, expected="Ann's").text
    assert "Command line saved" in ann.ask("DELETE", f"/sets/{ann.set_id}", params={"based_on": 1}).text
    assert editing.get_set(team.workspace, ann.set_id).author == "You"


def test_removing_the_case_that_was_edited_before_needs_no_answer(team):
    ann, _ = two_makers(team, CASES)
    file = ann.export("xlsx")
    file.change("a", "expected", "first")
    bring_back(ann, file)
    file.remove("a")
    file.add("d")
    assert bring_back(ann, file) == {"b": "old", "c": "old", "d": None}
