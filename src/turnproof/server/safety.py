"""The middleware for every route: who may ask, how much they may send, and what a page may load.

Requests are forged by other sites' pages, and a browser says where each comes from in headers that no page
can set: `Origin` and `Sec-Fetch-Site`. So forms and fetches carry no token. A change must name this server as
its origin, unless it is a script's call to the API, which has no cookie to abuse.
"""

import re
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turnproof.api.app import PREFIX
from turnproof.api.errors import Failure
from turnproof.api.responses import as_json
from turnproof.model.base import MAX_FILE_BYTES
from turnproof.store.database import StoreError
from turnproof.workspace.operations.doctor import live_workers

HEALTH = "/health"

router = APIRouter()
MAX_BODY_BYTES = 32 * 1024 * 1024
"""The most that a form or a JSON document may hold. An upload may be as large as any file."""
_BESIDE_THE_FILE = 1024 * 1024
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_READING = ("GET", "HEAD")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, a browser would send our own forms with "Origin: null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_ONLY_TLS = {"Strict-Transport-Security": "max-age=31536000"}


@router.get(HEALTH)
def health(request: Request) -> Response:
    """Whether the store answers, and how many workers there are. Anyone may ask, so it says no more."""
    try:
        return as_json({"status": "ok", "workers": live_workers(request.app.state.workspace)})
    except StoreError:
        return as_json({"status": "no database"}, 503)


class SafetyMiddleware:
    """Answers to the loopback names, or else only to the address at which people reach the server."""

    def __init__(self, app: ASGIApp, public_url: str | None = None) -> None:
        self._app = app
        self._public = urlsplit(public_url.lower()) if public_url else None
        self._headers = HEADERS | (_ONLY_TLS if self._public and self._public.scheme == "https" else {})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                answer = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    answer.setdefault(name, value)
                # A static file has a tag to revalidate with; all else holds replies or settings.
                answer.setdefault("Cache-Control", "no-cache" if "etag" in answer else "no-store")
            await send(message)

        headers = Headers(scope=scope)
        try:
            if scope["path"] != HEALTH:  # a load balancer asks by the machine's address
                self._check_source(scope, headers)
            receive = _limited(receive, headers)
        except HTTPException as error:
            refusal = JSONResponse(Failure(message=error.detail).model_dump(), error.status_code)
            return await refusal(scope, receive, send_safely)
        return await self._app(scope, receive, send_safely)

    def _check_source(self, scope: Scope, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if self._public and host == self._public.netloc:
            own = f"{self._public.scheme}://{host}"
        elif _LOOPBACK.fullmatch(host):
            own = f"http://{host}"
        else:
            address = self._public.geturl() if self._public else "localhost and 127.0.0.1"
            raise HTTPException(403, f"This server answers only at {address}.")
        origin, reading = headers.get("origin"), scope["method"] in _READING
        follows_link = reading and headers.get("sec-fetch-mode") == "navigate"
        from_elsewhere = headers.get("sec-fetch-site") not in (None, "none", "same-origin")
        if origin not in (None, own) or (from_elsewhere and not follows_link):
            raise HTTPException(403, "Another site's page made this request, so it was refused.")
        script = scope["path"].startswith(f"{PREFIX}/") and "cookie" not in headers
        if not (reading or origin or script):
            raise HTTPException(403, f"A change must come from this server's pages. Scripts use {PREFIX}.")


def _limited(receive: Receive, headers: Headers) -> Receive:
    """Refuses a body that says it is too large, and one that turns out to be, as it arrives."""
    upload = headers.get("content-type", "").lower().startswith("multipart/form-data")
    stated = MAX_FILE_BYTES if upload else MAX_BODY_BYTES
    left = stated + _BESIDE_THE_FILE * upload
    advice = "Split the file." if upload else "Upload a large test set as a file."
    too_large = HTTPException(413, f"The request holds more than {stated >> 20} MB. {advice}")
    if int(headers.get("content-length", 0)) > left:
        raise too_large

    async def counting() -> Message:
        nonlocal left
        message = await receive()
        left -= len(message.get("body", b""))
        if left < 0:
            raise too_large
        return message

    return counting
