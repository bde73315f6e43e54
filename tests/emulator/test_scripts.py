import json
import subprocess
import sys
import urllib.request

import pytest

from tests.emulator.clients import Line, chat, engine_turn, kinds, reply, texts
from turnproof.emulator import Emulator, Source


async def test_http_gives_the_whole_turn(web):
    async def script(turn):
        turn.topic("Leave")
        turn.say("One moment.")
        turn.tool("GetBalance", {"year": 2027})
        turn.say("11 days [1]", cite=[Source("Policy")], suggest=["Book"], card={"body": []})

    async with Emulator(script) as emulator:
        body = await (await chat(web, emulator, "Hi")).json()

    assert body.pop("attachments")[0]["content"]["type"] == "AdaptiveCard"
    assert body == {
        "reply": 'One moment.\n\n11 days [1]\n\n[1]: cite:1 "Policy"',
        "topics": ["Leave"],
        "tools": [{"name": "GetBalance", "arguments": {"year": 2027}}],
        "suggested_actions": ["Book"],
        "citations": [{"title": "Policy", "url": None}],
    }


@pytest.mark.parametrize("body", ["{", "[]", "{}", '{"message": 5}', '{"message": "", "variables": 5}'])
async def test_a_bad_body_is_refused_and_not_delivered(web, body):
    async with Emulator() as emulator:
        assert (await web.post(emulator.chat_url, data=body)).status == 400
    assert not emulator.received


async def test_state_belongs_to_one_conversation(web):
    async def script(turn):
        turn.say(f"{turn.number} {turn.state.setdefault('first', turn.text)}")

    async with Emulator(script) as emulator:
        replies = [await reply(web, emulator, *each) for each in [("a", "1"), ("b", "2"), ("c", "1")]]

    assert replies == ["0 a", "0 b", "1 a"]
    assert emulator.messages == ["a", "b", "c"]


async def test_context_and_greeting_do_not_reach_the_script(web):
    async def script(turn):
        turn.say(f"{turn.event} {turn.value} {turn.variables}")

    async with Emulator(script, greeting="Hi", post_waits=True) as emulator:
        line = await Line.start(web, emulator)
        await line.send(type="event", name="pvaSetContext", value={"Language": "fr"})
        await line.send(type="event", name="startConversation")
        await line.send(type="event", name="ping", value=1)
        assert texts(await line.activities()) == ["Hi", "ping 1 {'Language': 'fr'}"]


async def test_a_stream_is_named_after_its_first_chunk(web):
    async with Emulator(lambda turn: turn.stream("a b", cumulative=False)) as emulator:
        first, second, final = await engine_turn(web, emulator, "Go")

    assert [each["text"] for each in (first, second, final)] == ["a ", "b", "a b"]
    assert "streamId" not in first["channelData"]
    assert final["channelData"] == {"streamType": "final", "streamId": first["id"]}


async def use_a_tool(turn):
    turn.tool("Get weather", {"city": "Oslo"})
    turn.say("Cold")


async def test_the_standard_runtime_reports_a_tool_as_a_plan(web):
    async with Emulator(use_a_tool) as emulator:
        activities = await engine_turn(web, emulator, "Go")

    assert [kind.removeprefix("DynamicPlan") for kind in kinds(activities)] == [
        *("Received", "StepTriggered", "StepBindUpdate", "StepFinished", "message", "Finished")
    ]
    assert activities[0]["value"]["steps"] == ["tp_agent.action.GetWeather"]


async def test_the_new_runtime_reports_a_tool_in_typing(web):
    async with Emulator(use_a_tool, runtime="new") as emulator:
        activities = await engine_turn(web, emulator, "Go")

    assert kinds(activities) == ["typing", "typing", "message", "turn.complete"]
    assert activities[0]["entities"][0]["filledParameters"] == {"city": '"Oslo"'}


async def test_live_traces_can_be_switched_off(web):
    async with Emulator(use_a_tool, live_traces=False) as emulator:
        assert kinds(await engine_turn(web, emulator, "Go")) == ["message"]
        assert "tools" not in await (await chat(web, emulator, "Go")).json()


@pytest.mark.parametrize(("action", "answer"), [("Allow", "Files?"), ("Cancel", "ConsentNotProvidedByUser")])
async def test_consent_resumes_the_question(web, action, answer):
    async def script(turn):
        if turn.require_consent("SharePoint"):
            turn.say(turn.text)

    async with Emulator(script) as emulator:
        assert kinds(await engine_turn(web, emulator, "Files?")) == ["connectors/consentCard"]
        [text] = texts(await engine_turn(web, emulator, None, value={"action": action}))
    assert answer in text


async def test_a_script_that_raises_fails_the_block(web):
    async def script(turn):
        raise KeyError("typo")

    with pytest.raises(KeyError, match="typo"):
        async with Emulator(script) as emulator:
            assert "SystemError" in await reply(web, emulator, "Hi")


def ask_blocking(url, message):
    with urllib.request.urlopen(url, json.dumps({"message": message}).encode()) as response:
        return json.load(response)["reply"]


def test_it_serves_from_a_thread():
    with Emulator() as emulator:
        assert ask_blocking(emulator.chat_url, 'é "\\\n') == 'é "\\\n'


def test_it_serves_from_the_command_line():
    command = [sys.executable, "-m", "turnproof.emulator", "echo", "--set", "capacity=1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url = process.stdout.readline().split()[1] + "/chat"
            assert ask_blocking(url, "Hi") == "Hi"
            assert "usage limit" in ask_blocking(url, "Hi")
        finally:
            process.kill()
