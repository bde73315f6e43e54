"""Setting up agents, profiles, the judge and rubrics, in a browser."""

import re

from playwright.sync_api import expect

from tests.web.authoring.using import field, fill, press, unfold
from tests.web.browsing import accessibility_faults
from turnproof.emulator import Emulator
from turnproof.workspace.setup.setups import add_setup, change_setup, find_setup, list_setups

SECRET = "the-channel-secret"


def settings_of(site, section, name):
    return find_setup(site.workspace, section, name).settings


def test_a_secret_is_tested_saved_kept_and_asked_for_again_but_never_shown(project, served, page):
    with Emulator(secret=SECRET, turn_complete=True) as emulator:
        page.goto(f"{served.url}/connect?kind=directline")
        unfold(page, "More settings")
        fill(page, Name="hr", Secret="a-wrong-secret", Address=emulator.url)
        press(page, "Test connection")
        expect(page.locator("#setup")).to_contain_text("Does not work.")
        fill(page, Secret=SECRET)
        press(page, "Test connection")
        expect(page.locator("#setup")).to_contain_text("Works.")
        assert SECRET not in page.content()
        press(page, "Save")

        page.get_by_role("main").get_by_role("link", name="Settings").click()
        fill(page, Description="Answers about leave")
        assert SECRET not in page.content()
        press(page, "Save")
        page.goto(f"{served.url}/agents")
        press(page, "Test connection: hr")
        expect(page.locator(".findings")).to_contain_text("Works.")
    assert SECRET.encode() not in project.stored_bytes()

    page.goto(f"{served.url}/agents/hr/settings")
    unfold(page, "More settings")
    fill(page, Address="http://127.0.0.1:1")
    press(page, "Save")
    expect(field(page, "Secret")).to_have_accessible_description(re.compile("^Enter it again"))
    assert settings_of(served, "agents", "hr")["url"] == emulator.url


def test_a_port_is_all_that_receiving_spans_needs(served, page):
    page.goto(f"{served.url}/connect?kind=http")
    fill(page, Name="api", Address="http://127.0.0.1:1/chat")
    unfold(page, "Evidence sources")
    unfold(page, "OpenTelemetry spans")
    fill(page, Port="4318")
    press(page, "Save")
    expect(page.get_by_role("main").get_by_role("link", name="Settings")).to_be_visible()
    assert settings_of(served, "agents", "api")["evidence"] == {"otlp": {"port": 4318}}


def test_errors_stand_beside_their_fields_even_in_folds(served, page):
    add_setup(served.workspace, "profiles", "reader", {"kind": "token", "token": "a-long-token"})
    page.goto(f"{served.url}/connect?kind=http")
    fill(page, Name="api", Address="http://127.0.0.1:1/chat", Headers="X-Key: hidden-value")
    unfold(page, "More settings")
    fill(page, Rate="fast")
    unfold(page, "More settings")
    unfold(page, "Evidence sources")
    unfold(page, "Application Insights")
    fill(page, Application_ID="app-1")
    press(page, "Save")
    expect(field(page, "Profile")).to_have_accessible_description(re.compile("^Fill this in"))
    field(page, "Profile").select_option("reader")
    press(page, "Save")
    expect(field(page, "Rate")).to_have_accessible_description(re.compile('^"fast" is not a rate'))
    fill(page, Rate="10/minute, 200/hour")
    press(page, "Save")
    assert settings_of(served, "agents", "api") == {
        "kind": "http",
        "url": "http://127.0.0.1:1/chat",
        "headers": {"X-Key": "[secret]"},
        "rate": ["10/minute", "200/hour"],
        "evidence": {"app_insights": {"app_id": "app-1", "profile": "reader"}},
    }


def test_saving_an_untouched_form_changes_no_setting(served, page):
    tools = [{"name": "find", "strict": False, "result": {"n": 1}}]
    for name, settings in {
        "model": {
            "kind": "openai",
            "base_url": "http://127.0.0.1:1/v1?key=hidden",
            "tools": tools,
            "options": {"n": 1},
        },
        "line": {
            "kind": "directline",
            "secret": SECRET,
            "rate": "none",
            "region": "europe",
            "allow_consent": True,
        },
        "peer": {
            "kind": "a2a",
            "url": "http://127.0.0.1:1",
            "stream": False,
            "version": "1.0",
            "headers": {"A": "b"},
        },
    }.items():
        before = add_setup(served.workspace, "agents", name, settings)
        page.goto(f"{served.url}/agents/{name}/settings")
        press(page, "Save")
        after = find_setup(served.workspace, "agents", name)
        assert (after.version, after.settings) == (2, before.settings)


