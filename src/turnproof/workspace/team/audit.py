"""Who shared, overruled, deleted or administered what. Administrators read it, so it holds no reply."""

import logging
from enum import StrEnum
from secrets import token_hex

from turnproof.model.base import now
from turnproof.store.audit import Audit, AuditEntry
from turnproof.workspace.workspace import Workspace

log = logging.getLogger(__name__)


class Event(StrEnum):
    """What kind of thing was done."""

    SHARED = "shared"
    UNSHARED = "unshared"
    OVERRULED = "overruled"
    DELETED = "deleted"
    CONFIGURED = "configured"
    ACCOUNT = "account"
    TOKEN = "token"


def record(workspace: Workspace, event: Event, subject: str, agent: str | None = None) -> None:
    """Notes what the actor has just done. It blocks."""
    actor = workspace.actor
    name = "The server's machine" if actor.local else actor.name
    log.info(
        "audit", extra={"fields": {"actor": actor.id, "event": event, "agent": agent, "subject": subject}}
    )
    Audit(workspace.store.database).add(
        AuditEntry(token_hex(8), now(), actor.id, name, event, agent, subject)
    )


def read_audit(
    workspace: Workspace, *, limit: int, offset: int = 0, **equal: str | None
) -> tuple[list[AuditEntry], int]:
    """A page of the log, newest first, perhaps of one `event`, `agent` or `actor`, and its length."""
    workspace.access.require_administrator()
    given = {column: value for column, value in equal.items() if value}
    return Audit(workspace.store.database).newest(given, limit, offset)
