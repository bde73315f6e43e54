"""From `login` to a finished run, as a user would go."""

import os
import shlex
import sys
import time
import zipfile
from pathlib import Path

import pytest

from tests.agents.channels import ask, directline, engine
from tests.identity.tenant import CLIENT, CLIENT_SECRET, jwt
from turnproof.emulator import Emulator
from turnproof.model.errors import Forbidden, NotFound
from turnproof.workspace.access import Actor
from turnproof.workspace.setup import profiles


@pytest.fixture
def agent(tenant):
    """It takes only the tenant's good tokens, and is careless enough to repeat the last one."""
    seen = []

    def accepts(token):
        seen.append(token)
        return bool(tenant.holder(token))

    async def script(turn):
        if turn.conversation.channel == "engine" or turn.require_sign_in():
            await turn.pause(1 if turn.text == "slow" else 0)
            turn.say(f"Hello {tenant.holder(seen[-1])}, your token is {seen[-1]}")

    with Emulator(script, accepts_token=accepts) as emulator:
        yield emulator


def set_up(project, agent, **named):
    given = {key: value for key, value in agent.items() if key != "token"}
    project.write("turnproof.yaml", {"agents": {"bot": given}, "profiles": named})


def contents(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as workbook:
        return b"".join(map(workbook.read, workbook.namelist()))


@pytest.mark.parametrize("kind", ["user", "application"])
def test_a_run_outlasts_its_token_and_keeps_no_secret(project, tenant, agent, kind):
    tenant.lifetime = 3
    set_up(project, engine(agent), tester=tenant.settings(kind))
    if kind == "user":
        login = project("login", "tester", "--device-code")
        assert "WDJB-MJHT" in login.err
        assert login.out == "tester is signed in as ada@contoso.example.\n"
    holder = tenant.person if kind == "user" else CLIENT
    exports = [f"run{ending}" for ending in (".json", ".csv", ".xlsx", ".xml", ".md", ".html")]
    project.write(
        "set.yaml", {"name": "Set", "profile": "tester", "cases": [ask("slow", {"contains": holder})] * 4}
    )
    ran = project.process("run", "set.yaml", "-c", 1, "--json", *(f"-o{name}" for name in exports))
    assert (ran.code, ran.statuses) == (0, ["passed"] * 4), ran.err
    assert len(tenant.access_tokens) >= 3
    assert "your token is [secret]" in ran.out
    kept = project.stored_bytes() + (ran.out + ran.err).encode() + b"".join(map(contents, map(Path, exports)))
    assert not [secret for secret in (*tenant.issued, CLIENT_SECRET) if secret.encode() in kept]


@pytest.mark.skipif(os.name == "nt", reason="BROWSER cannot name a command with arguments there")
def test_a_browser_sign_in_serves_single_sign_on_until_logout(project, tenant, agent):
    set_up(project, directline(agent), ada=tenant.settings(scope=None))
    browser = shlex.join([sys.executable, str(Path(__file__).with_name("browser.py"))]) + " %s &"
    assert project.process("login", "bot", env={"BROWSER": browser}).out.startswith(
        "ada is signed in as ada@"
    )
    cases = [ask("Who am I?", {"contains": tenant.person})]
    assert project.run(cases, "--profile", "ada").statuses == ["passed"]
    assert project.run(cases).statuses == ["error"]

    assert [project("logout").out for _ in range(2)] == ["ada is signed out.\n", "ada was not signed in.\n"]
    assert "Sign in first (`turnproof login ada`)" in project.run(cases, "--profile", "ada").err


def test_a_broken_profile_stops_the_command_before_there_is_a_run(project, tenant, agent, monkeypatch):
    monkeypatch.setenv("CI_TOKEN", jwt(exp=time.time() - 60))
    broken = {
        "nobody is signed in": tenant.settings(),
        "the secret's value": tenant.settings("application", client_secret="the-secret-id"),
        "its token expired": {"kind": "token", "token": "${CI_TOKEN}"},
        "NO_SUCH_TOKEN is not set": {"kind": "token", "token": "${NO_SUCH_TOKEN}"},
    }
    for advice, profile in broken.items():
        set_up(project, engine(agent), tester=profile)
        ran = project.run([ask("Hi", "not_empty")], "--profile", "tester")
        assert (ran.code, advice in ran.err) == (2, True), ran.err
    assert not agent.calls
    assert project("show", "last").code == 2


def test_login_says_what_can_sign_in(project, tenant, agent):
    set_up(
        project,
        directline(agent),
        ada=tenant.settings(),
        grace=tenant.settings(),
        ci=tenant.settings("application"),
    )
    assert "Choose from: ada, ci, grace" in project("login").err
    assert 'Did you mean "grace"?' in project("login", "grac").err
    assert "no sign-in of its own" in project("login", "bot").err
    assert "needs no sign-in" in project("login", "ci").err


def test_an_agent_with_its_own_sign_in_is_an_identity(project, tenant, agent):
    set_up(project, engine(agent, tenant_id="contoso", client_id=CLIENT))
    with project.workspace() as workspace:
        assert profiles.choose_identity(workspace, None) == "bot"
        assert profiles.list_profiles(workspace) == [profiles.ListedProfile("bot", "user")]
    assert "Sign in first (`turnproof login bot`)" in project.run([ask("Hi", "not_empty")]).err
    set_up(project, engine(agent, tenant_id="contoso", client_id=CLIENT), bot=tenant.settings())
    assert "Rename the profile" in project("login", "bot", "--device-code").err


def test_on_a_server_a_code_signs_in_only_whoever_asked_for_it(project, tenant, agent):
    set_up(project, engine(agent), me=tenant.settings() | {"shared": True})
    tenant.approves_codes = False
    with project.workspace() as workspace:
        ada, grace = (workspace.acting_as(Actor(f"user:{name}", name)) for name in ("ada", "grace"))
        pending = profiles.poll_device_code(ada, profiles.start_device_code(ada, "me").ticket)
        assert (pending.code, pending.address, pending.account) == ("WDJB-MJHT", f"{tenant.url}/device", None)
        for person, ticket in ((grace, pending.ticket), (ada, "nonsense")):
            with pytest.raises(NotFound):
                profiles.poll_device_code(person, ticket)
        tenant.approves_codes = True
        time.sleep(pending.interval)
        assert profiles.poll_device_code(ada, pending.ticket).account == tenant.person
        accounts = [profiles.list_profiles(person)[0].account for person in (ada, grace, workspace)]
        assert accounts == [tenant.person, None, None]
        with pytest.raises(Forbidden):
            profiles.sign_in_with_browser(ada, "me", print)
