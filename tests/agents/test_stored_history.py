"""A stateless agent is sent the whole history at each turn, but it is stored only once."""

import json

import pytest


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
