import asyncio
from datetime import timedelta

import pytest

from tests.production.real_users import ANSWER, EMAIL, NO_ANSWER, as_lines, logged, talked
from tests.team.people import acting, bearer, person, session, team_server
from turnproof.model.base import now
from turnproof.workspace.access import Role
from turnproof.workspace.operations.schedules import due_schedules, fire
from turnproof.workspace.running.driver import carry_out
from turnproof.workspace.running.replanning import plan_resume
from turnproof.workspace.team.sharing import share_agent

WORDS = "Is my divorce covered?"


@pytest.fixture
def team(project, emulator):
    with team_server(project.folder) as served:
        root = served.workspace
        root.launcher = lambda _run: None
        served.people = {role: person(root, role) for role in Role}
        for role, account in served.people.items():
            share_agent(root, "bot", account.id, role)
        served.headers = {role: bearer(root, account) for role, account in served.people.items()}
        yield served


def finish(team, run_id):
    """Does a worker's part."""
    assert team.api.post(f"/runs/{run_id}/stop", headers=team.headers["owner"]).is_success
    owner = acting(team.workspace, team.people["owner"])
    asyncio.run(carry_out(owner, plan_resume(owner, owner.store.runs.get(run_id))))


def test_all_see_the_rates_and_only_owners_the_words_until_a_run_is_shared(team, emulator):
    talked(emulator, WORDS, NO_ANSWER)
    talked(emulator, "Leave?", ANSWER)
    started = {r: team.api.post("/agents/bot/monitoring", headers=team.headers[r]) for r in Role}
    assert {r: each.status_code for r, each in started.items()} == {"owner": 201, "maker": 403, "viewer": 403}
    run = started["owner"].json()["id"]
    finish(team, run)
    routes = [
        "/agents/bot/monitoring",
        "/runs",
        f"/runs/{run}",
        f"/runs/{run}/results",
        f"/runs/{run}/export",
    ]
    routes += [f"/runs/{run}/results/0", f"/runs/{run}/results/1", f"/runs/{run}/compare?base={run}"]
    pages = ["/", "/agents/bot", "/agents/bot/monitoring", f"/runs/{run}", f"/runs/{run}?q=divorce"]
    pages += [f"/runs/{run}/cases/1", f"/runs/{run}/cases/2", f"/runs/{run}/compare?base={run}&show=all"]
    routes += [
        f"/runs/{run}/{rest}" for rest in ("review-queue", "calibration", "results/0/history", "events")
    ]
    pages += [f"/runs/{run}/review", f"/runs/{run}/compare.html?base={run}"]
    again = team.api.post(f"/runs/{run}/regrade", headers=team.headers["owner"]).json()["id"]
    finish(team, again)
    routes += [
        f"/matrix?runs={run},{again}",
        f"/matrix/export?runs={run},{again}",
        f"/runs/{again}/results",
    ]
    pages += [f"/matrix?runs={run},{again}&show=not_passed"]

    def reads_the_words(role):
        cookie = session(team.workspace, team.people[role])
        answers = [team.api.get(route, headers=team.headers[role]) for route in routes]
        answers += [team.client.get(page, headers=cookie) for page in pages]
        assert [each.url for each in answers if each.status_code not in (200, 303, 400, 403)] == []
        return any("my divorce" in each.text for each in answers)

    assert [reads_the_words(role) for role in Role] == [True, False, False]
    seen = team.api.get("/agents/bot/monitoring", headers=team.headers["viewer"]).json()
    assert (seen["overall"]["answered_rate"], seen["questions"], seen["withheld"]) == (50, [], 1)
    as_case = f"/runs/{run}/results/0/case"
    assert team.api.post(as_case, headers=team.headers["maker"]).status_code == 403

    team.api.put(f"/runs/{run}/sharing", json={"shared": True}, headers=team.headers["owner"])
    assert reads_the_words("viewer")
    assert [team.api.post(as_case, headers=team.headers[r]).status_code for r in Role] == [200, 200, 403]


def test_a_log_is_posted(team):
    log = {"file": ("chats.jsonl", as_lines(*(logged(f"Mail {EMAIL}", ANSWER) for _ in range(5))))}
    sent = team.api.post(
        "/agents/bot/monitoring/logs", files=log, data={"sample": 3}, headers=team.headers["owner"]
    )
    assert (sent.status_code, sent.json()["planned"]) == (201, 3)
    finish(team, sent.json()["id"])
    seen = team.api.get("/agents/bot/monitoring", headers=team.headers["viewer"]).json()
    assert seen["overall"]["answered"] == 3


def test_a_schedule_samples_all_since_its_last_turn_while_its_maker_is_an_owner(team, emulator):
    asked, root = {"production": {"sample": 50}, "cron": "0 6 * * mon-fri"}, team.workspace
    made = {r: team.api.post("/agents/bot/schedules", json=asked, headers=team.headers[r]) for r in Role}
    assert [each.status_code for each in made.values()] == [201, 403, 403]
    schedule = made["owner"].json()
    assert schedule["production"]["since"] == "3d"

    def fired():
        root.store.schedules.set_next(schedule["id"], now() - timedelta(seconds=1))
        return asyncio.run(fire(root, *due_schedules(root)[0]))

    assert fired() == {"run_id": None, "failed": False}, "a quiet day is no failure"
    talked(emulator, WORDS, NO_ANSWER)
    run = root.store.runs.get(fired()["run_id"])
    assert (run.planned, run.production.sample, run.settings.schedule) == (1, 50, schedule["id"])
    finish(team, run.id)
    share_agent(root, "bot", team.people["maker"].id, Role.OWNER)
    share_agent(root, "bot", team.people["owner"].id, Role.MAKER)
    assert fired() == {"run_id": None, "failed": True}
    assert team.api.get(f"/runs/{run.id}/results", headers=team.headers["owner"]).status_code == 403
