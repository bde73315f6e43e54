"""Receiving an agent's spans, as OTLP over HTTP.

An agent exports to one port, but several runs may test it at once, in one process or in many. So each run has
a receiver, and whichever gets the port first listens for all. A trace's id names the receiver that made it.
The listener keeps its own spans, leaves those of other receivers in the store, encrypted, and drops the rest,
such as those of real users. The others read the store, and take the port over when it falls free.

A receiver has a thread of its own, because a Python agent may export from the run's event loop and block it.
"""

import asyncio
import errno
import logging
import os
import threading
import time
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from pydantic import TypeAdapter
from yarl import URL

from turnproof.evidence import otlp
from turnproof.evidence.sources import Otlp
from turnproof.evidence.spans import Span
from turnproof.identity.vault import Vault
from turnproof.model.advice import advise, joined
from turnproof.model.errors import TurnproofError
from turnproof.net.http import parse_json
from turnproof.store.spans import RelayedSpans

MAX_SPANS = 10_000
_MAX_EXPORT_BYTES = 64 << 20
_OUR_MARK = "74707266"
_RECEIVER_DIGITS = 16
"""A trace id begins with the mark and the receiver's own digits. W3C wants only its last 14 to be random."""
_LOSS = "lost"
"""What is relayed in the place of an export that could not be read."""
_POLL_SECONDS = 0.05
_PROBE_SECONDS = 5
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_BATCH = TypeAdapter(list[Span])
log = logging.getLogger(__name__)


@dataclass(slots=True)
class IncomingTrace:
    """A trace that is expected, and what has come of it."""

    id: str
    spans: list[Span] = field(default_factory=list)
    last_arrival: float = 0
    """On the monotonic clock."""
    has_lost_spans: bool = False


