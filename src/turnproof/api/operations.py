"""Schedules, webhooks and the retention period."""

from fastapi import APIRouter
from pydantic import Field

from turnproof.api.dependencies import CurrentWorkspace, Site
from turnproof.api.responses import Paged, Paging
from turnproof.model.base import Model
from turnproof.model.sampling import Sampling
from turnproof.store.schedules import Schedule
from turnproof.workspace.fields import BadFields
from turnproof.workspace.operations import retention, schedules, webhooks
from turnproof.workspace.operations.retention import Period
from turnproof.workspace.operations.webhook_shapes import Shape
from turnproof.workspace.operations.webhooks import NewWebhook, Webhook

router = APIRouter(tags=["Operations"])


class Scheduling(Model):
    """What to run, and when."""

    set_id: str | None = Field(None, description="A stored test set. Each run takes its current version.")
    production: Sampling | None = Field(
        None, description="Or else, real conversations to grade. By default, all since the last turn."
    )
    cron: str = Field(description="Minute, hour, day, month and weekday.", examples=["0 6 * * mon-fri"])
    time_zone: str = Field("UTC", examples=["Europe/Paris"])
    profile: str | None = Field(None, description="The identity to test as.")
    confirm: bool = Field(False, description="Send again the cases that flipped since the run before.")


class Pausing(Model):
    """Whether a schedule rests."""

    paused: bool


class Subscribing(Model):
    """Where to post when a run ends."""

    url: str = Field(description="It is stored encrypted, and never shown again.")
    only_regressions: bool = Field(False, description="Only when a case that passed last time fails or errs.")
    shape: Shape | None = Field(None, description="By default, the one that the address's service takes.")


class Keeping(Model):
    """For how long runs are kept."""

    days: int | None = Field(description="With null, until someone deletes them.")


@router.get("/agents/{name:path}/schedules")
def list_schedules(workspace: CurrentWorkspace, name: str, paging: Paging) -> Paged[Schedule]:
    """An agent's schedules. One that is paused has no `next_at`."""
    return paging.of(schedules.list_schedules(workspace, name))


@router.post("/agents/{name:path}/schedules", status_code=201)
def add_schedule(workspace: CurrentWorkspace, name: str, asked: Scheduling) -> Schedule:
    """Runs a test set at set times, as the caller, for as long as they may run the agent."""
    subject = asked.production or asked.set_id
    if subject is None or (asked.production and asked.set_id):
        raise BadFields([(("set_id",), "Give either set_id or production.")])
    return schedules.add_schedule(
        workspace, name, subject, asked.cron, asked.time_zone, asked.profile, confirm=asked.confirm
    )


@router.patch("/agents/{name:path}/schedules/{schedule_id}")
def pause_schedule(workspace: CurrentWorkspace, name: str, schedule_id: str, asked: Pausing) -> Schedule:
    """Pauses a schedule, or lets it go on from now."""
    return schedules.pause_schedule(workspace, name, schedule_id, asked.paused)


@router.delete("/agents/{name:path}/schedules/{schedule_id}", status_code=204)
def delete_schedule(workspace: CurrentWorkspace, name: str, schedule_id: str) -> None:
    """Deletes a schedule. Its runs are kept."""
    schedules.delete_schedule(workspace, name, schedule_id)


@router.get("/agents/{name:path}/webhooks")
def list_webhooks(workspace: CurrentWorkspace, name: str, paging: Paging) -> Paged[Webhook]:
    """An agent's webhooks, with how each was last answered."""
    return paging.of(webhooks.list_webhooks(workspace, name))


@router.post("/agents/{name:path}/webhooks", status_code=201)
def add_webhook(workspace: CurrentWorkspace, site: Site, name: str, asked: Subscribing) -> NewWebhook:
    """Posts a run's status and figures to an address when it ends. The signing secret is given only now."""
    return webhooks.add_webhook(
        workspace, name, asked.url, only_regressions=asked.only_regressions, shape=asked.shape, site=site
    )


@router.post("/agents/{name:path}/webhooks/{webhook_id}/test")
async def test_webhook(workspace: CurrentWorkspace, name: str, webhook_id: str) -> Webhook:
    """Posts an event of the type `test`. If that fails, `problem` says why."""
    return await webhooks.try_webhook(workspace, name, webhook_id)


@router.delete("/agents/{name:path}/webhooks/{webhook_id}", status_code=204)
def delete_webhook(workspace: CurrentWorkspace, name: str, webhook_id: str) -> None:
    """Deletes a webhook with its secrets."""
    webhooks.delete_webhook(workspace, name, webhook_id)


@router.get("/retention")
def get_retention(workspace: CurrentWorkspace) -> Period:
    """For how long runs are kept."""
    return retention.retention_period(workspace)


@router.put("/retention")
def set_retention(workspace: CurrentWorkspace, asked: Keeping) -> Period:
    """Sets the period. Runs that ended longer ago are deleted within the hour."""
    return retention.set_retention(workspace, asked.days)
