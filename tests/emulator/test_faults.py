import asyncio
import json

import aiohttp
import pytest

from tests.emulator.clients import Line, chat, engine_post, engine_turn, reply, texts, until_complete
from turnproof.emulator import Emulator

HELLO = {"activity": {"type": "message", "text": "Hello"}}


@pytest.mark.parametrize(
    ("fault", "status", "delivered"),
    [
        ("too_many_requests", 429, 0),
        ("server_error", 500, 0),
        ("html_page", 200, 0),
        ("error_after_delivery", 502, 1),
    ],
)
async def test_a_failed_send_is_delivered_only_where_the_fault_says_so(web, fault, status, delivered):
    async with Emulator() as emulator:
        line = await Line.start(web, emulator)
        emulator.faults.next(fault, 3)
        answers = [await chat(web, emulator, "Hi"), await line.send("Hi")]
        answers.append(await engine_post(web, emulator, "/c2", HELLO))
        assert [answer.status for answer in answers] == [status] * 3
        assert len(emulator.messages) == delivered * 3
        assert await reply(web, emulator, "Well again") == "Well again"


@pytest.mark.parametrize(("fault", "delivered"), [("disconnect", []), ("disconnect_after_delivery", ["Hi"])])
async def test_a_connection_can_close_without_an_answer(web, fault, delivered):
    async with Emulator() as emulator:
        emulator.faults.next(fault)
        with pytest.raises(aiohttp.ServerDisconnectedError):
            await chat(web, emulator, "Hi")
    assert emulator.messages == delivered


async def test_a_call_can_hang(web):
    async with Emulator() as emulator:
        emulator.faults.next("hang")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(chat(web, emulator, "Hi"), 0.2)


async def test_a_fault_strikes_only_the_calls_it_names(web):
    async with Emulator(retry_after=7) as emulator:
        emulator.faults.next("too_many_requests", on="token", after=1)
        await chat(web, emulator, "Hi")
        answers = [await web.get(emulator.token_endpoint) for _ in range(3)]

    assert [answer.headers.get("Retry-After") for answer in answers] == [None, "7", None]
    assert emulator.count("token") == 3


@pytest.mark.parametrize(("fault", "on"), [("lost", None), ("late", "poll")])
def test_a_mistaken_fault_is_refused(fault, on):
    with pytest.raises(ValueError, match="Choose from"):
        Emulator().faults.next(fault, on=on)


async def test_a_seed_repeats_its_faults(web):
    async def statuses(seed):
        async with Emulator() as emulator:
            emulator.faults.randomly(seed=seed, server_error=0.5)
            return [(await chat(web, emulator, "Hi")).status for _ in range(20)]

    assert await statuses(1) == await statuses(1) != await statuses(2)


async def test_replies_can_be_malformed_or_oversized(web):
    async with Emulator(oversize=1000) as emulator:
        emulator.faults.next("malformed")
        with pytest.raises(json.JSONDecodeError):
            await reply(web, emulator, "Hi")
        emulator.faults.next("oversized")
        assert len(await reply(web, emulator, "Hi")) == 1000


async def test_an_event_stream_can_be_cut_short_or_repeat_itself(web):
    async with Emulator(turn_complete=True) as emulator:
        emulator.faults.next("cut_stream", after=1)
        stream = await (await engine_post(web, emulator, "/c1", HELLO)).text()
        emulator.faults.next("duplicate")
        first, second, _ = await engine_turn(web, emulator, "Hi")

    assert [line for line in stream.splitlines() if line.startswith("event")] == ["event: activity"]
    assert first == second


async def test_a_late_message_holds_back_the_end_of_its_turn(web):
    async with Emulator(turn_complete=True, post_waits=True, late_by=1) as emulator:
        line = await Line.start(web, emulator)
        emulator.faults.next("late")
        await line.send("Hi")
        assert len(await line.activities()) == 1
        async with web.ws_connect(line.stream_url) as socket:
            assert texts(await until_complete(socket)) == ["Hi", "Hi"]


async def test_what_a_dropped_socket_lost_can_be_polled(web):
    async with Emulator(post_waits=True) as emulator:
        line = await Line.start(web, emulator)
        socket = await web.ws_connect(line.stream_url)
        emulator.faults.next("drop_socket", after=1)
        emulator.faults.next("duplicate")
        await line.send("Hi")
        assert len([frame async for frame in socket]) == 1
        _, first, second = await line.activities()
    assert first == second


async def test_a_direct_line_token_expires_for_good(web):
    async with Emulator() as emulator:
        line = await Line.start(web, emulator)
        emulator.faults.next("expired_token")
        assert [(await line.send("Hi")).status for _ in range(2)] == [403, 403]


async def test_each_window_of_a_quota_throttles_with_an_ordinary_reply(web):
    async with Emulator(quota=[(2, 1), (3, 3600)]) as emulator:
        replies = [await reply(web, emulator, "Hi") for _ in range(3)]
        await asyncio.sleep(1.05)
        replies += [await reply(web, emulator, "Hi") for _ in range(2)]

    assert [text == "Hi" for text in replies] == [True, True, False, True, False]
    assert "Error code: GenAIToolPlannerRateLimitReached\nConversation Id: c1\n" in replies[2]
    assert emulator.throttled == 2
