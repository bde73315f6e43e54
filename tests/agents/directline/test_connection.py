import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from pydantic import ValidationError

from tests.agents.channels import ask, directline, one, run, run_in
from turnproof.agents.directline import DirectLineAgent
from turnproof.agents.directline.client import given_host
from turnproof.emulator import Emulator


async def counts(turn):
    for number in "1234":
        turn.say(number)
        await turn.pause(0.05)
    turn.complete()


COUNTED = ask("Count", {"equals": "1\n\n2\n\n3\n\n4"})


async def test_the_region_is_discovered_once_and_each_conversation_has_its_own_token_and_user():
    async with Emulator(turn_complete=True) as emulator:
        results = await run(directline(emulator), *(ask(word, {"equals": word}) for word in "abc"))
    assert [result.status for result in results] == ["passed"] * 3
    assert {result.conversation.id for result in results} == set(emulator.conversations)
    assert (emulator.count("region"), emulator.count("token")) == (1, 3)
    assert len({each.activity["from"]["id"] for each in emulator.received}) == 3


@pytest.mark.parametrize(
    ("settings", "host"),
    [
        ({"secret": "s"}, "https://directline.botframework.com"),
        ({"secret": "s", "region": "europe"}, "https://europe.directline.botframework.com"),
        (
            {"token_endpoint": "https://example.com/t", "region": "india"},
            "https://india.directline.botframework.com",
        ),
        ({"token_endpoint": "https://example.com/t"}, None),
    ],
)
def test_the_settings_name_the_host(settings, host):
    assert given_host(DirectLineAgent(**settings)) == host


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({}, "give `token_endpoint` or `secret`"),
        ({"secret": "s", "token_endpoint": "https://example.com"}, "not both"),
        ({"secret": "line\nbreak"}, "line break"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, advice):
    with pytest.raises(ValidationError, match=advice):
        DirectLineAgent(**settings)


async def test_a_token_is_not_sent_to_a_guessed_region(tmp_path):
    async def token(request):
        return web.json_response({"token": "a-token-for-somewhere"})

    app = web.Application()
    app.router.add_get("/token", token)
    async with TestServer(app) as server:
        agent = {"kind": "directline", "token_endpoint": str(server.make_url("/token"))}
        held, _ = await run_in(tmp_path, agent, ask("Hi", "not_empty"))
    assert held.status == "aborted"
    assert "Set `region`" in held.message


async def test_a_wrong_secret_stops_the_run_early_and_says_what_to_check(tmp_path):
    async with Emulator() as emulator:
        agent = directline(emulator, token_endpoint=None, url=emulator.url, secret="wrong-secret")
        held, _ = await run_in(tmp_path, agent, *(ask(str(number), "not_empty") for number in range(100)))
    assert held.status == "aborted"
    assert "Check the secret" in held.message
    assert emulator.count("start") < 50


@pytest.mark.parametrize(
    ("fault", "on"),
    [
        *(
            ("drop_socket", "frame"),
            ("malformed", "frame"),
            ("duplicate", "message"),
            ("block_socket", "socket"),
        ),
        *(
            ("server_error", "token"),
            ("html_page", "region"),
            ("malformed", "start"),
            ("disconnect", "start"),
        ),
        *(
            ("server_error", "poll"),
            ("malformed", "poll"),
            ("too_many_requests", "send"),
            ("expired_token", "send"),
        ),
    ],
)
async def test_a_passing_fault_leaves_no_mark_on_the_reply(fault, on):
    async with Emulator(counts, retry_after=None) as emulator:
        emulator.faults.next(fault, 2, on=on, after=2 if on in ("frame", "message") else 0)
        result = await one(directline(emulator, patience=3), COUNTED)
    assert emulator.faults.struck[fault]
    assert result.status == "passed", result.deciding_grade.reason
    assert emulator.messages == ["Count"]


