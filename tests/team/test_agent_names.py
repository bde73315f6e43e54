"""Renaming an agent, and giving it any ordinary name."""

import html
import re
from urllib.parse import quote

import pytest
from fastapi.routing import iter_route_contexts
from msal import SerializableTokenCache

from tests.team.people import acting, person
from tests.team.routes import ROWS
from tests.team.test_every_route import ask, outcome
from tests.team.test_sharing import api, made, world  # noqa: F401
from turnproof.identity.token_cache import TokenCache
from turnproof.net.secrets import Secrets
from turnproof.store.tables import metadata
from turnproof.workspace.names import ADDRESS_WORDS
from turnproof.workspace.setup.profiles import identity_of
from turnproof.workspace.setup.renaming import rename_agent
from turnproof.workspace.setup.setups import add_setup

# ruff: noqa: F811
NAMES = ["HR & IT (test)", 'Ann\'s <b>HR/IT</b> #1? 100%25 \\ "é" 人事 🙂']


def rename(api, name, old="hr"):
    return api("owner", f"PATCH /agents/{quote(old, safe='')}", json={"name": name})


def test_nothing_but_the_audit_log_is_left_under_the_old_name(world, api):
    assert rename(api, "  People\u00a0 desk ").json()["name"] == "People desk"
    with world.served.workspace.store.database.reading() as connection:
        tables = [table for table in metadata.tables.values() if "agent" in table.c]
        left = [t.name for t in tables if connection.execute(t.select().where(t.c.agent == "hr")).first()]
    assert left == ["tp_audit"] and api("owner", "GET /agents/hr").status_code == 404
    at = "/agents/People%20desk"
    paths = ("/runs?agent=People%20desk", "/sets", f"{at}/grants", f"{at}/schedules", f"{at}/webhooks")
    assert [len(api("owner", f"GET {path}").json()["items"]) for path in paths] == [2, 2, 4, 1, 1]
    assert (
        api("viewer", "POST /runs", json={"set_id": world.names["set_id"]}).json()["agent"] == "People desk"
    )


def test_the_audit_filter_ignores_letter_case_and_follows_an_agent_through_its_names(world, api):
    before = api("admin", "GET /audit?agent=HR&event=SHARED").json()["items"]
    rename(api, "Second")
    rename(api, "Équipe", "Second")
    api("stranger", "POST /agents", json={"name": "hr", "settings": {"kind": "demo"}})
    api("stranger", "PUT /agents/hr/grants/group:qa", json={"role": "viewer"}).raise_for_status()
    assert len(before) == 3 and api("admin", "GET /audit?agent=éQUIPE&event=shared").json()["items"] == before
    page = world.served.client.get("/admin/audit?agent=ÉQUIPE&event=Renamed", headers=world.sessions["admin"])
    assert re.findall(r"Formerly \w+", page.text) == ["Formerly Second", "Formerly hr"]
    assert api("admin", "GET /audit?agent=none").json()["items"] == []


@pytest.mark.parametrize("name", ["", "..", "x" * 65, "OTHER", "mine", "a\x00b", "a\u202eb", "HR/settings"])
def test_a_name_that_is_taken_or_could_mislead_is_refused(api, name):
    assert list(rename(api, name).json()["fields"]) == ["name"]
    assert api("owner", "GET /agents/hr").status_code == 200


def test_only_the_letter_case_may_change_but_nothing_during_a_run(world, api):
    assert rename(api, "HR").json()["name"] == "HR"
    api("viewer", "POST /runs", json={"set_id": world.names["set_id"]}).raise_for_status()
    assert "under way" in rename(api, "Later", "HR").json()["message"]


def test_the_words_that_a_name_may_not_hold_after_a_slash_are_those_of_the_routes(world):
    paths = [each.path for each in iter_route_contexts(world.served.app.routes)]
    assert {word for path in paths for word in re.findall(r"\{name:path\}/(\w+)", path)} == set(ADDRESS_WORDS)
    assert [path for path in paths if "{name}" in path] == []


@pytest.mark.parametrize("name", NAMES)
def test_every_route_and_link_of_an_agent_takes_its_name(world, name):
    root, client, segment = world.served.workspace, world.served.client, quote(name, safe="")
    rows = [row for row in ROWS if "/agents/{name}" in row[1] and "owner" in row[0] and "name" not in row[2]]
    # For these, `ask` opens a chat with "hr". A browser test chats with a renamed agent.
    rows = [(who, route, how) for who, route, how in rows if "chat" not in f"{route} {how}"]
    links = set()
    for _, route, how in rows:
        world.put_back()
        rename_agent(root, "hr", name)
        answer = ask(world, "owner", route.replace("{name}", segment), how)
        assert (route, outcome(answer, route, how, acted=True)) == (route, "allowed")
        assert "<b>HR" not in answer.text or " /api/" in route
        links |= {answer.headers.get("location", "/"), *re.findall(r'href="(/[^"]*)"', answer.text)}
    world.put_back()
    rename_agent(root, "hr", name)
    named = sorted(html.unescape(link) for link in links if "HR" in link)
    assert len(rows) > 20 and len(named) > 5
    assert [link for link in named if client.get(link, headers=world.sessions["owner"]).is_error] == []


def test_everyones_sign_in_follows(team):
    ann = acting(team.workspace, person(team.workspace, "ann"))
    settings = {"kind": "copilot-studio", "environment_id": "0" * 32, "schema_name": "cr_hr"}
    add_setup(ann, "agents", "hr", settings | {"tenant_id": "t", "client_id": "c"})
    profile, owners = identity_of(team.workspace, "hr", Secrets()), ("", ann.actor.id)
    for owner in owners:
        TokenCache("hr", profile, owner).replace(SerializableTokenCache())
    rename_agent(team.workspace, "hr", "People")
    kept = [TokenCache(name, profile, owner).exists() for name in ("hr", "People") for owner in owners]
    assert kept == [False, False, True, True]
