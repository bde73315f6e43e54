import contextlib
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.agents.a2a_server import Impatient, serving
from turnproof.agents.a2a import A2AAgent
from turnproof.agents.base import Context
from turnproof.model.conversation import CallError, Cause
from turnproof.model.testset import Turn
from turnproof.net.http import Http
from turnproof.net.secrets import Secrets


@contextlib.asynccontextmanager
async def connected(url, **settings):
    async with Http() as http:
        yield await A2AAgent(url=url, **settings).connect(Context("travel", http, Secrets(), Path()))


@pytest.fixture(params=["1.0 send", "1.0 stream", "1.0 poll", "0.3 send", "0.3 stream", "0.3 poll"])
async def session(request):
    version, way = request.param.split()
    options = {"handler": Impatient} if way == "poll" else {"streaming": way == "stream"}
    async with serving(version, **options) as url, connected(url) as opener:
        yield opener(None)


async def ask(session, text):
    return await session.send(Turn(ask=text))


async def test_a_conversation_reads_the_same_however_it_travels(session):
    first = await ask(session, "Köln")
    assert (first.text, first.ended_by, first.fault) == ("Books on Köln", "completed", None)
    assert first.evidence.tools is None
    context = session.id
    assert (await ask(session, "context?")).text == context

    question = await ask(session, "book")
    assert (question.text, question.ended_by) == ("Draft booking.\n\nWhere to?", "input-required")
    assert (await ask(session, "Oslo")).text == "Booked: Oslo"
    assert (await ask(session, "Rome")).text == "Books on Rome"

    [message] = (await session.send(Turn(submit={"seat": "4A"}))).messages
    assert message.attachments == [{"contentType": "application/json", "content": {"echo": {"seat": "4A"}}}]
    assert (await ask(session, "no artifact")).text == "Looking."
    assert session.id == context


async def test_a_failed_task_is_an_error_and_a_rejection_is_an_answer(session):
    failed, sign_in, rejected = [await ask(session, text) for text in ("fail", "sign in", "reject")]
    assert (failed.fault.cause, sign_in.fault.cause) == (Cause.AGENT, Cause.SIGN_IN)
    assert "Not for you." in failed.fault.message
    assert (rejected.text, rejected.fault) == ("Not for you.", None)
    try:
        fault = (await ask(session, "crash")).fault
    except CallError as error:
        fault = error.fault
    assert fault.cause == Cause.AGENT


async def test_a_task_that_goes_on_too_long_times_out():
    async with serving(handler=Impatient) as url, connected(url, timeout=0.3) as opener:
        with pytest.raises(CallError) as raised:
            await ask(opener(None), "slow")
    assert raised.value.fault.cause == Cause.TIMEOUT


FOUNDRY = "/api/projects/p/agents/travel/endpoint/protocols/a2a"


@pytest.mark.parametrize(
    ("card_at", "given"),
    [
        (f"{FOUNDRY}/agentCard/v1.0", f"{FOUNDRY}/agentCard/v1.0"),
        (f"{FOUNDRY}/agentCard/v1.0", FOUNDRY),
        (f"{FOUNDRY}/agentCard/v0.3", f"{FOUNDRY}/"),
        ("/.well-known/agent.json", ""),
        ("/cards/travel", "/cards/travel"),
    ],
)
async def test_a_card_is_found_wherever_its_server_keeps_it(card_at, given):
    async with serving(card_at=card_at) as url, connected(url + given) as opener:
        assert (await ask(opener(None), "Oslo")).text == "Books on Oslo"


async def test_a_card_that_wants_credentials_is_not_called_missing():
    async def refuse(_request):
        return web.Response(status=401)

    app = web.Application()
    app.router.add_get("/cards/travel", refuse)
    async with TestServer(app) as server:
        with pytest.raises(CallError, match="HTTP 401"):
            async with connected(str(server.make_url("/cards/travel"))):
                pass


async def test_a_card_cannot_send_us_to_another_host():
    async with serving(host="elsewhere.invalid") as url:
        with pytest.raises(CallError, match=r"another host, http://elsewhere\.invalid/rpc.*`version`"):
            async with connected(url):
                pass
        async with connected(f"{url}/rpc", version="1.0") as opener:
            assert (await ask(opener(None), "Oslo")).text == "Books on Oslo"


async def test_a_wrong_address_or_version_names_the_setting():
    async with serving() as url:
        with pytest.raises(CallError, match=r"No agent card: .*HTTP 404"):
            async with connected(f"{url}/wrong"):
                pass
        async with connected(f"{url}/rpc", version="0.3") as opener:
            with pytest.raises(CallError, match="Check `url` and `version`") as raised:
                await ask(opener(None), "Oslo")
    assert raised.value.fault.cause == Cause.FATAL


@contextlib.asynccontextmanager
async def scripted(*answers):
    """A session with an agent that has a card of the older form, and the methods that were called."""
    methods, app = [], web.Application()

    async def card(_request):
        return web.json_response(
            {"url": "/rpc", "protocolVersion": "0.3.0", "capabilities": {"streaming": True}}
        )

    async def rpc(request):
        methods.append((await request.json())["method"])
        return answers[len(methods) - 1]

    app.add_routes([web.get("/agent.json", card), web.post("/rpc", rpc)])
    async with TestServer(app) as server, connected(str(server.make_url("/agent.json"))) as opener:
        yield opener(None), methods


async def test_a_cut_stream_and_a_throttled_poll_never_send_the_turn_again():
    working = 'data: {"result": {"kind": "task", "id": "t", "status": {"state": "working"}}}\r\n\r\n'
    artifact = {"artifactId": "a", "parts": [{"kind": "text", "text": "Booked."}]}
    done = {"kind": "task", "id": "t", "status": {"state": "completed"}, "artifacts": [artifact]}
    answers = (
        web.Response(text=working, content_type="text/event-stream"),
        web.Response(status=429),
        web.json_response({"result": done}),
    )
    async with scripted(*answers) as (session, methods):
        assert (await ask(session, "Oslo")).text == "Booked."
    assert methods == ["message/stream", "tasks/get", "tasks/get"]


@pytest.mark.parametrize("body", [[], {}, {"result": None}, {"result": {"task": {}}}, {"error": "no"}])
async def test_an_answer_of_another_shape_is_malformed(body):
    async with scripted(web.json_response(body)) as (session, _):
        with pytest.raises(CallError) as raised:
            await ask(session, "Oslo")
    assert raised.value.fault.cause == Cause.MALFORMED
