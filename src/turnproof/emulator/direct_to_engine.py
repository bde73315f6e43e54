"""Copilot Studio's direct-to-engine protocol, as server-sent events or JSON, on both runtimes."""

import asyncio
import contextlib
import json

from aiohttp import web

from turnproof.emulator.conversation import Activity, EmulatedConversation, new_id
from turnproof.emulator.gateway import Gateway, Refusal, halved, json_object
from turnproof.emulator.turn import Turn

BASE_PATHS = {
    "standard": "/copilotstudio/dataverse-backed/authenticated/bots/{schema}",
    "new": "/copilotstudio/agenticruntime/3p/dataverse-backed/authenticated/bots/{schema}",
}
API_VERSIONS = {"standard": "2022-03-01-preview", "new": "1"}
WRONG_HARNESS = "This endpoint doesn't support agents built with the GitHub Copilot harness."

# None marks the end of the turn.
Outbox = asyncio.Queue[Activity | None]


class DirectToEngine:
    """Serves discovery and the conversation calls."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.agent = gateway.agent
        self.settings = gateway.agent.settings
        self._unfinished: dict[str, Outbox] = {}
        gateway.route(
            "GET", "/copilotstudio/agents/{schema}/conversation-endpoints", "discover", self.discover
        )
        for base in (*BASE_PATHS.values(), "/copilotstudio/prebuilt/authenticated/bots/{schema}"):
            gateway.route("POST", f"{base}/conversations", "start", self.start)
            gateway.route("POST", f"{base}/conversations/{{id}}", "send", self.send)
            gateway.route("POST", f"{base}/conversations/{{id}}/continue", "continue", self.carry_on)

    async def discover(self, request: web.Request) -> web.Response:
        self.gateway.check_user_token(request)
        self.gateway.check_schema_name(request)
        if not self.settings.discovery:
            raise Refusal(404, "RouteNotFound", "This environment has no discovery.")
        base = BASE_PATHS[self.settings.runtime].format(schema=self.settings.schema_name)
        conversations = f"{request.url.origin()}{base}/conversations"
        query = f"?api-version={API_VERSIONS[self.settings.runtime]}"
        return web.json_response(
            {
                "createConversation": conversations + query,
                "executeTurn": f"{conversations}/{{conversationId}}{query}",
                "continueTurn": f"{conversations}/{{conversationId}}/continue{query}",
            }
        )

    async def start(self, request: web.Request) -> web.StreamResponse:
        self._check(request)
        body = await json_object(request)
        conversation = self.agent.conversation("engine", body.get("conversationId") or new_id())
        conversation.locale = body.get("locale")
        greet = (
            {"type": "event", "name": "startConversation"} if body.get("emitStartConversationEvent") else None
        )
        return await self._respond(request, conversation.id, self._begin(request, conversation, greet))

    async def send(self, request: web.Request) -> web.StreamResponse:
        self._check(request)
        activity = (await json_object(request)).get("activity")
        if not isinstance(activity, dict) or "type" not in activity:
            raise Refusal(400, "BadRequest", 'The body needs an "activity" with a "type".')
        conversation = self.agent.conversation("engine", request.match_info["id"])
        return await self._respond(request, conversation.id, self._begin(request, conversation, activity))

    async def carry_on(self, request: web.Request) -> web.StreamResponse:
        self._check(request)
        outbox = self._unfinished.pop(request.match_info["id"], None)
        if not outbox:
            raise Refusal(400, "BadRequest", "The conversation has no turn to continue.")
        return await self._respond(request, request.match_info["id"], outbox)

    def _check(self, request: web.Request) -> None:
        self.gateway.check_user_token(request)
        self.gateway.check_schema_name(request)
        if self.settings.refuses_applications:
            raise Refusal(405, "MethodNotAllowed", "App-only S2S access is not enabled for this environment.")
        if "api-version" not in request.query:
            raise Refusal(400, "ApiVersionInvalid", "The query needs an api-version.")
        if _runtime(request) == "new" and self.settings.runtime != "new":
            raise Refusal(404, "NotFound", "The agent runs on the standard runtime.")

    def _begin(
        self, request: web.Request, conversation: EmulatedConversation, activity: Activity | None
    ) -> Outbox:
        outbox: Outbox = asyncio.Queue()

        def deliver(sent: Activity) -> None:
            twice = sent["type"] == "message" and self.agent.faults.draw("message", "duplicate")
            for _ in range(2 if twice else 1):
                outbox.put_nowait(sent)

        if _runtime(request) != self.settings.runtime:
            refusal = Turn(conversation, self.settings, {"id": new_id()}, deliver)
            refusal.say(WRONG_HARNESS)
            refusal.complete()
        elif activity:
            turn = self.agent.answer(conversation, self.agent.receive(conversation, activity), deliver)
            turn.add_done_callback(lambda _: outbox.put_nowait(None))
            return outbox
        outbox.put_nowait(None)
        return outbox

    async def _respond(
        self, request: web.Request, conversation_id: str, outbox: Outbox
    ) -> web.StreamResponse:
        headers = {"x-ms-conversationid": conversation_id}
        wants_events = "text/event-stream" in request.headers.get("Accept", "")
        if wants_events and not self.settings.json_only and self.gateway.may_stream(request):
            response = web.StreamResponse(headers=headers | {"Content-Type": "text/event-stream"})
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                await self._stream(response, outbox)
            return response
        batch = [await outbox.get()]
        batch += [outbox.get_nowait() for _ in range(outbox.qsize())]
        action = "waiting" if None in batch else "continue"
        if action == "continue":
            self._unfinished[conversation_id] = outbox
        body = {"activities": list(filter(None, batch)), "action": action, "conversationId": conversation_id}
        return web.json_response(body, headers=headers)

    async def _stream(self, response: web.StreamResponse, outbox: Outbox) -> None:
        while activity := await outbox.get():
            fault = self.agent.faults.draw("frame", "cut_stream", "error_event", "malformed")
            if fault == "error_event":
                await response.write(b'event: error\ndata: {"message": "The turn failed."}\n\n')
                break
            if fault == "cut_stream":
                return
            data = halved(json.dumps(activity)) if fault else json.dumps(activity)
            await response.write(f"event: activity\ndata: {data}\n\n".encode())
        await response.write(b"event: end\ndata: end\n\n")


def _runtime(request: web.Request) -> str:
    return "new" if request.path.startswith("/copilotstudio/agenticruntime/") else "standard"
