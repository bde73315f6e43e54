"""Who changed what in a set. It is worked out from the versions, and only when a merge needs to know."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

from turnproof.model.merging import WHOLE_CASE, Merge, Place
from turnproof.model.stored import StoredSet
from turnproof.store.editable import Editable
from turnproof.workspace.access import Actor
from turnproof.workspace.workspace import Workspace


class History:
    """The saves of a set after the version `since`, up to the version `current`."""

    def __init__(self, workspace: Workspace, current: StoredSet, since: int = 1) -> None:
        self._store, self._current, self._since = workspace.store, current, since

    def last_to_change(self, part: Callable[[Editable], object]) -> StoredSet:
        """The latest version that changed some part of the set."""
        changing = (version for version, before, after in self._saves() if part(before) != part(after))
        return next(changing, self._current)

    def last_at(self, place: Place) -> StoredSet | None:
        """The latest version that changed a field, or added or deleted its case. None if none did."""
        changes = self._changes.get(place.case_id, [])
        return next((version for version, changed in changes if _overlap(place, changed)), None)

    @cached_property
    def _changes(self) -> dict[str | None, list[tuple[StoredSet, Place]]]:
        """By case id, newest first. Those of the settings and the order are under None."""
        changes: dict[str | None, list[tuple[StoredSet, Place]]] = {}
        for version, before, after in self._saves():
            for place in _changed_places(before, after):
                changes.setdefault(place.case_id, []).append((version, place))
        return changes

    def _saves(self) -> Iterator[tuple[StoredSet, Editable, Editable]]:
        """Each version with the content before and after it, newest first."""
        lineage = self._store.sets.lineage(self._current.id)
        after = Editable(self._store.snapshots, self._current.snapshot)
        for version, parent in pairwise(reversed(lineage)):
            if self._since < version.number <= self._current.number:
                before = Editable(self._store.snapshots, parent.snapshot)
                yield version, before, after
                after = before


def _changed_places(before: Editable, after: Editable) -> list[Place]:
    merge, ids = Merge(), before.ids_not_shared_with(after)
    merge.settings(before.settings, after.settings, before.settings)
    cases = before.cases(ids)
    merge.cases(cases, after.cases(ids), cases)
    merge.order(before.ids(), after.ids(), before.ids(), ())
    return [difference.place for difference in merge.applied]


def _overlap(one: Place, other: Place) -> bool:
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
