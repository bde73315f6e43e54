import asyncio
import json
import logging
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.identity.tenant import CLIENT, CLIENT_SECRET, jwt
from turnproof.identity import sign_in
from turnproof.identity.entra import Entra
from turnproof.identity.profiles import Profile
from turnproof.identity.token_cache import rotate_caches
from turnproof.identity.tokens import token_source, verify
from turnproof.identity.vault import Vault, new_key
from turnproof.model.conversation import CallError, Cause
from turnproof.net.secrets import MASK, Secrets


def signed_in(tenant, name="ada", owner="", **settings):
    profile = Profile(**tenant.settings(**settings))
    entra = Entra(name, profile, Secrets(), owner)
    assert sign_in.poll_device_flow(entra, sign_in.start_device_flow(entra)) == tenant.person
    return profile


async def problem_of(profile, name="ada", owner=""):
    with pytest.raises(CallError) as raised:
        await verify(profile, token_source(name, profile, Secrets(), owner))
    assert raised.value.fault.cause == Cause.FATAL
    return str(raised.value)


@pytest.mark.parametrize("kind", ["user", "application"])
async def test_many_callers_share_one_renewal_and_every_token_is_masked(tenant, kind):
    tenant.lifetime = 4
    profile = signed_in(tenant) if kind == "user" else Profile(**tenant.settings(kind))
    secrets = Secrets()
    tokens = token_source("ada", profile, secrets)
    [first] = set(await asyncio.gather(*(tokens(None) for _ in range(50))))
    tenant.lifetime, asked = 3600, len(tenant.grants)
    await asyncio.sleep(2)
    [second] = set(await asyncio.gather(*(tokens(None) for _ in range(50))))
    assert second != first
    assert len(tenant.grants) == asked + 1
    assert tenant.holder(second) == (tenant.person if kind == "user" else CLIENT)
    assert secrets.scrub([first, second]) == [MASK, MASK]


async def test_another_scope_gets_its_own_token_without_another_sign_in(tenant):
    tokens = token_source("ada", signed_in(tenant), Secrets())
    assert "api://sso/Chat" in tenant.access_tokens[await tokens("api://sso/Chat")]["scp"]
    assert "api://sso/Chat" not in tenant.access_tokens[await tokens(None)]["scp"]


async def test_a_caller_who_gives_up_does_not_fail_the_others(tenant):
    tokens = token_source("app", Profile(**tenant.settings("application")), Secrets())
    impatient, patient = (asyncio.create_task(tokens(None)) for _ in range(2))
    await asyncio.sleep(0)
    impatient.cancel()
    assert tenant.holder(await patient)


async def test_a_passing_outage_is_tried_again(tenant):
    tenant.outage = 2
    assert tenant.holder(
        await token_source("app", Profile(**tenant.settings("application")), Secrets())(None)
    )


async def test_a_token_that_is_still_good_outlasts_a_failed_renewal(tenant):
    tenant.lifetime = 6
    tokens = token_source("ada", signed_in(tenant), Secrets())
    first = await tokens(None)
    tenant.refresh_tokens.clear()
    await asyncio.sleep(3)
    assert await tokens(None) == first
    await asyncio.sleep(3)
    with pytest.raises(CallError, match=r"expired due to inactivity\. .*`turnproof login ada`"):
        await tokens(None)


@pytest.mark.parametrize(
    ("kind", "settings", "advice"),
    [
        ("user", {}, "nobody is signed in. Sign in first (`turnproof login ada`)"),
        ("user", {"scope": None}, "nobody is signed in"),
        ("application", {"client_secret": "the-secret-id"}, "the secret's value, not its ID"),
        ("application", {"client_secret": "the-secret-id", "scope": None}, "the secret's value"),
        ("application", {"client_id": "other"}, "Check `client_id`"),
        ("application", {"tenant_id": "fabrikam"}, 'knows no tenant "fabrikam"'),
    ],
)
async def test_a_broken_profile_names_its_fix(tenant, kind, settings, advice):
    problem = await problem_of(Profile(**tenant.settings(kind, **settings)))
    assert problem.startswith('Profile "ada": ')
    assert advice in problem
    assert "Trace ID" not in problem


async def test_a_profile_without_a_scope_is_still_tried(tenant):
    application = Profile(**tenant.settings("application", scope=None))
    await verify(application, token_source("app", application, Secrets()))
    assert tenant.grants == ["client_credentials"]
    tenant.lifetime = 10
    person = signed_in(tenant, scope=None)
    tenant.refresh_tokens.clear()
    assert "expired due to inactivity" in await problem_of(person)


