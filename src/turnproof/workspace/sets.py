"""Finding and reading stored test sets."""

from turnproof.model.errors import NotFound, TurnproofError, suggest
from turnproof.model.limits import MAX_CASES
from turnproof.model.stored import StoredSet
from turnproof.model.testset import TestSet
from turnproof.workspace.access import Action
from turnproof.workspace.workspace import Workspace


def list_sets(workspace: Workspace, agent: str | None = None) -> list[StoredSet]:
    """The current version of each set that the actor may see. An agent's include those of no agent."""
    found = workspace.store.sets.current(workspace.access.visible_agents())
    return [
        stored.seen_by(workspace.actor.id)
        for stored in found
        if agent is None or stored.agent in (agent, None)
    ]


def find_set(workspace: Workspace, name_or_id: str, agent: str | None = None) -> StoredSet:
    """The current version of a set. Where agents have sets of one name, `agent` tells which is meant."""
    known = list_sets(workspace)
    found = [stored for stored in known if stored.id == name_or_id] or [
        s for s in known if s.name == name_or_id
    ]
    if len(found) > 1:
        found = [stored for stored in found if stored.agent == agent] or found
    if not found:
        advice = (
            suggest(name_or_id, {stored.name for stored in known})
            if known
            else "Check the name and the folder."
        )
        raise NotFound(f'There is no file or stored test set "{name_or_id}". {advice}')
    if len(found) > 1:
        ids = ", ".join(f"{stored.id} ({stored.agent})" for stored in found)
        raise TurnproofError(f'Several test sets are named "{name_or_id}". Give the id of one: {ids}.')
    return found[0]


def set_versions(workspace: Workspace, set_id: str) -> list[StoredSet]:
    """Every version of a set, newest first."""
    versions = workspace.store.sets.versions(find_set(workspace, set_id).id)
    return [version.seen_by(workspace.actor.id) for version in versions]


def read_set(workspace: Workspace, stored: StoredSet, first: int = 0, stop: int = MAX_CASES) -> TestSet:
    """A version's content, with its cases from `first` up to `stop`."""
    workspace.access.require(Action.VIEW, stored.agent)
    return workspace.store.snapshots.read(stored.snapshot, first, stop)
