import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.studio.conftest import ENVIRONMENT, TOKEN, settings_for
from turnproof.workspace.operations import doctor
from turnproof.workspace.operations.doctor_report import shape_of


@pytest.fixture(autouse=True)
def without_models(monkeypatch):
    """Loading the local models takes seconds, and has its own test."""
    monkeypatch.setattr(doctor, "is_downloaded", lambda _: False)
    monkeypatch.setattr(doctor, "named_folder", lambda: None)


@pytest.mark.parametrize(
    ("connections", "chosen", "status", "says"),
    [
        ({"sharepointonline": "Connected"}, None, "ok", "1 connection, and none is broken"),
        ({"sql": "Connected", "office365": "Error"}, None, "warning", "Not connected: office365 (Error)"),
        ({"microsoftcopilotstudio": "Error"}, "microsoftcopilotstudio", "failed", "`connection_id`"),
        ({}, "gone", "warning", "not among this person's"),
        (None, None, "warning", "Connectivity.Connections.Read"),
    ],
)
def test_it_tries_the_persons_connections(project, emulator, connections, chosen, status, says):
    emulator.settings.connections = connections
    agents = {"bot": settings_for(emulator, connection_id=chosen)}
    project.write(
        "turnproof.yaml", {"agents": agents, "profiles": {"bo": {"kind": "token", "token": "bos-token"}}}
    )
    found = {
        each["subject"]: each
        for each in project("doctor", "bot", "--profile", "bo", "--json").json["findings"]
    }
    assert found["agent bot, connections"]["status"] == status
    assert says in found["agent bot, connections"]["message"]
    assert "2 test sets" in found["agent bot, evaluations"]["message"]
    assert {call.token for call in emulator.calls} == {"bos-token"} and not emulator.evaluations


def test_the_report_has_shapes_and_nothing_private(project, emulator, endpoint):
    private = {"reply": "Hi Grace", "salaries": {"Grace Hopper": 98765, "hopper@navy.example": True}}
    endpoint.answer = lambda _: private | {"type": "message", "kind": "payroll", "name": "status"}
    emulator.settings.connections = None
    directline = {"kind": "directline", "token_endpoint": emulator.token_endpoint}
    agents = {
        "payroll": {"kind": "http", "url": endpoint.url},
        "desk": settings_for(emulator),
        "kiosk": directline,
    }
    emulator.settings.turn_complete = True
    project.write("turnproof.yaml", {"agents": agents})
    assert project("doctor", "--report", "report.json").code == 0

    written = (project.folder / "report.json").read_text(encoding="utf-8")
    secrets = (TOKEN, ENVIRONMENT, "127.0.0.1", "project", *emulator.conversations)
    for word in ("Grace", "opper", "98765", "payroll", "desk", "kiosk", "25 days", "Basics", *secrets):
        assert word not in written
    checks = json.loads(written)["checks"]
    plain, engine, line = (each["received"] for each in checks if each["subject"] == "agent")
    unnamed = {"<key 1>": {"<key 1>": "<number>", "<key 2>": "<boolean>"}}
    assert plain == [
        {"body": {"reply": "<text>", "type": "message", "kind": "<text>", "name": "<text>"} | unnamed}
    ]
    assert any(each["body"].get("name") == "turn.complete" for each in engine)
    assert any("activities" in each["body"] for each in line)
    [refusal] = next(each["received"] for each in checks if each["subject"] == "connections")
    assert refusal == {"http_status": 403, "body": {"error": {"code": "Forbidden", "message": "<text>"}}}


def test_the_report_replaces_only_a_report(project, endpoint):
    assert [project("doctor", "--report", "report.json").code for _ in range(2)] == [0, 0]
    assert "was kept" in project("doctor", "--report", "turnproof.yaml").err
    assert project("doctor").code == 0


PRIVATE = st.builds(
    "{}{}{}".format, st.sampled_from(["", "id", "text."]), st.sampled_from(["Zq", "7", "Ж"]), st.text()
)
KEYS = PRIVATE | st.sampled_from(["type", "name", "code", "value"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.recursive(
        PRIVATE | st.just(77), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=5
    )
)
def test_no_private_key_or_value_survives(data):
    shape = json.dumps(shape_of(data), ensure_ascii=False)
    assert not any(mark in shape for mark in ("Zq", "77", '"7', "id7", ".7", "Ж"))
