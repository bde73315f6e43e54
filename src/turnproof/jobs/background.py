"""Doing background work in this process, on the running event loop.

A server and `turnproof worker` both enter `background`. It starts the heartbeat, DBOS and the periodic jobs,
and stops them in the reverse order. So the heartbeat goes on while the worker drains, and nobody takes its
slices from it meanwhile.
"""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from secrets import token_hex
from typing import Any

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

from turnproof.jobs import (
    periodic,
    queues,
    workflows,  # noqa: F401 (importing registers the workflows)
)
from turnproof.jobs.heartbeat import Heartbeat
from turnproof.jobs.worker_state import WorkerState
from turnproof.model.run import Run
from turnproof.store.database import POSTGRES_OPTIONS, Database, StoreError
from turnproof.workspace.workspace import Workspace

# By default it is a digest of the code, and an upgrade would strand what is waiting.
_WORKFLOWS_VERSION = "1"
_ENDING = (signal.SIGINT, signal.SIGTERM)


@asynccontextmanager
async def background(workspace: Workspace, *, work: bool = True) -> AsyncIterator[None]:
    """Lets the workspace launch jobs and, unless `work` is left to other processes, carries them out.

    Leaving waits for the conversations that have begun. The rest of their runs is left for the next worker.
    """
    if WorkerState.current:
        raise RuntimeError("A process does the background work of one workspace at a time.")
    worker = WorkerState(workspace, Heartbeat(workspace.store.database))
    async with AsyncExitStack() as stack:
        WorkerState.current = worker
        stack.push_async_callback(_leave, worker)
        if work:
            await asyncio.to_thread(worker.heartbeat.beat)
            await stack.enter_async_context(_running(worker.heartbeat.keep_beating()))
        await stack.enter_async_context(_dbos(worker, work=work))
        stack.push_async_callback(worker.drain)
        if work:
            for job, seconds in periodic.INTERVALS.items():
                await stack.enter_async_context(_running(periodic.repeat(job, seconds, worker)))
        workspace.launcher = partial(_launch_run, here=work)
        workspace.generation_launcher = partial(_launch_generation, here=work)
        yield


def _launch_run(run: Run, *, here: bool) -> None:
    DBOS.enqueue_workflow_with_options(*queues.work_on_run(run.id, token_hex(4), 0))
    if here:
        DBOS.wake_queue(queues.RUNS)


def _launch_generation(generation_id: str, *, here: bool) -> None:
    DBOS.enqueue_workflow_with_options(*queues.generate(generation_id))
    if here:
        DBOS.wake_queue(queues.GENERATIONS)


async def _leave(worker: WorkerState) -> None:
    WorkerState.current = worker.workspace.launcher = worker.workspace.generation_launcher = None
    with suppress(StoreError):
        await asyncio.to_thread(worker.heartbeat.workers.leave, worker.heartbeat.id)


@asynccontextmanager
async def _running(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


def _config(database: Database, worker: str) -> DBOSConfig:
    return {
        "name": "turnproof",
        "application_version": _WORKFLOWS_VERSION,
        "executor_id": worker,
        "system_database_url": database.url.render_as_string(hide_password=False),
        "sys_db_pool_size": 5,
        "db_engine_kwargs": {} if database.is_sqlite else {"connect_args": dict(POSTGRES_OPTIONS)},
        "serializer": DBOSPortableJSONSerializer(),
        "use_listen_notify": False,
        "log_level": "ERROR",
    }


@asynccontextmanager
async def _dbos(worker: WorkerState, *, work: bool) -> AsyncIterator[None]:
    DBOS(config=_config(worker.workspace.store.database, worker.heartbeat.id))
    try:
        DBOS.listen_queues(queues.QUEUES if work else [])
        DBOS.launch()  # on the loop's thread, or else workflows get a loop of their own
        await queues.register_queues()
        yield
    finally:
        await worker.cancel()
        # DBOS has made its threads the loop's default, and is about to end them.
        loop, threads = asyncio.get_running_loop(), ThreadPoolExecutor()
        loop.set_default_executor(threads)
        await loop.run_in_executor(threads, DBOS.destroy)
        loop.set_default_executor(threads)
        await worker.cancel()


def work_until_stopped(workspace: Workspace, say: Callable[[str], object]) -> None:
    """Blocks until Ctrl-C or a signal to end, and then drains. A second one ends the process at once."""
    asyncio.run(_work(workspace, say))


async def _work(workspace: Workspace, say: Callable[[str], object]) -> None:
    loop, ending = asyncio.get_running_loop(), asyncio.Event()

    def end(*_: object) -> None:
        for number in _ENDING:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(ending.set)

    for number in _ENDING:
        signal.signal(number, end)
    async with background(workspace):
        say(f"Working on the runs in {workspace.store.database.place}. Press Ctrl-C to stop.")
        await ending.wait()
        say("Stopping. Press Ctrl-C again to give up what is on its way.")
