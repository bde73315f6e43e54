import asyncio

import pytest

from tests.emulator.clients import USER, engine_post, kinds, texts
from turnproof.emulator import Emulator

HELLO = {"activity": {"type": "message", "text": "Hello"}}


async def test_json_answers_continue_until_the_turn_ends(web):
    release = asyncio.Event()

    async def script(turn):
        turn.say("One moment")
        await release.wait()
        turn.say("Done")

    async with Emulator(script, json_only=True) as emulator:
        first = await (await engine_post(web, emulator, "/c1", HELLO)).json()
        release.set()
        second = await (await engine_post(web, emulator, "/c1/continue", {})).json()

    assert (texts(first["activities"]), first["action"]) == (["One moment"], "continue")
    assert (texts(second["activities"]), second["action"]) == (["Done"], "waiting")


@pytest.mark.parametrize("runtime", ["standard", "new"])
async def test_discovery_names_the_agents_runtime(web, runtime):
    async with Emulator(runtime=runtime, greeting="Hi") as emulator:
        url = f"{emulator.url}/copilotstudio/agents/tp_agent/conversation-endpoints"
        endpoints = await (await web.get(url, headers=USER)).json()
        body = {"emitStartConversationEvent": True}
        started = await web.post(endpoints["createConversation"], json=body, headers=USER)
        assert texts((await started.json())["activities"]) == ["Hi"]
        turn_url = endpoints["executeTurn"].format(conversationId=started.headers["x-ms-conversationid"])
        answer = await (await web.post(turn_url, json=HELLO, headers=USER)).json()

    assert texts(answer["activities"]) == ["Hello"]
    assert len(emulator.conversations) == 1


async def test_a_new_runtime_agent_refuses_the_standard_address_with_a_message(web):
    async with Emulator() as emulator:
        url = f"{emulator.engine_url}/conversations/c1?api-version=1"
        emulator.settings.runtime = "new"
        activities = (await (await web.post(url, json=HELLO, headers=USER)).json())["activities"]

    assert kinds(activities) == ["message", "turn.complete"]
    assert "doesn't support agents built with the" in activities[0]["text"]


async def test_bad_calls_are_refused(web):
    async with Emulator() as emulator:
        assert (await engine_post(web, emulator, "/c1", HELLO["activity"])).status == 400
        other_agent = emulator.engine_url + "2/conversations?api-version=1"
        assert (await web.post(other_agent, headers=USER)).status == 404
        emulator.settings.accepts_token = "another".__eq__
        assert (await engine_post(web, emulator, "/c1", HELLO)).status == 401
    assert not emulator.received
