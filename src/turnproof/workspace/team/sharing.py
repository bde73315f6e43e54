"""Sharing agents and runs. Every call blocks."""

from dataclasses import dataclass
from typing import Literal

from turnproof.model.confirmation import RETRY_MARK
from turnproof.model.errors import Conflict, NotFound
from turnproof.model.run import Run, RunStatus
from turnproof.store.accounts import Account
from turnproof.store.grants import GROUP
from turnproof.store.runs import RunFilter
from turnproof.workspace.access import LOCAL, Action, Role
from turnproof.workspace.connections import choose_agent, every_entry
from turnproof.workspace.fields import BadFields
from turnproof.workspace.names import is_retired, retired_name
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.team.lost_access import end_forbidden_work
from turnproof.workspace.workspace import Workspace

_LONGEST_GROUP = 256


@dataclass(frozen=True, slots=True)
class Principal:
    """Someone with whom an agent can be shared."""

    id: str
    kind: Literal["person", "application", "group"]
    name: str
    detail: str


@dataclass(frozen=True, slots=True)
class Grant:
    """A role on an agent."""

    principal: Principal
    role: Role


def _principal(principal_id: str, account: Account | None) -> Principal:
    if principal_id.startswith(GROUP):
        return Principal(principal_id, "group", principal_id.removeprefix(GROUP), "group")
    if account is None:
        return Principal(principal_id, "person", principal_id, "unknown")
    kind: Literal["application", "person"] = "application" if account.kind == "application" else "person"
    return Principal(account.id, kind, account.name, account.detail + ", disabled" * account.disabled)


def _require_known(workspace: Workspace, agent: str) -> None:
    """Raises unless the agent is known. One that is gone counts, as its runs and sets can still be shared."""
    if not workspace.store.connections.has_history(agent):
        choose_agent(workspace, agent)


def list_grants(workspace: Workspace, agent: str) -> list[Grant]:
    """Who has which role on an agent, owners first."""
    workspace.access.require(Action.CONFIGURE, agent)
    roles = workspace.store.grants.on(agent)
    if not roles:
        _require_known(workspace, agent)
    roles.pop(LOCAL.id, None)  # it was connected in a one-person workspace, which is nobody here
    accounts = workspace.store.accounts.among(roles)
    grants = [Grant(_principal(each, accounts.get(each)), Role(role)) for each, role in roles.items()]
    return sorted(grants, key=lambda grant: (list(Role).index(grant.role), grant.principal.name.casefold()))


def list_principals(workspace: Workspace, agent: str) -> list[Principal]:
    """With whom an owner could share: everyone who has an account, and the groups that they are in."""
    workspace.access.require(Action.CONFIGURE, agent)
    accounts = [each for each in workspace.store.accounts.all() if not each.disabled]
    groups = sorted({GROUP + group for account in accounts for group in account.groups})
    return [*(_principal(each.id, each) for each in accounts), *(_principal(each, None) for each in groups)]


def share_agent(workspace: Workspace, agent: str, principal_id: str, role: Role) -> Grant:
    """Gives an account, by its id, or `group:NAME` a role, in place of any that it has."""
    workspace.access.require(Action.CONFIGURE, agent)
    _require_known(workspace, agent)
    account = workspace.store.accounts.get(principal_id)
    is_group = principal_id.startswith(GROUP) and 0 < len(principal_id) - len(GROUP) <= _LONGEST_GROUP
    if not (account or is_group):
        raise BadFields([(("principal",), "Choose a person or an application, or name a group.")])
    stored = {each.name for each in workspace.store.connections.of("agents")}
    if agent in stored and agent in workspace.config.entries("agents"):
        raise Conflict(f'"{agent}" in turnproof.yaml hides an agent that was set up here. Rename it there.')
    principal = _principal(principal_id, account)
    _give(workspace, agent, principal.id, role)
    record(workspace, AuditEvent.SHARED, f"With {principal.name} ({principal.detail}), as {role}", agent)
    return Grant(principal, role)


def unshare_agent(workspace: Workspace, agent: str, principal_id: str) -> None:
    """Takes a role away. Whoever is left with none has their runs stopped and their schedules paused."""
    principal = next(
        (g.principal for g in list_grants(workspace, agent) if g.principal.id == principal_id), None
    )
    if principal is None:
        raise NotFound(f"{agent} is not shared with them.")
    _give(workspace, agent, principal.id, None)
    record(workspace, AuditEvent.UNSHARED, f"With {principal.name} ({principal.detail})", agent)


def _give(workspace: Workspace, agent: str, principal_id: str, role: Role | None) -> None:
    keep = None if workspace.actor.administrator else Role.OWNER
    workspace.store.grants.give(agent, principal_id, role, keep=keep)
    end_forbidden_work(workspace, agent=agent)


def share_run(workspace: Workspace, run: Run, shared: bool) -> None:
    """Lets all who see the agent read the replies of a run and its retries, or only its starter."""
    workspace.access.require_sharing(run)
    if shared != run.shared:
        retries = workspace.store.runs.newest(RunFilter(prefix=run.id + RETRY_MARK))
        for each in (*retries, run):
            workspace.store.runs.update(each.id, shared=shared)
        record(workspace, AuditEvent.SHARED if shared else AuditEvent.UNSHARED, f"Run {run.id}", run.agent)


def starter_of(workspace: Workspace, run: Run) -> str:
    """The name of whoever started a run."""
    workspace.access.require(Action.VIEW, run.agent)
    account = workspace.store.accounts.get(run.started_by)
    return account.name if account else "the command line"


def absent_agents(workspace: Workspace) -> list[str]:
    """The names that are shared but no longer set up, as after an edit of turnproof.yaml."""
    workspace.access.require_administrator()
    absent = workspace.store.grants.agents().difference(every_entry(workspace, "agents"))
    return sorted(name for name in absent if not is_retired(name))


def retire_agent(workspace: Workspace, agent: str) -> str:
    """Frees the name of an agent that has left turnproof.yaml, and says under which its history is kept."""
    workspace.access.require_administrator()
    if agent in every_entry(workspace, "agents"):
        raise Conflict(f'"{agent}" is still set up. Delete it, or remove it from turnproof.yaml, first.')
    if not (agent in absent_agents(workspace) or workspace.store.connections.has_history(agent)):
        raise NotFound(f'Nothing is kept under the name "{agent}".')
    if workspace.store.runs.count(RunFilter([agent], status=RunStatus.RUNNING)):
        raise Conflict(f'A run of "{agent}" is under way. Stop it first.')
    workspace.store.grants.retire(agent, kept_as := retired_name(agent))
    record(workspace, AuditEvent.DELETED, f"The agent {agent}", agent)
    return kept_as
