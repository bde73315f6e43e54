"""HTTP and WebSocket calls whose every failure is a `CallError` with its cause.

Agents, judges and evidence sources all call through `Http`, so proxies, certificates, allowed hosts and size
limits are handled in one place. It never retries: only the caller knows whether a request is safe to send
twice.
"""

import asyncio
import math
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from typing import Annotated, Any, Self
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.helpers import parse_mimetype
from pydantic import AfterValidator
from pydantic_core import from_json, to_json
from yarl import URL

from turnproof.model.base import MAX_DEPTH, MAX_REPLY_BYTES, as_data
from turnproof.model.conversation import CallError, Cause
from turnproof.model.text import quote
from turnproof.net.hosts import Guard
from turnproof.net.loose_json import as_strict_json, decoded, whole_characters
from turnproof.net.pinning import Pins
from turnproof.net.received import RECEIVED
from turnproof.net.secrets import public_url, without_queries

TRACEPARENT: ContextVar[str | None] = ContextVar("traceparent", default=None)
"""While a turn is traced: the W3C header that every call made for it carries."""

_CAUSES = {
    401: Cause.UNAUTHORIZED,
    403: Cause.UNAUTHORIZED,
    407: Cause.UNAUTHORIZED,
    404: Cause.UNAVAILABLE,
    405: Cause.UNAVAILABLE,
    429: Cause.THROTTLED,
    502: Cause.UNAVAILABLE,
    503: Cause.UNAVAILABLE,
}
_CONNECT_SECONDS = 15
# Below the idle limit of common servers: a POST on a connection that is being closed cannot be resent.
_KEEP_ALIVE_SECONDS = 1.5
_KEPT_ERROR_CHARACTERS = 10_000


