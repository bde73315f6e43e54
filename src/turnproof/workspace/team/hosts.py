"""The hosts at which agents, judges, evidence sources, sign-in services and webhooks may be."""

import asyncio
from collections.abc import Iterable
from contextlib import AbstractContextManager

from turnproof.net.hosts import Guard, HostPolicy, canonical_rule
from turnproof.net.http import Http
from turnproof.store.database import StoreError
from turnproof.workspace.actors import actor_by_id
from turnproof.workspace.connections import entries
from turnproof.workspace.fields import BadFields
from turnproof.workspace.stored_settings import StoredEntry
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace

_MOST = 1000
_DEFAULT = ["*"]


def allowed_hosts(workspace: Workspace) -> list[str]:
    """The list, which is `*` until it is set."""
    workspace.access.require_administrator()
    return workspace.store.hosts.rules() or list(_DEFAULT)


def allow_hosts(workspace: Workspace, given: Iterable[str]) -> list[str]:
    """Replaces the list. Raises `BadFields`."""
    before = set(allowed_hosts(workspace))
    try:
        rules = {canonical_rule(entry.strip()) for entry in given if entry.strip()} or set(_DEFAULT)
    except ValueError as error:
        raise BadFields([(("hosts",), str(error))]) from None
    if len(rules) > _MOST:
        raise BadFields([(("hosts",), f"The list holds at most {_MOST:,} entries. Use *.example.com.")])
    if rules != before:
        workspace.store.hosts.replace(rules)
        changes = [
            *(f"+{rule}" for rule in sorted(rules - before)),
            *(f"-{r}" for r in sorted(before - rules)),
        ]
        record(workspace, AuditEvent.CONFIGURED, f"Allowed hosts: {' '.join(changes)}")
    return sorted(rules)


async def http_for(workspace: Workspace, agent: str | None) -> Http:
    """The connections for an agent and its evidence sources. The caller enters or closes them."""
    is_guarded = Guard.current is not None
    return Http(vouched=is_guarded and await asyncio.to_thread(_vouched_for, workspace, agent))


def _vouched_for(workspace: Workspace, agent: str | None) -> bool:
    """Whether an administrator chose an agent's addresses. They can change, so read them before asking."""
    entry = entries(workspace, "agents").get(agent or "")
    if isinstance(entry, StoredEntry):
        return actor_by_id(workspace, entry.kept.saved_by).administrator
    return entry is not None


def guarding_calls(workspace: Workspace) -> AbstractContextManager[None]:
    """Checks every outgoing call of this process against the current list of hosts."""
    hosts = workspace.store.hosts
    latest = HostPolicy(hosts.rules() or _DEFAULT)

    def policy() -> HostPolicy:
        nonlocal latest
        try:
            latest = HostPolicy(hosts.rules() or _DEFAULT)
        except StoreError as error:  # a restart of the database must not fail the conversations under way
            if not error.passing:
                raise
        return latest

    return Guard(policy).on_duty()
