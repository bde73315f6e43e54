"""Telling webhooks of the runs that have ended: their status and figures, and no word of a case."""

import asyncio
from datetime import datetime, timedelta
from typing import Any

from turnproof.formats.run_json import gate_data
from turnproof.model.base import now
from turnproof.model.errors import Forbidden
from turnproof.model.gates import baseline_objections
from turnproof.model.run import Run, RunStatus
from turnproof.model.summary import Counts
from turnproof.runs.summary import summaries_of
from turnproof.store.webhooks import Delivery, KeptWebhook, Webhooks
from turnproof.workspace.access import Action
from turnproof.workspace.actors import on_behalf_of
from turnproof.workspace.results.baselines import default_base
from turnproof.workspace.results.comparing import changes_between
from turnproof.workspace.results.runs import summary_of
from turnproof.workspace.running.presence import explained
from turnproof.workspace.upkeep.webhooks import NotDelivered, call
from turnproof.workspace.workspace import Workspace

_RETRY_SECONDS = (2, 30, 300, 1800, 7200)
_WAIT_FOR_EVIDENCE = timedelta(hours=3)
_RUN_FIELDS = {"id", "name", "agent", "set_id", "set_name", "status", "started_at", "finished_at"}


def owed_deliveries(workspace: Workspace, moment: datetime) -> list[Delivery]:
    """Those that are due at a moment. A run with pending cases waits a while for its late evidence."""
    store = workspace.store

    def awaits_evidence(delivery: Delivery) -> bool:
        run = store.runs.get(delivery.run_id)
        recent = moment - delivery.finished_at < _WAIT_FOR_EVIDENCE
        return bool(
            run and recent and run.status == RunStatus.COMPLETED and summaries_of(store, [run])[0].pending
        )

    return [each for each in Webhooks(store.database).owed(moment) if not awaits_evidence(each)]


async def deliver(workspace: Workspace, delivery: Delivery) -> None:
    """Makes one attempt, and notes when the next is due, if one is."""
    webhooks, retry_at = Webhooks(workspace.store.database), None
    webhook = await asyncio.to_thread(webhooks.get, delivery.webhook_id)
    run = await asyncio.to_thread(workspace.store.runs.get, delivery.run_id)
    if not (webhook and run and run.finished_at == delivery.finished_at):
        return
    try:
        if event := await asyncio.to_thread(_event, workspace, webhook, run):
            await call(
                workspace, webhook, f"{webhook.id}-{run.id}-{delivery.finished_at:%Y%m%d%H%M%S%f}", event
            )
            await asyncio.to_thread(webhooks.note_attempt, webhook.id, None)
    except Exception as error:
        problem = explained(error)
        retry_at = _next_attempt(error, delivery.attempts)
        outlook = "It will be tried again." if retry_at else f"It was not told of run {run.id}."
        await asyncio.to_thread(webhooks.note_attempt, webhook.id, f"{problem} {outlook}")
    await asyncio.to_thread(webhooks.settle, delivery, retry_at)


def _next_attempt(error: Exception, earlier: int) -> datetime | None:
    final = error.final if isinstance(error, NotDelivered) else isinstance(error, Forbidden)
    if final or earlier >= len(_RETRY_SECONDS):
        return None
    asked = error.retry_after if isinstance(error, NotDelivered) else None
    return now() + timedelta(seconds=max(min(asked or 0, _RETRY_SECONDS[-1]), _RETRY_SECONDS[earlier]))


def _event(workspace: Workspace, webhook: KeptWebhook, run: Run) -> dict[str, Any] | None:
    if run.settings.regrades:
        return None  # it says nothing new of the agent
    workspace = on_behalf_of(workspace, webhook.made_by)
    if not workspace.access.may(Action.VIEW, run.agent):
        raise Forbidden(f"Whoever added this webhook may no longer see {run.agent}. Add it again.")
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
            "gate": gate_data(baseline_objections(changes)),
        }
        regressed = changes.got_worse
    if webhook.only_regressions and not regressed:
        return None
    counts = summary_of(workspace, run).model_dump(
        include={*Counts.model_fields, *Counts.model_computed_fields}
    )
    return {
        "type": "run.regressed" if regressed else "run.ended",
        "timestamp": run.finished_at,
        "data": run.model_dump(include=_RUN_FIELDS) | {"summary": counts, "comparison": comparison},
    }