def _web_address(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")) or not URL(url).host:
        raise ValueError("the address must begin with http:// or https:// and name a host")
    return url


Address = Annotated[str, AfterValidator(_web_address)]


def parse_json(data: bytes | str, source: str, charset: str | None = None) -> Any:
    """JSON from another machine, within our limit on nesting. `charset` is for bytes that are not UTF-8."""
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    try:
        return _parse_strictly(raw.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        with suppress(ValueError):
            return _parse_strictly(as_strict_json(raw, charset))
        text = raw[:_KEPT_ERROR_CHARACTERS].decode("utf-8-sig", errors="replace")
        what = "an HTML page, perhaps a sign-in page," if text.lstrip().startswith("<") else quote(text, 80)
        message = f"{source} sent {what} where JSON was due ({error})."
        raise CallError(Cause.MALFORMED, message, raw=[{"received": text}]) from None


def _parse_strictly(raw: bytes) -> Any:
    parsed = from_json(raw, allow_inf_nan=False)
    if raw.count(b"[") + raw.count(b"{") > MAX_DEPTH:
        parsed = as_data(parsed)
    if (received := RECEIVED.get()) is not None:
        received.append((None, parsed))
    return parsed


@dataclass(slots=True)
class Response:
    """A whole answer."""

    url: URL
    status: int
    headers: Mapping[str, str]
    cookies: Mapping[str, Any]
    body: bytes

    def json(self) -> Any:
        """The body, which must be JSON."""
        declared = parse_mimetype(self.headers.get("Content-Type", "")).parameters
        return parse_json(self.body, self.url.host or "", declared.get("charset"))

    def text(self) -> str:
        """The body in the charset that it declares, or else UTF-8."""
        declared = parse_mimetype(self.headers.get("Content-Type", "")).parameters
        return whole_characters(decoded(self.body, declared.get("charset"))).removeprefix("\ufeff")

    def raise_unless_final(self) -> Self:
        """Raises unless the status says that this is the whole answer, as 202 and 206 do not."""
        if self.raise_for_status().status in (200, 201, 203):
            return self
        text = self.body[:_KEPT_ERROR_CHARACTERS].decode(errors="replace")
        raise CallError(
            Cause.AGENT,
            f"{public_url(str(self.url))} answered HTTP {self.status}, which is not a finished reply. "
            "Use an address that waits for the agent's answer.",
            code=str(self.status),
            raw=[{"status": self.status, "received": text}],
        )

    @property
    def retry_after(self) -> float | None:
        """The seconds that the service asks us to wait, if it does."""
        return _retry_after(self.headers.get("Retry-After", ""))

    def raise_for_status(self) -> Self:
        """Raises unless the status is one of success."""
        if 200 <= self.status < 300:
            return self
        text = self.body[:_KEPT_ERROR_CHARACTERS].decode(errors="replace")
        if (received := RECEIVED.get()) is not None:
            received.append((self.status, _json_or_text(text)))
        cause = _CAUSES.get(self.status, Cause.AGENT)
        detail = f": {quote(text)}" if text.strip() else "."
        if 300 <= self.status < 400:
            # A redirect could carry the question and our credentials to another host.
            cause = Cause.UNAVAILABLE
            detail = f", a redirect to {public_url(self.headers.get('Location', ''))}, which is not followed."
        raise CallError(
            cause,
            f"{public_url(str(self.url))} answered HTTP {self.status}{detail}",
            code=str(self.status),
            retry_after=self.retry_after,
            raw=[{"status": self.status, "received": text}],
        )


def _json_or_text(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return text


def _retry_after(header: str) -> float | None:
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return None


def too_large() -> CallError:
    """The error for a reply past our limit on size."""
    return CallError(Cause.MALFORMED, f"The reply is larger than the limit of {MAX_REPLY_BYTES >> 20} MB.")


async def read_whole(answer: aiohttp.ClientResponse) -> Response:
    """Reads an answer to its end, within our limit on size."""
    chunks, size = [], 0
    while chunk := await answer.content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise too_large()
        if answer.content.at_eof():
            break
    headers = answer.headers
    return Response(
        answer.url,
        answer.status,
        headers,
        answer.cookies if "Set-Cookie" in headers else {},
        b"".join(chunks),
    )


@cache
def system_certificates() -> ssl.SSLContext:
    """A TLS context that trusts what the operating system trusts."""
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


_FAILURES = (aiohttp.ClientError, TimeoutError)
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


def _explained(error: Exception, url: str, timeout: float) -> CallError:
    where, detail = public_url(url), without_queries(str(error))
    if isinstance(error, _NOT_CONNECTED):
        return CallError(Cause.UNREACHABLE, f"Could not connect to {where}: {detail}.")
    if isinstance(error, TimeoutError):
        return CallError(Cause.TIMEOUT, f"{where} timed out: no answer in {timeout:g} s.")
    return CallError(Cause.CHANNEL, f"The connection to {where} broke: {detail}.")


@lru_cache(maxsize=64)
def _time_limits(seconds: float | None) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(total=seconds, sock_connect=_CONNECT_SECONDS, ceil_threshold=math.inf)


async def _without_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp follows a redirect as it opens a WebSocket, and has no switch for that."""
    answer = await send(request)
    if 300 <= answer.status < 400:
        answer.close()
        Response(answer.url, answer.status, answer.headers, {}, b"").raise_for_status()
    return answer


class Http:
    """A pool of connections. It keeps no cookies, follows no redirect and sends nothing twice.

    It is `vouched` for if an administrator chose its addresses, which may then be private on a team server.
    """

    def __init__(self, *, vouched: bool = False) -> None:
        self._routes: dict[tuple[str, str], dict[str, Any]] = {}
        self._own: set[str] = set()
        self._closers: list[Callable[[], Awaitable[None]]] = []
        self._pins = Pins(Guard.current, vouched=vouched) if Guard.current else None
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                keepalive_timeout=_KEEP_ALIVE_SECONDS,
                resolver=self._pins,
                use_dns_cache=self._pins is None,
            ),
            middlewares=(_without_redirects,),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        )
        # aiohttp resends a GET or PUT whose connection drops, and has no public switch for that.
        self._session._retry_connection = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()
        while self._closers:
            await self._closers.pop()()

    def close_with(self, close: Callable[[], Awaitable[None]]) -> None:
        """Has something that serves these connections end when they do."""
        self._closers.append(close)

    def trust(self, url: str) -> None:
        """Exempts from the list of hosts one address that this process itself serves."""
        self._own.add(url)

    def _route(self, url: URL) -> dict[str, Any]:
        # aiohttp's own trust_env looks the proxy up in a thread on every request.
        secure, host = url.scheme in ("https", "wss"), url.host or ""
        if (url.scheme, host) not in self._routes:
            direct = host in ("localhost", "::1") or host.startswith("127.") or proxy_bypass(host)
            scheme = "https" if secure else "http"
            proxy = None if direct else getproxies().get(scheme)
            self._routes[url.scheme, host] = {
                "proxy": proxy if not proxy or "://" in proxy else f"http://{proxy}",
                "ssl": system_certificates() if secure else True,
            }
        return self._routes[url.scheme, host]

    async def _way_to(self, url: str, headers: Mapping[str, str] | None) -> dict[str, Any]:
        """The connection arguments for a URL. On a team server it raises unless the host is allowed."""
        address = URL(url)
        route = self._route(address)
        if traceparent := TRACEPARENT.get():
            others = {name: value for name, value in (headers or {}).items() if name.lower() != "traceparent"}
            headers = others | {"traceparent": traceparent}
        if self._pins and url not in self._own:
            address, headers = await self._pins.admit(address, headers, route)
        return {"url": address, "headers": headers, **route}

    def _request(
        self, method: str, way: dict[str, Any], json: Any, timeout: float | None
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        body = json
        if not isinstance(body, aiohttp.Payload | None):  # a form with files comes encoded
            body = aiohttp.BytesPayload(to_json(body), content_type="application/json")
        return self._session.request(
            method,
            data=body,
            allow_redirects=False,
            timeout=_time_limits(timeout),
            middlewares=(),
            **way,
        )

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        timeout: float = 60,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """An answer of any status, to read as it comes. The time-out covers the whole block."""
        way = await self._way_to(url, headers)
        try:
            async with asyncio.timeout(timeout), self._request(method, way, json, None) as answer:
                yield answer
        except _FAILURES as error:
            raise _explained(error, url, timeout) from None

    async def call(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        timeout: float = 60,
        read: Callable[[aiohttp.ClientResponse], Awaitable[Response]] = read_whole,
    ) -> Response:
        """A whole, successful answer."""
        way = await self._way_to(url, headers)
        try:
            # aiohttp takes a time-out of zero to mean none.
            async with self._request(method, way, json, max(timeout, 0.001)) as answer:
                return (await read(answer)).raise_for_status()
        except _FAILURES as error:
            raise _explained(error, url, timeout) from None

    async def websocket(self, url: str, *, timeout: float = 15) -> aiohttp.ClientWebSocketResponse:
        """An open WebSocket, which the caller closes."""
        way = await self._way_to(url, None)
        try:
            async with asyncio.timeout(timeout):
                socket: aiohttp.ClientWebSocketResponse = await self._session.ws_connect(
                    max_msg_size=MAX_REPLY_BYTES, **way
                )
                return socket
        except _FAILURES as error:
            raise _explained(error, url, timeout) from None
