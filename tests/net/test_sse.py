import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from turnproof.model.base import MAX_REPLY_BYTES
from turnproof.model.conversation import CallError
from turnproof.net.http import Http
from turnproof.net.sse import read_events


async def events_of(*chunks):
    async def serve(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(0.001)
        return response

    app = web.Application()
    app.router.add_get("/", serve)
    async with (
        TestServer(app) as server,
        Http() as http,
        http.stream("GET", str(server.make_url("/"))) as answer,
    ):
        return [event async for event in read_events(answer)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
async def test_events_are_the_same_however_the_stream_is_cut(line_end):
    text = "\ufeffevent: activity\ndata: é\u2028\ndata:two\n\n: comment\n\nid: 7\ndata:  {}\n\nevent: end\n\n"
    stream = text.replace("\n", line_end).encode()
    wanted = [("activity", "é\u2028\ntwo"), ("message", " {}"), ("end", "")]
    assert await events_of(stream) == wanted
    assert await events_of(*(bytes([byte]) for byte in stream)) == wanted


async def test_a_line_of_megabytes_is_read_whole():
    assert await events_of(b"data: " + b"x" * 3_000_000 + b"\n\n") == [("message", "x" * 3_000_000)]


async def test_an_event_cut_short_is_dropped():
    assert await events_of(b"data: whole\n\ndata: hal") == [("message", "whole")]


@pytest.mark.parametrize("piece", [b"x" * 2**20, b"data: " + b"x" * 2**20 + b"\n"], ids=["line", "lines"])
async def test_an_event_past_the_limit_is_refused(piece):
    with pytest.raises(CallError, match="larger than the limit of 16 MB"):
        await events_of(piece * (MAX_REPLY_BYTES // 2**20 + 1))
