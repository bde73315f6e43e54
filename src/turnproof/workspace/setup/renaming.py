"""Renaming an agent that was set up in the browser or through the API.

An agent is known by its name alone. So all that the store keeps under the name moves in one transaction, and
then people's sign-ins, which are files.
"""

from contextlib import suppress

from turnproof.identity.profiles import Profile
from turnproof.identity.token_cache import TokenCache
from turnproof.model.errors import TurnproofError
from turnproof.workspace.access import LOCAL
from turnproof.workspace.actors import actor_of
from turnproof.workspace.connections import cache_owner, named_agent
from turnproof.workspace.fields import BadFields
from turnproof.workspace.names import spelling_problem, tidy_name
from turnproof.workspace.setup.setups import Setup, entry_to_change, find_setup, names_in_use
from turnproof.workspace.team.audit import record_renaming
from turnproof.workspace.workspace import Workspace


def rename_agent(workspace: Workspace, name: str, new_name: str) -> Setup:
    """Renames it. Its sets, runs, roles, schedules, webhooks and sign-ins follow. Raises `BadFields`."""
    entry_to_change(workspace, "agents", name)
    new_name = tidy_name(new_name)
    if new_name != name:
        if problem := _name_problem(workspace, name, new_name):
            raise BadFields([(("name",), problem)])
        workspace.store.connections.rename_agent(name, new_name)
        record_renaming(workspace, new_name, former_name=name)
        _move_sign_ins(workspace, name, new_name)
    return find_setup(workspace.acting_as(workspace.actor), "agents", new_name)  # with the roles read anew


def _name_problem(workspace: Workspace, name: str, new_name: str) -> str | None:
    if problem := spelling_problem(new_name):
        return problem
    others = names_in_use(workspace, "agents") - {name.casefold()}
    if new_name.casefold() in others or new_name in workspace.config.entries("agents"):
        return f'The name "{new_name}" is in use. Choose another.'
    if workspace.store.connections.has_history(new_name):
        return f'Runs or test sets of an earlier agent "{new_name}" are kept. Choose another name.'
    return None


def _move_sign_ins(workspace: Workspace, name: str, new_name: str) -> None:
    settings = None
    with suppress(TurnproofError):  # nobody can sign in to an agent whose settings cannot be read
        settings = named_agent(workspace, new_name).agent.own_profile()
    if not settings:
        return
    profile = Profile.model_validate(settings)
    for actor in (LOCAL, *map(actor_of, workspace.store.accounts.all())):
        owner = cache_owner(workspace.acting_as(actor))
        TokenCache(name, profile, owner).move_to(TokenCache(new_name, profile, owner))
