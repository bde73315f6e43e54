"""Direct Line 3.0, with Copilot Studio's token endpoint and regional settings.

Each conversation has an `EmulatedFeed`, which keeps its activities in order. `DirectLine` serves the HTTP
calls, and a client reads the feed by polling with a watermark or through a WebSocket.
"""

import asyncio
import contextlib
import json
import secrets
import time
from typing import Any

from aiohttp import web

from turnproof.emulator.agent import ScriptedAgent
from turnproof.emulator.conversation import Activity, new_id
from turnproof.emulator.gateway import (
    Gateway,
    IssuedToken,
    Refusal,
    bearer,
    halved,
    hang_up,
    json_object,
    proxy_page,
)
from turnproof.emulator.messages import CONNECTION_NAME

ActivitySet = dict[str, Any]

_REORDERED_BY_SECONDS = 0.1
TOKEN_PATHS = {
    "standard": "/powervirtualagents/botsbyschema/{schema}/directline/token",
    "new": "/copilotstudio/agenticruntime/botsbyschema/{schema}/directline/token",
}
LARGEST_ACTIVITY = 256 * 1024


class EmulatedFeed:
    """Keeps activities in order behind a watermark, and pushes them to the one open socket."""

    def __init__(self, agent: ScriptedAgent) -> None:
        self.agent = agent
        self.stored: list[Activity] = []
        self._held: list[Activity] | None = None
        self._frames: asyncio.Queue[ActivitySet | None] | None = None

    def deliver(self, activity: Activity) -> None:
        """Pass on what the agent sent. A late message holds back what follows it, so order is kept."""
        is_message = activity["type"] == "message"
        fault = self.agent.faults.draw("message", "duplicate", "late", "reorder") if is_message else None
        if fault == "late" and self._held is None:
            self._held = []
            asyncio.get_running_loop().call_later(self.agent.settings.late_by, self._release)
        for _ in range(2 if fault == "duplicate" else 1):
            if self._held is None:
                self.publish(activity, overtaken=fault == "reorder")
            else:
                self._held.append(activity)

    def publish(self, activity: Activity, *, overtaken: bool = False) -> None:
        """Store an activity and push it. An `overtaken` one reaches the socket after those that follow."""
        watermark = None
        if activity["type"] != "typing":
            watermark = str(len(self.stored))
            self.stored.append(activity)
        frame = {"activities": [activity], "watermark": watermark}
        if self._frames and overtaken:
            asyncio.get_running_loop().call_later(_REORDERED_BY_SECONDS, self._frames.put_nowait, frame)
        elif self._frames:
            self._frames.put_nowait(frame)

    def after(self, watermark: int) -> ActivitySet:
        latest = str(len(self.stored) - 1) if self.stored else None
        return {"activities": self.stored[watermark + 1 :], "watermark": latest}

    def drop_socket(self) -> None:
        if self._frames:
            self._frames.put_nowait(None)

    async def stream(self, request: web.Request, watermark: int) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(compress=False, timeout=1)
        await socket.prepare(request)
        if self._frames:
            await socket.close(code=1008, message=b"collision")
            return socket
        self._frames = asyncio.Queue()
        if (missed := self.after(watermark))["activities"]:
            self._frames.put_nowait(missed)
        pushing = asyncio.create_task(self._push(request, socket, self._frames))
        try:
            async for _ in socket:  # clients send only keep-alives
                pass
        finally:
            self._frames = None
            pushing.cancel()
        return socket

    def _release(self) -> None:
        held, self._held = self._held or [], None
        for activity in held:
            self.publish(activity)

    async def _push(
        self, request: web.Request, socket: web.WebSocketResponse, frames: asyncio.Queue[ActivitySet | None]
    ) -> None:
        with contextlib.suppress(ConnectionError):
            while (frame := await self._next_frame(frames)) is not None:
                await socket.send_str(frame)
        hang_up(request)

    async def _next_frame(self, frames: asyncio.Queue[ActivitySet | None]) -> str | None:
        """The next frame's text, which is empty for a keep-alive, or None to drop the socket."""
        try:
            async with asyncio.timeout(self.agent.settings.keep_alive):
                activities = await frames.get()
        except TimeoutError:
            return ""
        fault = self.agent.faults.draw("frame", "drop_socket", "malformed") if activities else "drop_socket"
        if fault == "drop_socket":
            return None
        return halved(json.dumps(activities)) if fault else json.dumps(activities)


