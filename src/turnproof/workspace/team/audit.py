"""Who shared, overruled, deleted or administered what. Administrators read it, so it holds no reply."""

import logging
from enum import StrEnum
from secrets import token_hex

from turnproof.model.base import now
from turnproof.store.audit import AgentName, Audit, AuditEntry
from turnproof.workspace.workspace import Workspace

_FORMERLY = "Formerly "

log = logging.getLogger(__name__)


class AuditEvent(StrEnum):
    """What kind of thing was done."""

    SHARED = "shared"
    UNSHARED = "unshared"
    OVERRULED = "overruled"
    DELETED = "deleted"
    CONFIGURED = "configured"
    ACCOUNT = "account"
    TOKEN = "token"
    RENAMED = "renamed"

    @classmethod
    def _missing_(cls, value: object) -> AuditEvent | None:
        """A filter may name an event in any letter case."""
        return cls.__members__.get(str(value).upper())


def record(workspace: Workspace, event: AuditEvent, subject: str, agent: str | None = None) -> None:
    """Notes what the actor has just done. It blocks."""
    actor = workspace.actor
    name = "The server's machine" if actor.local else actor.name
    log.info(
        "audit", extra={"fields": {"actor": actor.id, "event": event, "agent": agent, "subject": subject}}
    )
    workspace.store.audit.add(AuditEntry(token_hex(8), now(), actor.id, name, event, agent, subject))


def record_renaming(workspace: Workspace, agent: str, former_name: str) -> None:
    """Notes an agent's new name. The log is never rewritten, so this is what leads to its earlier entries."""
    record(workspace, AuditEvent.RENAMED, _FORMERLY + former_name, agent)


def read_audit(
    workspace: Workspace,
    *,
    limit: int,
    offset: int = 0,
    event: str | None = None,
    agent: str | None = None,
    actor: str | None = None,
) -> tuple[list[AuditEntry], int]:
    """A page of the log, newest first, and its length. The filters ignore letter case."""
    workspace.access.require_administrator()
    audit = workspace.store.audit
    equal = {column: value.lower() for column, value in (("event", event), ("actor", actor)) if value}
    return audit.newest(equal, limit, offset, _names_of(audit, agent) if agent else None)


def _names_of(audit: Audit, agent: str) -> list[AgentName]:
    """The name as the log spells it, and the names that the agent had before."""
    # SQLite knows the letter case of ASCII alone, so names are compared here.
    names = [AgentName(name) for name in audit.agents() if name.casefold() == agent.strip().casefold()]
    renamings, _ = audit.newest({"event": AuditEvent.RENAMED})
    for renaming in renamings:
        if any(each.name == renaming.agent and renaming.at <= (each.until or renaming.at) for each in names):
            names.append(AgentName(renaming.subject.removeprefix(_FORMERLY), until=renaming.at))
    return names
