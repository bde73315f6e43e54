import asyncio
import math
import threading
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.evidence.late import set_up, stages
from tests.jobs.cluster import Cluster, echoes, ended, until
from turnproof.emulator import Emulator
from turnproof.jobs.background import background
from turnproof.jobs.heartbeat import Heartbeat
from turnproof.jobs.run_worker import work_on
from turnproof.model.run import RunStatus
from turnproof.model.testset import TestSet as Cases
from turnproof.workspace.results.runs import stop_run, summary_of
from turnproof.workspace.running.driver import launch
from turnproof.workspace.running.planning import RunOptions, plan_run
from turnproof.workspace.running.replanning import plan_regrade, plan_resume


@pytest.fixture
def workspace(project, endpoint):
    with project.workspace() as workspace:
        yield workspace


async def start(workspace, cases, **options):
    return await launch(workspace, plan_run(workspace, cases, RunOptions(**options)))


async def outcome(workspace, run):
    run = await asyncio.to_thread(ended, workspace, run)
    return run.status, summary_of(workspace, run).passed


def slow(endpoint, seconds):
    endpoint.answer = lambda call: time.sleep(seconds) or call.ask


async def test_several_runs_go_at_once_and_can_be_graded_again(workspace, endpoint):
    both = threading.Barrier(2, timeout=60)
    endpoint.answer = lambda call: (call.ask == "q0.0" and both.wait(), call.ask)[1]
    async with background(workspace):
        runs = [await start(workspace, echoes(30), concurrency=1) for _ in range(2)]
        assert [await outcome(workspace, run) for run in runs] == [(RunStatus.COMPLETED, 30)] * 2
        earlier = workspace.store.runs.get(runs[0].id)
        again = await launch(
            workspace, plan_regrade(workspace, earlier, RunOptions(checks=[{"matches": "^q1"}]))
        )
        assert await outcome(workspace, again) == (RunStatus.COMPLETED, 11)
    assert (len(endpoint.calls), workspace.launcher) == (60, None)


async def test_a_run_keeps_to_its_concurrency_and_a_slow_case_holds_up_no_other(workspace, endpoint):
    in_flight, most = set(), [0]

    def answer(call):
        in_flight.add(id(call))
        most[0] = max(most[0], len(in_flight))
        if call.ask == "q0.0":
            endpoint.wait_for(120)
        time.sleep(0.01)
        in_flight.discard(id(call))
        return call.ask

    endpoint.answer = answer
    async with background(workspace):
        run = await start(workspace, echoes(40), repeat=3, concurrency=5)
        assert await outcome(workspace, run) == (RunStatus.COMPLETED, 120)
    assert most == [5]


async def test_a_restart_drains_and_the_run_goes_on_with_nothing_said_twice(workspace, endpoint):
    slow(endpoint, 0.05)
    async with background(workspace):
        run = await start(workspace, echoes(60, turns=3), concurrency=4)
        await asyncio.to_thread(endpoint.wait_for, 10)
    figures = summary_of(workspace, run)
    assert 0 < figures.passed == figures.total == len(endpoint.calls) / 3 < 60
    slow(endpoint, 0)
    async with background(workspace):
        assert await outcome(workspace, run) == (RunStatus.COMPLETED, 60)
    assert set(Counter(endpoint.asks).values()) == {1}


async def test_cases_that_wait_for_the_rate_limit_survive_a_restart(project, workspace, endpoint):
    project.agent(kind="http", url=endpoint.url, rate="2/hour")
    workspace.refresh()
    async with background(workspace):
        run = await start(workspace, echoes(8), concurrency=4)
        await asyncio.to_thread(endpoint.wait_for, 2)
    project.agent(kind="http", url=endpoint.url)
    async with background(workspace):
        assert await outcome(workspace, run) == (RunStatus.COMPLETED, 8)
    assert len(endpoint.calls) == 8


async def test_a_stopped_run_can_be_resumed_again_and_again(workspace, endpoint):
    slow(endpoint, 0.05)
    async with background(workspace):
        run = await start(workspace, echoes(200), concurrency=2)
        for _ in range(2):
            await asyncio.to_thread(endpoint.wait_for, len(endpoint.calls) + 4)
            stop_run(workspace, run)
            assert await outcome(workspace, run) == (RunStatus.STOPPED, len(endpoint.calls))
            assert summary_of(workspace, run).total == 200
            await launch(workspace, plan_resume(workspace, workspace.store.runs.get(run.id)))
        slow(endpoint, 0)
        assert await outcome(workspace, run) == (RunStatus.COMPLETED, 200)
    assert len(endpoint.calls) == 200


async def test_a_run_can_be_stopped_and_deleted_while_no_worker_is_there(project, workspace):
    workspace.launcher = lambda _run: None
    run = await start(workspace, echoes(5))
    stop_run(workspace, run)
    assert (workspace.store.runs.get(run.id).status, summary_of(workspace, run).skipped) == ("stopped", 5)
    assert project("delete", "last").code == 0


