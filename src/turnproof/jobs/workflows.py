"""The workflows. Each step may run twice, and what it does allows for that."""

from datetime import datetime

from dbos import DBOS

from turnproof.jobs import queues
from turnproof.jobs.duty import Duty
from turnproof.store.webhooks import Delivery
from turnproof.workspace.running.follow_up import look_for_evidence, needs_workers
from turnproof.workspace.running.shifts import work_on
from turnproof.workspace.upkeep.deliveries import deliver
from turnproof.workspace.upkeep.schedules import fire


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
    if run_id := await _fire(schedule_id, due_at):
        await DBOS.enqueue_workflow_with_options_async(*queues.shift(run_id, "scheduled", 0))


@DBOS.workflow(name="webhook")
async def webhook(webhook_id: str, run_id: str, finished_at: str, attempts: int) -> None:
    """One attempt to tell a webhook of a run."""
    await _deliver(Delivery(webhook_id, run_id, datetime.fromisoformat(finished_at), attempts))


@DBOS.step()
async def _fire(schedule_id: str, due_at: str) -> str | None:
    return await Duty.perform(lambda duty: fire(duty.workspace, schedule_id, due_at), drains=True)


@DBOS.step()
async def _deliver(delivery: Delivery) -> None:
    await Duty.perform(lambda duty: deliver(duty.workspace, delivery), drains=True)


@DBOS.step()
async def _needs_workers(run_id: str) -> bool:
    return await Duty.perform(lambda duty: needs_workers(duty.workspace, run_id))


@DBOS.step()
async def _work(run_id: str) -> None:
    await Duty.perform(lambda duty: work_on(duty.workspace, run_id, duty.presence), drains=True)


@DBOS.step()
async def _look(run_id: str) -> float | None:
    return await Duty.perform(lambda duty: look_for_evidence(duty.workspace, run_id))
