"""What is stored of long conversations and large replies."""

import json

import pytest

from turnproof.workspace.running import recorder


@pytest.mark.parametrize(
    "body",
    [
        {"messages": "{{messages}}"},
        {"past": "{{history}}", "ask": "{{ask}}"},
        {"prompt": "So far: {{messages}}"},
    ],
)
def test_a_turn_records_only_what_is_new(project, endpoint, body):
    project.agent(kind="http", url=endpoint.url, body=body)
    endpoint.answer = lambda call: {"reply": "Yes", "state": call.body.get("messages")}
    turns = [{"ask": ask, "checks": ["not_empty"]} for ask in ("First", "Second", "Third")]
    traffic = json.dumps(project.run([{"turns": turns}]).json["results"][0]["turns"][2]["raw"])
    assert "First" in json.dumps(endpoint.calls[2].body)
    assert "First" not in traffic
    assert "Third" in traffic
    assert "the 4 messages of the earlier turns" in traffic


def test_results_too_large_to_wait_together_are_all_stored_and_read(project, endpoint, monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_UNSTORED_CHARACTERS", 1000)
    endpoint.answer = lambda call: f"{call.ask} " * (60_000 if int(call.ask) % 2 else 1)
    ran = project.run([{"ask": str(number), "checks": [{"contains": str(number)}]} for number in range(20)])
    assert ran.statuses == ["passed"] * 20
    assert [result["position"] for result in ran.json["results"]] == list(range(20))
