from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from sqlalchemy import func, select

from turnproof.model.errors import Conflict, Forbidden, NotFound
from turnproof.store.snapshots import Snapshot
from turnproof.store.tables import blocks, grants
from turnproof.workspace.access import Actor
from turnproof.workspace.authoring import editing
from turnproof.workspace.fields import BadFields
from turnproof.workspace.sets import read_set


@pytest.fixture
def workspace(project):
    project.agent(kind="demo")
    with project.workspace() as opened:
        yield opened


def make(workspace, asks="abc"):
    stored = editing.create_set(workspace, "bot", {"name": "Set"}, [{"ask": ask} for ask in asks])
    return stored.id, [case.id for case in read_set(workspace, stored).cases]


def content(workspace, set_id):
    return read_set(workspace, editing.get_set(workspace, set_id))


def asks(workspace, set_id):
    return "".join(case.turns[0].ask for case in content(workspace, set_id).cases)


def test_a_renamed_case_keeps_its_id_and_a_new_case_of_its_old_name_gets_another(workspace):
    set_id, [a, *_] = make(workspace)
    editing.change_case(workspace, set_id, a, {"name": "New", "ask": "z", "id": "other"}, based_on=1)
    _, [added] = editing.add_cases(workspace, set_id, [{"ask": "a"}], based_on=2)
    assert content(workspace, set_id).cases[0].id == a != added


def test_edits_of_different_things_merge(workspace):
    set_id, [a, b, c] = make(workspace)
    editing.change_case(workspace, set_id, a, {"ask": "A"}, based_on=1)
    editing.delete_cases(workspace, set_id, [b], based_on=1)
    editing.duplicate_case(workspace, set_id, c, based_on=1)
    editing.change_settings(workspace, set_id, {"name": "Renamed", "checks": []}, based_on=1)
    editing.change_settings(workspace, set_id, {"name": "Set", "checks": [{"meaning": "70"}]}, based_on=1)
    merged = content(workspace, set_id)
    assert (asks(workspace, set_id), merged.name, merged.checks) == ("Acc", "Renamed", [{"meaning": 70}])


@pytest.mark.parametrize(
    ("second", "changed_in"),
    [
        (lambda w, s, a: editing.change_case(w, s, a, {"ask": "mine"}, based_on=1), 2),
        (lambda w, s, a: editing.delete_cases(w, s, [a], based_on=1), 2),
        (lambda w, s, a: editing.move_case(w, s, a, 2, based_on=1), 3),
        (lambda w, s, a: editing.change_settings(w, s, {"name": "Mine"}, based_on=1), 4),
        (lambda w, s, a: editing.restore_version(w, s, 1, based_on=1), 4),
        (lambda w, s, a: editing.delete_set(w, s, based_on=1), 4),
    ],
)
def test_an_edit_never_overwrites_one_that_its_author_has_not_seen(workspace, second, changed_in):
    set_id, [a, _, c] = make(workspace)
    ann = workspace.acting_as(Actor("user:ann", "Ann", administrator=True))
    editing.change_case(ann, set_id, a, {"ask": "A"}, based_on=1)
    editing.move_case(ann, set_id, c, 0, based_on=2)
    editing.change_settings(ann, set_id, {"name": "Hers"}, based_on=3)
    with pytest.raises(Conflict, match=f"Ann saved version {changed_in}"):
        second(workspace, set_id, a)
    assert (asks(workspace, set_id), editing.get_set(workspace, set_id).number) == ("cAb", 4)


def test_saves_at_the_same_moment_are_all_kept(workspace):
    set_id, ids = make(workspace, "abcdefgh")

    def shout(case_id, ask):
        editing.change_case(workspace, set_id, case_id, {"ask": ask}, based_on=1)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(shout, ids, "ABCDEFGH"))
    assert asks(workspace, set_id) == "ABCDEFGH"


