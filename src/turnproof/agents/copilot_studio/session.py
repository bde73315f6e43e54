"""A Copilot Studio agent, direct to engine. Each POST of a conversation is answered with its activities."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from turnproof.agents.base import AgentTraits, Context, Opener, SendGate
from turnproof.agents.botframework.calls import before_delivery, was_refused
from turnproof.agents.botframework.session import BotSession
from turnproof.agents.botframework.traffic import TurnTraffic
from turnproof.agents.copilot_studio.addresses import Endpoints
from turnproof.agents.copilot_studio.engine import Engine
from turnproof.agents.copilot_studio.settings import CopilotStudioSettings
from turnproof.agents.replies import without_contents
from turnproof.evidence.shapes import Activity
from turnproof.model.advice import advise, joined
from turnproof.model.attachments import Attachment
from turnproof.model.conversation import CallError, Cause, Fault
from turnproof.model.plugins import FormHints
from turnproof.model.testset import Turn


class EngineSession(BotSession[TurnTraffic]):
    """The end of each turn is exact, so nothing is waited for."""

    _endpoints: Endpoints

    def __init__(
        self, agent: CopilotStudioSettings, context: Context, engine: Engine, gate: SendGate
    ) -> None:
        super().__init__(agent, context, gate)
        self._agent, self._engine = agent, engine

    def _exchange(self, turn: Turn, *, opening: bool) -> TurnTraffic:
        return TurnTraffic(self._agent.seconds_for(turn))

    async def _start(self, opening: TurnTraffic, *, greet: bool) -> bool:
        try:
            self._endpoints = await self._engine.endpoints()
            body = self._agent.with_locale({"emitStartConversationEvent": greet})
            await self._call(opening, self._endpoints.start, body)
        except CallError as error:
            self.id = self._opening = None
            raise before_delivery(error) from None
        return greet

    async def _post(
        self, exchange: TurnTraffic, activity: Activity, files: Sequence[Attachment] = ()
    ) -> None:
        if files:
            # The engine has no call to upload with, so Microsoft's clients put each file in a data address.
            pairs = zip(activity["attachments"], files, strict=True)
            activity = activity | {
                "attachments": [each | {"contentUrl": file.data_url} for each, file in pairs]
            }
        body = {"activity": self._agent.with_locale(activity) | {"conversation": {"id": self.id}}}
        try:
            await self._call(exchange, self._endpoints.turn, body, files)
        except CallError as error:
            if was_refused(error) or error.fault.cause is Cause.FATAL:
                raise
            exchange.fail(error)
            return
        exchange.ended_by = exchange.ended_by or "end of answer"
        silence = Fault(cause=Cause.TIMEOUT, message="The agent ended its turn without a message.")
        exchange.obstacle = None if exchange.last_message else silence

    async def _call(
        self, exchange: TurnTraffic, url: str, body: dict[str, Any], files: Sequence[Attachment] = ()
    ) -> None:
        """Makes a call, and then those that continue it."""
        post = partial(self._request, exchange)
        await self._engine.token()  # a renewal takes time, which is not the agent's
        exchange.sending(without_contents(body, files))
        named, more = await post(url, body, exchange.seconds)
        self._join(named)
        while more and not exchange.fault:
            if (left := exchange.sent + exchange.seconds - time.monotonic()) <= 0:
                raise CallError(
                    Cause.TIMEOUT, f"The agent timed out: no whole reply in {exchange.seconds:g} s."
                )
            try:
                _, more = await post(self._endpoints.more, {}, left)
            except CallError as error:
                # The turn was delivered, so this must not look like a refusal of it.
                cause = Cause.CHANNEL if was_refused(error) else error.fault.cause
                raise CallError(cause, str(error), raw=error.raw) from None

    async def _request(self, exchange: TurnTraffic, url: str, body: Any, seconds: float) -> tuple[str, bool]:
        try:
            return await self._engine.post(url, body, seconds, exchange.keep)
        except CallError as error:
            if error.fault.code != "401":
                raise
        # The token may have expired on its way, and a call that was refused did nothing.
        return await self._engine.post(url, body, seconds, exchange.keep)

    def _join(self, named: str) -> None:
        if self.id is None:
            if not named:
                raise CallError(Cause.MALFORMED, "The engine started a conversation without naming it.")
            self.id, self._endpoints = named, self._endpoints.within(named)
        elif named and named != self.id:
            # It answers an id that it has forgotten in a new conversation, which lacks the earlier turns.
            raise CallError(Cause.CHANNEL, "The engine forgot the conversation, and answered in a new one.")


class CopilotStudioAgent(CopilotStudioSettings):
    """A published Copilot Studio agent that authenticates with Microsoft."""

    safe_to_enter = True
    traits = AgentTraits(
        title="Copilot Studio",
        icon="bot",
        position=10,
        form=FormHints(
            common=("connection_string", "tenant_id", "client_id", "description"),
            advice={"connection_string": "In Copilot Studio, under Channels > Native app."},
        ),
        addresses=("url", "connection_string", "host"),
        not_addresses=("allow_consent", "locale", "agent_id", "connection_id"),
        signs_in=True,
        greets=True,
        has_draft=True,
    )

    async def connect(self, context: Context) -> Opener:
        if not (context.token or self.token):
            advice = advise(
                "Give it `tenant_id` and `client_id`, or `token`, or choose a profile.",
                command="--profile",
                page="agent",
            )
            raise CallError(Cause.FATAL, joined("nobody can sign in.", advice))
        context.secrets.add(self.token or "")
        return partial(EngineSession, self, context, Engine(self, context))
