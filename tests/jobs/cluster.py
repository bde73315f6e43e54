"""Worker processes on one database, and an agent that counts what it is asked.

Import `cluster` into a conftest.py to use it. Commands that the test starts share its database.
"""

import asyncio
import os
import time
from contextlib import ExitStack

import pytest

from turnproof.model.run import RunStatus
from turnproof.model.testset import TestSet as Cases
from turnproof.store.tables import grants, slices
from turnproof.workspace.results.runs import summary_of
from turnproof.workspace.running.driver import launch
from turnproof.workspace.running.planning import RunOptions, plan_run

EXPIRY = 3


def until(condition, seconds=90):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


def echoes(count, turns=1):
    """A set that an echoing agent passes."""

    def turn(ask):
        return {"ask": ask, "checks": [{"equals": ask}]}

    cases = [{"turns": [turn(f"q{n}.{t}") for t in range(turns)]} for n in range(count)]
    return Cases.model_validate({"name": "Echoes", "cases": cases})


def ended(workspace, run):
    """The run, once it has ended."""
    until(lambda: workspace.store.runs.get(run.id).status != RunStatus.RUNNING)
    return workspace.store.runs.get(run.id)


class Cluster:
    def __init__(self, project, workspace, stack):
        self.project, self.workspace, self._stack = project, workspace, stack
        # Workers find a stored run by themselves, so this process needs no DBOS.
        workspace.launcher = lambda _run: None

    def workers(self, count):
        """Starts worker processes, and returns them once they are at work."""
        started = []
        for _ in range(count):
            process = self._stack.enter_context(self.project.start("worker", stderr=None))
            self._stack.callback(process.kill)
            started.append(process)
        for process in started:
            assert process.stdout.readline().startswith("Working")
        return started

    def launch(self, cases, **options):
        return asyncio.run(launch(self.workspace, plan_run(self.workspace, cases, RunOptions(**options))))

    def holders(self, run):
        """The process ids of those who hold a slice of the run."""
        held = slices.select().where(slices.c.run_id == run.id, slices.c.owner.is_not(None))
        with self.workspace.store.database.reading() as connection:
            return {row.pid for row in connection.execute(held)} - {os.getpid()}

    def figures(self, run):
        """The status and the summary of a run, once it has ended."""
        run = ended(self.workspace, run)
        return run.status, summary_of(self.workspace, run)


@pytest.fixture
def cluster(project, postgres, monkeypatch):
    """An empty PostgreSQL database, on which a silent worker counts as lost after `EXPIRY` seconds."""
    monkeypatch.setenv("TURNPROOF_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("TURNPROOF_WORKER_EXPIRY", str(EXPIRY))
    with project.workspace() as workspace, ExitStack() as stack:
        yield Cluster(project, workspace, stack)


def grant(workspace, actor, role):
    """Gives an actor a role on `bot`, or with None takes it away. Returns the workspace as they have it."""
    with workspace.store.database.writing() as connection:
        connection.execute(grants.delete().where(grants.c.principal == actor.id))
        if role:
            connection.execute(grants.insert().values(agent="bot", principal=actor.id, role=role))
    return workspace.acting_as(actor)
