"""What every worker does now and then. All of it is safe for several to do at once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import timedelta
from secrets import token_hex

from dbos import DBOS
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

log = logging.getLogger(__name__)


async def recover(duty: WorkerState) -> None:
    """Queues the workflows of lost workers again, and a shift for any run that has none."""
    running = await asyncio.to_thread(running_in_background, duty.workspace)
    flows = await DBOS.list_queued_workflows_async(load_input=False)
    # Asked last, so that a worker that has only just joined is among them.
    live = await asyncio.to_thread(duty.presence.workers.live, duty.presence.expiry())
    if lost := {flow.executor_id for flow in flows if flow.status == "PENDING" and flow.executor_id} - live:
        await DBOS.recover_workflows_async(sorted(lost))
    for run_id in {run.id for run in running} - {flow.queue_partition_key for flow in flows}:
        await DBOS.enqueue_workflow_with_options_async(*queues.shift(run_id, token_hex(4), 0))


async def enqueue_what_is_due(duty: WorkerState) -> None:
    """Queues schedules and webhooks. Whoever finds one due gives it the same id, so it is queued once."""
    for due in await asyncio.to_thread(due_schedules, duty.workspace):
        await DBOS.enqueue_workflow_with_options_async(*queues.errand("schedule", *due))
    for owed in await asyncio.to_thread(owed_deliveries, duty.workspace, now()):
        errand = queues.errand("announce_run", owed.webhook_id, owed.run_id, str(owed.finished_at))
        await DBOS.enqueue_workflow_with_options_async(*errand)


async def prune(duty: WorkerState) -> None:
    """Deletes what is past the retention period, and the history of background work."""
    if deleted := await asyncio.to_thread(delete_expired, duty.workspace):
        log.warning("Deleted %s past the retention period.", count(len(deleted), "run"))
    await asyncio.to_thread(duty.presence.workers.forget_silent, _HISTORY.total_seconds())
    while flows := await DBOS.list_workflows_async(
        completed_before=(now() - _HISTORY).isoformat(), limit=500, load_input=False, load_output=False
    ):
        await DBOS.delete_workflows_async([flow.workflow_id for flow in flows])


CHORES = {recover: HEARTBEAT_SECONDS, enqueue_what_is_due: HEARTBEAT_SECONDS, prune: 3600}
"""Each with the seconds between its turns."""


async def repeat(chore: Callable[[WorkerState], Awaitable[None]], seconds: float, duty: WorkerState) -> None:
    """Does a chore until it is cancelled."""
    while True:
        try:
            await chore(duty)
        except StoreError, OperationalError:
            log.debug("%s waits for the store.", chore.__name__)  # the heartbeat reports the outage
        except Exception:
            log.exception("The chore `%s` failed, and will be tried again.", chore.__name__)
        await asyncio.sleep(seconds)
