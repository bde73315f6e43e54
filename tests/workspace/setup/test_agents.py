import json

import pytest

from turnproof.identity.vault import KEY_VARIABLE, new_key
from turnproof.model.errors import Conflict, Forbidden, NotFound
from turnproof.store.tables import grants
from turnproof.workspace.access import Action, Actor
from turnproof.workspace.authoring.editing import create_set
from turnproof.workspace.connections import named_agent
from turnproof.workspace.fields import BadFields
from turnproof.workspace.operations.doctor import try_settings
from turnproof.workspace.setup.setups import (
    add_setup,
    change_setup,
    delete_setup,
    find_setup,
    list_setups,
    share_profile,
)

KEY = "sk-very-secret-123"
ANN, BOB = Actor("user:ann", "Ann"), Actor("user:bob", "Bob")
NOWHERE = "https://agent.example/chat"


@pytest.fixture
def workspace(project):
    with project.workspace() as opened:
        yield opened


def keyed(url):
    return {"kind": "http", "url": f"{url}?code=query-secret", "headers": {"X-Key": KEY}}


def refused(operation, *arguments, **more):
    with pytest.raises(BadFields) as caught:
        operation(*arguments, **more)
    return caught.value.fields


def test_a_stored_agent_runs_from_the_command_line_and_its_secrets_are_nowhere_to_read(
    project, endpoint, workspace
):
    setup = add_setup(workspace, "agents", "Help desk", keyed(endpoint.url))
    ran = project.run([{"ask": "Hi", "checks": [{"equals": "Hi"}]}], "--agent", "Help desk")
    assert ran.statuses == ["passed"]
    assert (endpoint.calls[0].headers["X-Key"], endpoint.calls[0].path) == (KEY, "/chat?code=query-secret")
    for text in (repr(setup), ran.out, project.stored_bytes().decode(errors="replace")):
        assert KEY not in text and "query-secret" not in text


def test_settings_sent_back_as_shown_keep_their_secrets(workspace):
    note = "See https://wiki.example/?page=1 and ${name}."
    shown = add_setup(workspace, "agents", "a", keyed(NOWHERE) | {"instructions": note}).settings
    assert shown["instructions"] == note
    change_setup(
        workspace, "agents", "a", shown | {"timeout": 5, "reply": "text", "method": "POST"}, based_on=1
    )
    agent = named_agent(workspace, "a").agent
    assert (agent.timeout, agent.headers, agent.url) == (5, {"X-Key": KEY}, keyed(NOWHERE)["url"])


@pytest.mark.parametrize(
    ("section", "settings", "change", "asked"),
    [
        ("agents", keyed(NOWHERE), {"url": "https://other.example/chat"}, "headers.X-Key"),
        ("agents", keyed(NOWHERE), {"url": "https://other.example/chat?[secret]"}, "url"),
        ("agents", keyed(NOWHERE), {"body": {"message": "{{ask}} [secret]"}}, "body.message"),
        ("agents", {"kind": "directline", "secret": KEY}, {"region": "india"}, "secret"),
        ("agents", {"kind": "directline", "secret": KEY}, {"url": NOWHERE}, "secret"),
        (
            "agents",
            {"kind": "a2a", "url": NOWHERE, "api_key": KEY},
            {"headers": {"Host": "b.example"}},
            "api_key",
        ),
        (
            "agents",
            {"kind": "copilot-studio", "environment_id": "abc", "schema_name": "s", "token": KEY},
            {"environment_id": "xyz"},
            "token",
        ),
        (
            "judge",
            {"base_url": NOWHERE, "model": "m", "api_key": KEY},
            {"base_url": NOWHERE + "2"},
            "api_key",
        ),
        (
            "profiles",
            {"kind": "application", "tenant_id": "t", "client_id": "c", "client_secret": KEY},
            {"authority": "https://login.example"},
            "client_secret",
        ),
    ],
)
async def test_a_secret_does_not_follow_a_change_of_address(workspace, section, settings, change, asked):
    changed = add_setup(workspace, section, "judge", settings).settings | change
    assert list(refused(change_setup, workspace, section, "judge", changed, based_on=1)) == [asked]
    assert find_setup(workspace, section, "judge").version == 1


