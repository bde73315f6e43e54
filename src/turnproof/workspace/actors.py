"""Acting for someone who is not there, as background work does."""

from turnproof.workspace.access import LOCAL, Actor
from turnproof.workspace.workspace import Workspace


def actor_by_id(workspace: Workspace, actor_id: str) -> Actor:
    """Whoever a run or a schedule records, with the rights that they have now."""
    known = {actor.id: actor for actor in (LOCAL, workspace.actor)}
    return known.get(actor_id) or Actor(actor_id, actor_id)


def on_behalf_of(workspace: Workspace, actor_id: str) -> Workspace:
    """The workspace with its settings as they are now, and that person's rights."""
    workspace.refresh()
    return workspace.acting_as(actor_by_id(workspace, actor_id))
