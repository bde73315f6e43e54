"""Taking back what one version of a set changed, while all that was saved after it stays."""

from itertools import pairwise

from turnproof.model.errors import Conflict
from turnproof.model.merging import Merge
from turnproof.model.stored import StoredSet
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.editing import get_set
from turnproof.workspace.authoring.history import History, merge_sets
from turnproof.workspace.sets import read_set
from turnproof.workspace.workspace import Workspace


def undo_version(workspace: Workspace, set_id: str, number: int) -> StoredSet:
    """Saves a version without that one's changes. Raises `Conflict` if a later one changed the same field."""
    undone = get_set(workspace, set_id, number)
    workspace.access.require(Action.EDIT_SETS, undone.agent)
    sets = workspace.store.sets
    parents = {version.number: parent for parent, version in pairwise(sets.lineage(set_id))}
    if number not in parents:
        raise Conflict(f'Version {number} of "{undone.name}" changed no earlier one, so it cannot be undone.')
    after, before = read_set(workspace, undone), read_set(workspace, parents[number])
    while True:
        current, merge = get_set(workspace, set_id), Merge()
        merged = merge_sets(merge, after, before, read_set(workspace, current))
        if merge.clashes:
            by = History(workspace, current, number).last_at(merge.clashes[0].place) or current
            raise Conflict(
                f"Version {number} cannot be undone: {by.author} changed the same thing in version "
                f"{by.number}. Nothing was saved."
            )
        try:
            return sets.update(
                set_id, Snapshot.of(merged), based_on=current.number, origin="edit", author=workspace.actor
            )
        except Conflict:  # another save got in between, so the merge is made again
            continue
