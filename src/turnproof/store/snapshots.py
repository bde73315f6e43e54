"""Test sets frozen under the digest of their content, in blocks that can be read and changed alone.

A run keeps the exact set that it ran, and every save of a set is a version. Storing the cases in blocks lets
versions share what did not change, so editing one case of a large set writes one block. `Editable` is the
view of a set that such an edit works on.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlalchemy import Connection, exists, select

from turnproof.model.attachments import Attachment
from turnproof.model.base import MAX_CASES
from turnproof.model.errors import NotFound
from turnproof.model.testset import Case, TestSet, attached_in
from turnproof.store import tables
from turnproof.store.database import DamagedData, Database
from turnproof.store.files import SNAPSHOT_LOCK as SNAPSHOT_LOCK
from turnproof.store.files import delete_unused_files, save_files_of_blocks

_BLOCK = 200
_ATTACH = b'"attach":'
_CASES = TypeAdapter(list[Case])
_IDS = TypeAdapter(list[str])
_PLACES, _BLOCKS = tables.snapshot_blocks.c, tables.blocks.c


@dataclass(frozen=True, slots=True)
class Block:
    """Some cases that stand together, as JSON."""

    digest: str
    ids: list[str]
    text: bytes
    files: Sequence[Attachment] = ()
    """What the cases of a new block attach, with any contents that they carry."""

    def attached(self) -> list[Attachment]:
        """The files that its cases attach."""
        return list(self.files) or (attached_in(self.cases()) if _ATTACH in self.text else [])

    def cases(self) -> list[Case]:
        """Its cases."""
        return _CASES.validate_json(self.text)


def blocks_of(cases: Sequence[Case]) -> list[Block]:
    """Cases that have their ids, in blocks. A block may grow to twice the usual size before it is split."""
    blocks, size = [], _BLOCK if len(cases) >= 2 * _BLOCK else 2 * _BLOCK
    for some in (list(cases[n : n + size]) for n in range(0, len(cases), size)):
        text = _CASES.dump_json(some, exclude_defaults=True)
        files = attached_in(some) if _ATTACH in text else []
        blocks.append(Block(_digest_of(text), [case.id or "" for case in some], text, files))
    return blocks


def _digest_of(text: bytes) -> str:
    return blake2b(text, digest_size=16).hexdigest()


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A test set, ready to store."""

    id: str
    test_set: TestSet
    """For its settings. The cases that count are those in the blocks."""
    head: str
    blocks: list[Block]

    @classmethod
    def of(cls, test_set: TestSet) -> Snapshot:
        """Freezes a set, first giving its cases their ids."""
        return cls.of_blocks(test_set, blocks_of(test_set.identify().cases))

    @classmethod
    def of_blocks(cls, settings: TestSet, blocks: list[Block]) -> Snapshot:
        """Freezes a set's settings with some blocks. The id does not depend on where blocks end."""
        head = settings.model_dump_json(exclude={"cases"}, exclude_defaults=True)
        digest = blake2b(head.encode(), digest_size=16)
        for block in blocks:
            digest.update(b"," + block.text[1:-1])
        return cls(digest.hexdigest(), settings, head, blocks)

    @property
    def cases(self) -> int:
        """How many cases it holds."""
        return sum(len(block.ids) for block in self.blocks)

    def save(self, connection: Connection) -> None:
        """Stores it, unless it is there."""
        if connection.scalar(select(tables.snapshots.c.id).where(tables.snapshots.c.id == self.id)):
            return
        connection.execute(tables.snapshots.insert().values(id=self.id, head=self.head))
        digests = [block.digest for block in self.blocks]
        there = set(connection.scalars(select(_BLOCKS.digest).where(_BLOCKS.digest.in_(digests))))
        new, places, first = [], [], 0
        for block in self.blocks:
            if block.digest not in there:
                ids = to_json(block.ids).decode()
                new.append({"digest": block.digest, "ids": ids, "cases": block.text.decode()})
            stop = first + len(block.ids)
            places.append({"snapshot": self.id, "first": first, "stop": stop, "block": block.digest})
            first = stop
        for table, rows in ((tables.blocks, new), (tables.snapshot_blocks, places)):
            if rows:
                connection.execute(table.insert(), rows)
        new_blocks = (block for block in self.blocks if block.digest not in there)
        if attached := {block.digest: files for block in new_blocks if (files := block.attached())}:
            save_files_of_blocks(connection, attached)


def delete_unused_snapshots(connection: Connection) -> None:
    """Removes those that no run, version of a set or imported file refers to, and their blocks and files."""
    used = select(tables.runs.c.snapshot).union(
        select(tables.set_versions.c.snapshot), select(tables.imported_files.c.snapshot)
    )
    if connection.execute(tables.snapshots.delete().where(tables.snapshots.c.id.not_in(used))).rowcount:
        connection.execute(tables.blocks.delete().where(~exists().where(_PLACES.block == _BLOCKS.digest)))
    delete_unused_files(connection)