class SpanReceiver:
    """The receiver of one run or chat."""

    def __init__(self, settings: Otlp, relay: RelayedSpans) -> None:
        self.settings = settings
        self.url = URL.build(scheme="http", host=settings.host, port=settings.port, path="/v1/traces")
        self.strangers = 0
        """How many spans have come that belong to no test."""
        self._relay = relay
        self._id = _OUR_MARK + os.urandom(4).hex()
        self._traces: dict[str, IncomingTrace] = {}
        self._others: set[str] = set()
        """The receivers for which it has relayed spans."""
        self._is_closing = False
        self._started: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    async def start(self) -> None:
        """Returns once spans can reach it, and raises if they cannot."""
        self._started.set_running_or_notify_cancel()
        self._thread.start()
        await asyncio.wrap_future(self._started)

    async def close(self) -> None:
        """Frees the port."""
        self._is_closing = True
        await asyncio.to_thread(self._thread.join)

    def expect(self) -> IncomingTrace:
        """A new trace, whose spans are kept from now on."""
        trace = IncomingTrace(self._id + os.urandom(8).hex())
        self._traces[trace.id] = trace
        return trace

    async def _serve(self) -> None:
        app = web.Application(client_max_size=_MAX_EXPORT_BYTES)
        app.router.add_post("/v1/traces", self._receive)
        app.router.add_post("/v1/{signal:logs|metrics}", _discard)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            await self._listen_or_share(runner)
        except Exception as error:
            self._started.set_exception(error)
        else:
            self._started.set_result(None)
            while not self._is_closing:
                await asyncio.sleep(_POLL_SECONDS)
                with suppress(TurnproofError):  # a store that is down holds on to what it has
                    await self._poll(runner)
        finally:
            await runner.cleanup()

    async def _poll(self, runner: web.AppRunner) -> None:
        if not runner.sites:
            await self._try_to_listen(runner)
        for sealed in self._relay.take(self._id):
            if sealed == _LOSS:
                self._note_loss()
                continue
            try:
                self._keep(_BATCH.validate_json(Vault.of_user().decrypt(sealed)))
            except (TurnproofError, ValueError) as error:
                log.warning("Spans that another run received could not be read: %s", error)
                self._note_loss()

    async def _try_to_listen(self, runner: web.AppRunner) -> None:
        site = web.TCPSite(runner, self.settings.host, self.settings.port)
        try:
            await site.start()
        except OSError as error:
            await site.stop()
            if error.errno != errno.EADDRINUSE:
                problem = f"Could not receive spans at {self.url}: {error.strerror}."
                advice = advise("Check `host` and `port` under `otlp`.", page="agent")
                raise TurnproofError(joined(problem, advice)) from None

    async def _listen_or_share(self, runner: web.AppRunner) -> None:
        """Takes the port, or else proves with one empty span that its listener passes ours on."""
        await self._try_to_listen(runner)
        probe, give_up, is_sent = self.expect(), time.monotonic() + _PROBE_SECONDS, False
        while not (runner.sites or (probe.spans and not probe.has_lost_spans)):
            if time.monotonic() > give_up:
                problem = f"Port {self.settings.port} is used by another program or workspace."
                advice = advise("Choose another `port` under `otlp`, and export spans to it.", page="agent")
                raise TurnproofError(joined(problem, advice))
            is_sent = is_sent or await self._send_probe(probe)
            await asyncio.sleep(_POLL_SECONDS)
            await self._poll(runner)

    async def _send_probe(self, probe: IncomingTrace) -> bool:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.settings.host, self.settings.host)
        try:
            async with aiohttp.request(
                "POST",
                self.url.with_host(host),
                data=otlp.empty_export(probe.id),
                headers={"Content-Type": _PROTOBUF},
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=_PROBE_SECONDS),
            ):
                return True
        except aiohttp.ClientError, TimeoutError:
            return False

    async def _receive(self, request: web.Request) -> web.Response:
        if request.content_type not in (_PROTOBUF, _JSON):
            raise web.HTTPUnsupportedMediaType(text=f"Send OTLP as {_PROTOBUF} or {_JSON}.")
        try:
            body = await request.read()
            if request.content_type == _JSON:
                spans = otlp.spans_in_json(parse_json(body, "The exporter"))
            else:
                spans = otlp.spans_in_protobuf(body)
        except (ValueError, TurnproofError, web.HTTPRequestEntityTooLarge, web.RequestPayloadError) as error:
            self._note_loss()
            if self._others:
                self._relay.put(dict.fromkeys(self._others, _LOSS))
            raise web.HTTPBadRequest(text=str(error)) from None
        try:
            self._distribute(spans)
        except TurnproofError as error:
            raise web.HTTPServiceUnavailable(text=str(error)) from None  # exporters try again after a 503
        return _accepted(request)

    def _note_loss(self) -> None:
        """An export that could not be read may have held a span of any trace that is under way."""
        for trace in list(self._traces.values()):
            trace.has_lost_spans = True

    def _distribute(self, spans: list[Span]) -> None:
        by_receiver: defaultdict[str, list[Span]] = defaultdict(list)
        for span in spans:
            if span.trace_id.startswith(_OUR_MARK):
                by_receiver[span.trace_id[:_RECEIVER_DIGITS]].append(span)
            else:
                self.strangers += 1
        self._keep(by_receiver.pop(self._id, []))
        if by_receiver:
            self._others.update(by_receiver)
            seal = Vault.of_user().encrypt
            self._relay.put({to: seal(_BATCH.dump_json(batch).decode()) for to, batch in by_receiver.items()})

    def _keep(self, spans: list[Span]) -> None:
        for span in spans:
            if trace := self._traces.get(span.trace_id):
                trace.last_arrival = time.monotonic()
                if len(trace.spans) < MAX_SPANS:
                    trace.spans.append(span)
                else:
                    trace.has_lost_spans = True


async def _discard(request: web.Request) -> web.Response:
    """One address often serves all of an agent's exporters, which would log an error for a 404."""
    return _accepted(request)


def _accepted(request: web.Request) -> web.Response:
    """OTLP's answer of full success, which is an empty message in the request's encoding."""
    return web.json_response({}) if request.content_type == _JSON else web.Response(content_type=_PROTOBUF)
