"""The workflows. Each step may run twice, and what it does allows for that."""

import asyncio
from datetime import datetime

from dbos import DBOS

from turnproof.jobs import queues
from turnproof.jobs.run_worker import look_for_evidence, needs_workers, work_on
from turnproof.jobs.worker_state import WorkerState
from turnproof.store.webhooks import Delivery
from turnproof.workspace.operations.deliveries import (
    WebhookCall,
    attempt_call,
    call_for_run,
    calls_for_failed_schedule,
)
from turnproof.workspace.operations.schedules import Fired, fire


@DBOS.workflow(name="shift", max_recovery_attempts=None)
async def shift(run_id: str, launch: str, number: int) -> None:
    """One worker's part in a run."""
    if await _needs_workers(run_id):
        # One more shift always waits, for whichever worker is not on this run yet.
        await DBOS.enqueue_workflow_with_options_async(*queues.shift(run_id, launch, number + 1))
        await _work(run_id)
    await DBOS.enqueue_workflow_with_options_async(*queues.errand("evidence", run_id, launch, 0))


@DBOS.workflow(name="evidence")
async def evidence(run_id: str, launch: str, number: int) -> None:
    """One look for a run's late evidence."""
    if (delay := await _look(run_id)) is not None:
        again = queues.errand("evidence", run_id, launch, number + 1, delay=delay)
        await DBOS.enqueue_workflow_with_options_async(*again)


@DBOS.workflow(name="schedule")
async def schedule(schedule_id: str, due_at: str) -> None:
    """One turn of a schedule."""
    fired = await _fire(schedule_id, due_at)
    if fired["run_id"]:
        await DBOS.enqueue_workflow_with_options_async(*queues.shift(fired["run_id"], "scheduled", 0))
    if fired["failed"]:
        for call in await _calls_for_failed_schedule(schedule_id, due_at):
            await DBOS.enqueue_workflow_with_options_async(*queues.webhook_call(call, 0))


@DBOS.workflow(name="announce_run")
async def announce_run(webhook_id: str, run_id: str, finished_at: str) -> None:
    """Queues the call that tells a webhook of the end of a run."""
    delivery = Delivery(webhook_id, run_id, datetime.fromisoformat(finished_at))
    if call := await _call_for_run(delivery):
        await DBOS.enqueue_workflow_with_options_async(*queues.webhook_call(call, 0))
    await _mark_queued(delivery)


@DBOS.workflow(name="call_webhook")
async def call_webhook(call: WebhookCall, earlier_attempts: int) -> None:
    """One attempt at a call. The next waits in the queue, so it outlasts a restart."""
    if (delay := await _attempt_call(call, earlier_attempts)) is not None:
        retry = queues.webhook_call(call, earlier_attempts + 1, delay=delay)
        await DBOS.enqueue_workflow_with_options_async(*retry)


@DBOS.step()
async def _fire(schedule_id: str, due_at: str) -> Fired:
    return await WorkerState.perform(lambda duty: fire(duty.workspace, schedule_id, due_at), drains=True)


@DBOS.step()
async def _calls_for_failed_schedule(schedule_id: str, due_at: str) -> list[WebhookCall]:
    return await WorkerState.perform(
        lambda duty: asyncio.to_thread(calls_for_failed_schedule, duty.workspace, schedule_id, due_at)
    )


@DBOS.step()
async def _call_for_run(delivery: Delivery) -> WebhookCall | None:
    return await WorkerState.perform(lambda duty: asyncio.to_thread(call_for_run, duty.workspace, delivery))


@DBOS.step()
async def _mark_queued(delivery: Delivery) -> None:
    await WorkerState.perform(
        lambda duty: asyncio.to_thread(duty.workspace.store.webhooks.mark_queued, delivery)
    )


@DBOS.step()
async def _attempt_call(call: WebhookCall, earlier_attempts: int) -> float | None:
    return await WorkerState.perform(
        lambda duty: attempt_call(duty.workspace, call, earlier_attempts), drains=True
    )


@DBOS.step()
async def _needs_workers(run_id: str) -> bool:
    return await WorkerState.perform(lambda duty: needs_workers(duty.workspace, run_id))


@DBOS.step()
async def _work(run_id: str) -> None:
    await WorkerState.perform(lambda duty: work_on(duty.workspace, run_id, duty.presence), drains=True)


@DBOS.step()
async def _look(run_id: str) -> float | None:
    return await WorkerState.perform(lambda duty: look_for_evidence(duty.workspace, run_id))
