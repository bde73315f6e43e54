import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.jobs.cluster import echoes, grant, until
from turnproof.model.base import now
from turnproof.model.errors import Forbidden, NotFound
from turnproof.model.run import RunStatus
from turnproof.store.runs import RunFilter
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.access import Actor
from turnproof.workspace.fields import BadFields
from turnproof.workspace.operations.schedules import (
    add_schedule,
    delete_schedule,
    due_schedules,
    fire,
    list_schedules,
    next_time,
    pause_schedule,
)
from turnproof.workspace.operations.webhooks import add_webhook, list_webhooks

ANN, BOB = Actor("user:ann", "Ann"), Actor("user:bob", "Bob")


def scheduled(workspace):
    workspace.refresh()
    stored = workspace.store.sets.create(
        Snapshot.of(echoes(3)), agent="bot", origin="edit", author=Actor("user:ann", "Ann")
    )
    return add_schedule(workspace, "bot", stored.id, "0 0 1 1 *", "Europe/Paris")


def make_due(workspace, schedule):
    workspace.store.schedules.set_next(schedule.id, now() - timedelta(days=800))
    return due_schedules(workspace)


def times(cron, after, number):
    moment = datetime.fromisoformat(after).replace(tzinfo=UTC)
    return [f"{(moment := next_time(cron, 'Europe/Paris', moment)):%d %H:%M}" for _ in range(number)]


def test_times_follow_the_zone_s_clock_and_none_is_doubled_or_lost_when_it_changes():
    assert times("0 6 * * *", "2027-03-26 12:00", 3) == ["27 05:00", "28 04:00", "29 04:00"]
    assert times("30 2 * * *", "2027-03-26 12:00", 3) == ["27 01:30", "28 01:00", "29 00:30"]
    assert times("30 2 * * *", "2027-10-29 12:00", 3) == ["30 00:30", "31 00:30", "01 01:30"]
    assert times("30 * * * *", "2027-10-31 00:00", 3) == ["31 00:30", "31 01:30", "31 02:30"]
    assert times("0 6 * * MON-fri", "2027-01-01 12:00", 1) == ["04 05:00"]


def test_a_range_of_one_value_is_that_value():
    assert times("0 9-9 * * *", "2027-01-01 12:00", 2) == ["02 08:00", "03 08:00"]
    assert times("0 1-12 * * MON-mon", "2027-01-04 10:30", 2) == ["04 11:00", "11 00:00"]


@pytest.mark.parametrize(
    "cron", ["", "daily", "* * * * * *", "61 * * * *", "R * * * *", "0 0 30 2 *", "*/0 * * * *"]
)
def test_a_bad_time_is_refused_at_its_field(project, endpoint, cron):
    with project.workspace() as workspace, pytest.raises(BadFields) as refused:
        add_schedule(workspace, "bot", "any", cron, "../Paris")
    assert list(refused.value.fields) == ["cron", "time_zone"]


async def test_a_turn_starts_one_run_as_its_maker_and_never_beside_its_last(on_both):
    schedule = scheduled(grant(on_both, ANN, "viewer"))
    assert due_schedules(on_both) == []
    [due] = make_due(on_both, schedule)
    started = [(await fire(on_both, *due))["run_id"] for _ in range(2)]
    [run] = on_both.store.runs.newest(RunFilter())
    assert (started, run.started_by, run.background, due_schedules(on_both)) == (
        [run.id, None],
        ANN.id,
        True,
        [],
    )
    assert await fire(on_both, *make_due(on_both, schedule)[0]) == {"run_id": None, "failed": True}
    assert run.settings.schedule == schedule.id
    [after] = list_schedules(on_both, "bot")
    assert (after.last_run, "still running" in after.problem, after.next_at) == (
        run.id,
        True,
        schedule.next_at,
    )


async def test_it_runs_only_while_its_maker_may(on_both):
    schedule = scheduled(grant(on_both, ANN, "viewer"))
    grant(on_both, ANN, None)
    assert await fire(on_both, *make_due(on_both, schedule)[0]) == {"run_id": None, "failed": True}
    assert "may no longer run bot" in list_schedules(on_both, "bot")[0].problem
    assert on_both.store.runs.count(RunFilter()) == 0


def test_an_owner_may_pause_or_delete_another_s_schedule_but_not_start_it(on_both):
    ann = grant(on_both, ANN, "viewer")
    schedule = scheduled(ann)
    with pytest.raises(NotFound):
        list_schedules(grant(on_both, BOB, None), "bot")
    with pytest.raises(Forbidden):
        delete_schedule(grant(on_both, BOB, "maker"), "bot", schedule.id)
    owner = grant(on_both, BOB, "owner")
    assert pause_schedule(owner, "bot", schedule.id, True).next_at is None
    with pytest.raises(Forbidden):
        pause_schedule(owner, "bot", schedule.id, False)
    assert pause_schedule(ann, "bot", schedule.id, False) == schedule
    delete_schedule(owner, "bot", schedule.id)
    assert list_schedules(ann, "bot") == []


def test_two_workers_fire_a_schedule_once_and_tell_its_webhook_once(project, cluster, endpoint):
    workspace = cluster.workspace
    schedule = scheduled(workspace)
    add_webhook(workspace, "bot", endpoint.url.replace("chat", "hook"))
    endpoint.answer = lambda call: call.body.get("message", "")
    cluster.workers(2)
    make_due(workspace, schedule)
    until(lambda: len(endpoint.calls) == 4)
    time.sleep(1.5)
    [run] = workspace.store.runs.newest(RunFilter())
    assert (run.status, len(endpoint.calls)) == (RunStatus.COMPLETED, 4)
    assert endpoint.calls[-1].body["data"]["summary"]["passed"] == 3
    project("export", run.id, "-o", "run.html")
    assert "<dd>A schedule</dd>" in (project.folder / "run.html").read_text(encoding="utf-8")


def test_a_schedule_that_cannot_start_tells_its_webhooks_and_a_retry_outlasts_the_worker(cluster, endpoint):
    workspace = cluster.workspace
    workspace.refresh()
    schedule = scheduled(grant(workspace, ANN, "viewer"))
    grant(workspace, ANN, None)
    add_webhook(workspace, "bot", endpoint.url)
    add_webhook(workspace, "bot", endpoint.url, only_regressions=True)
    endpoint.answer = lambda _: (503, "busy", {"Retry-After": "4"})
    [worker] = cluster.workers(1)
    make_due(workspace, schedule)
    until(lambda: list_webhooks(workspace, "bot")[0].problem)
    worker.kill()
    endpoint.answer = lambda _: "thanks"
    cluster.workers(1)
    until(lambda: list_webhooks(workspace, "bot")[0].problem is None)
    first, second = endpoint.calls
    assert (first.body, first.headers["webhook-id"]) == (second.body, second.headers["webhook-id"])
    assert (first.body["type"], first.body["data"]["id"]) == ("schedule.failed", schedule.id)
    assert "may no longer" not in str(first.body)
