"""Real PostgreSQL and real worker processes."""

import os
import signal
import threading
import time
from collections import Counter

import psutil
import pytest

from tests.jobs.cluster import EXPIRY, echoes, until
from turnproof.model.run import RunStatus
from turnproof.workspace.results.runs import stop_run, summary_of

CONCURRENCY = 4


class Gate:
    """An echoing agent that can keep its answers back."""

    def __init__(self, endpoint):
        self.endpoint, self.seconds, self.waiting = endpoint, 0.1, []
        self.open = threading.Event()
        self.open.set()
        endpoint.answer = self._answer

    def _answer(self, call):
        time.sleep(self.seconds)
        if not self.open.is_set():
            self.waiting.append(call)
            self.open.wait(100)
        return call.ask

    def close_on(self, conversations):
        """Returns once so many conversations are held up."""
        self.open.clear()
        until(lambda: len(self.waiting) == conversations)

    def hurry(self):
        self.seconds = 0
        self.open.set()

    @property
    def repeated(self):
        return [ask for ask, times in Counter(self.endpoint.asks).items() if times > 1]


@pytest.fixture
def gate(endpoint):
    made = Gate(endpoint)
    yield made
    made.open.set()


def both_at_work(cluster, cases):
    cluster.workspace.refresh()
    workers = cluster.workers(2)
    run = cluster.launch(cases, concurrency=CONCURRENCY)
    until(lambda: cluster.holders(run) == {worker.pid for worker in workers})
    return run, workers


def test_a_killed_worker_loses_no_result_and_nothing_is_said_twice(cluster, gate):
    run, (killed, _) = both_at_work(cluster, echoes(400))
    gate.close_on(2 * CONCURRENCY)
    until(lambda: summary_of(cluster.workspace, run).passed == len(gate.endpoint.calls) - 2 * CONCURRENCY)
    killed.kill()
    gate.hurry()
    status, figures = cluster.figures(run)
    assert (status, figures.total, figures.passed, figures.error) == (RunStatus.COMPLETED, 400, 396, 4)
    assert (len(gate.endpoint.calls), gate.repeated) == (400, [])
    assert cluster.project("resume", run.id, "--json").json["summary"]["passed"] == 400


def test_an_agent_that_is_safe_to_repeat_has_no_error_from_a_killed_worker(project, cluster, gate):
    project.agent(kind="http", url=gate.endpoint.url, safe_to_repeat=True)
    run, (killed, _) = both_at_work(cluster, echoes(400))
    gate.close_on(2 * CONCURRENCY)
    killed.kill()
    gate.hurry()
    status, figures = cluster.figures(run)
    assert (status, figures.total, figures.passed) == (RunStatus.COMPLETED, 400, 400)
    assert CONCURRENCY <= len(gate.repeated) <= 2 * CONCURRENCY


def test_a_stalled_worker_sends_nothing_more_of_what_it_lost_and_then_works_again(cluster, gate):
    run, (stalled, other) = both_at_work(cluster, echoes(200, turns=2))
    gate.close_on(2 * CONCURRENCY)
    psutil.Process(stalled.pid).suspend()
    gate.hurry()
    status, figures = cluster.figures(run)
    assert (status, figures.total, figures.passed + figures.error) == (RunStatus.COMPLETED, 200, 200)
    assert CONCURRENCY <= figures.error <= 2 * CONCURRENCY
    sent = len(gate.endpoint.calls)
    other.kill()
    psutil.Process(stalled.pid).resume()
    assert cluster.figures(cluster.launch(echoes(1)))[1].passed == 1
    assert gate.endpoint.asks[sent:] == ["q0.0"]
    assert summary_of(cluster.workspace, run) == figures


def test_a_database_crash_loses_nothing_and_makes_nobody_look_dead(cluster, postgres, gate):
    run, _ = both_at_work(cluster, echoes(300, turns=2))
    postgres.stop("immediate")
    try:
        time.sleep(EXPIRY + 1)
    finally:
        postgres.start()
    gate.hurry()
    status, figures = cluster.figures(run)
    assert (status, figures.total, figures.passed, gate.repeated) == (RunStatus.COMPLETED, 300, 300, [])
    assert cluster.figures(cluster.launch(echoes(3)))[1].passed == 3


def test_stopping_reaches_every_worker_and_a_rate_holds_across_runs_and_workers(project, cluster, gate):
    run, _ = both_at_work(cluster, echoes(2000))
    stop_run(cluster.workspace, run)
    status, figures = cluster.figures(run)
    sent = len(gate.endpoint.calls)
    assert (status, figures.total, figures.passed, figures.skipped) == (
        RunStatus.STOPPED,
        2000,
        sent,
        2000 - sent,
    )

    project.agent(kind="http", url=gate.endpoint.url, rate="30/hour")
    cluster.workspace.refresh()
    runs = [cluster.launch(echoes(100), concurrency=1) for _ in range(2)]
    until(lambda: all(len(cluster.holders(run)) == 2 for run in runs))
    gate.endpoint.wait_for(sent + 30)
    time.sleep(1)
    assert len(gate.endpoint.calls) == sent + 30


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot ask one process to end")
def test_a_worker_that_is_asked_to_end_drains_and_hands_over(cluster, gate):
    run, (leaving, _) = both_at_work(cluster, echoes(200, turns=2))
    gate.close_on(2 * CONCURRENCY)
    leaving.send_signal(signal.SIGTERM)
    assert leaving.stdout.readline().startswith("Stopping")
    gate.hurry()
    assert leaving.wait(60) == 0
    status, figures = cluster.figures(run)
    assert (status, figures.passed, gate.repeated) == (RunStatus.COMPLETED, 200, [])
