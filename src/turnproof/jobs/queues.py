"""The queues, and putting workflows on them.

Each function here gives the arguments of `DBOS.enqueue_workflow_with_options`. A workflow's id is made from
its arguments, and DBOS takes an id only once. So any worker may queue what it finds due.
"""

from typing import Any

from dbos import DBOS, EnqueueOptions

from turnproof.workspace.operations.deliveries import WebhookCall

RUNS = "runs"
"""Partitioned by run, so that a worker has one workflow for each."""
GENERATIONS = "generations"
TASKS = "tasks"
"""Short workflows, which must not wait behind the long ones."""
QUEUES = [RUNS, GENERATIONS, TASKS]
_RUNS_PER_WORKER = 64
_GENERATIONS_PER_WORKER = 32
_TASKS_PER_WORKER = 16


async def register_queues() -> None:
    """Declares the queues. The worker that enqueues a run or generation is woken at once; the others poll."""
    await DBOS.register_queue_async(
        RUNS, worker_concurrency=_RUNS_PER_WORKER, partition_worker_concurrency=1, polling_interval_sec=0.2
    )
    await DBOS.register_queue_async(
        GENERATIONS, worker_concurrency=_GENERATIONS_PER_WORKER, polling_interval_sec=0.5
    )
    await DBOS.register_queue_async(TASKS, worker_concurrency=_TASKS_PER_WORKER, polling_interval_sec=0.5)


def work_on_run(run_id: str, launch: str, number: int) -> tuple[Any, ...]:
    """One worker's part in a run. `launch` tells a resume from the start, and `number` counts the workers."""
    options = EnqueueOptions(
        workflow_name="work_on_run",
        queue_name=RUNS,
        queue_partition_key=run_id,
        workflow_id=f"work_on_run-{run_id}-{launch}-{number}",
    )
    return options, run_id, launch, number


def generate(generation_id: str) -> tuple[Any, ...]:
    """The writing of a draft."""
    options = EnqueueOptions(
        workflow_name="generate", queue_name=GENERATIONS, workflow_id=f"generate-{generation_id}"
    )
    return options, generation_id


def task(name: str, *arguments: str | int, delay: float = 0) -> tuple[Any, ...]:
    """A short workflow."""
    key = "-".join(map(str, (TASKS, name, *arguments)))
    options = EnqueueOptions(workflow_name=name, queue_name=TASKS, workflow_id=key)
    if delay:
        options["delay_seconds"] = delay
    return options, *arguments


def webhook_call(call: WebhookCall, earlier_attempts: int, *, delay: float = 0) -> tuple[Any, ...]:
    """One attempt to call a webhook."""
    options, *_ = task("call_webhook", call["event_id"], earlier_attempts, delay=delay)
    return options, call, earlier_attempts
