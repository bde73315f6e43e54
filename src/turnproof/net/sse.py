"""Server-sent events, read from an answer of `Http.stream`."""

from collections.abc import AsyncIterator
from typing import NamedTuple

import aiohttp

from turnproof.model.base import MAX_REPLY_BYTES
from turnproof.net.http import too_large

EVENT_STREAM = "text/event-stream"
CUT_SHORT = "\n"
"""The name given to an event that the stream did not finish. No server can send it."""


class ServerEvent(NamedTuple):
    """One event. Its name is "message" where the server gave none."""

    name: str
    data: str


async def read_events(
    answer: aiohttp.ClientResponse, *, with_unfinished: bool = False
) -> AsyncIterator[ServerEvent]:
    """Each event as it arrives. One that the end of the stream cuts short is dropped, unless asked for."""
    name, data, size, line = "", list[str](), 0, b""
    async for line in read_lines(answer, with_unfinished=with_unfinished):
        field, _, value = line.decode(errors="replace").removeprefix("\ufeff").partition(":")
        if field == "event":
            name = value.removeprefix(" ")
        elif field == "data":
            data.append(value.removeprefix(" "))
            size = _within_limit(size + len(line))
        elif not line:
            if name or data:
                yield ServerEvent(name or "message", "\n".join(data))
            name, data, size = "", [], 0
    if with_unfinished and (name or data or line):
        yield ServerEvent(CUT_SHORT, "\n".join(data))


async def read_lines(answer: aiohttp.ClientResponse, *, with_unfinished: bool) -> AsyncIterator[bytes]:
    """Each line as it arrives, without its line break."""
    # aiohttp's own readline refuses long lines, and one activity can fill megabytes.
    line, after_return = bytearray(), False
    async for chunk in answer.content.iter_any():
        for piece in (chunk.removeprefix(b"\n") if after_return else chunk).splitlines(keepends=True):
            line += piece.rstrip(b"\r\n")
            _within_limit(len(line))
            if piece.endswith((b"\r", b"\n")):
                yield bytes(line)
                line.clear()
        after_return = chunk.endswith(b"\r")
    if with_unfinished and line:
        yield bytes(line)


def _within_limit(size: int) -> int:
    if size > MAX_REPLY_BYTES:
        raise too_large()
    return size
