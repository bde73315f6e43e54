"""Nobody loses an agent, or their runs, to a deletion, a change of sharing or a move to a server."""

import pytest

from tests.team.people import bearer, person, session, team_server
from tests.team.test_sharing import api, made, world  # noqa: F401
from tests.team.world import REPLY
from turnproof.identity.oidc import Claimed
from turnproof.workspace.access import Role
from turnproof.workspace.setup.setups import add_setup
from turnproof.workspace.team.accounts import account_for, change_account
from turnproof.workspace.team.sharing import absent_agents, share_agent


def test_after_an_agent_is_deleted_everyone_sees_what_they_saw_before(world, api):  # noqa: F811
    api("owner", "DELETE /agents/hr").raise_for_status()
    for who in ("owner", "maker", "viewer", "starter"):
        assert api(who, "GET /sets/{set_id}").status_code == 200
        run = api(who, "GET /runs/{run_id}").raise_for_status()
        assert (REPLY in run.text) == (who == "starter")
    assert api("stranger", "GET /runs/{run_id}").status_code == 404
    kept_as = run.json()["agent"]
    assert kept_as in world.served.client.get("/", headers=world.sessions["owner"]).text
    assert absent_agents(world.served.workspace) == []
    assert (
        api("stranger", "POST /agents", json={"name": kept_as, "settings": {"kind": "demo"}}).status_code
        == 422
    )


def test_the_owner_of_a_deleted_agent_still_decides_who_sees_its_history(api):  # noqa: F811
    api("owner", "DELETE /agents/hr")
    grants = f"/agents/{api('owner', 'GET /runs/{run_id}').json()['agent'].replace(' ', '%20')}/grants"
    api("owner", f"DELETE {grants}/{{principal}}").raise_for_status()
    assert api("viewer", "GET /runs/{run_id}").status_code == 404
    api("owner", f"PUT {grants}/{{principal}}", json={"role": "viewer"}).raise_for_status()
    assert api("viewer", "GET /runs/{run_id}").status_code == 200


@pytest.mark.parametrize("heir", ["an empty group", "a disabled person", "a group of disabled people"])
def test_the_only_owner_role_cannot_go_to_nobody(world, api, heir):  # noqa: F811
    root, own = world.served.workspace, api("owner", "GET /accounts/me").json()["id"]
    member = account_for(root, Claimed("https://id.example", "1", "Di", None, ["qa"], False))
    change_account(root, member.id, disabled=True)
    principal = {"an empty group": "group:none", "a disabled person": member.id}.get(heir, "group:qa")
    api("owner", f"PUT /agents/hr/grants/{principal}", json={"role": "owner"}).raise_for_status()
    assert api("owner", f"PUT /agents/hr/grants/{own}", json={"role": "maker"}).status_code == 409
    assert api("owner", f"DELETE /agents/hr/grants/{own}").status_code == 409
    change_account(root, member.id, disabled=False)
    assert api("owner", f"DELETE /agents/hr/grants/{own}").is_success == (heir != "an empty group")


def test_an_administrator_reads_and_shares_a_run_of_the_command_line(project, team, endpoint):
    endpoint.answer = lambda _: REPLY
    run = f"/runs/{project.run([{'ask': 'Hi', 'checks': ['not_empty']}]).json['id']}"
    team.workspace.refresh()
    root, ann = person(team.workspace, "root", administrator=True), person(team.workspace, "ann")
    share_agent(team.workspace, "bot", ann.id, Role.OWNER)
    as_root, as_ann = session(team.workspace, root), session(team.workspace, ann)
    page = team.client.get(run, headers=as_root).text
    assert REPLY in page and "Share this run?" in page
    page = team.client.get(run, headers=as_ann).text
    assert REPLY not in page and "Only an administrator sees" in page
    assert team.client.post(f"{run}/sharing", data={"shared": True}, headers=as_ann).status_code == 403
    team.client.post(f"{run}/sharing", data={"shared": True}, headers=as_root)
    assert REPLY in team.client.get(run, headers=as_ann).text
    # It would go on with the sign-ins of the server's machine.
    assert team.client.post(f"{run}/resume", headers=as_root).status_code == 403


def test_a_one_person_workspace_is_restored_on_a_server_where_a_sign_in_failed(
    project, tmp_path, monkeypatch
):
    with project.workspace() as alone:
        add_setup(alone, "agents", "bot", {"kind": "demo"})
        add_setup(alone, "profiles", "tester", {"kind": "token", "token": "a-private-token"})
    run_id = project.run([{"ask": "Hi", "checks": ["not_empty"]}]).json["id"]
    project("backup", "all.backup")
    monkeypatch.setenv("TURNPROOF_DATABASE_URL", f"sqlite:///{tmp_path / 'server.db'}")
    with team_server(project.folder) as team:
        assert team.client.post("/sign-in", data={"login": "root", "password": "guess"}).status_code == 401
        assert "nothing to back up" in project("backup", "empty.backup").err
        assert project("restore", "all.backup").code == 0
        root = bearer(team.workspace, person(team.workspace, "root", administrator=True))
        ann = bearer(team.workspace, person(team.workspace, "ann"))
        assert team.api.get(f"/runs/{run_id}/results/0", headers=root).status_code == 200
        assert team.api.get("/agents/bot/grants", headers=root).json()["items"] == []
        assert team.api.get("/profiles/tester", headers=ann).status_code == 404
        team.api.put("/profiles/tester/sharing", json={"shared": True}, headers=root).raise_for_status()
        assert team.api.get("/profiles/tester", headers=ann).status_code == 200
        assert "already holds data" in project("restore", "all.backup").err


def test_a_deleted_agents_set_is_not_sent_to_another_agent_unasked(world, api):  # noqa: F811
    api("owner", "DELETE /agents/hr").raise_for_status()
    api("owner", "POST /agents", json={"name": "pay", "settings": {"kind": "demo"}}).raise_for_status()
    asked = {"set_id": world.names["set_id"]}
    assert "was deleted. Choose the agent" in api("owner", "POST /runs", json=asked).text
    assert api("owner", "POST /runs", json=asked | {"agent": "pay"}).json()["agent"] == "pay"
    page = world.served.client.get(f"/sets/{asked['set_id']}", headers=world.sessions["owner"]).text
    assert "Duplicate the set" in page and "Update from a file" not in page  # that page needs an agent
