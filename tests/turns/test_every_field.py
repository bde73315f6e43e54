"""No field of a turn is dropped in silence: not by a kind of agent, a file format or the editor.

A new field of `Turn` fails the first test until it has a sample here, and a new kind of agent until it has
settings. The other tests then try every sample on every kind and format.
"""

import json
from importlib.metadata import distribution
from typing import get_args

import pytest

from tests.agents.channels import CHANNELS
from turnproof.checks.registry import canonical_check
from turnproof.emulator import Emulator
from turnproof.formats.reading import read_file
from turnproof.formats.studio.templates import fill_templates
from turnproof.formats.writing import SetEnding, write_set
from turnproof.model.testset import ACTION_FIELDS, Case, TestSet, Turn
from turnproof.turns.actions import ACTION_COLUMNS, ACTION_KINDS, action_of
from turnproof.web.authoring.forms.subjects import case_data, case_form

MARK = "zebra"
FOR_THE_AGENT = {
    # A turn that uses the field, and what the agent must then receive.
    "ask": ({"ask": MARK}, MARK),
    "attach": ({"attach": {"name": f"{MARK}.txt", "data": "c3RyaXBlcw=="}}, MARK),
    "press": ({"press": "Pick"}, "picked-only"),
    "which": ({"press": "Twin", "which": "2"}, "picked-second"),
    "submit": ({"submit": {"animal": MARK}}, MARK),
    "event": ({"event": {"name": "seen", "value": {"animal": MARK}}}, MARK),
    "variables": ({"ask": "Hi", "variables": {"animal": MARK}}, MARK),
    "greet": ({"ask": "Hi", "greet": True}, "startConversation"),
}
FOR_TURNPROOF = {
    "name": "Named",
    "expected": "Hello",
    "checks": [{"contains": "Hello"}],
    "critical": False,
    "wait": 300.0,
    "capture": {"ref": r"LV-(\d+): x"},
    "wordings": ["Hello, you", "Hey"],
    "vary": {"typos": 2, "paraphrases": 1, "written": ["Good day"], "written_for": "Hi"},
}
SAMPLES = {name: fields for name, (fields, _) in FOR_THE_AGENT.items()} | {
    name: {"ask": "Hi", name: value} for name, value in FOR_TURNPROOF.items()
}
SAMPLES["simulate"] = {
    "simulate": {
        "facts": {"first day": "1 March", "code": "007"},
        "until": [{"tools": ["Book"]}, {"matches": r"LV-\d+"}],
        "goal": "Book it",
        "persona": "terse",
        "max_turns": 4,
    }
}
BUTTONS = [
    {"title": title, "type": "imBack", "value": f"picked-{value}"}
    for title, value in (("Pick", "only"), ("Twin", "first"), ("Twin", "second"))
]
PYTHON_AGENT = f"""
import json

def answer(ask, variables, submit, event, files):
    return {{"reply": json.dumps([ask, variables, submit, event]), "suggested_actions": {BUTTONS}}}
"""
KINDS = ["http", "python", "openai", "a2a", "demo", "directline", "copilot-studio"]


def test_every_field_and_every_kind_of_agent_is_tried():
    assert set(SAMPLES) == set(Turn.model_fields)
    assert set(KINDS) == distribution("turnproof").entry_points.select(group="turnproof.agents").names


def test_every_field_of_an_action_belongs_to_a_kind_and_has_a_column():
    assert {name for kind in ACTION_KINDS.values() for name in kind.fields} == set(ACTION_FIELDS)
    assert {column.field for column in ACTION_COLUMNS} == set(ACTION_FIELDS)
    for name, kind in ACTION_KINDS.items():
        turn = Turn(**SAMPLES[name])
        assert name == "simulate" or type(action_of(turn)) is kind
        assert name == "ask" or turn.said.startswith(f"[{name}]")


@pytest.mark.parametrize("name", ACTION_FIELDS)
def test_the_record_keeps_every_action(name):
    turn = Turn(**SAMPLES[name])
    assert Turn(ask="Other").with_action(json.loads(json.dumps(turn.action_fields()))) == turn


def set_of(name):
    return TestSet(name="Set", cases=[Case(turns=[Turn(ask="First"), Turn(**SAMPLES[name])])]).identify()


