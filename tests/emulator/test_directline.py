import asyncio

import aiohttp
import pytest

from tests.emulator.clients import Line, kinds, texts, until_complete
from turnproof.emulator import Emulator


async def type_and_echo(turn):
    turn.typing()
    turn.say(turn.text)


async def test_polls_give_echoes_and_replies_after_the_watermark_but_no_typing(web):
    async with Emulator(type_and_echo, post_waits=True) as emulator:
        line = await Line.start(web, emulator)
        sent = await (await line.send("one")).json()
        first = await line.get("/activities")
        await line.send("two")
        second = await line.get("/activities", watermark=first["watermark"])

    echo, answer = first["activities"]
    assert echo["from"] == {"id": "me"}
    assert echo["id"] == answer["replyToId"] == sent["id"] == f"{line.id}|0000000"
    assert first["watermark"] == "1"
    assert texts(second["activities"]) == ["two", "two"]


async def test_reply_to_id_can_be_left_out(web):
    async with Emulator(post_waits=True, reply_to_id=False) as emulator:
        line = await Line.start(web, emulator)
        await line.send("Hi")
        assert "replyToId" not in (await line.activities())[1]


async def test_a_reconnected_socket_replays_what_was_missed(web):
    async with Emulator(type_and_echo, turn_complete=True, post_waits=True) as emulator:
        line = await Line.start(web, emulator)
        socket = await web.ws_connect(line.stream_url)
        await line.send("one")
        assert kinds(await until_complete(socket)) == ["message", "typing", "message", "turn.complete"]

        emulator.drop_sockets()
        assert (await socket.receive()).type is aiohttp.WSMsgType.CLOSED
        await line.send("two")
        async with web.ws_connect((await line.get(watermark="2"))["streamUrl"]) as socket:
            assert texts(await until_complete(socket)) == ["two", "two"]


async def test_a_second_socket_collides_and_the_first_is_kept_alive(web):
    async with Emulator(keep_alive=0.01) as emulator:
        line = await Line.start(web, emulator)
        async with web.ws_connect(line.stream_url) as first, web.ws_connect(line.stream_url) as second:
            assert (await second.receive()).extra == "collision"
            assert await first.receive_str() == ""


async def test_sockets_can_be_blocked(web):
    async with Emulator(sockets=False) as emulator:
        line = await Line.start(web, emulator)
        with pytest.raises(aiohttp.WSServerHandshakeError):
            await web.ws_connect(line.stream_url)


async def test_a_token_opens_one_conversation_and_is_refreshed_only_while_valid(web):
    async with Emulator() as emulator:
        line, other = await Line.start(web, emulator), await Line.start(web, emulator)
        refresh = f"{emulator.url}/v3/directline/tokens/refresh"
        assert (await web.get(other.url, headers=line.headers)).status == 403
        assert (await web.get(line.url)).status == 401
        assert (await (await web.post(refresh, headers=line.headers)).json())["conversationId"] == line.id

        emulator.expire_tokens()
        refused = await web.post(refresh, headers=line.headers)
        assert (refused.status, (await refused.json())["error"]["code"]) == (403, "TokenExpired")


async def test_the_secret_generates_tokens_at_the_regions_address(web):
    async with Emulator(secret="s") as emulator:
        region = await (await web.get(f"{emulator.url}/powervirtualagents/regionalchannelsettings")).json()
        base = region["channelUrlsById"]["directline"] + "v3/directline"
        grant = await (
            await web.post(f"{base}/tokens/generate", headers={"Authorization": "Bearer s"})
        ).json()
        headers = {"Authorization": f"Bearer {grant['token']}"}
        statuses = [(await web.post(f"{base}/conversations", headers=headers)).status for _ in range(2)]

    assert statuses == [201, 200]
    assert list(emulator.conversations) == [grant["conversationId"]]


async def test_a_turn_carries_on_after_its_post_times_out(web):
    release = asyncio.Event()

    async def script(turn):
        await release.wait()
        turn.say("Done")

    async with Emulator(script, post_waits=True, post_timeout=0.01, turn_complete=True) as emulator:
        line = await Line.start(web, emulator)
        assert (await line.send("Go")).status == 502
        release.set()
        async with web.ws_connect(line.stream_url) as socket:
            assert texts(await until_complete(socket)) == ["Go", "Done"]


async def test_a_token_exchange_resumes_the_question(web):
    async def script(turn):
        if turn.require_sign_in():
            turn.say(f"{turn.text} {turn.conversation.user_token}")

    async with Emulator(script, post_waits=True, accepts_token="good".__eq__) as emulator:
        line = await Line.start(web, emulator)
        await line.send("Who?")
        question, prompt = await line.activities()
        card = prompt["attachments"][0]["content"]
        value = {"id": card["tokenExchangeResource"]["id"], "connectionName": card["connectionName"]}
        for token, status in [("bad", 502), ("good", 200)]:
            sent = await line.send(type="invoke", name="signin/tokenExchange", value=value | {"token": token})
            assert sent.status == status
        answer = (await line.activities())[-1]

    assert (answer["text"], answer["replyToId"]) == ("Who? good", question["id"])


async def test_an_activity_past_the_size_limit_is_refused(web):
    async with Emulator() as emulator:
        line = await Line.start(web, emulator)
        assert (await line.send("x" * 300_000)).status == 400
    assert not emulator.received
