"""The agent as a plain JSON endpoint: one request, one whole reply."""

import asyncio
from typing import Any

from aiohttp import web

from turnproof.emulator.conversation import Activity, new_id
from turnproof.emulator.gateway import Gateway, Refusal, json_object


class PlainHttp:
    """Serves `POST /chat`."""

    def __init__(self, gateway: Gateway) -> None:
        self.agent = gateway.agent
        gateway.route("POST", "/chat", "send", self.chat)

    async def chat(self, request: web.Request) -> web.Response:
        body = await json_object(request)
        posted, variables = _activity(body), body.get("variables") or {}
        if not isinstance(variables, dict):
            raise Refusal(400, "BadArgument", '"variables" must be an object.')
        conversation = self.agent.conversation("http", str(body.get("session") or new_id()))
        conversation.variables.update(variables)
        sent: list[Activity] = []
        activity = self.agent.receive(conversation, posted)
        turn = await asyncio.shield(self.agent.answer(conversation, activity, sent.append))
        reply = _reply([each for each in sent if each["type"] == "message"])
        if self.agent.settings.live_traces:
            reply |= {"topics": turn.topics, "tools": turn.tools}
        return web.json_response(reply)


def _activity(body: dict[str, Any]) -> Activity:
    if body.get("event"):
        return {"type": "event", "name": body["event"], "value": body.get("value")}
    if not isinstance(body.get("message"), str) and body.get("value") is None:
        raise Refusal(400, "MissingProperty", 'The body needs "message", "value" or "event".')
    return {"type": "message", "text": body.get("message"), "value": body.get("value")}


def _reply(messages: list[Activity]) -> dict[str, Any]:
    attachments, actions, citations = [], [], []
    for message in messages:
        attachments += message.get("attachments", [])
        actions += message.get("suggestedActions", {}).get("actions", [])
        for entity in message.get("entities", ()):
            citations += [claim["appearance"] for claim in entity.get("citation", ())]
    return {
        "reply": "\n\n".join(message["text"] for message in messages if message.get("text")),
        "attachments": attachments,
        "suggested_actions": [action["title"] for action in actions],
        "citations": [{"title": cited["name"], "url": cited.get("url")} for cited in citations],
    }