@pytest.mark.parametrize("ending", get_args(SetEnding))
@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_keeps_it(name, ending):
    [back] = read_file(f"set{ending}", b"".join(write_set(set_of(name), ending))).sets
    assert back.cases[0].turns == set_of(name).cases[0].turns


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"ask", "expected"}))
def test_studios_templates_say_that_they_lose_it(name):
    assert fill_templates(set_of(name)).losses != fill_templates(set_of("ask")).losses


@pytest.mark.parametrize("name", SAMPLES)
def test_the_editor_keeps_it(name):
    [case] = set_of(name).cases
    edited = Case.model_validate(case_data(case_form(case))).turns[1]
    edited.checks = list(map(canonical_check, edited.checks))  # as saving does
    if edited.simulate:
        edited.simulate.until = list(map(canonical_check, edited.simulate.until))
    assert edited == case.turns[1]


async def offer_buttons(turn):
    turn.say("Hello", suggest=BUTTONS)


@pytest.fixture(scope="module")
def emulator():
    with Emulator(offer_buttons) as served:
        yield served


@pytest.fixture(params=KINDS)
def agent(request, project, endpoint, emulator):
    """Sets up an agent of each kind, which offers the buttons if its protocol has any."""
    card = {"name": "A", "url": endpoint.url, "protocolVersion": "0.3.0", "preferredTransport": "JSONRPC"}
    endpoint.answer = lambda call: (
        card
        if "well-known" in call.path
        else {
            "reply": "Hello",
            "buttons": BUTTONS,
            "choices": [{"message": {"role": "assistant", "content": "Hello"}, "finish_reason": "stop"}],
            "result": {"kind": "message", "role": "agent", "parts": [{"kind": "text", "text": "Hello"}]},
        }
    )
    body = {name: f"{{{{{name}}}}}" for name in ("ask", "variables", "submit", "event", "files")}
    project.write("echo_agent.py", PYTHON_AGENT)
    every = [
        {"kind": "http", "url": endpoint.url, "body": body, "suggested_actions": "buttons"},
        {"kind": "python", "function": "echo_agent.py:answer"},
        {"kind": "openai", "base_url": endpoint.url},
        {"kind": "a2a", "url": endpoint.url},
        {"kind": "demo"},
        *(channel(emulator) for channel in CHANNELS),
    ]
    project.agent(**next(settings for settings in every if settings["kind"] == request.param))
    return request.param


def test_an_agent_gets_it_or_the_user_is_told(agent, project):
    for name, (fields, wanted) in FOR_THE_AGENT.items():
        opening = [{"ask": "Hi"}] if "press" in fields else []
        ran = project.run([{"turns": [*opening, fields | {"checks": ["not_empty"]}]}])
        if ran.code == 2:
            assert f"cannot honour `{name}`" in ran.err
            continue
        last = ran.json["results"][0]["turns"][-1]
        if opening and agent in ("openai", "a2a", "demo"):  # they offer no such button
            assert last["fault"]["cause"] == "no_button"
        else:
            # Direct to engine greets by a flag of the request that starts the conversation.
            assert wanted.lower() in json.dumps(last["raw"]).lower(), name


@pytest.mark.parametrize("kind", ["http", "python"])
def test_a_press_whose_data_cannot_be_sent_is_an_error(kind, project, endpoint):
    content = {
        "type": "AdaptiveCard",
        "actions": [{"type": "Action.Submit", "title": "Go", "data": {"a": 1}}],
    }
    answer = {
        "reply": "Hello",
        "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}],
    }
    if kind == "http":
        endpoint.answer = lambda _call: answer
        project.agent(kind=kind, url=endpoint.url, attachments="attachments")
    else:
        project.write("card_agent.py", f"def answer(ask):\n    return {answer}")
        project.agent(kind=kind, function="card_agent.py:answer")
    ran = project.run([{"turns": [{"ask": "Hi"}, {"press": "Go", "checks": [{"not_contains": "Sorry"}]}]}])
    assert ran.statuses == ["error"]
    assert "submits a card" in ran.json["results"][0]["turns"][1]["fault"]["message"]