def test_every_fault_comes_back_at_its_field(workspace):
    set_id, [a, *_] = make(workspace)
    case = {"turns": [{"ask": "x", "checks": ["not_empty", {"contians": "y"}]}, {"ask": " "}], "tagz": []}
    with pytest.raises(BadFields) as caught:
        editing.change_case(workspace, set_id, a, case, based_on=1)
    assert set(caught.value.fields) == {"turns.0.checks.1", "turns.1", "tagz"}
    assert 'Did you mean "contains"' in caught.value.fields["turns.0.checks.1"]
    with pytest.raises(BadFields) as caught:
        changes = {"name": " ", "profile": "nobody", "checks": [{"meaning": 200}]}
        editing.change_settings(workspace, set_id, changes, based_on=1)
    assert set(caught.value.fields) == {"name", "profile", "checks.0"}


def test_a_version_is_restored_as_a_new_one_and_saving_nothing_new_makes_none(workspace):
    set_id, ids = make(workspace)
    assert editing.change_case(workspace, set_id, ids[0], {"ask": "a"}, based_on=1).number == 1
    editing.delete_cases(workspace, set_id, ids, based_on=1)
    editing.add_cases(workspace, set_id, [{"ask": "z"}], based_on=2)
    assert editing.restore_version(workspace, set_id, 1, based_on=3).number == 4
    assert asks(workspace, set_id) == "abc"


def test_a_copy_outlives_its_original(workspace):
    set_id, _ = make(workspace)
    twin = editing.duplicate_set(workspace, set_id)
    editing.delete_set(workspace, set_id, based_on=1)
    assert (twin.name, asks(workspace, twin.id)) == ("Set (copy)", "abc")
    editing.delete_set(workspace, twin.id, based_on=1)
    assert stored_blocks(workspace) == 0


def stored_blocks(workspace):
    with workspace.store.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(blocks))


def test_an_edit_of_a_large_set_stores_one_block(workspace):
    set_id, ids = make(workspace, map(str, range(1000)))
    before = stored_blocks(workspace)
    editing.delete_cases(workspace, set_id, [ids[3]], based_on=1)
    assert stored_blocks(workspace) == before + 1


def test_any_edits_give_what_a_list_would_and_the_id_of_the_same_content_saved_whole(workspace):
    random = Random(0)
    set_id, ids = make(workspace, map(str, range(450)))
    for step in range(25):
        version, at = editing.get_set(workspace, set_id).number, random.randrange(len(ids))
        if step % 3 == 0:
            moved = ids.pop(random.randrange(len(ids)))
            ids.insert(at, moved)
            editing.move_case(workspace, set_id, moved, at, based_on=version)
        elif step % 3 == 1:
            new = [{"ask": "twin"}] * random.choice((1, 300))
            ids[at:at] = editing.add_cases(workspace, set_id, new, based_on=version, position=at)[1]
        else:
            editing.delete_cases(workspace, set_id, ids[at : at + 250], based_on=version)
            del ids[at : at + 250]
        stored = editing.get_set(workspace, set_id)
        assert [case.id for case in read_set(workspace, stored, at, at + 220).cases] == ids[at : at + 220]
    whole = content(workspace, set_id)
    assert ([case.id for case in whole.cases], stored.cases) == (ids, len(ids))
    assert Snapshot.of(whole).id == stored.snapshot


def test_a_viewer_may_not_edit_and_a_stranger_finds_nothing(workspace):
    set_id, [a, *_] = make(workspace)
    with workspace.store.database.writing() as connection:
        connection.execute(grants.insert().values(agent="bot", principal="user:vi", role="viewer"))
    for who, refusal in (("user:vi", Forbidden), ("user:stranger", NotFound)):
        other = workspace.acting_as(Actor(who, who))
        with pytest.raises(refusal):
            editing.change_case(other, set_id, a, {"ask": "z"}, based_on=1)
        with pytest.raises(refusal):
            editing.duplicate_set(other, set_id)
        with pytest.raises(refusal):
            editing.create_set(other, "bot", {"name": "Mine"})
