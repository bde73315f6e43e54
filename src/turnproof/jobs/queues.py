"""The queues, and putting workflows on them."""

from typing import Any

from dbos import DBOS, EnqueueOptions

from turnproof.workspace.operations.deliveries import WebhookCall

SHIFTS = "shifts"
"""Partitioned by run, so that a worker has one shift on each."""
ERRANDS = "errands"
QUEUES = [SHIFTS, ERRANDS]
_RUNS_A_WORKER = 64
_ERRANDS_A_WORKER = 16


async def register_queues() -> None:
    """Declares the queues. The worker that enqueues a shift is woken at once; the others poll."""
    await DBOS.register_queue_async(
        SHIFTS, worker_concurrency=_RUNS_A_WORKER, partition_worker_concurrency=1, polling_interval_sec=0.2
    )
    await DBOS.register_queue_async(ERRANDS, worker_concurrency=_ERRANDS_A_WORKER, polling_interval_sec=0.5)


def shift(run_id: str, launch: str, number: int) -> tuple[Any, ...]:
    """What enqueues one of the shifts that follow from one launch of a run."""
    options = EnqueueOptions(
        workflow_name="shift",
        queue_name=SHIFTS,
        queue_partition_key=run_id,
        workflow_id=f"shift-{run_id}-{launch}-{number}",
    )
    return options, run_id, launch, number


def errand(name: str, *arguments: str | int, delay: float = 0) -> tuple[Any, ...]:
    """What enqueues a short workflow. The same arguments are enqueued only once."""
    key = "-".join(map(str, (name, *arguments)))
    options = EnqueueOptions(workflow_name=name, queue_name=ERRANDS, workflow_id=key)
    if delay:
        options["delay_seconds"] = delay
    return options, *arguments


def webhook_call(call: WebhookCall, earlier_attempts: int, *, delay: float = 0) -> tuple[Any, ...]:
    """What enqueues one attempt to call a webhook."""
    options, *_ = errand("call_webhook", call["event_id"], earlier_attempts, delay=delay)
    return options, call, earlier_attempts
