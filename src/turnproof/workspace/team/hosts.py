"""The hosts at which agents, judges, evidence sources, sign-in services and webhooks may be."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

from turnproof.net.hosts import Guard, HostPolicy, canonical_rule
from turnproof.store.database import StoreError
from turnproof.store.hosts import Hosts
from turnproof.workspace.fields import BadFields
from turnproof.workspace.team.audit import Event, record
from turnproof.workspace.workspace import Workspace

_MOST = 1000


def allowed_hosts(workspace: Workspace) -> list[str]:
    """The list. While it is empty, every host is allowed whose address is not link-local."""
    workspace.access.require_administrator()
    return Hosts(workspace.store.database).rules()


def allow_hosts(workspace: Workspace, entries: Iterable[str]) -> list[str]:
    """Replaces the list. Raises `BadFields`."""
    before = set(allowed_hosts(workspace))
    try:
        rules = {canonical_rule(entry.strip()) for entry in entries if entry.strip()}
    except ValueError as error:
        raise BadFields([(("hosts",), str(error))]) from None
    if len(rules) > _MOST:
        raise BadFields([(("hosts",), f"The list holds at most {_MOST:,} entries. Use *.example.com.")])
    if rules != before:
        Hosts(workspace.store.database).replace(rules)
        changes = [
            *(f"+{rule}" for rule in sorted(rules - before)),
            *(f"-{r}" for r in sorted(before - rules)),
        ]
        record(workspace, Event.CONFIGURED, f"Allowed hosts: {' '.join(changes)}")
    return sorted(rules)


def guarding_calls(workspace: Workspace) -> AbstractContextManager[None]:
    """Holds every outgoing call of this process to the list as it then stands."""
    hosts = Hosts(workspace.store.database)
    latest = HostPolicy(hosts.rules())

    def policy() -> HostPolicy:
        nonlocal latest
        try:
            latest = HostPolicy(hosts.rules())
        except StoreError as error:  # a restart of the database must not fail the conversations under way
            if not error.passing:
                raise
        return latest

    return Guard(policy).on_duty()
