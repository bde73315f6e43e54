"""What users of the Copilot Studio Kit report about set-ups that fail without a word."""

import socket

import pytest

from tests.agents.channels import directline, engine
from tests.identity.tenant import CLIENT_SECRET, tenant  # noqa: F401
from turnproof.emulator import Emulator


@pytest.fixture
def closed_address():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def test_report_22_one_command_tries_each_dependency_and_names_each_fix(
    project,
    tenant,  # noqa: F811
    closed_address,
    monkeypatch,
    tmp_path,
):
    monkeypatch.setenv("TURNPROOF_MODELS", str(tmp_path))
    with Emulator(accepts_token=lambda token: bool(tenant.holder(token))) as emulator:
        evidence = {
            "dataverse": {"url": emulator.url, "profile": "ada"},
            "app_insights": {"url": emulator.url, "app_id": "mistyped", "profile": "reader"},
        }
        agents = {
            "good": directline(emulator, evidence=evidence),
            "down": {"kind": "http", "url": closed_address},
            "no-card": {"kind": "a2a", "url": closed_address},
            "old-secret": {"kind": "directline", "url": emulator.url, "secret": "the-old-secret"},
            "unset": {"kind": "directline", "url": emulator.url, "secret": "${NO_SUCH_SECRET}"},
            "mistyped": {"kind": "direct-line"},
            "stale-token": engine(emulator),
        }
        profiles = {
            "reader": tenant.settings("application"),
            "ada": tenant.settings(),
            "expired": tenant.settings("application", client_secret="the-secret-id"),
        }
        judge = {"base_url": f"{emulator.url}/no-judge", "model": "m"}
        project.write("turnproof.yaml", {"agents": agents, "profiles": profiles, "judge": judge})
        examined = project("doctor", "--json")

    findings = {finding["subject"]: finding for finding in examined.json["findings"]}
    fixes = {
        "profile ada": "turnproof login ada",
        "profile expired": "the secret's value",
        "agent good, dataverse": "turnproof login ada",
        "agent good, app_insights": "Check `app_id`",
        "agent down": "Check its address",
        "agent no-card": "Check its address",
        "agent old-secret": "Check the secret",
        "agent unset": "NO_SUCH_SECRET is not set",
        "agent mistyped": 'Did you mean "directline"',
        "agent stale-token": "Check its secret, key or token",
        "judge": "base_url",
        "local models": "turnproof models",
    }
    statuses = {subject: finding["status"] for subject, finding in findings.items()}
    working = ["settings", "store", "profile reader", "agent good"]
    assert statuses == dict.fromkeys(working, "ok") | dict.fromkeys(fixes, "failed")
    assert not {subject: fix for subject, fix in fixes.items() if fix not in findings[subject]["message"]}
    assert examined.code == 1
    assert emulator.messages == ["Hello"]
    assert not [
        secret for secret in (CLIENT_SECRET, "the-old-secret", *tenant.issued) if secret in examined.out
    ]
