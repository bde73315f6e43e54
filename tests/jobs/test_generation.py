"""A draft outlasts the worker that writes it."""

from contextlib import ExitStack

import pytest

from tests.jobs.cluster import Cluster, until
from tests.serving import serving
from tests.slow_judge import slow_judge
from turnproof.workspace.sets import read_set


@pytest.mark.parametrize(("database", "is_stopped"), [("sqlite", False), ("postgresql", True)])
def test_a_draft_survives_a_kill_and_any_server_answers_for_it(
    project, request, monkeypatch, database, is_stopped
):
    if database == "postgresql":
        monkeypatch.setenv("TURNPROOF_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    with project.workspace() as workspace, slow_judge(workspace) as judge, ExitStack() as stack:
        cluster, generations = Cluster(project, workspace, stack), workspace.store.generations
        with serving(project.folder, jobs=True, work=False) as served:
            started = served.api.post("/generations", data={"count": 25, "background": True}).json()["id"]
        (worker,) = cluster.workers(1)
        until(lambda: generations.get(started).written == 10 and judge.at_once == -1)
        worker.kill()
        worker.wait()

        if is_stopped:
            generations.update(started, stop_requested=True)
        else:
            judge.at_once = 2  # enough for the other 15 cases, but not for the first 10 again
        cluster.workers(1)
        until(lambda: not generations.get(started).under_way)

        with serving(project.folder) as another:
            state = another.api.get(f"/generations/{started}").json()
        (stored,) = workspace.store.sets.current()
        assert (state["set_id"], state["problem"]) == (stored.id, None)
        assert len(read_set(workspace, stored).cases) == (10 if is_stopped else 25)