async def test_unsaved_settings_are_tried_with_the_saved_secret_only_at_its_address(endpoint, workspace):
    shown = add_setup(workspace, "agents", "a", keyed(endpoint.url)).settings
    [finding] = await try_settings(workspace, "agents", "a", shown | {"reply": "missing"})
    assert finding.status == "failed" and endpoint.calls[0].headers["X-Key"] == KEY
    with pytest.raises(BadFields, match="enter it again"):
        await try_settings(workspace, "agents", "a", shown | {"url": endpoint.url + "/other"})
    assert len(endpoint.calls) == 1


async def test_anyone_can_try_an_agent_before_it_exists(endpoint, workspace):
    [finding] = await try_settings(workspace.acting_as(ANN), "agents", "", keyed(endpoint.url))
    assert (finding.status, endpoint.asks) == ("ok", ["Hello"])
    assert [each.name for each in list_setups(workspace, "agents")] == ["bot"]


@pytest.mark.parametrize(
    ("settings", "field", "words"),
    [
        ({"kind": "python", "function": "os:getcwd"}, "kind", "turnproof.yaml only"),
        ({"kind": "htp"}, "kind", 'Did you mean "http"'),
        ({"kind": "http", "url": NOWHERE, "headers": {"X": "${HOME}"}}, "headers.X", "Enter the value"),
        ({"kind": "http", "url": "file:///etc/hosts"}, "url", "http://"),
        ({"kind": "http", "url": NOWHERE, "headers": "text"}, "headers", "keys with values"),
        ({"kind": "http", "url": NOWHERE, "rate": "fast"}, "rate", "50/minute"),
        ({"kind": "demo", "evidence": {"otlp": {"port": 4318, "host": "::"}}}, "evidence.otlp.host", "only"),
        (
            {"kind": "demo", "evidence": {"dataverse": {"url": NOWHERE}}},
            "evidence.dataverse.profile",
            "missing",
        ),
        (
            {"kind": "copilot-studio", "url": NOWHERE, "tenant_id": "t", "client_id": "c"},
            "tenant_id",
            "Power Platform",
        ),
    ],
)
def test_what_cannot_be_saved_is_refused_at_its_field(workspace, settings, field, words):
    assert words in refused(add_setup, workspace, "agents", "a", settings)[field]
    assert list_setups(workspace, "agents") == []


def test_a_number_is_as_secret_as_a_text(workspace):
    setup = add_setup(workspace, "agents", "a", {"kind": "a2a", "url": NOWHERE, "api_key": 123456789})
    assert setup.settings["api_key"] == "[secret]"


def test_the_files_entries_are_read_only_and_keep_their_names(endpoint, workspace):
    [setup] = list_setups(workspace, "agents")
    assert (setup.in_file, setup.editable) == (True, False)
    with pytest.raises(Forbidden, match="read-only"):
        change_setup(workspace, "agents", "bot", setup.settings, based_on=1)
    with pytest.raises(Forbidden, match="read-only"):
        delete_setup(workspace, "agents", "bot")
    assert (
        "in use" in refused(add_setup, workspace, "profiles", "BOT", {"kind": "token", "token": KEY})["name"]
    )


@pytest.mark.parametrize("lent", [False, True])
async def test_a_profile_of_the_file_goes_only_where_it_allows(project, endpoint, monkeypatch, lent):
    monkeypatch.setenv("THE_TOKEN", KEY)
    profile = {"kind": "token", "token": "${THE_TOKEN}", "lend_to": [endpoint.url if lent else NOWHERE]}
    project.write("turnproof.yaml", {"profiles": {"staff": profile}})
    settings = {"kind": "http", "url": endpoint.url, "headers": {"X-Token": "{{token}}"}}
    with project.workspace() as workspace:
        add_setup(workspace, "agents", "a", settings)
        [finding] = await try_settings(workspace, "agents", "a", profile="staff")
        assert [call.headers["X-Token"] for call in endpoint.calls] == ([KEY] if lent else [])
        assert lent or "lend_to" in finding.message
        judge = {"base_url": "https://judge.example", "model": "m", "profile": "staff"}
        assert (
            "does not allow this address" in refused(add_setup, workspace, "judge", "judge", judge)["profile"]
        )
        evidence = {"evidence": {"dataverse": {"url": "https://crm.example", "profile": "staff"}}}
        assert list(refused(add_setup, workspace, "agents", "b", settings | evidence)) == [
            "evidence.dataverse.profile"
        ]


