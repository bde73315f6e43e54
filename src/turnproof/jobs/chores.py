"""What every worker does now and then. All of it is safe for several to do at once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from secrets import token_hex

from dbos import DBOS
from sqlalchemy.exc import OperationalError

from turnproof.jobs import queues
from turnproof.jobs.duty import Duty
from turnproof.store.database import StoreError
from turnproof.workspace.follow_up import running_in_background
from turnproof.workspace.presence import HEARTBEAT_SECONDS

log = logging.getLogger(__name__)


async def recover(duty: Duty) -> None:
    """Queues the workflows of lost workers again, and a shift for any run that has none."""
    running = await asyncio.to_thread(running_in_background, duty.workspace)
    flows = await DBOS.list_queued_workflows_async(load_input=False)
    # Asked last, so that a worker that has only just joined is among them.
    live = await asyncio.to_thread(duty.presence.workers.live, duty.presence.expiry())
    if lost := {flow.executor_id for flow in flows if flow.status == "PENDING" and flow.executor_id} - live:
        await DBOS.recover_workflows_async(sorted(lost))
    for run_id in {run.id for run in running} - {flow.queue_partition_key for flow in flows}:
        await DBOS.enqueue_workflow_with_options_async(*queues.shift(run_id, token_hex(4), 0))


CHORES = {recover: HEARTBEAT_SECONDS}
"""Each with the seconds between its turns."""


async def repeat(chore: Callable[[Duty], Awaitable[None]], seconds: float, duty: Duty) -> None:
    """Does a chore until it is cancelled."""
    while True:
        try:
            await chore(duty)
        except (StoreError, OperationalError):
            log.debug("%s waits for the store.", chore.__name__)  # the heartbeat reports the outage
        except Exception:
            log.exception("The chore `%s` failed, and will be tried again.", chore.__name__)
        await asyncio.sleep(seconds)
