from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from tests.store.made import AWKWARD, ended_run, snapshot
from turnproof.model.errors import Conflict, NotFound
from turnproof.model.testset import Case, Turn
from turnproof.store.connections import ConnectionRow
from turnproof.store.snapshots import Editable
from turnproof.workspace.access import Actor

BY = {"origin": "edit", "author": Actor("user:ann", "Ann")}


def test_a_set_keeps_its_versions_and_its_runs_outlive_it(store):
    first = store.sets.create(snapshot(1), agent="bot", **BY)
    second = store.sets.update(first.id, snapshot(2), based_on=1, **BY)
    assert [each.cases for each in store.sets.versions(first.id)] == [2, 1]
    assert store.sets.create(snapshot(3), agent="bot", **BY).name == "Set (2)"
    run = ended_run(store, set_id=first.id)
    store.sets.delete(first.id)
    assert (store.runs.get(run.id).set_id, len(store.snapshots.read(run.snapshot).cases)) == (None, 1)
    with pytest.raises(NotFound):
        store.snapshots.read(second.snapshot)


def test_of_edits_at_the_same_time_only_one_is_saved(store):
    stored = store.sets.create(snapshot(1), agent="bot", **BY)

    def save(cases):
        with suppress(Conflict):
            return store.sets.update(stored.id, snapshot(cases), based_on=1, **BY)

    with ThreadPoolExecutor(4) as pool:
        assert [each.number for each in pool.map(save, range(2, 10)) if each] == [2]


def test_a_file_is_one_set_whatever_its_name(store):
    saved = [
        store.sets.save_file("a.yaml", snapshot(n, AWKWARD), agent=None, author=Actor("user:ann", "Ann"))
        for n in (1, 1, 2)
    ]
    assert ([each.number for each in saved], len(store.sets.current())) == ([1, 1, 2], 1)
    assert store.snapshots.read(saved[0].snapshot).name == AWKWARD


def test_part_of_a_large_set_is_read_and_changed_alone(store):
    stored = store.sets.create(snapshot(900), agent="bot", **BY)
    editable = Editable(store.snapshots, stored.snapshot)
    editable.insert(400, [Case(id="new", turns=[Turn(ask=AWKWARD)])])
    changed = store.sets.update(stored.id, editable.freeze(), based_on=1, **BY)
    cases = store.snapshots.read(changed.snapshot, 399, 402).cases
    assert [case.turns[0].ask for case in cases] == ["q399", AWKWARD, "q400"]


def test_stored_settings_have_versions_and_their_sharing_goes_with_them(store):
    connections, grants = store.connections, store.grants
    kept = ConnectionRow("agents", "bot", {"note": AWKWARD}, "sealed", "ann", False, 1, "ann")
    connections.add(kept, "owner")
    connections.replace(replace(kept, version=2))
    for again in (connections.add, connections.replace):
        with pytest.raises(Conflict):
            again(replace(kept, version=2))
    assert connections.reseal(str.upper) == 1
    assert connections.of("agents") == [replace(kept, version=2, sealed="SEALED")]
    assert (grants.held_by(["ann"]), connections.has_history("bot")) == ([("bot", "owner")], False)
    connections.delete("agents", "bot")
    assert grants.held_by(["ann"]) == []


def test_the_judge_s_cache_keeps_the_last_answer(store):
    for body in ("one", "two"):
        store.judgements.put("digest", body)
    assert (store.judgements.get("digest"), store.judgements.get("other")) == ("two", None)
