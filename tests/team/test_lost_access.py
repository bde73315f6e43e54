"""What goes on in someone's name ends when they may no longer do it."""

import asyncio
import threading
import time
from functools import partial

import pytest

from tests.slow_judge import slow_judge
from tests.team.people import acting, bearer, person
from turnproof.identity.oidc import Claimed
from turnproof.jobs.heartbeat import Heartbeat
from turnproof.jobs.run_worker import work_on
from turnproof.workspace.access import Role
from turnproof.workspace.authoring.editing import create_set
from turnproof.workspace.operations.schedules import add_schedule, list_schedules
from turnproof.workspace.setup.setups import add_setup, delete_setup, share_profile
from turnproof.workspace.team.accounts import account_for, change_account
from turnproof.workspace.team.hosts import allow_hosts
from turnproof.workspace.team.sharing import share_agent, unshare_agent

CASES = 40


def sign_in_ann(root, groups=()):
    return account_for(root, Claimed("https://id.example", "ann", "Ann", None, list(groups), False))


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def stored(team, endpoint):
    team.workspace.refresh()
    allow_hosts(team.workspace, ["127.0.0.1"])
    cases = [{"ask": f"Question {number}", "checks": ["not_empty"]} for number in range(CASES)]
    return create_set(team.workspace, "bot", {"name": "Set"}, cases)


def start(team, account, stored, **options):
    asked = {"set_id": stored.id, "concurrency": 1, **options}
    answer = team.api.post("/runs", json=asked, headers=bearer(team.workspace, account))
    assert answer.is_success, answer.text
    return answer.json()["id"]


def work(root, run_id):
    asyncio.run(work_on(root, run_id, Heartbeat(root.store.database)))


def test_a_removed_persons_run_stops_calling_the_agent(team, endpoint, stored):
    root, ann = team.workspace, person(team.workspace, "ann")
    share_agent(root, "bot", ann.id, Role.VIEWER)
    run_id = start(team, ann, stored)
    endpoint.answer = lambda _: time.sleep(0.5) or "Hello"
    worker = threading.Thread(target=work, args=(root, run_id))
    worker.start()
    endpoint.wait_for(1)
    unshare_agent(root, "bot", ann.id)
    worker.join()
    assert root.store.runs.get(run_id).status == "stopped" and len(endpoint.calls) < CASES / 2


def test_a_run_that_was_stored_just_after_the_role_went_sends_nothing(team, endpoint, stored):
    root, ann = team.workspace, person(team.workspace, "ann")
    share_agent(root, "bot", ann.id, Role.VIEWER)
    run_id = start(team, ann, stored)
    root.store.grants.give("bot", ann.id, None)
    work(root, run_id)
    assert (root.store.runs.get(run_id).status, endpoint.calls) == ("stopped", [])


LOSSES = {
    "the group's role is removed": lambda root: unshare_agent(root, "bot", "group:qa"),
    "they have left the group": sign_in_ann,
}


@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_only_the_work_of_whoever_is_left_with_no_role_ends(team, stored, lose):
    root = team.workspace
    people = [sign_in_ann(root, ["qa"]), person(root, "bo")]
    for principal in ("group:qa", *(each.id for each in people)):
        share_agent(root, "bot", principal, Role.MAKER)
    runs = [start(team, each, stored) for each in people]
    for hour, each in enumerate(people):
        add_schedule(acting(root, each), "bot", stored.id, f"0 {hour} * * *", "UTC")

    def ended():
        paused = [each.next_at is None for each in list_schedules(root, "bot")]
        return [root.store.runs.stop_requested(each) for each in runs], paused

    unshare_agent(root, "bot", people[0].id)
    share_agent(root, "bot", people[1].id, Role.VIEWER)
    assert ended() == ([False, False], [False, False])
    lose(root)
    assert ended() == ([True, False], [True, False])


def test_an_administrator_who_steps_down_stops_running_what_is_not_shared_with_them(team, stored):
    ann = person(team.workspace, "ann", administrator=True)
    run_id = start(team, ann, stored)
    change_account(team.workspace, ann.id, administrator=False)
    assert team.workspace.store.runs.stop_requested(run_id)


def test_a_run_stops_once_its_profile_no_longer_serves_its_starter(team, stored):
    root = team.workspace
    people = [person(root, name, administrator=True) for name in ("ann", "bo")]
    add_setup(acting(root, people[0]), "profiles", "anns", {"kind": "token", "token": "a-private-token"})
    share_profile(root, "anns", True)
    runs = [start(team, each, stored) for each in people]
    for run in map(root.store.runs.get, runs):
        root.store.runs.update(run.id, settings=run.settings.model_dump(mode="json") | {"profile": "anns"})
    share_profile(root, "anns", False)
    assert [root.store.runs.stop_requested(each) for each in runs] == [False, True]
    delete_setup(root, "profiles", "anns")
    assert root.store.runs.stop_requested(runs[0])


@pytest.fixture
def writing(team):
    """A generation of Ann's that has its first 10 cases, and waits for the judge."""
    root, ann = team.workspace, person(team.workspace, "ann")
    allow_hosts(root, ["127.0.0.1"])
    with slow_judge(root) as judge:
        share_agent(root, "bot", ann.id, Role.OWNER)
        token = bearer(root, ann)
        started = team.api.post("/generations", data={"count": 25, "background": True}, headers=token)
        generation = partial(root.store.generations.get, started.json()["id"])
        until(lambda: generation().written >= 10)
        yield ann, generation, judge


LOSSES_OF_EDITING = {
    "removed": lambda root, ann: unshare_agent(root, "bot", ann.id),
    "demoted": lambda root, ann: share_agent(root, "bot", ann.id, Role.VIEWER),
    "disabled": lambda root, ann: change_account(root, ann.id, disabled=True),
}


@pytest.mark.parametrize("lose", LOSSES_OF_EDITING.values(), ids=LOSSES_OF_EDITING)
def test_a_generation_ends_and_stores_nothing(team, writing, lose):
    ann, generation, _ = writing
    lose(team.workspace, ann)
    until(lambda: not generation().under_way)
    assert team.workspace.store.sets.current() == []


def test_a_generation_follows_its_agent_to_a_new_name(team, writing):
    ann, generation, judge = writing
    team.api.patch(
        "/agents/bot", json={"name": "Pay"}, headers=bearer(team.workspace, ann)
    ).raise_for_status()
    judge.let_go.set()
    until(lambda: not generation().under_way)
    assert team.workspace.store.sets.get(generation().set_id).agent == "Pay"
