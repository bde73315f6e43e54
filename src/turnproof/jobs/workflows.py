"""The workflows: runs, late evidence, generations, schedules and webhooks.

DBOS records the outcome of each step, and hands a lost worker's workflows to another. A step that was under
way then runs again, so each is safe to repeat. What must wait, such as a webhook's retry, is a new workflow
that is queued with a delay.
"""

import asyncio
from datetime import datetime

from dbos import DBOS

from turnproof.jobs import queues
from turnproof.jobs.run_worker import look_for_evidence, needs_workers, work_on
from turnproof.jobs.worker_state import WorkerState
from turnproof.store.webhooks import Delivery
from turnproof.workspace.authoring.generation_jobs import write_generation
from turnproof.workspace.operations.deliveries import (
    WebhookCall,
    attempt_call,
    call_for_run,
    calls_for_failed_schedule,
)
from turnproof.workspace.operations.schedules import Fired, fire
from turnproof.workspace.running.confirming import after_background_run


@DBOS.workflow(name="work_on_run", max_recovery_attempts=None)
async def work_on_run(run_id: str, launch: str, number: int) -> None:
    """One worker's part in a run."""
    if await _needs_workers(run_id):
        # One more workflow always waits, for whichever worker is not on this run yet.
        await DBOS.enqueue_workflow_with_options_async(*queues.work_on_run(run_id, launch, number + 1))
        await _work(run_id)
    await DBOS.enqueue_workflow_with_options_async(*queues.task("evidence", run_id, launch, 0))


@DBOS.workflow(name="evidence")
async def evidence(run_id: str, launch: str, number: int) -> None:
    """One look for a run's late evidence. After the last come its retries, if it asked for any."""
    if (delay := await _look(run_id)) is not None:
        again = queues.task("evidence", run_id, launch, number + 1, delay=delay)
        await DBOS.enqueue_workflow_with_options_async(*again)
    elif retry_id := await _after_run(run_id):
        await DBOS.enqueue_workflow_with_options_async(*queues.work_on_run(retry_id, "retry", 0))


@DBOS.workflow(name="generate", max_recovery_attempts=None)
async def generate(generation_id: str) -> None:
    """Writes a draft."""
    await _write_generation(generation_id)


@DBOS.workflow(name="schedule")
async def schedule(schedule_id: str, due_at: str) -> None:
    """Starts the run of a schedule that is due."""
    fired = await _fire(schedule_id, due_at)
    if fired["run_id"]:
        await DBOS.enqueue_workflow_with_options_async(*queues.work_on_run(fired["run_id"], "scheduled", 0))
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
async def _write_generation(generation_id: str) -> None:
    await WorkerState.run_step(lambda worker: write_generation(worker.workspace, generation_id))


@DBOS.step()
async def _fire(schedule_id: str, due_at: str) -> Fired:
    return await WorkerState.run_step(lambda worker: fire(worker.workspace, schedule_id, due_at), drains=True)


@DBOS.step()
async def _calls_for_failed_schedule(schedule_id: str, due_at: str) -> list[WebhookCall]:
    return await WorkerState.run_step(
        lambda worker: asyncio.to_thread(calls_for_failed_schedule, worker.workspace, schedule_id, due_at)
    )


@DBOS.step()
async def _call_for_run(delivery: Delivery) -> WebhookCall | None:
    return await WorkerState.run_step(
        lambda worker: asyncio.to_thread(call_for_run, worker.workspace, delivery)
    )


@DBOS.step()
async def _mark_queued(delivery: Delivery) -> None:
    await WorkerState.run_step(
        lambda worker: asyncio.to_thread(worker.workspace.store.webhooks.mark_queued, delivery)
    )


@DBOS.step()
async def _attempt_call(call: WebhookCall, earlier_attempts: int) -> float | None:
    return await WorkerState.run_step(
        lambda worker: attempt_call(worker.workspace, call, earlier_attempts), drains=True
    )


@DBOS.step()
async def _needs_workers(run_id: str) -> bool:
    return await WorkerState.run_step(lambda worker: needs_workers(worker.workspace, run_id))


@DBOS.step()
async def _work(run_id: str) -> None:
    await WorkerState.run_step(
        lambda worker: work_on(worker.workspace, run_id, worker.heartbeat), drains=True
    )


@DBOS.step()
async def _look(run_id: str) -> float | None:
    return await WorkerState.run_step(lambda worker: look_for_evidence(worker.workspace, run_id))


@DBOS.step()
async def _after_run(run_id: str) -> str | None:
    return await WorkerState.run_step(
        lambda worker: after_background_run(worker.workspace, run_id), drains=True
    )
