"""Importing one exported file a second time, after more edits.

The file still names the version that it was exported from, but its earlier edits are already merged. So the
store remembers what it held at each person's last import, and that is the base of their next merge.

Two cases need a question. The file may be another copy of the export, as when one was mailed to two
colleagues: then it lacks the earlier edits without anyone having taken them back. Or someone else may have
restored the exported version, which the file would undo.
"""

from collections.abc import Callable, Iterable
from typing import Any

from turnproof.model.merging import Difference, Merge, MergePlace
from turnproof.model.testset import TestSet
from turnproof.workspace.authoring.history import merge_sets, overlap


def doubts_about_copy(exported: TestSet, earlier: TestSet, file: TestSet) -> Callable[[Difference], bool]:
    """A test of whether a difference would overwrite an edit that was imported from another copy.

    A file may be another copy if it lacks more of the earlier edits than it has, and has edits elsewhere.
    """
    before, now = _edits(exported, earlier), _edits(exported, file)
    was_edited, is_edited = _overlapping(before), _overlapping(now)
    lacking = sum(not is_edited(place) for place in before)
    repeated = sum(place in now and now[place] == value for place, value in before.items())
    may_be_another_copy = lacking > repeated and not all(map(was_edited, now))
    return lambda difference: may_be_another_copy and was_edited(difference.place)


def _overlapping(places: Iterable[MergePlace]) -> Callable[[MergePlace], bool]:
    """A test of whether a place overlaps any of these."""
    by_case: dict[str | None, list[MergePlace]] = {}
    for place in places:
        by_case.setdefault(place.case_id, []).append(place)
    return lambda place: any(overlap(place, each) for each in by_case.get(place.case_id, ()))


def _edits(exported: TestSet, file: TestSet) -> dict[MergePlace, Any]:
    merge = Merge()
    merge_sets(merge, exported, file, exported)
    return {difference.place: difference.mine for difference in merge.applied}
