"""Accounts, API tokens, sharing, allowed hosts and the audit log."""

from typing import Literal

from fastapi import APIRouter, Depends
from pydantic import Field

from turnproof.api.dependencies import CurrentTeam, CurrentWorkspace, current_team
from turnproof.api.responses import Paged, Paging
from turnproof.api.runs import NamedRun
from turnproof.api.setups import Sharing
from turnproof.model.base import Model
from turnproof.store.accounts import Account
from turnproof.store.audit import AuditEntry
from turnproof.store.credentials import Credential
from turnproof.workspace.access import Role
from turnproof.workspace.team import accounts, audit, credentials, hosts, sharing
from turnproof.workspace.team.sharing import Grant, Principal

router = APIRouter(tags=["Teams"], dependencies=[Depends(current_team)])


class NewAccount(Model):
    """A person who has no account at the provider, or an application."""

    kind: Literal["local", "application"] = "local"
    login: str = Field(description="A user name, or the application's name.")
    name: str = Field("", description="What others see. By default, the same.")


class AccountChanges(Model):
    """What is left out stays as it is."""

    administrator: bool | None = None
    disabled: bool | None = Field(None, description="Ends their sessions, tokens, schedules and runs.")


class Invitation(Model):
    """Where a new person chooses a password, once, within a week."""

    url: str


class Granting(Model):
    """A role to give."""

    role: Role


class AllowedHosts(Model):
    """The hosts that may be called. `*`, or an empty list, allows every public address."""

    hosts: list[str] = Field(examples=[["*.example.com", "10.20.0.0/16"]])


@router.get("/accounts")
def list_accounts(workspace: CurrentWorkspace, paging: Paging) -> Paged[Account]:
    """People and applications."""
    return paging.of(accounts.list_accounts(workspace))


@router.post("/accounts", status_code=201)
def add_account(workspace: CurrentWorkspace, asked: NewAccount) -> Account:
    """Adds one, with no role. A person then needs an invitation."""
    return accounts.add_account(workspace, asked.kind, asked.login, asked.name)


@router.get("/accounts/{account_id}")
def get_account(workspace: CurrentWorkspace, account_id: str) -> Account:
    """An account. The caller's own is `me`."""
    return credentials.own_or_administered(workspace, account_id)


@router.patch("/accounts/{account_id}")
def change_account(workspace: CurrentWorkspace, account_id: str, asked: AccountChanges) -> Account:
    """Disables or enables it, or changes whether it administers the server."""
    return accounts.change_account(workspace, account_id, **dict(asked))


@router.post("/accounts/{account_id}/invitation", status_code=201)
def invite(workspace: CurrentWorkspace, team: CurrentTeam, account_id: str) -> Invitation:
    """A link for someone who has no password yet. It replaces any earlier one."""
    return Invitation(url=team.invitation(accounts.invite(workspace, account_id)))


@router.delete("/accounts/{account_id}/sessions", status_code=204)
def close_sessions(workspace: CurrentWorkspace, account_id: str) -> None:
    """Signs them out of every browser."""
    credentials.close_sessions(workspace, account_id)


@router.get("/accounts/{account_id}/tokens")
def list_tokens(workspace: CurrentWorkspace, account_id: str, paging: Paging) -> Paged[Credential]:
    """Its API tokens, without their secrets. They are made in the browser or on the command line."""
    return paging.of(credentials.list_tokens(workspace, account_id))


@router.delete("/accounts/{account_id}/tokens/{token_id}", status_code=204)
def revoke_token(workspace: CurrentWorkspace, account_id: str, token_id: str) -> None:
    """Ends a token at once."""
    credentials.revoke_token(workspace, account_id, token_id)


@router.get("/agents/{name:path}/grants")
def list_grants(workspace: CurrentWorkspace, name: str, paging: Paging) -> Paged[Grant]:
    """Who has which role on an agent."""
    return paging.of(sharing.list_grants(workspace, name))


@router.get("/agents/{name:path}/principals")
def list_principals(workspace: CurrentWorkspace, name: str, paging: Paging) -> Paged[Principal]:
    """The people, applications and known groups with whom it can be shared."""
    return paging.of(sharing.list_principals(workspace, name))


@router.put("/agents/{name:path}/grants/{principal:path}")
def share_agent(workspace: CurrentWorkspace, name: str, principal: str, asked: Granting) -> Grant:
    """Gives an account, by its id, or `group:NAME` a role, in place of any that it has."""
    return sharing.share_agent(workspace, name, principal, asked.role)


@router.delete("/agents/{name:path}/grants/{principal:path}", status_code=204)
def unshare_agent(workspace: CurrentWorkspace, name: str, principal: str) -> None:
    """Takes a role away."""
    sharing.unshare_agent(workspace, name, principal)


@router.put("/runs/{run_id}/sharing")
def share_run(workspace: CurrentWorkspace, run: NamedRun, asked: Sharing) -> Sharing:
    """Lets all who see the agent read the run's replies, or only its starter."""
    sharing.share_run(workspace, run, asked.shared)
    return asked


@router.get("/hosts")
def get_hosts(workspace: CurrentWorkspace) -> AllowedHosts:
    """The hosts that the server and its workers may call."""
    return AllowedHosts(hosts=hosts.allowed_hosts(workspace))


@router.put("/hosts")
def set_hosts(workspace: CurrentWorkspace, asked: AllowedHosts) -> AllowedHosts:
    """Replaces the list. Runs under way obey it within a minute."""
    return AllowedHosts(hosts=hosts.allow_hosts(workspace, asked.hosts))


@router.get("/audit")
def read_audit(
    workspace: CurrentWorkspace,
    paging: Paging,
    event: audit.AuditEvent | None = None,
    agent: str | None = None,
    actor: str | None = None,
) -> Paged[AuditEntry]:
    """The audit log, newest first. Filters ignore letter case, and `agent` takes in its former names."""
    which: dict[str, str | None] = {"event": event, "agent": agent, "actor": actor}
    entries, total = audit.read_audit(workspace, limit=paging.limit, offset=paging.offset, **which)
    return Paged(items=entries, page=paging.page(total))
