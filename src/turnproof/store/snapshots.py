"""Test sets frozen under the digest of their content, in blocks so that a part can be read alone."""

from dataclasses import dataclass
from hashlib import blake2b

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from turnproof.model.limits import MAX_CASES
from turnproof.model.testset import Case, TestSet
from turnproof.store.database import Database
from turnproof.store.tables import runs, set_versions, snapshot_blocks, snapshots

_BLOCK = 200
_CASES = TypeAdapter(list[Case])
SNAPSHOT_LOCK = "snapshots"
"""Held while a snapshot gains or loses its users."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A test set, ready to store."""

    id: str
    test_set: TestSet
    head: str
    blocks: list[bytes]

    @classmethod
    def of(cls, test_set: TestSet) -> "Snapshot":
        """Freezes a set, first giving its cases their ids."""
        cases = test_set.identify().cases
        head = test_set.model_dump_json(exclude={"cases"}, exclude_defaults=True)
        blocks = [
            _CASES.dump_json(cases[n : n + _BLOCK], exclude_defaults=True)
            for n in range(0, len(cases), _BLOCK)
        ]
        digest = blake2b(head.encode(), digest_size=16)
        for block in blocks:
            digest.update(block)
        return cls(digest.hexdigest(), test_set, head, blocks)

    def save(self, connection: Connection) -> None:
        """Stores it, unless it is there."""
        if connection.scalar(select(snapshots.c.id).where(snapshots.c.id == self.id)):
            return
        connection.execute(snapshots.insert().values(id=self.id, head=self.head))
        rows = [
            {"snapshot": self.id, "first": n * _BLOCK, "cases": block.decode()}
            for n, block in enumerate(self.blocks)
        ]
        if rows:
            connection.execute(snapshot_blocks.insert(), rows)


def delete_unused_snapshots(connection: Connection) -> None:
    """Removes those that no run and no version of a set refers to."""
    used = select(runs.c.snapshot).union(select(set_versions.c.snapshot))
    connection.execute(snapshots.delete().where(snapshots.c.id.not_in(used)))


class Snapshots:
    """Reads frozen sets."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, snapshot: str, first: int = 0, stop: int = MAX_CASES) -> TestSet:
        """The set, with the cases from `first` up to `stop`."""
        start = first - first % _BLOCK
        blocks = snapshot_blocks.c
        query = select(blocks.cases).where(
            blocks.snapshot == snapshot, blocks.first >= start, blocks.first < stop
        )
        with self._database.reading() as connection:
            head = connection.execute(select(snapshots.c.head).where(snapshots.c.id == snapshot)).scalar_one()
            texts = connection.scalars(query.order_by(blocks.first)).all()
        test_set = TestSet.model_validate_json(head)
        test_set.cases = [case for text in texts for case in _CASES.validate_json(text)][
            first - start : stop - start
        ]
        return test_set
