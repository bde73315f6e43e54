"""What every worker does now and then. All of it is safe for several to do at once.

The store says what is to be done, and the queues only follow it. So whatever is missing from a queue, after a
crash, a restore or an upgrade, is found here and queued again.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import timedelta
from secrets import token_hex

from dbos import DBOS, WorkflowStatus
from sqlalchemy.exc import OperationalError

from turnproof.jobs import queues
from turnproof.jobs.heartbeat import HEARTBEAT_SECONDS
from turnproof.jobs.run_worker import running_in_background
from turnproof.jobs.worker_state import WorkerState
from turnproof.model.base import now
from turnproof.model.text import count
from turnproof.store.database import StoreError
from turnproof.workspace.operations.deliveries import owed_deliveries
from turnproof.workspace.operations.retention import delete_expired
from turnproof.workspace.operations.schedules import due_schedules

_HISTORY = timedelta(days=1)
_OUTDATED_QUEUES = ("shifts", "errands")

log = logging.getLogger(__name__)


async def recover(worker: WorkerState) -> None:
    """Queues the workflows of lost workers again, and one for any run or generation that has none."""
    running = await asyncio.to_thread(running_in_background, worker.workspace)
    generations = await asyncio.to_thread(worker.workspace.store.generations.under_way)
    flows = await DBOS.list_queued_workflows_async(load_input=False)
    if outdated := [flow for flow in flows if flow.queue_name in _OUTDATED_QUEUES]:
        await _replace_outdated(outdated)
        flows = [flow for flow in flows if flow.queue_name not in _OUTDATED_QUEUES]
    # Asked last, so that a worker that has only just joined is among them.
    live = await asyncio.to_thread(worker.heartbeat.workers.live, worker.heartbeat.expiry())
    if lost := {flow.executor_id for flow in flows if flow.status == "PENDING" and flow.executor_id} - live:
        await DBOS.recover_workflows_async(sorted(lost))
    for run_id in {run.id for run in running} - {flow.queue_partition_key for flow in flows}:
        await DBOS.enqueue_workflow_with_options_async(*queues.work_on_run(run_id, token_hex(4), 0))
    for generation in generations:
        await DBOS.enqueue_workflow_with_options_async(*queues.generate(generation.id))


async def _replace_outdated(flows: list[WorkflowStatus]) -> None:
    """Deletes what release 0.1.0 left in its queues. The store has all of it but the looks for evidence."""
    for flow in flows:
        name, _, arguments = flow.workflow_id.partition("-")
        if name in ("shift", "evidence"):
            run_id = arguments.partition("-")[0]
            await DBOS.enqueue_workflow_with_options_async(*queues.work_on_run(run_id, "upgraded", 0))
    await DBOS.delete_workflows_async([flow.workflow_id for flow in flows])


async def enqueue_what_is_due(worker: WorkerState) -> None:
    """Queues schedules and webhooks. Whoever finds one due gives it the same id, so it is queued once."""
    for due in await asyncio.to_thread(due_schedules, worker.workspace):
        await DBOS.enqueue_workflow_with_options_async(*queues.task("schedule", *due))
    for owed in await asyncio.to_thread(owed_deliveries, worker.workspace, now()):
        announcement = queues.task("announce_run", owed.webhook_id, owed.run_id, str(owed.finished_at))
        await DBOS.enqueue_workflow_with_options_async(*announcement)


async def prune(worker: WorkerState) -> None:
    """Deletes what is past the retention period, and the history of background work."""
    if deleted := await asyncio.to_thread(delete_expired, worker.workspace):
        log.warning("Deleted %s past the retention period.", count(len(deleted), "run"))
    await asyncio.to_thread(worker.heartbeat.workers.forget_silent, _HISTORY.total_seconds())
    while flows := await DBOS.list_workflows_async(
        completed_before=(now() - _HISTORY).isoformat(), limit=500, load_input=False, load_output=False
    ):
        await DBOS.delete_workflows_async([flow.workflow_id for flow in flows])


INTERVALS = {recover: HEARTBEAT_SECONDS, enqueue_what_is_due: HEARTBEAT_SECONDS, prune: 3600}
"""Each periodic job, with the seconds between its rounds."""


async def repeat(job: Callable[[WorkerState], Awaitable[None]], seconds: float, worker: WorkerState) -> None:
    """Does a job again and again until it is cancelled."""
    while True:
        try:
            await job(worker)
        except StoreError, OperationalError:
            log.debug("%s waits for the store.", job.__name__)  # the heartbeat reports the outage
        except Exception:
            log.exception("The periodic job `%s` failed, and will be tried again.", job.__name__)
        await asyncio.sleep(seconds)
