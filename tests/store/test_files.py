"""Attached files last as long as a set uses them."""

from datetime import timedelta

import pytest

from turnproof.model.base import now
from turnproof.model.errors import TurnproofError
from turnproof.model.testset import Case, TestSet, Turn
from turnproof.store import tables
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.access import LOCAL


def file_of(data):
    return Turn(attach={"name": "a.bin", "data": data}).attach[0]


def saved(store, question, file):
    test_set = TestSet(name="Set", cases=[Case(turns=[Turn(ask=question, attach=file)])])
    return store.sets.create(Snapshot.of(test_set), agent=None, origin="edit", author=LOCAL)


@pytest.mark.parametrize("data", [b"", bytes(range(256)) * 1000], ids=["empty", "several rows"])
def test_a_file_goes_with_the_last_set_that_uses_it(store, data):
    reference = file_of(data).read_by(None)
    first, second = saved(store, "One", file_of(data)), saved(store, "Two", reference)
    store.sets.delete(first.id)
    assert store.files.read(reference) == data
    store.sets.delete(second.id)
    with pytest.raises(TurnproofError, match="is not here"):
        saved(store, "Three", reference)
    assert store.sets.current() == []


def test_an_upload_that_no_set_uses_is_kept_for_a_day(store):
    store.files.add([file_of(b"draft")])
    reference = file_of(b"draft").read_by(None)
    store.retention.delete_before(now())
    assert store.files.read(reference) == b"draft"
    with store.database.writing() as connection:
        connection.execute(tables.files.update().values(kept_until=now() - timedelta(minutes=1)))
    store.retention.delete_before(now())
    with pytest.raises(TurnproofError, match="is not here"):
        store.files.read(reference)


def test_damaged_content_is_never_given_out(store):
    saved(store, "One", file_of(b"12 euros"))
    with store.database.writing() as connection:
        connection.execute(tables.file_parts.update().values(data="AAEC"))
    with pytest.raises(TurnproofError, match=r"a\.bin"):
        store.files.read(file_of(b"12 euros").read_by(None))
