"""Kills and stalls at the very moments at which a run could be left short of a result."""

import pytest

from tests.store.made import commit, open_run, result
from turnproof.model.run import RunStatus
from turnproof.store.leases import LeaseLost
from turnproof.workspace.results.finalize import close_if_orphaned, close_run
from turnproof.workspace.running.driver import keep
from turnproof.workspace.running.planning import RunOptions
from turnproof.workspace.running.replanning import plan_grading


class Killed(BaseException):
    """Like a kill, it leaves only what was committed."""


def test_a_grading_that_is_killed_while_its_replies_are_stored_is_not_resumed_without_them(project):
    project.write("replies.csv", "question,response\n" + "".join(f"q{n},a{n}\n" for n in range(1500)))

    def until_killed(results):
        yield from (next(results) for _ in range(1200))
        raise Killed

    with project.workspace() as workspace:
        plan = plan_grading(workspace, "replies.csv", RunOptions(checks=["not_empty"]))
        plan.given = until_killed(plan.given)
        with pytest.raises(Killed):
            keep(workspace, plan)
    ran = project("resume", "last")
    assert (ran.code, "cannot be resumed" in ran.err) == (2, True)


def test_a_worker_that_stalls_while_it_ends_a_run_cannot_end_it_once_it_is_resumed(project):
    with project.workspace() as workspace:
        store = workspace.store
        run, lease = open_run(store, background=True)
        store.leases.release(lease)
        store.runs.update(run.id, stop_requested=True)
        stalled, other = (store.slices(run).take_to_end(expiry=0) for _ in range(2))
        close_run(store, run, other, RunStatus.STOPPED)
        resumed = store.leases.reopen(run, background=False)
        with pytest.raises(LeaseLost):
            close_run(store, run, stalled, RunStatus.STOPPED)
        with pytest.raises(LeaseLost):
            store.leases.close(stalled, RunStatus.COMPLETED, None)
        commit(store, resumed, result(0))
        assert (store.runs.get(run.id).status, store.results.positions(run.id)) == (RunStatus.RUNNING, [0])


def test_a_look_at_an_orphan_does_not_end_it_once_workers_have_it(project):
    with project.workspace() as workspace:
        store = workspace.store
        orphan, lease = open_run(store)
        store.leases.release(lease)
        store.leases.release(store.leases.reopen(orphan, background=True))
        close_if_orphaned(store, orphan)
        assert store.runs.get(orphan.id).status == RunStatus.RUNNING


def test_an_agent_s_own_cancellation_is_an_error_and_not_a_stop(project):
    project.write(
        "cancelling.py",
        """
        import asyncio

        async def reply(ask):
            lookup = asyncio.create_task(asyncio.sleep(0, ask))
            if ask == "b":
                lookup.cancel()
            return await lookup
        """,
    )
    project.agent(kind="python", function="cancelling:reply")
    ran = project.run([{"ask": ask, "checks": ["not_empty"]} for ask in "abc"])
    assert (ran.json["status"], ran.statuses) == ("completed", ["passed", "error", "passed"])