async def test_a_profile_serves_its_owner_and_sharing_it_does_not_hand_over_its_token(endpoint, workspace):
    add_setup(workspace.acting_as(ANN), "profiles", "anns", {"kind": "token", "token": KEY})
    settings = {"kind": "http", "url": endpoint.url, "headers": {"X-Token": "{{token}}"}}
    assert list_setups(workspace.acting_as(BOB), "profiles") == []
    share_profile(workspace.acting_as(ANN), "anns", True)
    [seen] = list_setups(workspace.acting_as(BOB), "profiles")
    assert (seen.settings, seen.editable) == ({"kind": "token"}, False)
    [bobs] = await try_settings(workspace.acting_as(BOB), "agents", "b", settings, "anns")
    assert "does not allow this address" in bobs.message and not endpoint.calls
    [anns] = await try_settings(workspace.acting_as(ANN), "agents", "a", settings, "anns")
    assert anns.status == "ok"


def test_the_creator_owns_an_agent_and_others_need_a_role(workspace):
    assert add_setup(workspace.acting_as(ANN), "agents", "a", keyed(NOWHERE)).editable
    assert workspace.acting_as(ANN).access.may(Action.CONFIGURE, "a")
    with pytest.raises(NotFound):
        find_setup(workspace.acting_as(BOB), "agents", "a")
    with workspace.store.database.writing() as connection:
        connection.execute(grants.insert().values(agent="a", principal=BOB.id, role="maker"))
    assert find_setup(workspace.acting_as(BOB), "agents", "a").settings == {"kind": "http"}
    with pytest.raises(Forbidden):
        delete_setup(workspace.acting_as(BOB), "agents", "a")
    with pytest.raises(Forbidden):
        add_setup(workspace.acting_as(BOB), "judge", "judge", {"base_url": NOWHERE, "model": "m"})


def test_nobody_inherits_a_deleted_agents_sets_by_taking_its_name(workspace):
    add_setup(workspace.acting_as(ANN), "agents", "a", {"kind": "demo"})
    create_set(workspace.acting_as(ANN), "a", {"name": "Salaries"})
    delete_setup(workspace.acting_as(ANN), "agents", "a")
    add_setup(workspace.acting_as(BOB), "agents", "a", {"kind": "demo"})
    assert workspace.store.sets.current(["a"]) == []
    create_set(workspace, "a", {"name": "Kept under its name"})
    delete_setup(workspace, "agents", "a")
    assert (
        "earlier agent"
        in refused(add_setup, workspace.acting_as(ANN), "agents", "a", {"kind": "demo"})["name"]
    )


def test_a_change_based_on_an_old_version_is_refused(workspace):
    add_setup(workspace, "agents", "a", {"kind": "demo"})
    change_setup(workspace, "agents", "a", {"kind": "demo", "version": 2}, based_on=1)
    with pytest.raises(Conflict):
        change_setup(workspace, "agents", "a", {"kind": "demo", "timeout": 9}, based_on=1)


def test_with_the_key_lost_an_agent_is_still_listed_and_can_be_set_up_again(workspace, monkeypatch):
    add_setup(workspace, "agents", "a", keyed(NOWHERE))
    monkeypatch.setenv(KEY_VARIABLE, new_key())
    [setup] = list_setups(workspace, "agents")
    assert set(refused(change_setup, workspace, "agents", "a", setup.settings, based_on=1)) == {
        "url",
        "headers.X-Key",
    }
    change_setup(workspace, "agents", "a", keyed(NOWHERE), based_on=1)
    assert named_agent(workspace, "a").agent.headers == {"X-Key": KEY}


def test_a_stored_rubric_is_frozen_into_runs(project, endpoint, workspace):
    add_setup(workspace, "rubrics", "tone", {"grades": list("abcde")})
    run = project.run([{"ask": "Hi", "checks": ["not_empty"]}]).json
    assert json.loads(workspace.store.snapshots.read(run["snapshot"]).model_dump_json())["rubrics"]["tone"][
        "grades"
    ] == list("abcde")
