"""What sharing opens, what stays closed, and what the audit log says of it."""

import asyncio

import pytest

from tests.team.people import acting, bearer, person
from tests.team.world import QUESTION, REPLY, SETTING, furnished
from turnproof.workspace.access import Role
from turnproof.workspace.authoring.editing import get_set
from turnproof.workspace.running.driver import carry_out
from turnproof.workspace.running.planning import RunOptions, plan_stored
from turnproof.workspace.setup.setups import add_setup
from turnproof.workspace.team.accounts import add_account
from turnproof.workspace.team.sharing import share_agent


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with furnished(tmp_path_factory.mktemp("team")) as world:
        yield world


@pytest.fixture
def world(made):
    yield made
    made.put_back()


@pytest.fixture
def api(world):
    def ask(who, route, **sent):
        method, path = route.format_map(world.names).split()
        return world.served.api.request(method, path, headers=world.tokens.get(who, who), **sent)

    return ask


def test_a_shared_run_opens_to_the_agents_roles_until_it_is_private_again(api):
    api("starter", "PUT /runs/{run_id}/sharing", json={"shared": True})
    readers = {who for who in ("viewer", "admin", "stranger") if REPLY in api(who, "GET /runs/{run_id}").text}
    assert readers == {"viewer", "admin"} and SETTING not in api("viewer", "GET /runs/{run_id}").text
    assert api("owner", "PUT /runs/{run_id}/sharing", json={"shared": False}).status_code == 403
    copy = api("viewer", "POST /runs/{run_id}/regrade").json()
    assert not copy["shared"] and REPLY not in api("maker", f"GET /runs/{copy['id']}").text
    api("starter", "PUT /runs/{run_id}/sharing", json={"shared": False})
    assert REPLY not in api("viewer", "GET /runs/{run_id}").text


def test_a_reply_enters_a_test_set_only_once_its_run_is_shared(api):
    expect = "POST /runs/{run_id}/results/0/expect"
    assert "Share the run first" in api("starter", expect, json={}).text
    api("starter", "PUT /runs/{run_id}/sharing", json={"shared": True})
    assert [api(who, expect, json={}).status_code for who in ("viewer", "maker")] == [403, 200]


def test_resuming_keeps_the_settings_that_its_starter_is_not_shown(api):
    assert api("starter", "POST /runs/{run_id}/resume").json()["notices"] == []
    assert SETTING in api("owner", "GET /runs/{run_id}").text


def test_a_set_that_was_run_on_another_agent_stays_closed_to_that_agents_roles(world, api):
    root = world.served.workspace
    api("admin", "DELETE /judge")
    plan = plan_stored(root, get_set(root, world.names["set_id"]), RunOptions(agent="other"))
    run = asyncio.run(carry_out(root, plan))
    for path in (f"/runs/{run.id}", f"/runs/{run.id}/compare?base={run.id}&show=all"):
        page = world.served.client.get(path, headers=world.sessions["stranger"]).text
        assert "Case 1" in page and QUESTION not in page
    assert api("stranger", f"POST /runs/{run.id}/rerun").status_code == 403


def test_an_application_has_only_what_is_shared_with_it(world, api):
    root = world.served.workspace
    application = add_account(root, "application", "pipeline")
    token = bearer(root, application)

    def sees():
        return world.served.api.get("/agents/hr", headers=token).status_code == 200

    assert not sees()
    api("owner", f"PUT /agents/hr/grants/{application.id}", json={"role": "viewer"})
    assert sees()
    api("owner", f"DELETE /agents/hr/grants/{application.id}")
    assert not sees()


def test_an_agent_keeps_an_owner_and_is_shared_only_with_someone_who_exists(api):
    own = api("owner", "GET /accounts/me").json()["id"]
    assert api("owner", f"DELETE /agents/hr/grants/{own}").status_code == 409
    assert api("owner", f"PUT /agents/hr/grants/{own}", json={"role": "maker"}).status_code == 409
    for nobody in ("user:unknown", "local", "group:"):
        assert api("owner", f"PUT /agents/hr/grants/{nobody}", json={"role": "maker"}).status_code == 422
    assert api("admin", "PUT /agents/none/grants/group:qa", json={"role": "maker"}).status_code == 404


@pytest.mark.parametrize("who", ["stranger", "admin"])
def test_a_new_agent_inherits_nothing_from_a_deleted_one_of_its_name(api, who):
    api("owner", "DELETE /agents/hr")
    assert api(who, "POST /agents", json={"name": "hr", "settings": {"kind": "demo"}}).status_code == 201
    for path in ("/runs?agent=hr", "/sets?agent=hr", "/agents/hr/schedules", "/agents/hr/webhooks"):
        assert api(who, f"GET {path}").json()["items"] == []
    assert len(api(who, "GET /agents/hr/grants").json()["items"]) == 1
    assert api("viewer", "GET /agents/hr").status_code == 404
    assert api("admin", "GET /runs/{run_id}").json()["agent"].startswith("hr (deleted ")