async def test_an_untrusted_certificate_gets_no_secret(tenant, monkeypatch):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    assert "certificate" in (await problem_of(Profile(**tenant.settings("application")))).lower()
    assert not tenant.grants


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the system's store is not a file")
async def test_the_system_certificates_are_trusted(tenant, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", os.environ["REQUESTS_CA_BUNDLE"])
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    assert tenant.holder(
        await token_source("app", Profile(**tenant.settings("application")), Secrets())(None)
    )


async def test_a_given_token_is_refused_once_it_has_expired():
    assert "expired at 2020-09-13 12:26 UTC" in await problem_of(Profile(kind="token", token=jwt(exp=1.6e9)))
    for token in (jwt(exp=time.time() + 600), "opaque-token", "a.b.c"):
        assert await token_source("ci", Profile(kind="token", token=token), Secrets())("any") == token


async def test_owners_and_profiles_never_share_a_sign_in(tenant):
    profile = signed_in(tenant, owner="ada")
    assert "nobody is signed in" in await problem_of(profile, owner="grace")
    assert "nobody is signed in" in await problem_of(profile, name="manager", owner="ada")


async def test_a_new_sign_in_replaces_the_account(tenant):
    signed_in(tenant)
    tenant.person = "grace@contoso.example"
    assert tenant.holder(await token_source("ada", signed_in(tenant), Secrets())(None)) == tenant.person


async def test_the_wrong_account_is_refused_and_not_kept(tenant):
    with pytest.raises(CallError, match=r"ada@contoso\.example signed in, but the profile is for grace@"):
        signed_in(tenant, username="grace@contoso.example")
    assert "nobody" in await problem_of(Profile(**tenant.settings(username="grace@contoso.example")))


def test_a_code_is_polled_at_the_tenants_pace_until_it_expires(tenant):
    tenant.approves_codes = False
    entra = Entra("ada", Profile(**tenant.settings()), Secrets())
    flow = sign_in.start_device_flow(entra) | {"interval": 60}
    assert [sign_in.poll_device_flow(entra, flow) for _ in range(5)] == [None] * 5
    assert tenant.grants == ["device_code"]
    with pytest.raises(CallError, match="the code has expired"):
        sign_in.poll_device_flow(entra, flow | {"expires_at": 0})


def test_nothing_secret_rests_on_disk_or_in_logs(tenant, caplog):
    caplog.set_level(logging.DEBUG)
    tenant.lifetime = 10
    for profile in (signed_in(tenant), Profile(**tenant.settings("application"))):
        asyncio.run(token_source("ada", profile, Secrets())(None))
    files = [path for path in Path(os.environ["TURNPROOF_HOME"]).rglob("*") if path.is_file()]
    written = caplog.text + "".join(path.read_text(encoding="ascii") for path in files)
    assert any(path.suffix == ".bin" for path in files)
    assert not [secret for secret in (*tenant.issued, CLIENT_SECRET) if secret in written]


async def test_a_sign_in_survives_rotation_but_not_the_loss_of_its_key(tenant, monkeypatch):
    old, new = new_key(), new_key()
    monkeypatch.setenv("TURNPROOF_SECRET_KEY", old)
    profile = signed_in(tenant)
    monkeypatch.setenv("TURNPROOF_SECRET_KEY", new)
    assert "under another key" in await problem_of(profile)
    assert rotate_caches(Vault([new, old])) == 1
    assert tenant.holder(await token_source("ada", profile, Secrets())(None))


RENEW_OFTEN = """
import sys
from turnproof.identity.entra import Entra, Profile, Secrets
entra = Entra("ada", Profile.model_validate_json(sys.argv[1]), Secrets())
print(flush=True), input()
for _ in range(10):
    entra.token(entra.profile.scope)
"""


def test_two_processes_renew_from_one_cache(tenant):
    tenant.lifetime = 10
    signed_in(tenant)
    command = [sys.executable, "-c", RENEW_OFTEN, json.dumps(tenant.settings())]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0]
    assert tenant.grants.count("refresh_token") == 20


def test_importing_tokens_loads_no_heavy_library():
    code = "import sys, turnproof.identity.tokens; print({'msal', 'cryptography'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").strip() == "set()"
