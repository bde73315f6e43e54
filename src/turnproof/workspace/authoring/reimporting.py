"""Importing one exported file a second time, after more edits.

The file still names the version that it was exported from, but its earlier edits are already merged. So the
store remembers what it held at each person's last import, and that is the base of their next merge.

Two cases need a question. The file may be another copy of the export, as when one was mailed to two
colleagues: then it lacks the earlier edits without anyone having taken them back. Or someone else may have
restored the exported version, which the file would undo.
"""

from collections.abc import Callable
from typing import Any

from turnproof.model.merging import Difference, Merge, Place
from turnproof.model.testset import TestSet
from turnproof.workspace.authoring.history import overlap
from turnproof.workspace.authoring.merging import merge_sets


def doubts_about_copy(exported: TestSet, earlier: TestSet, file: TestSet) -> Callable[[Difference], bool]:
    """A test of whether a difference would overwrite an edit that was imported from another copy.

    A file may be another copy if it lacks more of the earlier edits than it has, and has edits elsewhere.
    """
    before, now = _edits(exported, earlier), _edits(exported, file)
    lacking = sum(place not in now for place in before)
    repeated = sum(place in now and now[place] == value for place, value in before.items())
    edited: dict[str | None, list[Place]] = {}
    if lacking > repeated and any(place not in before for place in now):
        for place in before:
            edited.setdefault(place.case_id, []).append(place)

    def is_doubtful(difference: Difference) -> bool:
        return any(overlap(difference.place, place) for place in edited.get(difference.place.case_id, ()))

    return is_doubtful


def _edits(exported: TestSet, file: TestSet) -> dict[Place, Any]:
    merge = Merge()
    merge_sets(merge, exported, file, exported)
    return {difference.place: difference.mine for difference in merge.applied}
