"""What the agent did receive before a run ended early, and what Resume says of it."""

import asyncio

import pytest

import turnproof
from tests.web.browsing import in_thread
from tests.web.results.test_pages import words
from turnproof.runs.ending import mark_interrupted
from turnproof.store.slices import Slices
from turnproof.workspace.running.execution import conclude, store_for_workers
from turnproof.workspace.running.planning import RunOptions, plan_run

CASES = [{"ask": ask, "checks": [{"equals": ask}]} for ask in "abc"]


@pytest.mark.parametrize("ended", ["completed", "stopped"])
def test_what_a_lost_worker_had_begun_can_be_resumed_after_a_warning(project, endpoint, serve, ended):
    site = serve()
    workspace, store = site.workspace, site.workspace.store
    plan = plan_run(workspace, turnproof.load(CASES[:2]), RunOptions())
    in_thread(asyncio.run, store_for_workers(workspace, plan))
    run, slices = plan.run, Slices(store.database, plan.run)
    claim = slices.take(2, expiry=30)
    store.claims.commit(claim, [], begun=[0, 1])
    if ended == "completed":  # as the next worker does
        mark_interrupted(store, run, claim, [0, 1])
        conclude(workspace, run, claim)
    else:
        store.claims.release(claim)
        site.api.post(f"/runs/{run.id}/stop")
    assert store.runs.get(run.id).status == ended
    page = site.client.get(f"/runs/{run.id}")
    assert f'action="/runs/{run.id}/resume"' in page.text
    assert "2 unfinished conversations (number 1, 2)" in words(page)
    assert "not sent" not in words(site.client.get(f"/runs/{run.id}/cases/1")).replace("not sent again", "")
    resumed = project("resume", run.id)
    assert (resumed.code, "Resuming sends those messages again" in resumed.err) == (0, True)
