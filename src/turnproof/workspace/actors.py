"""Finding the actor, with their current rights, for a request or for background work."""

from turnproof.store.accounts import Account
from turnproof.store.grants import GROUP
from turnproof.workspace.access import LOCAL, Actor
from turnproof.workspace.workspace import Workspace


def actor_of(account: Account, *, by_token: bool = False) -> Actor:
    """An account's holder."""
    groups = frozenset(GROUP + group for group in account.groups)
    administrator = account.administrator and not account.disabled
    return Actor(
        account.id, account.name, groups, administrator, disabled=account.disabled, by_token=by_token
    )


def actor_by_id(workspace: Workspace, actor_id: str) -> Actor:
    """Whoever a run or a schedule records, with the rights that they have now."""
    if actor_id == LOCAL.id:
        return LOCAL
    if account := workspace.store.accounts.get(actor_id):
        return actor_of(account)
    return workspace.actor if workspace.actor.id == actor_id else Actor(actor_id, actor_id)


def with_current_rights(workspace: Workspace) -> Workspace:
    """The workspace with its actor's rights read anew, for work that outlasts a request."""
    return on_behalf_of(workspace, workspace.actor.id)


def on_behalf_of(workspace: Workspace, actor_id: str) -> Workspace:
    """The workspace with its settings as they are now, and that person's rights."""
    workspace.refresh()
    return workspace.acting_as(actor_by_id(workspace, actor_id))
