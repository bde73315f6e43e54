"""Tool calls from the spans that Copilot Studio exports to Application Insights."""

import pytest

from tests.evidence.late import ask, reasons, set_up, stored
from turnproof.emulator import Emulator

NO_DELETE = {"tools": {"none": "Delete"}}


async def script(turn):
    for word in turn.text.split():
        if word == "topic":
            turn.intent("Refunds")
        elif word == "broken":
            turn.tool("Refund", error="Down")
        else:
            turn.tool(word, {"amount": 20 * (turn.number + 1)})
    turn.say("Done.")


@pytest.fixture
def emulator():
    with Emulator(script, live_traces=False) as emulator:
        yield emulator


def test_a_call_decides_at_once_and_an_absence_only_when_settled(project, emulator):
    set_up(project, emulator, app_insights={"settle": 3600})
    cases = [
        ask("Refund", {"tools": "Refund"}),
        ask("Refund Refund", {"tools": {"times": {"Refund": 1}}}),
        ask("Refund", {"tools": {"every": {"Refund": {"amount": {"max": 10}}}}}),
        ask("Find Refund", {"tools": {"exactly": ["Find", "Refund"]}}),
        ask("Find", {"tools": "Refund"}),
        ask("broken", {"tools": {"all": "Refund", "succeeded": True}}),
    ]
    assert project.run(cases, "--no-wait").statuses == ["passed", "failed", "failed", *["pending"] * 3]
    set_up(project, emulator, app_insights={})
    assert project("resume", "last", "--json").statuses[3:] == ["passed", "failed", "failed"]


@pytest.mark.parametrize("greet", [False, True])
def test_turns_with_the_same_words_get_their_own_calls(project, emulator, greet):
    set_up(project, emulator, app_insights={})
    turns = [ask("Refund", {"tools": {"exactly": ["Refund"]}})] * 3
    assert project.run([{"turns": turns, "greet": greet}]).statuses == ["passed"]
    replies = stored(project)[1][0].conversation.replies
    assert [reply.evidence.tools[0].arguments["amount"] for reply in replies] == [20, 40, 60]


def test_an_absence_needs_it_known_that_no_topic_ran(project, emulator):
    set_up(project, emulator, app_insights={})
    assert project.run([ask("topic Find", NO_DELETE), ask("Find", NO_DELETE)]).statuses == [
        "unknown",
        "passed",
    ]
    emulator.settings.agent_telemetry = False
    assert project.run([ask("Find", NO_DELETE), ask("Delete", NO_DELETE)]).statuses == ["unknown", "failed"]
    set_up(project, emulator, app_insights={"has_topics": False})
    outcome = project.run([ask("Find", NO_DELETE), ask("Find", {"topic": {"none": "Refunds"}})])
    assert outcome.statuses == ["passed", "unknown"]


def test_without_the_environments_export_no_call_is_absent(project, emulator):
    emulator.settings.environment_telemetry = False
    set_up(project, emulator, app_insights={})
    outcome = project.run([ask("Delete", NO_DELETE)])
    assert outcome.statuses == ["unknown"]
    assert "does not show this" in reasons(outcome)[0]


def test_a_transcript_replaces_the_spans_and_doubles_no_call(project, emulator):
    emulator.settings.transcript_delay = 3600
    set_up(project, emulator, app_insights={"settle": 3600}, dataverse={})
    case = ask("get_order", {"tools": {"max_calls": 1}})
    assert project.run([case], "--no-wait").statuses == ["pending"]
    emulator.settings.transcript_delay = 0
    assert project("resume", "last", "--json").statuses == ["passed"]
