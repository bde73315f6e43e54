"""How long results are kept. Without a period, they are kept until someone deletes them."""

from datetime import timedelta

from pydantic import Field

from turnproof.model.base import Model, now
from turnproof.model.text import count
from turnproof.workspace.fields import BadFields
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace

_LONGEST = 36_500


class Period(Model):
    """The retention period."""

    days: int | None
    runs_due: int = Field(description="How many runs ended longer ago, and are about to be deleted.")


def retention_period(workspace: Workspace) -> Period:
    """The period in force."""
    return preview_retention(workspace, workspace.store.retention.days())


def preview_retention(workspace: Workspace, days: int | None) -> Period:
    """What a period would delete now."""
    workspace.access.require_administrator()
    if days is None:
        return Period(days=None, runs_due=0)
    if not 1 <= days <= _LONGEST:
        raise BadFields([(("days",), f"The retention period must be 1 to {_LONGEST:,} days, not {days}.")])
    due = workspace.store.retention.count_ended_before(now() - timedelta(days))
    return Period(days=days, runs_due=due)


def set_retention(workspace: Workspace, days: int | None) -> Period:
    """Sets the period or removes it. Workers delete what is due within the hour."""
    period = preview_retention(workspace, days)
    workspace.store.retention.set_days(days)
    record(workspace, AuditEvent.CONFIGURED, f"Retention period: {count(days, 'day') if days else 'none'}")
    return period


def delete_expired(workspace: Workspace) -> list[str]:
    """Deletes what is older than the period, and gives the ids of the runs among it."""
    workspace.access.require_administrator()
    retention = workspace.store.retention
    days = retention.days()
    deleted = retention.delete_before(now() - timedelta(days)) if days else []
    if deleted:
        record(workspace, AuditEvent.DELETED, f"{count(len(deleted), 'run')} past the retention period")
    return deleted