def test_a_conflict_shows_the_other_settings(site, page):
    page.goto(f"{site.url}/agents/bot/settings")
    fill(page, Version="2")
    change_setup(site.workspace, "agents", "bot", {"kind": "demo", "description": "Hers"}, based_on=1)
    press(page, "Save")
    expect(page.locator(".theirs")).to_contain_text("Hers")
    expect(field(page, "Version")).to_have_value("2")
    assert "version" not in settings_of(site, "agents", "bot")


def test_an_agent_from_the_file_is_read_only_and_none_that_runs_code_is_offered(project, served):
    project.agent(kind="http", url="http://127.0.0.1:1", headers={"Authorization": "Bearer hidden-value"})
    shown = served.client.get("/agents/bot/settings").text
    assert "read-only here" in shown
    assert "hidden-value" not in shown
    sent = {
        "name": "code",
        "function": "os:getcwd",
        "url": "http://127.0.0.1:2",
        "reply": "a",
        "_based_on": 1,
    }
    assert served.client.post("/agents/bot/settings", data=sent).status_code == 403
    assert served.client.post("/connect?kind=python", data=sent).status_code == 404


def test_read_only_settings_are_spelled_out(project, served, page):
    evidence = {"app_insights": {"app_id": "abc", "profile": "reader"}}
    project.agent(kind="http", url="http://127.0.0.1:1", body={"user_text": "{{ask}}"}, evidence=evidence)
    page.goto(f"{served.url}/agents/bot/settings")
    shown = " ".join(page.get_by_role("region", name="Settings").inner_text().split())
    assert "Evidence sources Application Insights Application ID abc Profile reader" in shown
    assert '"user_text": "{{ask}}"' in shown


def test_a_message_names_settings_by_their_labels(served, page):
    page.goto(f"{served.url}/connect?kind=copilot-studio")
    fill(page, Name="HR")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("or “Address”")


def test_a_profile_signs_in_with_a_code_and_out_again(browser, tenant, served, page):
    page.goto(f"{served.url}/settings/profiles")
    expect(page.get_by_label("Client secret")).to_be_hidden()
    unfold(page, "More settings")
    given = tenant.settings()
    fill(page, Name="ada", Tenant_ID=given["tenant_id"], Client_ID=given["client_id"], Scope=given["scope"])
    fill(page, Authority=given["authority"])
    press(page, "Save")
    tenant.approves_codes = False
    press(page, "Sign in")
    press(page, "Use a code instead")
    expect(page.locator(".device-code")).to_have_text("WDJB-MJHT")
    assert accessibility_faults(page) == []
    tenant.approves_codes = True
    expect(page.locator(".entries").first).to_contain_text("Signed in as ada@contoso.example")
    page.wait_for_load_state()
    press(page, "Test connection: ada")
    expect(page.locator(".findings")).to_contain_text("Works.")
    press(page, "Sign out")
    expect(page.locator(".entries").first).to_contain_text("Not signed in")


def test_the_judge_and_a_shared_rubric_are_set_up_and_deleted(served, page):
    page.goto(f"{served.url}/settings")
    page.get_by_role("link", name="Set up a judge").click()
    fill(page, Address="http://127.0.0.1:1/v1", Model="small", API_key="a-long-key")
    press(page, "Save")
    assert settings_of(served, "judge", "judge")["api_key"] == "[secret]"
    page.get_by_role("link", name="Add rubric").click()
    fill(page, Name="Tone", **{f"Grade_{n}": f"G{n}" for n in range(1, 6)})
    press(page, "Save")
    assert settings_of(served, "rubrics", "Tone") == {"grades": ["G1", "G2", "G3", "G4", "G5"]}
    page.get_by_role("link", name="Edit judge").click()
    page.wait_for_load_state()
    press(page, "Delete")
    press(page, "Delete", page.get_by_role("dialog"))
    assert list_setups(served.workspace, "judge") == []
