"""Passwords, sessions, tokens, and what disabling ends."""

import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from tests.team.people import COOKIE, PASSWORD, acting, bearer, person, session, team_server
from tests.team.provider import new_browser
from turnproof.api.dependencies import Team
from turnproof.cli.logs import JsonLines
from turnproof.cli.main import app
from turnproof.identity.oidc import public_origin
from turnproof.identity.vault import KEY_VARIABLE, new_key
from turnproof.model.base import now
from turnproof.store.server_tables import attempts, credentials
from turnproof.workspace.actors import on_behalf_of
from turnproof.workspace.authoring import editing
from turnproof.workspace.connections import agent_names
from turnproof.workspace.operations import schedules, webhooks
from turnproof.workspace.setup import setups
from turnproof.workspace.team import passwords

ME = "/api/v1/accounts/me"


def sign_in(client, login, password=PASSWORD, headers=None, **more):
    return client.post("/sign-in", data={"login": login, "password": password, **more}, headers=headers)


def change(team, statement):
    with team.workspace.store.database.writing() as connection:
        connection.execute(statement)


def admin(*arguments, input=None):
    ran = CliRunner().invoke(app, ["admin", *arguments], input=input)
    return str(ran.exception) if ran.exception else ran.stdout


def test_nobody_gets_in_until_an_administrator_is_made_on_the_command_line(project, team):
    assert "turnproof admin add" in team.client.get("/runs?page=2", follow_redirects=True).text
    assert sign_in(team.client, "admin", "admin").status_code == 401
    assert "12 to 256" in admin("add", "Root", input="short\n")
    assert "root is an administrator" in admin("add", "Root", input=f"{PASSWORD}\r\n")
    assert sign_in(team.client, " ROOT ", next="/runs?page=2").headers["location"] == "/runs?page=2"
    assert team.client.get(ME).json()["administrator"]
    token = admin("token", "root").strip()
    assert team.api.get("/audit", headers={"Authorization": f"bearer {token}"}).status_code == 200
    stored = project.stored_bytes()
    assert b"$argon2id$" in stored
    assert [each for each in (PASSWORD, token, team.client.cookies[COOKIE]) if each.encode() in stored] == []


def test_a_sign_in_leads_only_to_this_server(team):
    person(team.workspace, "ann", password=PASSWORD)
    for elsewhere in ("//other.example", "/\\other.example", "https://other.example", "/\t/other.example"):
        assert sign_in(team.client, "ann", next=elsewhere).headers["location"] == "/"


def test_behind_tls_the_cookie_is_secure_and_bound_to_the_host(team):
    person(team.workspace, "ann", password=PASSWORD)
    team.app.state.team = Team("https://tests.example")
    name, *attributes = sign_in(team.client, "ann").headers["set-cookie"].split("; ")
    assert name.startswith("__Host-") and set(attributes) == {"HttpOnly", "Path=/", "SameSite=lax", "Secure"}


