"""The middleware of a team server: it identifies the caller, and logs each request.

Signing in is enforced here and not by each route, so a new route cannot forget it. What a signed-in person
may do is decided in `workspace/access.py`.
"""

import logging
import time
from urllib.parse import urlsplit

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turnproof.api.app import PREFIX
from turnproof.model.errors import TurnproofError
from turnproof.server.errors import answer_error, is_from_a_program
from turnproof.server.safety import HEALTH
from turnproof.web.rendering import redirect, url
from turnproof.workspace.access import Actor
from turnproof.workspace.team.credentials import actor_with

_OPEN_PREFIXES = ("/sign-in/", "/static/")
_OPEN_PATHS = ("/sign-in", HEALTH)
_MOST_BYTES_FROM_NOBODY = 16 * 1024
_SIGN_IN = 'Sign in, or send an API token that has not expired, as "Authorization: Bearer …".'
_SIGNED_OUT = "You are no longer signed in. Sign in again in another tab, then try again here."
_NOT_DONE = "You were no longer signed in, so that was not done. Sign in, then try again."

log = logging.getLogger(__name__)


def identify(request: Request) -> Actor:
    """Whoever holds the request's API token or session. It is asked anew as an event stream goes on."""
    state = request.app.state
    if actor := request.scope["state"].pop("just_identified", None):
        assert isinstance(actor, Actor)
        return actor
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and request.scope["path"].startswith(f"{PREFIX}/"):
        actor = actor_with(state.workspace, "token", token.strip())
    else:
        actor = actor_with(state.workspace, "session", request.cookies.get(state.team.cookie("session"), ""))
    if actor is None:
        message = _SIGN_IN if is_from_a_program(request) else _SIGNED_OUT
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    return actor


class SignedIn:
    """Refuses anyone who has not signed in, before the route runs or the body is read."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope), scope["path"]
        try:
            if path in _OPEN_PATHS or path.startswith(_OPEN_PREFIXES):
                _require_small(request)
            else:
                actor = await run_in_threadpool(identify, request)
                scope["state"] |= {"just_identified": actor, "actor": actor, "actor_id": actor.id}
        except (HTTPException, TurnproofError) as error:
            return await _refusal(request, error)(scope, receive, send)
        return await self._app(scope, receive, send)


def _require_small(request: Request) -> None:
    headers = request.headers
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MOST_BYTES_FROM_NOBODY:
        raise HTTPException(413, "That is more than a sign-in holds.")


def _refusal(request: Request, error: Exception) -> Response:
    unknown = isinstance(error, HTTPException) and error.status_code == 401
    opens_page = request.headers.get("sec-fetch-mode", "navigate") == "navigate"
    if not (unknown and opens_page) or is_from_a_program(request):
        return answer_error(request, error)
    query = request.scope["query_string"].decode("latin-1")
    wanted, notice = _address(request.scope["raw_path"].decode("latin-1"), query), None
    is_export = request.scope["path"].startswith(f"{PREFIX}/") and "referer" in request.headers
    if request.method != "GET" or is_export:  # there is no page at that address, so go back to the last one
        came_from = urlsplit(request.headers.get("referer", "/"))
        wanted, notice = _address(came_from.path, came_from.query), _NOT_DONE
    return redirect(url("sign-in", next=wanted != "/" and wanted), notice, is_success=False)


def _address(path: str, query: str) -> str:
    return f"{path}?{query}" if query else path


class RequestLogging:
    """Logs each request, without its query, headers or body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == HEALTH or scope["path"].startswith("/static/"):
            return await self._app(scope, receive, send)
        began, status, state = time.monotonic(), 500, scope.setdefault("state", {})

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting)
        finally:
            fields = {
                "method": scope["method"],
                "path": scope["path"][:300],
                "status": status,
                "ms": round((time.monotonic() - began) * 1000, 1),
                "actor": state.get("actor_id"),
                "client": (scope.get("client") or [None])[0],
            }
            log.info("request", extra={"fields": fields})
