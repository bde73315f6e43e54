"""Telling webhooks of runs that have ended, and of schedules that could not start one.

An event holds a status and figures, and no word of a case. It is built once, as a `WebhookCall`. The job
queue keeps that call and repeats `attempt_call` for as long as it asks for a retry.
"""

import asyncio
from datetime import datetime, timedelta
from typing import Any, TypedDict

from pydantic_core import to_jsonable_python

from turnproof.formats.run_json import Gate
from turnproof.model.base import now
from turnproof.model.errors import Forbidden
from turnproof.model.gates import baseline_objections
from turnproof.model.run import Run, RunStatus
from turnproof.model.summary import Counts
from turnproof.store.outages import user_message
from turnproof.store.webhooks import Delivery, WebhookRow
from turnproof.workspace.access import Action
from turnproof.workspace.actors import on_behalf_of
from turnproof.workspace.operations.webhooks import NotDelivered, call
from turnproof.workspace.results.baselines import default_base
from turnproof.workspace.results.comparing import changes_between
from turnproof.workspace.results.gating import has_gate, present_objections
from turnproof.workspace.results.runs import summary_of
from turnproof.workspace.results.summaries import summaries_of
from turnproof.workspace.workspace import Workspace

_RETRY_SECONDS = (2, 30, 300, 1800, 7200)
_WAIT_FOR_VERDICTS = timedelta(hours=3)
_RUN_FIELDS = {"id", "name", "agent", "set_id", "set_name", "status", "started_at", "finished_at"}


class WebhookCall(TypedDict):
    """One event for one webhook. It is plain JSON, as the job queue stores it."""

    webhook_id: str
    event_id: str
    event: dict[str, Any]
    subject: str
    """What the event is about, such as "run 3f9c01b7aa", for the message if it cannot be delivered."""


def owed_deliveries(workspace: Workspace, moment: datetime) -> list[Delivery]:
    """The deliveries that are due. A run waits a while for its late evidence, and for its retries."""
    store = workspace.store

    def awaits_verdicts(delivery: Delivery) -> bool:
        run = store.runs.get(delivery.run_id)
        if (
            not run
            or run.status != RunStatus.COMPLETED
            or moment - delivery.finished_at >= _WAIT_FOR_VERDICTS
        ):
            return False
        confirmation = run.settings.confirmation
        return bool((confirmation and not confirmation.is_finished) or summaries_of(store, [run])[0].pending)

    return [each for each in store.webhooks.owed(moment) if not awaits_verdicts(each)]


def call_for_run(workspace: Workspace, delivery: Delivery) -> WebhookCall | None:
    """The call that announces the end of a run, unless the webhook is not to hear of it."""
    webhooks = workspace.store.webhooks
    webhook, run = webhooks.get(delivery.webhook_id), workspace.store.runs.get(delivery.run_id)
    if not (webhook and run and run.finished_at == delivery.finished_at):
        return None
    if run.settings.regrades:
        return None  # it says nothing new of the agent
    if run.settings.confirms:
        return None  # the run that it confirms is announced
    subject = f"run {run.id}"
    try:
        event = _run_event(_as_its_maker(workspace, webhook), webhook, run)
    except Exception as error:
        webhooks.note_attempt(webhook.id, f"{user_message(error)} It was not told of {subject}.")
        return None
    if event is None:
        return None
    event_id = f"{webhook.id}-{run.id}-{delivery.finished_at:%Y%m%d%H%M%S%f}"
    return WebhookCall(
        webhook_id=webhook.id, event_id=event_id, event=to_jsonable_python(event), subject=subject
    )


def calls_for_failed_schedule(workspace: Workspace, schedule_id: str, due_at: str) -> list[WebhookCall]:
    """The calls that say that a schedule started no run. Its reason is for its maker alone."""
    store = workspace.store
    schedule = store.schedules.get(schedule_id)
    if schedule is None:
        return []
    due, stored = datetime.fromisoformat(due_at), store.sets.get(schedule.set_id or "")
    data = {
        "id": schedule.id,
        "agent": schedule.agent,
        "set_id": schedule.set_id,
        "set_name": stored.name if stored else None,
        "due_at": due,
    }
    event = to_jsonable_python({"type": "schedule.failed", "timestamp": now(), "data": data})
    return [
        WebhookCall(
            webhook_id=webhook.id,
            event_id=f"{webhook.id}-{schedule.id}-{due:%Y%m%d%H%M%S}",
            event=event,
            subject="a schedule that could not start",
        )
        for webhook in store.webhooks.of(schedule.agent)
        if not webhook.only_regressions
    ]


async def attempt_call(workspace: Workspace, wanted: WebhookCall, earlier_attempts: int) -> float | None:
    """Calls the webhook once. Gives the seconds until the next attempt, if there is to be one."""
    webhooks = workspace.store.webhooks
    webhook = await asyncio.to_thread(webhooks.get, wanted["webhook_id"])
    if webhook is None:
        return None
    problem = delay = None
    try:
        await asyncio.to_thread(_as_its_maker, workspace, webhook)
        await call(workspace, webhook, wanted["event_id"], wanted["event"])
    except Exception as error:
        delay = _retry_delay(error, earlier_attempts)
        outlook = "It will be tried again." if delay else f"It was not told of {wanted['subject']}."
        problem = f"{user_message(error)} {outlook}"
    await asyncio.to_thread(webhooks.note_attempt, webhook.id, problem)
    return delay


def _retry_delay(error: Exception, earlier_attempts: int) -> float | None:
    if isinstance(error, Forbidden) or earlier_attempts >= len(_RETRY_SECONDS):
        return None
    usual = _RETRY_SECONDS[earlier_attempts]
    if not isinstance(error, NotDelivered):
        return usual
    if error.final:
        return None
    asked = min(error.retry_after or 0, _RETRY_SECONDS[-1])
    return max(asked, usual)


def _as_its_maker(workspace: Workspace, webhook: WebhookRow) -> Workspace:
    """The workspace with the rights of whoever added the webhook, if they may still see its agent."""
    workspace = on_behalf_of(workspace, webhook.made_by)
    if not workspace.access.may(Action.VIEW, webhook.agent):
        raise Forbidden(f"Whoever added this webhook may no longer see {webhook.agent}. Add it again.")
    return workspace


def _run_event(workspace: Workspace, webhook: WebhookRow, run: Run) -> dict[str, Any] | None:
    comparison, regressed = None, False
    if base := default_base(workspace, run):
        changes = changes_between(workspace, base, run)
        comparison = {
            "base": base.id,
            "base_pass_rate": changes.base.summary.pass_rate,
            "fixed": len(changes.places["fixed"]),
            "regressed": len(changes.places["regressed"]),
            "beyond_noise": changes.beyond_noise,
            "set_regressed": changes.set_regressed,
            "not_compared": changes.not_compared,
            "gate": Gate.of(baseline_objections(changes)),
        }
        regressed = changes.got_worse
    if webhook.only_regressions and not regressed:
        return None
    counts = summary_of(workspace, run).model_dump(
        include={*Counts.model_fields, *Counts.model_computed_fields}
    )
    data = run.model_dump(include=_RUN_FIELDS) | {"summary": counts, "comparison": comparison}
    if has_gate(run):
        data["gate"] = Gate.of(present_objections(workspace, run))
    return {
        "type": "run.regressed" if regressed else "run.ended",
        "timestamp": run.finished_at,
        "data": data,
    }
