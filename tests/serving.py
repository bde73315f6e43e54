"""The real server, on a free loopback port."""

import asyncio
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Event, Thread
from typing import Any

import pytest

from turnproof.workspace.workspace import Workspace


@dataclass
class Served:
    url: str
    app: Any
    workspace: Workspace
    client: Any
    """Asks as the server's own pages do."""
    api: Any
    """Asks under /api/v1, as a script does."""

    def act_as(self, actor):
        self.app.state.identify = lambda _: actor


def _write_in_a_thread(workspace, generation_id):
    """Does a worker's part without DBOS."""
    from turnproof.workspace.authoring.generation_jobs import write_generation

    Thread(target=asyncio.run, args=[write_generation(workspace, generation_id)], daemon=True).start()


@contextmanager
def serving(folder, **options):
    """Serves a folder. Background jobs take seconds to start, so they run only with `jobs=True`."""
    import httpx2

    from turnproof.server.app import create_app
    from turnproof.server.listener import Server, listen

    with Workspace.open(folder) as workspace:
        app, ready = create_app(workspace, **{"jobs": False, **options}), Event()
        server = Server(app, listen(0), lambda _: ready.set())
        thread = Thread(target=server.serve_until_stopped, daemon=True)
        if not options.get("jobs"):
            workspace.generation_launcher = partial(_write_in_a_thread, workspace)
        thread.start()
        try:
            while not ready.wait(0.05):
                assert thread.is_alive(), "the server did not start"
            plain = {"timeout": 120, "trust_env": False, "verify": False}  # loading certificates is slow
            with (
                httpx2.Client(base_url=server.url, headers={"Origin": server.url}, **plain) as client,
                httpx2.Client(base_url=f"{server.url}/api/v1", **plain) as api,
            ):
                yield Served(server.url, app, workspace, client, api)
        finally:
            server.should_exit = True
            thread.join(60)


@pytest.fixture
def serve(project):
    """Starts the server when called, as in `serve(jobs=True)` for a test that launches runs."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(serving(project.folder, **options))


@pytest.fixture
def served(serve):
    """The server over the project's folder, without background jobs."""
    return serve()