async def test_where_sockets_are_blocked_it_polls_and_latency_is_still_the_agents():
    async def script(turn):
        await turn.pause(0.4)
        turn.say("Done.")

    async with Emulator(script, sockets=False, turn_complete=True) as emulator:
        results = await run(directline(emulator, concurrency=1), *(ask(word, "not_empty") for word in "ab"))
    assert emulator.count("socket") == 3  # only the first conversation tries
    for result in results:
        asked, answered = emulator.conversations[result.conversation.id].log[:2]
        assert result.latencies == [pytest.approx((answered.at - asked.at) * 1000, abs=1)]


@pytest.mark.parametrize("fault", ["error_after_delivery", "disconnect_after_delivery", "malformed"])
async def test_a_post_that_fails_after_delivery_is_answered_and_not_sent_again(fault):
    async with Emulator(counts) as emulator:
        emulator.faults.next(fault)
        result = await one(directline(emulator, patience=3), COUNTED)
    assert (result.status, emulator.count("send")) == ("passed", 1)


async def test_a_bot_that_outlasts_the_services_patience_is_still_heard():
    async with Emulator(counts, post_waits=True, post_timeout=0.05) as emulator:
        result = await one(directline(emulator, patience=3), COUNTED)
    assert (result.status, emulator.count("send")) == ("passed", 1)


@pytest.mark.parametrize("fault", ["server_error", "disconnect", "hang", "html_page"])
async def test_a_post_of_unknown_fate_is_an_error_and_is_not_sent_again(fault):
    async with Emulator() as emulator:
        emulator.faults.next(fault)
        result = await one(directline(emulator, timeout=1), ask("Pay", {"not_contains": "paid"}))
    assert (result.status, emulator.count("send")) == ("error", 1)
    assert "not sent again" in result.deciding_grade.reason


async def test_a_token_is_refreshed_before_it_expires():
    async def script(turn):
        await turn.pause(2.2)
        turn.say("Done.")

    async with Emulator(script, token_lifetime=1.5, sockets=False, turn_complete=True) as emulator:
        result = await one(directline(emulator), ask("Hi", {"equals": "Done."}))
    assert result.status == "passed"
    assert emulator.count("refresh") >= 2


@pytest.mark.parametrize(("way_in", "status"), [("token_endpoint", "error"), ("secret", "passed")])
async def test_silence_proves_nothing_once_the_conversation_cannot_be_heard(way_in, status):
    async def script(turn):
        turn.say("Right.")
        await turn.pause(0.1)
        emulator.expire_tokens()
        emulator.drop_sockets()

    async with Emulator(script) as emulator:
        secret = {"token_endpoint": None, "url": emulator.url, "secret": emulator.settings.secret}
        agent = directline(emulator, patience=1, **(secret if way_in == "secret" else {}))
        result = await one(agent, ask("Hi", {"not_contains": "hunter2"}))
    assert result.status == status


async def test_tool_calls_that_a_dropped_socket_may_have_lost_are_not_held_against_the_agent():
    async def script(turn):
        turn.tool("Search")
        await turn.pause(0.1)
        emulator.faults.next("drop_socket")
        turn.tool("Book")
        turn.say("Booked.")

    async with Emulator(script, runtime="new") as emulator:
        result = await one(directline(emulator), ask("Book it", {"tools": ["Book"]}))
    assert result.status == "unknown"


async def test_no_token_or_stream_address_is_stored(tmp_path):
    async def script(turn):
        turn.say(f"Your token is {emulator.calls[-1].token}.")

    async with Emulator(script) as emulator:
        emulator.faults.next("malformed", on="token")
        emulator.faults.next("malformed", on="start")
        emulator.faults.next("drop_socket")
        _, [result] = await run_in(tmp_path, directline(emulator), ask("Hi", "not_empty"))
    assert result.conversation.replies[0].text == "Your token is [secret]."
    stored = b"".join(path.read_bytes() for path in (tmp_path / ".turnproof").iterdir() if path.is_file())
    tokens = {call.token for call in emulator.calls if call.token}
    assert tokens
    assert not [token for token in (*tokens, "/stream") if token.encode() in stored]
