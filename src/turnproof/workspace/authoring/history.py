"""Merging whole sets, and finding who made the change that an edit clashes with.

No log of changes is stored. `History` works them out by comparing versions, and only when a merge needs to
know.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from turnproof.model.base import MAX_CASES
from turnproof.model.errors import Conflict, TurnproofError
from turnproof.model.merging import WHOLE_CASE, Difference, Merge, MergePlace
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet
from turnproof.store.snapshots import Editable
from turnproof.workspace.access import Actor
from turnproof.workspace.workspace import Workspace


class EditClash(Conflict):
    """Someone changed the same field meanwhile. It carries what an editor needs for a second try."""

    def __init__(self, what: str, by: StoredSet, merged: Case | TestSet | None = None) -> None:
        super().__init__(
            f'Someone changed {what} meanwhile: {by.author} saved version {by.number} of "{by.name}". '
            "Nothing was saved. Look at that version, then save yours again."
        )
        self.by = by
        """The version that changed it, which need not be the latest."""
        self.merged = merged
        """The case or the settings with both people's changes, and the editor's own where they clash."""


def merge_sets(merge: Merge, base: TestSet, mine: TestSet, theirs: TestSet) -> TestSet:
    """The merge of three whole sets, whose cases all have ids."""
    sides = [_by_id(side) for side in (base, mine, theirs)]
    merged = merge.settings(base, mine, theirs)
    cases = merge.cases(*sides)
    if len(cases) > MAX_CASES:
        raise TurnproofError(
            f"Together that would be more than {MAX_CASES:,} cases, which is all a set holds."
        )
    base_ids, my_ids, their_ids = map(list, sides)
    merged.cases = [cases[case_id] for case_id in merge.order(base_ids, my_ids, their_ids, cases)]
    return merged


def _by_id(test_set: TestSet) -> Mapping[str, Case]:
    return {case.id or "": case for case in test_set.cases}


class History:
    """The saves of a set after the version `since`, up to the version `current`."""

    def __init__(self, workspace: Workspace, current: StoredSet, since: int = 1) -> None:
        self._store, self._current, self._since = workspace.store, current, since
        self._viewer = workspace.actor

    def last_to_change(self, part: Callable[[Editable], object]) -> StoredSet:
        """The latest version that changed some part of the set."""
        changing = (version for version, before, after in self._saves() if part(before) != part(after))
        return next(changing, self._current)

    def last_at(self, place: MergePlace) -> StoredSet | None:
        """The latest version that changed a field, or added or deleted its case. None if none did."""
        changes = self._changes.get(place.case_id, [])
        return next((version for version, change in changes if overlap(place, change.place)), None)

    def last_undone_by(self, difference: Difference) -> StoredSet | None:
        """The latest version whose change would be lost by taking "mine" in a difference."""
        version = self.last_at(difference.place)
        is_addition = difference.place.field == WHOLE_CASE and difference.theirs is None
        if version is None and is_addition:  # from a file without ids, a deleted case has a new one
            return self._deletions.get(difference.mine.turns[0].said)
        return version

    @cached_property
    def _changes(self) -> dict[str | None, list[tuple[StoredSet, Difference]]]:
        """By case id, newest first. Those of the settings and the order are under None."""
        changes: dict[str | None, list[tuple[StoredSet, Difference]]] = {}
        for version, before, after in self._saves():
            for change in _differences(before, after):
                changes.setdefault(change.place.case_id, []).append((version, change))
        return changes

    @cached_property
    def _deletions(self) -> dict[str, StoredSet]:
        """For each case that is gone, by its first question, the version that deleted it."""
        latest = (changes[0] for changes in self._changes.values())
        return {
            change.theirs.turns[0].said: version
            for version, change in latest
            if change.place.field == WHOLE_CASE and change.mine is None
        }

    def _saves(self) -> Iterator[tuple[StoredSet, Editable, Editable]]:
        """Each version with the content before and after it, newest first."""
        lineage = self._store.sets.lineage(self._current.id)
        after = Editable(self._store.snapshots, self._current.snapshot)
        for version, parent in pairwise(reversed(lineage)):
            if self._since < version.number <= self._current.number:
                before = Editable(self._store.snapshots, parent.snapshot)
                yield version.seen_by(self._viewer.id), before, after
                after = before


def _differences(before: Editable, after: Editable) -> list[Difference]:
    merge, ids = Merge(), before.ids_not_shared_with(after)
    merge.settings(before.settings, after.settings, before.settings)
    cases = before.cases(ids)
    merge.cases(cases, after.cases(ids), cases)
    merge.order(before.ids(), after.ids(), before.ids(), ())
    return merge.applied


def overlap(one: MergePlace, other: MergePlace) -> bool:
    """Whether two places of one case are the same, or one lies within the other."""
    fields = (one.field, other.field)
    if one == other or WHOLE_CASE in fields:
        return True
    return "turns" in fields and (one.turn is not None or other.turn is not None)


def saved_by(actor: Actor, version: StoredSet) -> bool:
    """Whether the actor saved a version. Without an account on record, that is sure only for one person."""
    if version.author_id is None:
        return actor.local and version.author == actor.name
    return version.author_id == actor.id
