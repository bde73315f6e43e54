"""Microsoft's own clients work against the emulator."""

import json
import subprocess

import pytest
from microsoft_agents.copilotstudio.client import ConnectionSettings, CopilotClient

from tests.peers.programs import PEERS
from turnproof.emulator import Emulator, Source


async def script(turn):
    turn.typing()
    turn.topic("Echo")
    turn.tool("Look up", {"text": turn.text})
    await turn.stream(f"You said {turn.text}")
    turn.say("See [1]", cite=[Source("Guide", "https://example.com")], suggest=["More"], card={"body": []})


def answers(activities):
    replies = [each for each in activities if each["type"] == "message" and each["from"].get("role") == "bot"]
    return [reply["text"].splitlines()[0] for reply in replies]


def converse(node, emulator, **options):
    options |= {"domain": f"{emulator.url}/v3/directline", "secret": emulator.settings.secret}
    command = [node, PEERS / "directline_client.js", json.dumps(options | {"questions": ["one", "twö"]})]
    output = subprocess.check_output(command, encoding="utf-8", timeout=60)
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("sockets", [False, True])
def test_the_direct_line_client_holds_a_conversation(node, sockets):
    with Emulator(script, turn_complete=True, keep_alive=0.01) as emulator:
        activities = converse(node, emulator, webSocket=sockets)

    assert answers(activities) == ["You said one", "See [1]", "You said twö", "See [1]"]
    assert (emulator.count("socket") > 0, emulator.count("poll") > 0) == (sockets, not sockets)


def test_the_direct_line_client_recovers_from_a_dropped_socket(node):
    with Emulator(script, turn_complete=True) as emulator:
        emulator.faults.next("drop_socket", after=3)
        activities = converse(node, emulator, webSocket=True)

    assert answers(activities) == ["You said one", "See [1]", "You said twö", "See [1]"]
    assert emulator.count("reconnect") == 1
    assert emulator.messages == ["one", "twö"]


@pytest.mark.parametrize("runtime", ["standard", "new"])
async def test_the_copilot_studio_client_holds_a_conversation(runtime):
    async with Emulator(script, runtime=runtime, greeting="Hi") as emulator:
        client = CopilotClient(ConnectionSettings("", "", direct_connect_url=emulator.engine_url), "token")
        activities = [each async for each in client.start_conversation()]
        activities += [each async for each in client.ask_question("one")]

    assert answers([each.model_dump(by_alias=True) for each in activities]) == [
        "Hi",
        "You said one",
        "See [1]",
    ]
    assert len(emulator.conversations) == 1
