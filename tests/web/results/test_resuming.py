"""What the agent did receive before a run ended early, and what Resume says of it."""

import asyncio
import threading

import pytest

import turnproof
from tests.jobs.cluster import until
from tests.web.browsing import in_thread
from tests.web.results.test_pages import words
from turnproof.workspace.results.finalize import conclude, mark_interrupted
from turnproof.workspace.running import runner
from turnproof.workspace.running.driver import store_for_workers
from turnproof.workspace.running.planning import RunOptions, plan_run

CASES = [{"ask": ask, "checks": [{"equals": ask}]} for ask in "abc"]


def wait_for(site, run_id, status):
    until(lambda: site.api.get(f"/runs/{run_id}").json()["status"] == status)


def test_after_stop_a_question_that_arrived_is_shown_as_sent_and_resume_says_so(endpoint, serve, monkeypatch):
    monkeypatch.setattr(runner, "_GRACE_SECONDS", 0)
    answer = threading.Event()
    endpoint.answer = lambda call: (call.ask != "b" or answer.wait(60)) and call.ask
    site = serve(jobs=True)
    stored = site.api.post("/sets", json={"name": "Set", "cases": CASES}).json()
    run = site.api.post("/runs", json={"set_id": stored["id"], "concurrency": 1}).json()["id"]
    endpoint.wait_for(2)
    site.api.post(f"/runs/{run}/stop")
    wait_for(site, run, "stopped")
    answer.set()
    assert endpoint.asks == ["a", "b"]
    assert "The agent may have received it" in words(site.client.get(f"/runs/{run}/cases/2"))
    transcripts = [words(site.client.get(f"/runs/{run}/cases/{number}/transcript")) for number in (2, 3)]
    assert ["Nothing was sent" in each for each in transcripts] == [False, True]
    warning = "may already have acted on 1 unfinished conversation (number 2)"
    assert warning in words(site.client.get(f"/runs/{run}"))
    assert warning in site.api.post(f"/runs/{run}/resume").json()["notices"][0]
    wait_for(site, run, "completed")
    assert endpoint.asks == ["a", "b", "b", "c"]
    assert "Resum" not in words(site.client.get(f"/runs/{run}"))


@pytest.mark.parametrize("ended", ["completed", "stopped"])
def test_what_a_lost_worker_had_begun_can_be_resumed_after_a_warning(project, endpoint, serve, ended):
    site = serve()
    workspace, store = site.workspace, site.workspace.store
    plan = plan_run(workspace, turnproof.load(CASES[:2]), RunOptions())
    in_thread(asyncio.run, store_for_workers(workspace, plan))
    run, slices = plan.run, store.slices(plan.run)
    claim = slices.take(2, expiry=30)
    store.leases.commit(claim, [], begun=[0, 1])
    if ended == "completed":  # as the next worker does
        mark_interrupted(store, run, claim, [0, 1])
        conclude(workspace, run, claim)
    else:
        store.leases.release(claim)
        site.api.post(f"/runs/{run.id}/stop")
    assert store.runs.get(run.id).status == ended
    page = site.client.get(f"/runs/{run.id}")
    assert f'action="/runs/{run.id}/resume"' in page.text
    assert "2 unfinished conversations (number 1, 2)" in words(page)
    assert "not sent" not in words(site.client.get(f"/runs/{run.id}/cases/1")).replace("not sent again", "")
    resumed = project("resume", run.id)
    assert (resumed.code, "Resuming sends those messages again" in resumed.err) == (0, True)
