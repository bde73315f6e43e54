"""An agent's schedules and webhooks."""

from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Form, Request, Response

from turnproof.api.dependencies import CurrentWorkspace, Site
from turnproof.api.errors import failure_of
from turnproof.model.errors import Forbidden, TurnproofError
from turnproof.model.sampling import Sampling
from turnproof.store.schedules import Schedule
from turnproof.web.operations import recurrence
from turnproof.web.rendering import redirect, render, url
from turnproof.web.shown_once import page_with_secret, redirect_with_secret
from turnproof.workspace.access import Action
from turnproof.workspace.connections import choose_agent, entries
from turnproof.workspace.operations import schedules, webhooks
from turnproof.workspace.operations.webhook_shapes import Shape
from turnproof.workspace.running.production_dataverse import has_dataverse
from turnproof.workspace.sets import list_sets
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/agents/{name:path}")
_REAL_CONVERSATIONS = "dataverse"
"""The choice that stands in the place of a set's id."""
Text = Annotated[str, Form()]
Tick = Annotated[bool, Form()]


def _page(request: Request, workspace: Workspace, name: str, status: int = 200, **more: Any) -> Response:
    listed = schedules.list_schedules(workspace, name)
    if not listed:
        choose_agent(workspace, name)
    context = {
        "agent": name,
        "schedules": listed,
        "own": {each.id for each in listed if schedules.is_own(workspace, each)},
        "makers": {each.id: schedules.maker_of(workspace, each) for each in listed},
        "next_times": {each.id: _in_own_zone(each) for each in listed},
        "webhooks": webhooks.list_webhooks(workspace, name)
        if workspace.access.may(Action.CONFIGURE, name)
        else None,
        "sets": {stored.id: stored.name for stored in list_sets(workspace, name)},
        "may_sample": workspace.access.may(Action.MONITOR, name) and has_dataverse(workspace, name),
        "REAL": _REAL_CONVERSATIONS,
        "profiles": list(entries(workspace, "profiles")),
        "time_zones": schedules.time_zones(),
        "recurrence": recurrence,
        "opened": None,
        "typed": {},
        "errors": {},
        "new_secret": None,
    }
    return render(request, workspace, "operations/schedules.html", status=status, **context | more)


def _in_own_zone(schedule: Schedule) -> str | None:
    """Its next time, on the clock that it was set by."""
    if schedule.next_at is None:
        return None
    moment = schedule.next_at.astimezone(ZoneInfo(schedule.time_zone))
    return f"{moment.day} {moment:%b %Y, %H:%M}"


def _again(request: Request, workspace: Workspace, name: str, error: TurnproofError, **form: Any) -> Response:
    """The page with its form open as it was typed."""
    if isinstance(error, Forbidden):
        raise error
    _, failure = failure_of(error)
    return _page(request, workspace, name, 422, errors=failure.fields or {"": failure.message}, **form)


def _back(name: str, notice: str | None) -> Response:
    return redirect(url("agents", name, "schedules"), notice)


@router.get("/schedules")
def schedules_page(request: Request, workspace: CurrentWorkspace, name: str) -> Response:
    """The page."""
    return page_with_secret(request, workspace, lambda secret: _page(request, workspace, name, 200, **secret))


@router.post("/schedules")
def add_schedule(
    request: Request,
    workspace: CurrentWorkspace,
    name: str,
    set_id: Text = "",
    repeats: Text = "",
    at: Text = "",
    cron: Text = "",
    time_zone: Text = "UTC",
    profile: Text = "",
    sample: Annotated[int, Form()] = 200,
    confirm: Tick = False,
) -> Response:
    """Adds a schedule."""
    subject = Sampling(sample=sample) if set_id == _REAL_CONVERSATIONS else set_id
    try:
        schedules.add_schedule(
            workspace,
            name,
            subject,
            recurrence.as_cron(repeats, at, cron),
            time_zone,
            profile,
            confirm=confirm,
        )
    except TurnproofError as error:
        when = {"repeats": repeats, "at": at, "cron": cron, "time_zone": time_zone}
        typed = {"set_id": set_id, "sample": sample, "profile": profile, "confirm": confirm, **when}
        return _again(request, workspace, name, error, opened="schedule", typed=typed)
    return _back(name, "Schedule added.")


@router.post("/schedules/{schedule_id}/pause")
def pause_schedule(
    workspace: CurrentWorkspace, name: str, schedule_id: str, paused: Tick = False
) -> Response:
    """Pauses a schedule, or lets it go on."""
    schedules.pause_schedule(workspace, name, schedule_id, paused)
    return _back(name, "Schedule paused." if paused else "Schedule resumed.")


@router.post("/schedules/{schedule_id}/delete")
def delete_schedule(workspace: CurrentWorkspace, name: str, schedule_id: str) -> Response:
    """Deletes a schedule."""
    schedules.delete_schedule(workspace, name, schedule_id)
    return _back(name, "Schedule deleted.")


@router.post("/webhooks")
def add_webhook(
    request: Request,
    workspace: CurrentWorkspace,
    site: Site,
    name: str,
    address: Text = "",
    only_regressions: Tick = False,
    shape: Annotated[Shape | None, Form()] = None,
) -> Response:
    """Adds a webhook, and shows its secret this once."""
    try:
        added = webhooks.add_webhook(
            workspace, name, address, only_regressions=only_regressions, shape=shape, site=site
        )
    except TurnproofError as error:
        typed = {"address": address, "only_regressions": only_regressions, "shape": shape}
        return _again(request, workspace, name, error, opened="webhook", typed=typed)
    return redirect_with_secret(request, workspace, url("agents", name, "schedules"), new_secret=added.secret)


@router.post("/webhooks/{webhook_id}/test")
async def test_webhook(workspace: CurrentWorkspace, name: str, webhook_id: str) -> Response:
    """Calls a webhook. Its row says what went wrong."""
    tried = await webhooks.try_webhook(workspace, name, webhook_id)
    return _back(name, None if tried.problem else f"{tried.host} took the test.")


@router.post("/webhooks/{webhook_id}/delete")
def delete_webhook(workspace: CurrentWorkspace, name: str, webhook_id: str) -> Response:
    """Deletes a webhook."""
    webhooks.delete_webhook(workspace, name, webhook_id)
    return _back(name, "Webhook deleted.")
