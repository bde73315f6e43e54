"""An `http` agent that streams or answers in plain text, against a real server."""

import asyncio
import json

import pytest
from aiohttp import web

import turnproof
from turnproof.agents.http import HttpAgent

SSE, LINES = "text/event-stream", "application/x-ndjson"
BREAK, HANG, PAUSE = object(), object(), object()
DONE = "data: [DONE]\n\n"
DELTA = {"stream": {"text": "delta"}}
OPENAI = {"stream": {"text": "choices[0].delta.content"}}


def event(name=None, **data):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def choice(text=None, finish=None):
    return event(choices=[{"delta": {"content": text}, "finish_reason": finish}])


WORDS = [event(delta="Open "), event(delta="at nine.")]


async def ask(content_type, pieces, settings, *, checks=(), is_chunked=True):
    """Runs one case against a server that sends these pieces, and gives its result."""

    async def answer(request):
        if not is_chunked:
            head = f"HTTP/1.0 200 OK\r\nContent-Type: {content_type}\r\n\r\n"
            request.transport.write((head + "".join(pieces)).encode())
            request.transport.close()
            return web.Response()
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        for piece in pieces:
            if piece is BREAK:
                await asyncio.sleep(0.1)
                request.transport.close()
            elif piece in (HANG, PAUSE):
                await asyncio.sleep(60 if piece is HANG else 0.4)
            else:
                await response.write(piece if isinstance(piece, bytes) else piece.encode())
        return response

    app = web.Application()
    app.router.add_post("/", answer)
    runner = web.AppRunner(app, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    agent = HttpAgent(url=f"http://127.0.0.1:{runner.addresses[0][1]}/", **settings)
    case = {"ask": "When?", "checks": [{"contains": "Open"}, {"not_contains": "closed"}, *checks]}
    try:
        return (await asyncio.to_thread(turnproof.run, [case], agent))[0]
    finally:
        await runner.cleanup()


WHOLE = {
    "no settings": (SSE, [event(reply="Open "), ": ping\n\n", event(reply="at nine."), DONE], {}),
    "no marker": (SSE, WORDS, DELTA),
    "left open after the marker": (SSE, [*WORDS, DONE, HANG], DELTA),
    "no blank line after the marker": (SSE, [*WORDS, "data: [DONE]"], DELTA),
    "words as data": (SSE, ["data: Open\n\n", "event: ping\ndata: x\n\n", "data:  at nine.\n\n", DONE], {}),
    "openai": (SSE, [choice("Open "), choice("at nine."), choice(finish="stop"), DONE], OPENAI),
    "named events": (
        SSE,
        [event("thought", t="closed"), event("token", t="Open at nine."), event("last"), HANG],
        {"stream": {"text": "event == 'token' && t", "done": "event == 'last'"}},
    ),
    "text after a step's end": (SSE, [WORDS[0], event(done=True), WORDS[1], event(done=True)], DELTA),
    "lines": (LINES, ['{"delta": "Open "}\r\n{"del', 'ta": "at nine."}'], DELTA),
    "lines called JSON": ("application/json", ['{"delta": "Open at nine.", "done": true}\n'], DELTA),
    "events called text": ("text/plain", WORDS, {"stream": {"text": "delta", "format": "sse"}}),
    "plain text": ("text/plain", ["Open ", "at nine."], {}),
    "plain text in UTF-16": ("text/plain; charset=utf-16", ["Open at nine.".encode("utf-16")], {}),
    "plain text called HTML": ("text/html", ["Open at nine."], {}),
}


@pytest.mark.parametrize("name", WHOLE)
async def test_a_whole_answer_is_graded(project, name):
    result = await ask(*WHOLE[name], checks=[{"equals": "Open at nine."}])
    assert result.status == "passed", result.grades


NOT_WHOLE = {
    "the connection broke": (SSE, [*WORDS, BREAK], DELTA),
    "at the time-out": (SSE, [*WORDS, HANG], DELTA | {"timeout": 0.5}),
    "middle of an event": (SSE, [*WORDS, 'data: {"delta": " We are clo'], DELTA),
    "in the middle": (SSE, [*WORDS, "da"], DELTA),
    "where JSON was due": (LINES, ['{"delta": "Open"}\n{"delta": "clo'], DELTA),
    "before its last event": (SSE, [choice("Open")], OPENAI),
    "middle of a sentence": (SSE, [*WORDS, event(delta=" We are")], DELTA),
    "it ended before": (SSE, WORDS, {"stream": {"text": "delta", "marks_end": "always"}}),
    "ended before": (LINES, ['{"delta": "Open", "done": false}\n'], DELTA),
    "its last event": (SSE, WORDS, {"stream": {"text": "delta", "done": "final"}}),
    "no last event": (SSE, [*WORDS, DONE], {"stream": {"text": "delta", "done": "final"}}),
    "(length)": (SSE, [choice("Open", "length"), DONE], OPENAI),
    "overloaded": (SSE, [*WORDS, "event: error\ndata: overloaded\n\n", DONE], DELTA),
    "no memory": (SSE, [*WORDS, event(error="no memory"), DONE], DELTA),
    "No event of the stream has text": (SSE, [*WORDS, DONE], {}),
    "broke": ("text/plain", ["Open", BREAK], {}),
    "JSON was due": ("text/plain", ['{"reply": "Open'], {}),
    "was due": ("text/plain", WORDS, {}),
    "where JSON": ("text/plain", ["Open"], {"reply": "answer"}),
    "HTML page": ("text/html", ["<h1>Open a session</h1>"], {}),
    "charset": ("text/plain", [b"Open, ferm\xe9 ensuite"], {}),
    "only an error": ("application/json", ['{"reply": {"error": "Open failed"}}'], {}),
}


@pytest.mark.parametrize("reason", NOT_WHOLE)
async def test_an_answer_that_is_not_whole_passes_no_check(project, reason):
    result = await ask(*NOT_WHOLE[reason])
    assert [grade.status for grade in result.grades] == ["error", "error"]
    assert reason in result.grades[0].reason


@pytest.mark.parametrize(("ending", "status"), [([], "error"), ([DONE], "passed")])
async def test_a_stream_that_http_does_not_end_needs_a_marker(project, ending, status):
    assert (await ask(SSE, WORDS + ending, DELTA, is_chunked=False)).status == status


async def test_an_agent_that_marks_no_end_may_stop_anywhere(project):
    settings = {"stream": {"text": "delta", "marks_end": "never"}}
    assert (await ask(SSE, [event(delta="Open at 9")], settings)).status == "passed"


def test_an_agent_that_marked_one_end_must_mark_them_all(project, endpoint):
    project.agent(kind="http", url=endpoint.url, **DELTA)
    endpoint.answer = lambda call: {"delta": "Open.", **({"done": True} if call.ask == "Whole" else {})}
    case = {"turns": [{"ask": "Whole"}, {"ask": "Cut"}], "checks": [{"not_contains": "closed"}]}
    ran = project.run([case])
    assert ran.statuses == ["error"]
    assert "before its last event" in ran.out


@pytest.mark.parametrize(
    ("counts", "total"),
    [
        ([(100, 1), (100, 9)], (100, 9)),
        ([(100, 20), (150, 30)], (250, 50)),
        ([(100, 20), (100, 5)], (200, 25)),
        ([(100, 20), (150, 30), (250, 50)], (250, 50)),
    ],
)
async def test_the_tokens_of_each_call_of_a_model_count_once(project, counts, total):
    usage = [event(usage={"input_tokens": read, "output_tokens": written}) for read, written in counts]
    result = await ask(SSE, [*WORDS, *usage, DONE], DELTA | {"usage": "usage"})
    figures = result.conversation.replies[0].figures
    assert (figures["input_tokens"], figures["output_tokens"]) == total


async def test_evidence_adds_up_and_the_first_word_is_timed(project):
    pieces = [event(call="Look", usage={"input_tokens": 7}), event(delta=" "), PAUSE, *WORDS, PAUSE]
    pieces += [event(call="Look", usage={"output_tokens": 3}), DONE]
    checks = [{"tools": {"exactly": ["Look", "Look"]}}]
    result = await ask(SSE, pieces, DELTA | {"tools": "call", "usage": "usage"}, checks=checks)
    assert result.status == "passed"
    figures = result.conversation.replies[0].figures
    assert (figures["input_tokens"], figures["output_tokens"]) == (7, 3)
    assert 400 <= figures["first_word_ms"] < result.conversation.replies[0].latency_ms


async def test_an_object_is_a_reply(project):
    checks = [{"json": {"path": "Open", "equals": 9}}]
    assert (await ask("application/json", ['{"reply": {"Open": 9}}'], {}, checks=checks)).status == "passed"
