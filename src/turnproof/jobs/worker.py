"""A process that does background work and nothing else."""

import asyncio
import signal
from collections.abc import Callable

from turnproof.jobs.background import background
from turnproof.workspace.workspace import Workspace

_ENDING = (signal.SIGINT, signal.SIGTERM)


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