def test_sharing_overruling_and_deleting_are_audited_without_a_word_of_a_reply(world, api):
    before = api("admin", "GET /audit").json()["page"]["total"]
    review = "/runs/{run_id}/results/0/grades/0/review"
    api("owner", "PUT /agents/hr/grants/group:qa", json={"role": "maker"})
    api("starter", "PUT /profiles/mine/sharing", json={"shared": True})
    api("starter", f"PATCH {review}", json={"verdict": "passed", "comment": REPLY})
    api("starter", f"PATCH {review}", json={"judged_well": False})
    api("starter", f"DELETE {review}")
    api("starter", "PUT /runs/{run_id}/sharing", json={"shared": True})
    api("viewer", "DELETE /runs/{run_id}")
    api("maker", "DELETE /sets/{set_id}?based_on=1")
    api("owner", "DELETE /agents/hr")
    entries, run = api("admin", "GET /audit").json()["items"][:-before], world.names["run_id"]
    assert [(each["actor_name"], each["event"], each["subject"]) for each in reversed(entries)] == [
        ("Owner", "shared", "With qa (group), as maker"),
        ("Starter", "shared", "The profile mine"),
        ("Starter", "overruled", f"Run {run}, case 1, grade 1: passed"),
        ("Starter", "overruled", f"Run {run}, case 1, grade 1: given back to the machine"),
        ("Starter", "shared", f"Run {run}"),
        ("Viewer", "deleted", f'Run {run}, "Set"'),
        ("Maker", "deleted", 'The test set "Set"'),
        ("Owner", "deleted", "The agent hr"),
    ]
    assert api("admin", "GET /audit?event=overruled&agent=hr").json()["page"]["total"] == 2


def test_the_list_of_hosts_holds_for_agents_the_judge_and_webhooks(world, api):
    assert api("admin", "PUT /hosts", json={"hosts": ["https://example.com"]}).status_code == 422
    api("admin", "PUT /hosts", json={"hosts": ["*.example.com"]})
    chat = api("viewer", "POST /chats", json={}).json()["id"]
    answers = [
        api("viewer", f"POST /chats/{chat}/turns", json={"ask": "Hi"}),
        api("owner", "POST /connection-tests", json={"name": "hr"}),
        api("admin", "POST /connection-tests", json={"section": "judge"}),
        api("owner", "POST /agents/hr/webhooks/{webhook_id}/test"),
    ]
    assert [each.text for each in answers if "allowed hosts" not in each.text.lower()] == []
    assert world.endpoint.calls == []
    assert api("viewer", "POST /connection-tests", json={"settings": {"kind": "demo"}}).json()["ok"]


def test_a_profile_of_the_file_serves_nobody_until_the_file_shares_it(project, team):
    root = bearer(team.workspace, person(team.workspace, "root", administrator=True))
    project.write(
        "turnproof.yaml",
        """
        profiles:
          kept: {kind: token, token: a-private-token}
          closed: {kind: token, token: a-private-token, shared: false}
          open: {kind: token, token: a-shared-token, shared: true}
        """,
    )
    assert [each["name"] for each in team.api.get("/profiles", headers=root).json()["items"]] == ["open"]
    tried = [{"section": "profiles", "name": name} for name in ("kept", "open")]
    kept, shared = (team.api.post("/connection-tests", json=each, headers=root) for each in tried)
    assert kept.status_code == 404 and shared.json()["ok"]


def test_an_evidence_source_does_not_get_the_token_of_a_profile_that_is_not_shared(project, team, endpoint):
    project.write(
        "turnproof.yaml", {"profiles": {"kept": {"kind": "token", "token": "a-token", "lend_to": "any"}}}
    )
    settings = {"kind": "demo", "evidence": {"dataverse": {"url": endpoint.url, "profile": "kept"}}}
    ann = bearer(team.workspace, person(team.workspace, "ann"))
    tried = team.api.post("/connection-tests", json={"settings": settings}, headers=ann)
    assert "that is shared with you" in tried.text and endpoint.calls == []


def test_whoever_took_a_name_first_gains_nothing_on_the_files_agent_of_that_name(project, team):
    ann = person(team.workspace, "ann")
    add_setup(acting(team.workspace, ann), "agents", "bot", {"kind": "demo"})
    project.agent(kind="demo")
    assert team.api.get("/agents/bot", headers=bearer(team.workspace, ann)).status_code == 404


def test_an_agent_that_has_left_the_file_can_be_retired(project, team):
    project.agent(kind="demo")
    project.run([{"ask": "Hi", "checks": ["not_empty"]}])
    team.workspace.refresh()
    ann = person(team.workspace, "ann")
    share_agent(team.workspace, "bot", ann.id, Role.OWNER)
    assert "still set up" in project("admin", "retire", "bot").err
    project.write("turnproof.yaml", {})
    assert "bot (deleted" in project("admin", "retire", "bot").out
    project.agent(kind="demo")
    token = bearer(team.workspace, ann)
    assert [team.api.get(path, headers=token).json()["items"] for path in ("/agents", "/runs")] == [[], []]
