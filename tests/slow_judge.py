"""A judge that writes cases for a server, and keeps it waiting."""

import asyncio
import threading
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal

from tests.generate.conftest import Author
from tests.judges.scripted import scripted_judge
from turnproof.workspace.setup.setups import add_setup


class SlowJudge:
    """Answers so many calls at once, and the others when it is let go."""

    def __init__(self):
        self.at_once, self.answer, self.let_go = 1, Author(), threading.Event()

    async def __call__(self, call):
        self.at_once -= 1
        if self.at_once < 0:
            await asyncio.to_thread(self.let_go.wait)
        return self.answer(call)


@contextmanager
def slow_judge(workspace):
    """Sets it up, with an agent `bot` to write for."""
    slow = SlowJudge()
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(scripted_judge()) as judge:
        judge.will(slow)
        add_setup(workspace, "agents", "bot", {"kind": "demo", "description": "Helps with pay."})
        add_setup(workspace, "judge", "judge", {"base_url": f"{judge.url}/v1", "model": "scripted"})
        try:
            yield slow
        finally:
            slow.let_go.set()
