"""The emulator's middleware: it records each call, injects transport faults and checks credentials."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from aiohttp import web

from turnproof.emulator.agent import ScriptedAgent

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

BEFORE_DELIVERY = ("too_many_requests", "server_error", "disconnect", "hang", "html_page", "block_socket")
AFTER_DELIVERY = ("error_after_delivery", "disconnect_after_delivery", "malformed")
PROXY_PAGE = "<!DOCTYPE html><html><title>Sign in</title><body>Sign in to use this network.</body></html>"


class Call(NamedTuple):
    """A request that the emulator saw, whatever became of it."""

    name: str
    url: str
    token: str
    at: float


@dataclass
class IssuedToken:
    """What a Direct Line token opens, and until when."""

    conversation_id: str
    expires: float


class Refusal(Exception):
    """An answer in the services' error format."""

    def __init__(self, status: int, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        body = {"error": {"code": code, "message": message}}
        self.response = web.json_response(body, status=status, headers=headers)


class Gateway:
    """Routes named calls to the channels."""

    def __init__(self, agent: ScriptedAgent) -> None:
        self.agent = agent
        self.app = web.Application(client_max_size=32 * 1024 * 1024)
        self.calls: list[Call] = []
        self.grants: dict[str, IssuedToken] = {}
        self._spoiled: set[int] = set()

    def route(self, method: str, path: str, call: str, handler: Handler) -> None:
        async def serve(request: web.Request) -> web.StreamResponse:
            self.calls.append(Call(call, str(request.rel_url), bearer(request), time.time()))
            try:
                return await self._serve(request, call, handler)
            except Refusal as refusal:
                return refusal.response
            except ConnectionError:  # the caller has gone, which is no fault of the emulator
                return web.Response(status=499)

        self.app.router.add_route(method, path, serve)

    def may_stream(self, request: web.Request) -> bool:
        """False where a fault is about to replace the answer, so none of it may go out early."""
        return id(request) not in self._spoiled

    def check_user_token(self, request: web.Request) -> None:
        token = bearer(request)
        if not token or not self.agent.settings.accepts_token(token):
            raise Refusal(
                401, "Unauthorized", "The access token is missing, expired or for another audience."
            )

    def check_schema_name(self, request: web.Request) -> None:
        if request.match_info["schema"] != self.agent.settings.schema_name:
            raise Refusal(404, "NotFound", "No published agent has that schema name.")

    async def _serve(self, request: web.Request, call: str, handler: Handler) -> web.StreamResponse:
        token = bearer(request)
        expiry = ("expired_token",) if token not in ("", self.agent.settings.secret) else ()
        fault = self.agent.faults.draw(call, *BEFORE_DELIVERY, *AFTER_DELIVERY, *expiry)
        if fault == "expired_token" and token in self.grants:
            self.grants[token].expires = 0
            fault = None
        if fault is None:
            return await handler(request)
        if fault in AFTER_DELIVERY:
            self._spoiled.add(id(request))
            try:
                response = await handler(request)
            finally:
                self._spoiled.discard(id(request))
            if fault == "malformed":
                assert isinstance(response, web.Response)
                return web.json_response(text=halved(response.text or ""), status=response.status)
        return await self._fail(request, call, fault)

    async def _fail(self, request: web.Request, call: str, fault: str) -> web.StreamResponse:
        match fault:
            case "too_many_requests":
                wait = self.agent.settings.retry_after
                code = "0x80072322" if call == "transcripts" else "TooManyRequests"
                raise Refusal(
                    429, code, "Too many requests.", {} if wait is None else {"Retry-After": str(wait)}
                )
            case "server_error":
                raise Refusal(500, "ServiceError", "The service failed.")
            case "error_after_delivery":
                raise Refusal(502, "BotRejectedActivity", "Failed to send activity: bot returned an error")
            case "expired_token":
                raise Refusal(401, "Unauthorized", "The access token has expired.")
            case "html_page" | "block_socket":
                return proxy_page(200 if fault == "html_page" else 403)
            case "hang":
                await asyncio.Event().wait()
        hang_up(request)
        return web.Response()


def proxy_page(status: int) -> web.Response:
    return web.Response(text=PROXY_PAGE, content_type="text/html", status=status)


def hang_up(request: web.Request) -> None:
    if request.transport:
        request.transport.close()


def halved(text: str) -> str:
    return text[: len(text) // 2]


def bearer(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme == "Bearer" else ""


async def json_object(request: web.Request) -> dict[str, Any]:
    """The request's body; an empty one counts as an empty object."""
    try:
        body = json.loads(await request.read() or b"{}")
    except ValueError as error:
        raise Refusal(400, "BadSyntax", f"The body is not JSON: {error}") from error
    if not isinstance(body, dict):
        raise Refusal(400, "BadSyntax", "The body is not a JSON object.")
    return body
