import asyncio
from datetime import timedelta

import pytest
from sqlalchemy import func, select, text

from tests.jobs.cluster import echoes, ended, grant, until
from tests.store.made import ended_run, open_run, result
from turnproof.jobs.background import background
from turnproof.model.base import now
from turnproof.model.errors import Forbidden
from turnproof.store import tables
from turnproof.store.runs import RunFilter
from turnproof.workspace.access import Actor
from turnproof.workspace.operations.retention import delete_expired, set_retention
from turnproof.workspace.running.driver import launch
from turnproof.workspace.running.planning import RunOptions, plan_run

LONG_AGO = now() - timedelta(days=40)


def rows(workspace, table):
    with workspace.store.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_nothing_goes_until_a_period_is_agreed_and_then_only_what_ended_before_it(project, on_both):
    store = on_both.store
    old, recent = ended_run(store, result(0), result(1)), ended_run(store, result(0), started_at=LONG_AGO)
    running, _ = open_run(store, 1, started_at=LONG_AGO)
    store.runs.update(old.id, finished_at=LONG_AGO)
    store.judgements.put("old", "answer")
    with store.database.writing() as connection:
        connection.execute(tables.judgements.update().values(saved_at=LONG_AGO))
    store.judgements.put("recent", "answer")
    assert (delete_expired(on_both), "until someone deletes" in project("retention").out) == ([], True)
    assert "would delete 1 run now" in project("retention", 30).err
    assert (project("retention", 0).code, store.runs.count(RunFilter())) == (2, 3)
    assert project("retention", 30, "--yes").out == "Deleted 1 run.\nRuns are kept for 30 days.\n"
    assert {run.id for run in store.runs.newest(RunFilter())} == {recent.id, running.id}
    assert [rows(on_both, each) for each in (tables.records, tables.snapshots, tables.judgements)] == [
        1,
        1,
        1,
    ]
    assert "until someone deletes" in project("retention", "--forever").out
    with pytest.raises(Forbidden):
        set_retention(grant(on_both, Actor("user:ann", "Ann"), "owner"), 1)


async def test_a_worker_prunes_old_runs_and_its_own_history(on_both):
    database = on_both.store.database
    history = "workflow_status" if database.is_sqlite else "dbos.workflow_status"
    async with background(on_both):
        run = await launch(on_both, plan_run(on_both, echoes(2), RunOptions()))
        await asyncio.to_thread(ended, on_both, run)
        await asyncio.to_thread(
            until, lambda: rows(on_both, text(f"{history} WHERE status = 'SUCCESS'")) == 3
        )
    on_both.store.runs.update(run.id, finished_at=LONG_AGO)
    with database.writing() as connection:
        connection.execute(text(f"UPDATE {history} SET completed_at = 1"))
    set_retention(on_both, 30)
    async with background(on_both):
        await asyncio.to_thread(until, lambda: rows(on_both, text(history)) == 0)
    assert on_both.store.runs.get(run.id) is None
