"""Merging into a stored set, and saying who a clash is with."""

from collections.abc import Mapping

from turnproof.model.errors import Conflict, TurnproofError
from turnproof.model.limits import MAX_CASES
from turnproof.model.merging import Merge
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet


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
