"""Direct Line 3.0, with Copilot Studio's token endpoint and regional settings."""

import asyncio
import secrets
import time
from typing import Any

from aiohttp import web

from turnproof.emulator.conversation import Activity, new_id
from turnproof.emulator.directline_feed import EmulatedFeed
from turnproof.emulator.gateway import Gateway, IssuedToken, Refusal, bearer, json_object, proxy_page
from turnproof.emulator.messages import CONNECTION_NAME

TOKEN_PATHS = {
    "standard": "/powervirtualagents/botsbyschema/{schema}/directline/token",
    "new": "/copilotstudio/agenticruntime/botsbyschema/{schema}/directline/token",
}
LARGEST_ACTIVITY = 256 * 1024


class DirectLine:
    """Serves the calls under `/v3/directline`."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.agent = gateway.agent
        self.settings = gateway.agent.settings
        self.feeds: dict[str, EmulatedFeed] = {}
        conversation = "/v3/directline/conversations/{id}"
        for path in TOKEN_PATHS.values():
            gateway.route("GET", path, "token", self.token)
        gateway.route("GET", "/powervirtualagents/regionalchannelsettings", "region", self.region)
        gateway.route("POST", "/v3/directline/tokens/generate", "generate", self.generate)
        gateway.route("POST", "/v3/directline/tokens/refresh", "refresh", self.refresh)
        gateway.route("POST", "/v3/directline/conversations", "start", self.start)
        gateway.route("GET", conversation, "reconnect", self.reconnect)
        gateway.route("POST", f"{conversation}/activities", "send", self.send)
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
        posted = await _posted_activity(request)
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
        stream = f"ws://{request.host}/v3/directline/conversations/{conversation_id}/stream"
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
        if conversation_id not in self.feeds:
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
