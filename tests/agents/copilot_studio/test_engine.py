import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.agents.channels import ask, engine, one, run, run_in
from turnproof.emulator import Emulator


async def in_parts(turn):
    turn.say("One moment.")
    await turn.pause(0.1)
    turn.say(f"Turn {turn.number}.")


WHOLE = ask("Hi", {"equals": "One moment.\n\nTurn 0."})


@pytest.mark.parametrize("json_only", [False, True], ids=["events", "json"])
@pytest.mark.parametrize("runtime", ["standard", "new"])
async def test_discovery_finds_the_runtime_and_each_turn_is_whole(runtime, json_only):
    async with Emulator(in_parts, runtime=runtime, json_only=json_only) as emulator:
        agent = engine(emulator, url=emulator.url, schema_name="tp_agent")
        results = await run(
            agent, {"greet": True, "turns": [WHOLE, ask("More", {"ends_with": "Turn 1."})]}, WHOLE
        )
    assert [result.status for result in results] == ["passed", "passed"]
    assert {result.conversation.id for result in results} == set(emulator.conversations)
    assert [len(result.conversation.replies[0].greeting) for result in results] == [1, 0]
    assert emulator.count("discover") == 1
    assert bool(emulator.count("continue")) == json_only


async def test_without_discovery_the_wrong_runtime_stops_the_run_and_names_the_setting(tmp_path):
    async with Emulator(in_parts, runtime="new", discovery=False) as emulator:
        agent = engine(emulator, url=emulator.url, schema_name="tp_agent")
        held, _ = await run_in(tmp_path, agent, WHOLE)
        mended = await one(agent | {"runtime": "new"}, WHOLE)
    assert held.status == "aborted"
    assert "Set `runtime` to new" in held.message
    assert mended.status == "passed"


async def test_the_portals_connection_string_works_as_it_is():
    async with Emulator(in_parts) as emulator:
        copied = f"{emulator.engine_url}/conversations?api-version=2022-03-01-preview"
        result = await one(engine(emulator, url=None, connection_string=copied), WHOLE)
    assert result.status == "passed"


async def test_a_reply_of_megabytes_is_read():
    async with Emulator(oversize=2_000_000) as emulator:
        emulator.faults.next("oversized")
        result = await one(engine(emulator), ask("Hi", "not_empty"))
    assert len(result.conversation.replies[0].text) == 2_000_000


@pytest.mark.parametrize(
    ("fault", "on"),
    [("cut_stream", "frame"), ("malformed", "frame"), ("too_many_requests", "continue")]
    + [(fault, "send") for fault in ("server_error", "error_after_delivery", "hang", "html_page")],
)
async def test_a_reply_that_breaks_off_is_an_error_and_nothing_is_sent_again(fault, on):
    async with Emulator(in_parts, json_only=on == "continue") as emulator:
        emulator.faults.next(fault, on=on, after=int(on == "frame"))
        result = await one(engine(emulator, timeout=1), ask("Hi", {"not_contains": "Turn"}))
    assert (result.status, emulator.count("send")) == ("error", 1)


@pytest.mark.parametrize(
    ("fault", "on"), [("expired_token", "send"), ("server_error", "start"), ("duplicate", "message")]
)
async def test_a_passing_fault_leaves_no_mark_on_the_reply(fault, on):
    async with Emulator(in_parts) as emulator:
        emulator.faults.next(fault, on=on)
        result = await one(engine(emulator), WHOLE)
    assert (result.status, emulator.messages, emulator.faults.struck[fault]) == ("passed", ["Hi"], 1)


async def test_a_turn_without_a_message_is_no_empty_answer():
    async def script(turn):
        turn.typing()

    async with Emulator(script) as emulator:
        result = await one(engine(emulator), ask("Hi", {"not_contains": "x"}))
    assert (result.status, result.conversation.replies[0].fault.cause) == ("error", "timeout")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [({"token": "not-this-one"}, "token has expired"), ({"schema_name": "other"}, "is published")],
)
async def test_a_refusal_stops_the_run_and_says_what_to_check(tmp_path, settings, advice):
    async with Emulator(accepts_token=lambda token: token != "not-this-one") as emulator:
        agent = engine(emulator, url=emulator.url, schema_name="tp_agent") | settings
        held, _ = await run_in(tmp_path, agent, WHOLE)
    assert held.status == "aborted"
    assert advice in held.message


async def test_the_token_does_not_follow_discovery_to_another_host(tmp_path):
    async def discover(request):
        names = ("createConversation", "executeTurn", "continueTurn")
        return web.json_response(dict.fromkeys(names, f"{elsewhere.engine_url}/conversations?api-version=1"))

    app = web.Application()
    app.router.add_get("/copilotstudio/agents/tp_agent/conversation-endpoints", discover)
    async with Emulator() as elsewhere, TestServer(app) as server:
        agent = engine(elsewhere, url=str(server.make_url("/")), schema_name="tp_agent")
        held, _ = await run_in(tmp_path, agent, WHOLE)
    assert "outside the environment" in held.message
    assert elsewhere.calls == []