async def test_a_run_that_cannot_be_set_up_is_aborted_with_the_reason(project, workspace, endpoint):
    async with background(workspace, work=False):
        run = await start(workspace, echoes(5))
    project.write("turnproof.yaml", {"agents": {"other": {"kind": "http", "url": endpoint.url}}})
    async with background(workspace):
        assert await outcome(workspace, run) == (RunStatus.ABORTED, 0)
    assert 'The agent "bot" is no longer set up' in workspace.store.runs.get(run.id).message
    assert (summary_of(workspace, run).skipped, endpoint.calls) == (5, [])


@pytest.mark.parametrize(("status", "cases", "sent"), [(401, 500, 5), (403, 500, 5), (403, 2, 2)])
async def test_an_agent_that_refuses_us_aborts_the_run(workspace, endpoint, status, cases, sent):
    endpoint.answer = lambda _: (status, "no", {})
    async with background(workspace):
        run = await start(workspace, echoes(cases), concurrency=1)
        assert await outcome(workspace, run) == (RunStatus.ABORTED, 0)
    assert len(endpoint.calls) == sent
    assert "refuses our credentials" in workspace.store.runs.get(run.id).message


@pytest.mark.parametrize("blocked", [1, 8])
async def test_a_worker_whose_cases_are_all_refused_does_not_abort_what_another_gets_answers_to(
    workspace, endpoint, blocked
):
    endpoint.answer = lambda call: call.ask if call.ask == "q0.0" else (403, "blocked", {})
    workspace.launcher = lambda _run: None
    run = await start(workspace, echoes(1 + blocked), concurrency=1)
    slices = workspace.store.slices(run)
    for_the_first = slices.take(1, math.inf)
    second = asyncio.create_task(work_on(workspace, run.id, Heartbeat(workspace.store.database)))
    await asyncio.to_thread(until, lambda: endpoint.calls and workspace.store.leases.held(run) == [range(1)])
    slices.give_back(for_the_first)
    await asyncio.gather(second, work_on(workspace, run.id, Heartbeat(workspace.store.database)))
    assert await outcome(workspace, run) == (RunStatus.COMPLETED, 1)
    assert summary_of(workspace, run).error == blocked


def test_a_killed_server_s_run_goes_on_at_the_next_start_without_waiting_for_the_expiry(
    project, workspace, endpoint, monkeypatch
):
    monkeypatch.setenv("TURNPROOF_WORKER_EXPIRY", "3600")
    go = threading.Event()
    endpoint.answer = lambda call: (call.ask not in ("q20.0", "q21.0") or go.wait(60)) and call.ask
    with ExitStack() as stack:
        local = Cluster(project, workspace, stack)
        run = local.launch(echoes(50), concurrency=2)
        [first] = local.workers(1)
        until(lambda: len(endpoint.calls) == 22 and summary_of(workspace, run).passed == 20)
        first.kill()
        go.set()
        local.workers(1)
        status, figures = local.figures(run)
    assert (status, figures.passed, figures.error, len(endpoint.calls)) == (RunStatus.COMPLETED, 48, 2, 50)
    [lost] = workspace.store.results.read(run.id, [20])
    assert lost.grades[0].reason.startswith("Interrupted")


async def test_late_evidence_is_fetched_unasked_across_a_restart(project):
    async def classic(turn):
        turn.intent(turn.text, 0.9)
        turn.say("Done.")

    cases = Cases.model_validate(
        {"name": "s", "cases": [{"turns": [{"ask": "A", "checks": [{"topic": "A"}]}]}]}
    )
    async with Emulator(classic, transcript_delay=3600) as emulator:
        set_up(project, emulator, dataverse={})
        with project.workspace() as workspace:
            async with background(workspace):
                run = await start(workspace, cases)
                await asyncio.to_thread(until, lambda: any(c.name == "transcripts" for c in emulator.calls))
            assert summary_of(workspace, run).pending == 1
            emulator.settings.transcript_delay = 0
            async with background(workspace):
                await asyncio.to_thread(until, lambda: stages(project) == {"dataverse": "completed"})
            assert summary_of(workspace, run).passed == 1


@pytest.mark.parametrize(
    ("fault", "times"), [("too_many_requests", 1), ("server_error", 1), ("too_many_requests", 5)]
)
async def test_an_evidence_source_that_is_busy_or_down_for_a_while_is_asked_again(project, fault, times):
    """Five faults use up the attempts of one look, so that the worker must come back for another."""

    async def classic(turn):
        turn.intent(turn.text, 0.9)
        turn.say("Done.")

    cases = Cases.model_validate(
        {"name": "s", "cases": [{"turns": [{"ask": "A", "checks": [{"topic": "A"}]}]}]}
    )
    async with Emulator(classic, retry_after=0.01) as emulator:
        emulator.faults.next(fault, times, on="transcripts")
        set_up(project, emulator, dataverse={})
        with project.workspace() as workspace:
            async with background(workspace):
                run = await start(workspace, cases)
                await asyncio.to_thread(
                    until, lambda: stages(project).get("dataverse") in ("completed", "error")
                )
            assert (summary_of(workspace, run).passed, emulator.faults.struck[fault]) == (1, times)