class Snapshots:
    """Reads frozen sets."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, snapshot: str, first: int = 0, stop: int = MAX_CASES) -> TestSet:
        """The set, with the cases from `first` up to `stop`."""
        test_set, start, blocks = self.read_blocks(snapshot, first, stop)
        test_set.cases = [case for block in blocks for case in block.cases()][first - start : stop - start]
        return test_set

    def ids(self, snapshot: str) -> list[str]:
        """The ids of a run's cases, in order."""
        query = (
            select(_PLACES.first, _PLACES.stop, self._database.as_bytes(_BLOCKS.ids))
            .join_from(tables.snapshot_blocks, tables.blocks)
            .where(_PLACES.snapshot == snapshot)
            .order_by(_PLACES.first)
        )
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        found = list(chain.from_iterable(self._ids_in(snapshot, *row) for row in rows))
        if not found:
            raise NotFound("The run was deleted.")
        return found

    def read_blocks(
        self, snapshot: str, first: int = 0, stop: int = MAX_CASES
    ) -> tuple[TestSet, int, list[Block]]:
        """The set without its cases, where the blocks that hold some of them start, and those blocks."""
        query = (
            select(
                *_PLACES["first", "stop"],
                _BLOCKS.digest,
                *map(self._database.as_bytes, _BLOCKS["ids", "cases"]),
            )
            .join_from(tables.snapshot_blocks, tables.blocks)
            .where(_PLACES.snapshot == snapshot, _PLACES.stop > first, _PLACES.first < stop)
            .order_by(_PLACES.first)
        )
        with self._database.reading() as connection:
            rows: Sequence[Any] = connection.execute(query).all()
            head = connection.scalar(select(tables.snapshots.c.head).where(tables.snapshots.c.id == snapshot))
        if head is None:
            raise NotFound("The test set was deleted.")
        blocks = []
        for start, end, digest, ids, text in rows:
            if _digest_of(text) != digest:
                raise self._damaged(snapshot, f"cases {start + 1} to {end}")
            blocks.append(Block(digest, self._ids_in(snapshot, start, end, ids), text))
        try:
            return TestSet.model_validate_json(head), rows[0].first if rows else first, blocks
        except ValueError:
            raise self._damaged(snapshot, "the settings") from None

    def damage(self) -> Iterator[DamagedData]:
        """Reads every frozen set, and gives an error for each that is damaged."""
        with self._database.reading() as connection:
            snapshots = connection.scalars(select(tables.snapshots.c.id)).all()
        for snapshot in snapshots:
            try:
                self.read_blocks(snapshot)
            except DamagedData as error:
                yield error
            except NotFound:
                continue  # it was deleted meanwhile

    def _ids_in(self, snapshot: str, first: int, stop: int, ids: bytes) -> list[str]:
        try:
            return _IDS.validate_json(ids)
        except ValueError:
            raise self._damaged(snapshot, f"cases {first + 1} to {stop}") from None

    def _damaged(self, snapshot: str, part: str) -> DamagedData:
        """An error that names the newest runs of the frozen set, or else the set that it is a version of."""
        runs, versions = tables.runs.c, tables.set_versions.c
        newest = select(runs.id).where(runs.snapshot == snapshot).order_by(runs.started_at.desc()).limit(5)
        named = select(tables.sets.c.name, versions.number).join_from(tables.set_versions, tables.sets)
        with self._database.reading() as connection:
            users = [f"run {run_id}" for run_id in connection.scalars(newest)]
            version = connection.execute(named.where(versions.snapshot == snapshot)).first()
        if version and not users:
            users = [f'"{version.name}", version {version.number}']
        return DamagedData(f"The test set of {', '.join(users) or 'an import'} ({part})")


class Editable:
    """A set's settings, and its cases by id."""

    def __init__(self, snapshots: Snapshots, snapshot: str) -> None:
        self.settings, _, self._blocks = snapshots.read_blocks(snapshot)

    def ids(self) -> list[str]:
        """The ids of the cases, in order."""
        return list(chain.from_iterable(block.ids for block in self._blocks))

    def cases(self, ids: Collection[str]) -> dict[str, Case]:
        """The cases that have these ids, in the order of the set."""
        wanted = set(ids)
        holding = (block for block in self._blocks if not wanted.isdisjoint(block.ids))
        return {case.id: case for block in holding for case in block.cases() if case.id and case.id in wanted}

    def ids_not_shared_with(self, other: Editable) -> set[str]:
        """The ids in the blocks that only one of the two has. All other cases are the same in both."""
        shared = {block.digest for block in self._blocks} & {block.digest for block in other._blocks}
        blocks = [block for block in self._blocks + other._blocks if block.digest not in shared]
        return {case_id for block in blocks for case_id in block.ids}

    def replace(self, changes: dict[str, Sequence[Case]]) -> None:
        """Puts any number of cases in the place of each of some ids."""
        blocks = []
        for block in self._blocks:
            if changes.keys().isdisjoint(block.ids):
                blocks.append(block)
            else:
                blocks += blocks_of(
                    [new for old in block.cases() for new in changes.get(old.id or "", [old])]
                )
        self._blocks = blocks

    def insert(self, position: int, cases: Sequence[Case]) -> None:
        """Puts cases at a position from 0, or at the end if there are not so many."""
        if ids := self.ids():
            neighbour = ids[min(position, len(ids) - 1)]
            kept = self.cases([neighbour])[neighbour]
            self.replace({neighbour: [*cases, kept] if position < len(ids) else [kept, *cases]})
        else:
            self._blocks = blocks_of(cases)

    def freeze(self) -> Snapshot:
        """The set as it now stands."""
        return Snapshot.of_blocks(self.settings, self._blocks)
