"""Application Insights' customEvents, written from the conversations that were held."""

import json
import time
from collections.abc import Iterator

from aiohttp import web

from turnproof.emulator.conversation import EmulatedConversation, Telemetry, iso
from turnproof.emulator.gateway import Gateway, Refusal, json_object
from turnproof.emulator.kusto import Query, Row, UnsupportedQuery

COLUMN_TYPES = {"timestamp": "datetime", "customDimensions": "dynamic"}


class EmulatedAppInsights:
    """Serves the query call."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.agent = gateway.agent
        self.settings = gateway.agent.settings
        gateway.route("POST", "/v1/apps/{app}/query", "query", self.query)

    async def query(self, request: web.Request) -> web.Response:
        self.gateway.check_user_token(request)
        if request.match_info["app"] != self.settings.app_id:
            raise Refusal(404, "ApplicationNotFoundError", "The application could not be found")
        try:
            query = Query(str((await json_object(request)).get("query", "")))
        except UnsupportedQuery as error:
            raise Refusal(400, "BadArgumentError", str(error)) from error
        held = self.agent.conversations
        # A query that names conversations reads only those, or a soak would take quadratic time.
        named = [held[sought] for sought in sorted(query.sought) if sought in held]
        rows = query.run([row for each in named or held.values() for row in self._rows(each)])
        table = {
            "name": "PrimaryResult",
            "columns": [{"name": name, "type": COLUMN_TYPES.get(name, "string")} for name in query.columns],
            "rows": [[json.dumps(cell) if isinstance(cell, dict) else cell for cell in row] for row in rows],
        }
        return web.json_response({"tables": [table]})

    def _rows(self, conversation: EmulatedConversation) -> Iterator[Row]:
        arrived = time.time() - self.settings.telemetry_delay
        common = {
            "conversationId": conversation.id,
            "channelId": conversation.channel_id,
            "DesignMode": "False",
        }
        # Kusto promises no order, so a client that relies on one should find out here.
        for event in (*conversation.telemetry, *_traffic(conversation)):
            if event.at <= arrived:
                yield {
                    "timestamp": iso(event.at),
                    "name": event.name,
                    "customDimensions": common | event.dimensions,
                    "cloud_RoleInstance": self.settings.schema_name,
                }


def _traffic(conversation: EmulatedConversation) -> Iterator[Telemetry]:
    for at, from_user, activity in conversation.log:
        if from_user or activity["type"] == "message":
            dimensions = {
                "type": activity["type"],
                "text": activity.get("text"),
                "replyActivityId": activity.get("replyToId"),
            }
            name = "BotMessageReceived" if from_user else "BotMessageSend"
            yield Telemetry(at, name, {key: value for key, value in dimensions.items() if value})
