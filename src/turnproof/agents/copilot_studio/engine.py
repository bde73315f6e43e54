"""The engine's calls: finding an agent's endpoints, and reading what a POST gives back."""

import asyncio
from collections.abc import Callable
from typing import Any

import aiohttp

from turnproof.agents.base import Context
from turnproof.agents.botframework.calls import bearer, call_seconds, restated
from turnproof.agents.copilot_studio import addresses
from turnproof.agents.copilot_studio.addresses import Endpoints
from turnproof.agents.copilot_studio.settings import CopilotStudioSettings
from turnproof.evidence.platform_errors import fault_in
from turnproof.evidence.shapes import Activity, at, mapping, objects, text
from turnproof.model.advice import advise
from turnproof.model.conversation import CallError, Cause
from turnproof.model.text import quote
from turnproof.net.http import parse_json, read_whole
from turnproof.net.sse import EVENT_STREAM, read_events

_ADVICE = {
    "401": "The token has expired, or is not for the Power Platform API.",
    "403": "The app needs CopilotStudio.Copilots.Invoke, and the agent must be shared with the user.",
    "404": "Check the environment and the schema name, and that the agent is published.",
}

Hear = Callable[[Activity], object]


class Engine:
    """What the conversations of a run share."""

    def __init__(self, agent: CopilotStudioSettings, context: Context) -> None:
        self._agent = agent
        self._context = context
        self._endpoints: Endpoints | None = None
        self._finding = asyncio.Lock()

    async def token(self) -> str:
        """The current access token."""
        source = self._context.token
        return await source(self._agent.hosts.scope) if source else self._agent.token or ""

    async def endpoints(self) -> Endpoints:
        """The agent's addresses."""
        async with self._finding:
            self._endpoints = self._endpoints or await self._find()
        return self._endpoints

    async def _find(self) -> Endpoints:
        agent = self._agent
        if not (agent.host and agent.schema_name):
            return addresses.endpoints_at(agent.address or "", agent.runtime)
        if not agent.runtime:
            url, headers = addresses.discovery_url(agent.host, agent.schema_name), bearer(await self.token())
            try:
                answer = await self._context.http.call(
                    "GET", url, headers=headers, timeout=call_seconds(agent)
                )
                return addresses.discovered_endpoints(answer)
            except CallError as error:
                # Not every environment has discovery. Where the fault is ours, the next call says so too.
                if error.fault.code not in ("400", "403", "404", "405", "501"):
                    raise _advised(error) from None
        return addresses.fixed_endpoints(agent.host, agent.schema_name, agent.runtime or "standard")

    async def post(self, url: str, body: Any, seconds: float, hear: Hear) -> tuple[str, bool]:
        """Passes on each activity of the answer. Gives the conversation's id, and whether more is to come."""
        headers = bearer(await self.token()) | {"Accept": f"{EVENT_STREAM}, application/json;q=0.9"}
        async with self._context.http.stream(
            "POST", url, headers=headers, json=body, timeout=seconds
        ) as answer:
            named = answer.headers.get("x-ms-conversationid", "")
            if answer.status < 300 and answer.content_type == EVENT_STREAM:
                in_activities = await _read_stream(answer, hear)
                return named or in_activities, False
            try:
                batch = mapping((await read_whole(answer)).raise_for_status().json())
            except CallError as error:
                raise _advised(error) from None
        if not isinstance(batch.get("activities"), list):
            raise CallError(Cause.MALFORMED, "The engine answered without a list of activities.")
        for activity in objects(batch["activities"]):
            hear(activity)
        return named or text(batch.get("conversationId")), batch.get("action") == "continue"


async def _read_stream(answer: aiohttp.ClientResponse, hear: Hear) -> str:
    """Reads to the end, and gives the conversation that the activities name."""
    named, complete = "", False
    async for name, data in read_events(answer):
        if name == "end":
            return named
        if name == "error":
            raise _reported_error(data)
        if name == "activity":
            activity = mapping(parse_json(data, "The engine"))
            named = named or text(at(activity, "conversation", "id"))
            complete = activity.get("name") == "turn.complete"
            hear(activity)
    if not complete:
        raise CallError(Cause.CHANNEL, "The engine's answer was cut short: its stream closed before the end.")
    return named


def _reported_error(data: str) -> CallError:
    """An `error` event. Its data has no documented shape, so it is only searched for the platform's codes."""
    if fault := fault_in(data):
        return CallError(fault.cause, fault.explanation, raw=[{"error": data}])
    message = f"The engine's answer was cut short by an error: {quote(data, 300)}"
    return CallError(Cause.AGENT, message, raw=[{"error": data}])


def _advised(error: CallError) -> CallError:
    # The standard runtime says "App-only S2S access is not enabled", and the new one "EnableS2SAuthFeature".
    if "S2S" in str(error):
        advice = advise(
            "This environment takes no application's token. Use a profile of kind user.", page="profiles"
        )
        return restated(error, advice, Cause.FATAL)
    return restated(error, _ADVICE.get(error.fault.code or "", ""))
