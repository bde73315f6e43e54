"""A snapshot being edited. Only the blocks that an edit touches are parsed and written again."""

from collections.abc import Collection, Sequence
from itertools import chain

from turnproof.model.testset import Case
from turnproof.store.snapshots import Snapshot, Snapshots, blocks_of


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