class DirectLine:
    """Serves the calls under `/v3/directline`."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.agent = gateway.agent
        self.settings = gateway.agent.settings
        self.feeds: dict[str, EmulatedFeed] = {}
        self._uploads: dict[str, bytes] = {}
        conversation = "/v3/directline/conversations/{id}"
        for path in TOKEN_PATHS.values():
            gateway.route("GET", path, "token", self.token)
        gateway.route("GET", "/powervirtualagents/regionalchannelsettings", "region", self.region)
        gateway.route("POST", "/v3/directline/tokens/generate", "generate", self.generate)
        gateway.route("POST", "/v3/directline/tokens/refresh", "refresh", self.refresh)
        gateway.route("POST", "/v3/directline/conversations", "start", self.start)
        gateway.route("GET", conversation, "reconnect", self.reconnect)
        gateway.route("POST", f"{conversation}/activities", "send", self.send)
        gateway.route("POST", f"{conversation}/upload", "send", self.upload)
        gateway.route("GET", "/attachments/{file}", "file", self.file)
        gateway.route("GET", f"{conversation}/activities", "poll", self.poll)
        gateway.route("GET", f"{conversation}/stream", "socket", self.socket)

    async def token(self, request: web.Request) -> web.Response:
        self.gateway.check_schema_name(request)
        if request.path != TOKEN_PATHS[self.settings.runtime].format(schema=self.settings.schema_name):
            raise Refusal(404, "NotFound", "The agent runs on the other runtime.")
        return web.json_response(self._grant(_conversation_id()))

    async def region(self, request: web.Request) -> web.Response:
        return web.json_response({"channelUrlsById": {"directline": f"{request.url.origin()}/"}})

    async def generate(self, request: web.Request) -> web.Response:
        if self._opened_by(bearer(request)):
            raise Refusal(403, "BadArgument", "Only a secret can generate a token.")
        return web.json_response(self._grant(_conversation_id()))

    async def refresh(self, request: web.Request) -> web.Response:
        conversation_id = self._opened_by(bearer(request))
        if not conversation_id:
            raise Refusal(403, "BadArgument", "A secret cannot be refreshed.")
        return web.json_response(self._grant(conversation_id))

    async def start(self, request: web.Request) -> web.Response:
        conversation_id = self._opened_by(bearer(request)) or _conversation_id()
        started = conversation_id in self.feeds
        if not started:
            self.agent.conversation("directline", conversation_id)
            self.feeds[conversation_id] = EmulatedFeed(self.agent)
        return web.json_response(
            self._connection(request, conversation_id, -1), status=200 if started else 201
        )

    async def reconnect(self, request: web.Request) -> web.Response:
        feed = self._feed(request, bearer(request))
        watermark = _watermark(request, default=len(feed.stored) - 1)
        return web.json_response(self._connection(request, request.match_info["id"], watermark))

    async def poll(self, request: web.Request) -> web.Response:
        return web.json_response(self._feed(request, bearer(request)).after(_watermark(request, default=-1)))

    async def socket(self, request: web.Request) -> web.StreamResponse:
        if not self.settings.sockets:
            return proxy_page(403)
        feed = self._feed(request, request.query.get("t", ""))
        return await feed.stream(request, _watermark(request, default=-1))

    async def send(self, request: web.Request) -> web.Response:
        feed = self._feed(request, bearer(request))
        return await self._pass_on(request, feed, await _posted_activity(request))

    async def upload(self, request: web.Request) -> web.Response:
        """Takes a form of files, with or without an activity, and gives the agent their addresses."""
        feed = self._feed(request, bearer(request))
        if not request.query.get("userId"):
            raise Refusal(400, "MissingProperty", "An upload needs 'userId'.")
        posted: Activity = {"type": "message"}
        attachments = []
        for part in (await request.post()).values():
            if not isinstance(part, web.FileField):
                raise Refusal(400, "BadArgument", "Each part of an upload needs a file name.")
            with part.file as file:
                data = file.read()
            if part.content_type == "application/vnd.microsoft.activity":
                posted = json.loads(data)
                continue
            self._uploads[key := new_id()] = data
            address = f"{request.url.origin()}/attachments/{key}"
            attachments.append(
                {"contentType": part.content_type, "name": part.filename, "contentUrl": address}
            )
        if not attachments:
            raise Refusal(400, "BadArgument", "The upload holds no file.")
        sender = {"id": request.query["userId"]}
        return await self._pass_on(request, feed, posted | {"from": sender, "attachments": attachments})

    async def file(self, request: web.Request) -> web.Response:
        if request.match_info["file"] not in self._uploads:
            raise Refusal(404, "NotFound", "There is no such file.")
        return web.Response(body=self._uploads[request.match_info["file"]])

    async def _pass_on(self, request: web.Request, feed: EmulatedFeed, posted: Activity) -> web.Response:
        conversation = self.agent.conversations[request.match_info["id"]]
        if self.agent.faults.draw("send", "restart_ids"):
            conversation.restart_ids()
            feed.stored.clear()
        activity = self.agent.receive(conversation, posted)
        if posted.get("name") == "signin/tokenExchange" and not self._exchanges(posted.get("value")):
            raise Refusal(502, "BotRejectedActivity", "Failed to send activity: bot returned status 412")
        feed.publish(activity)
        turn = self.agent.answer(conversation, activity, feed.deliver)
        if self.settings.post_waits:
            done, _ = await asyncio.wait([turn], timeout=self.settings.post_timeout)
            if not done:
                raise Refusal(502, "BotError", "Failed to send activity: bot timed out")
        return web.json_response({"id": activity["id"]})

    def _exchanges(self, value: Any) -> bool:
        match value:
            case {"id": str(), "connectionName": name, "token": str(token)}:
                return name == CONNECTION_NAME and self.settings.accepts_token(token)
        return False

    def _grant(self, conversation_id: str) -> dict[str, Any]:
        token, lifetime = secrets.token_urlsafe(24), self.settings.token_lifetime
        self.gateway.grants[token] = IssuedToken(conversation_id, time.monotonic() + lifetime)
        return {"conversationId": conversation_id, "token": token, "expires_in": lifetime}

    def _connection(self, request: web.Request, conversation_id: str, watermark: int) -> dict[str, Any]:
        grant = self._grant(conversation_id)
        host = self.settings.regional_host or request.host
        stream = f"ws://{host}/v3/directline/conversations/{conversation_id}/stream"
        return grant | {"streamUrl": f"{stream}?watermark={watermark}&t={grant['token']}"}

    def _opened_by(self, token: str) -> str | None:
        """The conversation that a token opens, or None for the secret, which opens them all."""
        if not token:
            raise Refusal(401, "BadArgument", "Missing token or secret")
        if token == self.settings.secret:
            return None
        grant = self.gateway.grants.get(token)
        if not grant:
            raise Refusal(403, "BadArgument", "Invalid token or secret")
        if grant.expires < time.monotonic():
            raise Refusal(403, "TokenExpired", "Token has expired")
        return grant.conversation_id

    def _feed(self, request: web.Request, token: str) -> EmulatedFeed:
        conversation_id = request.match_info["id"]
        if self._opened_by(token) not in (None, conversation_id):
            raise Refusal(403, "BadArgument", "Token not valid for this conversation")
        if conversation_id not in self.feeds or self.settings.regional_host not in (None, request.host):
            raise Refusal(404, "BadArgument", "Conversation not found")
        return self.feeds[conversation_id]


def _conversation_id() -> str:
    return f"{new_id().replace('-', '')[:22]}-eu"


def _watermark(request: web.Request, *, default: int) -> int:
    try:
        return int(request.query.get("watermark") or default)
    except ValueError as error:
        raise Refusal(400, "BadArgument", "Invalid watermark") from error


async def _posted_activity(request: web.Request) -> Activity:
    """The activity as the service passes it on, which is without the sender's role."""
    activity = await json_object(request)
    if len(await request.text()) > LARGEST_ACTIVITY:
        raise Refusal(400, "MessageSizeTooBig", "An activity may not exceed 256K characters.")
    match activity:
        case {"type": str(), "from": {"id": str()} as sender}:
            return activity | {"from": {key: value for key, value in sender.items() if key != "role"}}
    raise Refusal(400, "MissingProperty", "An activity needs 'type' and 'from.id'.")