def test_tries_are_throttled_across_servers_and_alike_for_names_that_do_not_exist(project, team):
    person(team.workspace, "ann", password=PASSWORD)
    with team_server(project.folder) as second, ThreadPoolExecutor(8) as pool:
        answers = {}
        for name in ("ann", "zed"):
            tried = pool.map(lambda each, name=name: sign_in(each.client, name, "wrong"), [team, second] * 4)
            answers[name] = sorted((each.status_code, each.text.replace(f'"{name}"', "")) for each in tried)
    assert [status for status, _ in answers["ann"]] == [401] * 5 + [429] * 3 and answers["ann"] == answers[
        "zed"
    ]
    assert sign_in(team.client, "ann").status_code == 429
    assert sign_in(team.client, "ann", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 303
    change(team, attempts.update().values(at=attempts.c.at - 901))
    assert sign_in(team.client, "ann").status_code == 303


def test_a_name_is_throttled_from_many_addresses_and_an_address_for_many_names(team):
    rows = [{"login": passwords.digest_of("ann"), "source": f"192.0.2.{n}"} for n in range(25)]
    rows += [{"login": str(n), "source": "2001:db8::/64"} for n in range(50)]
    change(team, attempts.insert().values([row | {"at": now().timestamp()} for row in rows]))
    for name, client in (("ann", "192.0.2.200"), ("bob", "2001:db8::77")):
        with pytest.raises(passwords.TooManyAttempts):
            passwords.check_password(team.workspace, name, PASSWORD, client)


def test_a_session_ends_on_the_server_by_signing_out_a_new_password_or_age(team):
    ann = person(team.workspace, "ann", password=PASSWORD)
    first, second, third = (session(team.workspace, ann) for _ in range(3))
    team.client.post("/sign-out", headers=first)
    assert [team.api.get("/runs", headers=each).status_code for each in (first, second)] == [401, 200]
    typed = {"current": "not it", "password": "é another phrase", "again": "é another phrase"}
    assert "not your current" in team.client.post("/accounts/me/password", data=typed, headers=second).text
    team.client.post("/accounts/me/password", data=typed | {"current": PASSWORD}, headers=second)
    assert team.api.get("/runs", headers=third).status_code == 401 and team.client.get(ME).status_code == 200
    assert sign_in(team.client, "ann", "e\u0301 another phrase").status_code == 303
    change(team, credentials.update().values(expires_at=now() - timedelta(seconds=1)))
    assert team.client.get(ME).status_code == 401
    assert team.client.get("/runs", headers={"Sec-Fetch-Mode": "cors"}).status_code == 401


def test_a_token_serves_only_the_api_until_it_is_revoked_or_expires(team):
    ann = session(team.workspace, person(team.workspace, "ann"))

    def make(**typed):
        return team.client.post("/accounts/me/tokens", data={"name": "CI", "days": 30} | typed, headers=ann)

    assert [make(days=days).status_code for days in (0, 367, "soon")] == [422] * 3

    def shown_after(made):
        cookies = f"{ann['Cookie']}; {made.headers['set-cookie'].partition(';')[0]}"
        return team.client.get(made.headers["location"], headers={"Cookie": cookies}).text

    tokens = [re.search(r"tp_[\w-]{43}", shown_after(make()))[0] for _ in range(2)]
    older, newer = ({"Authorization": f"Bearer {token}"} for token in tokens)
    assert tokens[0] not in team.client.get("/accounts/me", headers=ann).text
    as_cookie, as_token = (
        {"Cookie": f"{COOKIE}={tokens[0]}"},
        {"Authorization": f"Bearer {ann['Cookie'][18:]}"},
    )
    assert [team.api.get("/runs", headers=each).status_code for each in (as_cookie, as_token)] == [401, 401]
    assert team.client.get("/runs", headers=older).status_code == 303
    listed = team.api.get("/accounts/me/tokens", headers=older).json()["items"]
    assert [each["used_at"] is None for each in listed] == [True, False]
    team.api.delete(f"/accounts/me/tokens/{listed[0]['id']}", headers=older)
    assert [team.api.get("/runs", headers=each).status_code for each in (older, newer)] == [200, 401]
    change(team, credentials.update().values(expires_at=now()))
    assert team.api.get("/runs", headers=older).status_code == 401


def test_an_invitation_works_once_and_a_newer_one_replaces_it(team):
    root = bearer(team.workspace, person(team.workspace, "root", administrator=True))
    added = team.api.post("/accounts", json={"login": "Bo", "name": "Bo B"}, headers=root).json()
    assert team.api.post("/accounts", json={"login": "bo"}, headers=root).status_code == 422
    older, link = (
        team.api.post(f"/accounts/{added['id']}/invitation", headers=root).json()["url"] for _ in "12"
    )
    typed = {"invitation": link.partition("=")[2], "password": PASSWORD, "again": PASSWORD}
    with new_browser(team.url) as bo:
        assert [bo.get(each).status_code for each in (older, link)] == [404, 200]
        assert [bo.post("/sign-in/welcome", data=typed).status_code for _ in "12"] == [303, 404]
        assert bo.get(ME).json()["name"] == "Bo B"
        assert "has the new password" in admin("password", "bo", input="a forgotten phrase\n")
        assert bo.get(ME).status_code == 401 and sign_in(bo, "bo", "a forgotten phrase").status_code == 303


def test_disabling_someone_ends_all_that_acts_in_their_name(team):
    root = bearer(team.workspace, person(team.workspace, "root", administrator=True))
    ann = person(team.workspace, "ann", password=PASSWORD, administrator=True)
    hers, held = acting(team.workspace, ann), [bearer(team.workspace, ann), session(team.workspace, ann)]
    setups.add_setup(hers, "agents", "hr", {"kind": "demo"})
    setups.add_setup(hers, "profiles", "mine", {"kind": "token", "token": "a-private-token"})
    setups.share_profile(hers, "mine", True)
    stored = editing.create_set(hers, "hr", {"name": "Set"}, [{"ask": "Hi", "checks": ["not_empty"]}])
    schedule = schedules.add_schedule(hers, "hr", stored.id, "* * * * *", "UTC")
    run = team.api.post("/runs", json={"set_id": stored.id}, headers=held[0]).json()

    team.api.patch(f"/accounts/{ann.id}", json={"disabled": True}, headers=root).raise_for_status()
    assert sign_in(team.client, "ann").status_code == 401
    assert team.workspace.store.schedules.get(schedule.id).next_at is None
    assert team.workspace.store.runs.stop_requested(run["id"])
    assert agent_names(on_behalf_of(team.workspace, ann.id)) == []
    assert team.api.get("/profiles", headers=root).json()["items"] == []
    assert team.api.patch("/accounts/me", json={"administrator": False}, headers=root).status_code == 409
    assert "enabled" in admin("change", "ann", "--enable")
    assert [team.api.get("/runs", headers=each).status_code for each in held] == [401, 401]
    assert sign_in(team.client, "ann").status_code == 303


def test_nobody_can_make_the_server_read_a_large_body(team):
    assert team.client.post("/sign-in", data={"login": "x" * 20_000}).status_code == 413
    assert (
        team.api.post("/agents", content=b"{", headers={"Content-Type": "application/json"}).status_code
        == 401
    )


def test_health_is_open_under_any_host_name(team):
    assert team.client.get("/health", headers={"Host": "10.0.0.5:8770"}).json() == {
        "status": "ok",
        "workers": 0,
    }


def test_after_a_rotation_the_old_key_is_not_needed(team, monkeypatch, endpoint):
    old, new, workspace = new_key(), new_key(), team.workspace
    monkeypatch.setenv(KEY_VARIABLE, old)
    setups.add_setup(workspace, "agents", "hr", {"kind": "http", "url": f"{endpoint.url}?key=a-secret"})
    hook = webhooks.add_webhook(workspace, "hr", endpoint.url)
    monkeypatch.setenv(KEY_VARIABLE, new)
    assert "Put the old key back" in admin("rotate-key")
    monkeypatch.setenv(KEY_VARIABLE, f"{new},{old}")
    assert "1 connection, 1 webhook" in admin("rotate-key")
    monkeypatch.setenv(KEY_VARIABLE, new)
    endpoint.answer, root = lambda _: "Hi", bearer(workspace, person(workspace, "root", administrator=True))
    assert team.api.post("/connection-tests", json={"name": "hr"}, headers=root).json()["ok"]
    assert team.api.post(f"/agents/hr/webhooks/{hook.id}/test", headers=root).json()["problem"] is None
    assert endpoint.calls[0].path == "/chat?key=a-secret"


def test_the_log_leaves_out_queries_and_what_an_exception_says():
    try:
        int("a-secret")
    except ValueError as error:
        failure = (ValueError, error, error.__traceback__)
    record = logging.LogRecord(
        "x", logging.ERROR, "", 0, "At %s\nfailed", ("https://h/p?k=a-secret",), failure
    )
    line = JsonLines().format(record)
    assert "a-secret" not in line and "\n" not in line and json.loads(line)["error"] == "ValueError"


def test_a_server_that_others_could_reach_needs_sign_in_and_tls(project, monkeypatch):
    assert "need --team" in project("serve", "--host", "localhost").err
    assert "https://" in project("serve", "--team", "--url", "http://tests.example").err
    assert "end after the host" in project("serve", "--team", "--url", "https://example.com/tests").err
    assert public_origin("https://Tests.Example:443/") == "https://tests.example"
    monkeypatch.setenv("TURNPROOF_OIDC_CLIENT_ID", "id")
    assert "TURNPROOF_OIDC_ISSUER is not set" in project("serve", "--team").err


def test_a_server_for_one_has_no_team_routes(served):
    assert {served.client.get(path).status_code for path in ("/sign-in", "/admin/people", ME)} == {404}
