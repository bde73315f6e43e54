"""The steps of a conversation that Direct Line and Copilot Studio share.

A turn first sets its variables and asks for the greeting, if it has those. Then its own activity is sent. If
the agent answers with a sign-in or consent card, the session answers that where the settings allow, and what
follows belongs to the same turn. A subclass only says how activities are sent and received.
"""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from turnproof.agents.base import Context, SendGate, Session
from turnproof.agents.botframework import calls
from turnproof.agents.botframework.calls import NOT_DELIVERED, back_off, restated
from turnproof.agents.botframework.settings import BotSettings
from turnproof.agents.botframework.traffic import TurnTraffic
from turnproof.agents.buttons import pressed
from turnproof.evidence.activities import is_message
from turnproof.evidence.cards import ALLOW, is_consent_card, oauth_card
from turnproof.evidence.shapes import Activity, at, nested_objects, text
from turnproof.model.advice import advise, joined
from turnproof.model.attachments import Attachment
from turnproof.model.conversation import CallError, Cause, Fault, Reply
from turnproof.model.testset import Turn, check_name
from turnproof.model.text import shorten
from turnproof.net.secrets import Secrets

_MOST_CONSENTS = 10
_PROMPT_ATTEMPTS = 5
_STOPS_THE_QUESTION = (Cause.SIGN_IN, Cause.NO_ACCESS, Cause.QUOTA, Cause.FATAL)
_NO_CONSENT = joined(
    "The agent asks for consent to use a connector.",
    advise("Add a turn that presses Allow, or turn on the agent's `allow_consent`.", page="agent"),
)


class BotSession[E: TurnTraffic](Session):
    """A conversation in activities. A channel says how they are sent and heard."""

    def __init__(self, agent: BotSettings, context: Context, gate: SendGate) -> None:
        self._allow_consent = agent.allow_consent
        self._context = context
        self._gate = gate
        self._secrets = Secrets()
        self._turns: list[E] = []
        self._opening: E | None = None
        self._greeted = False
        self._may_sign_in = False
        self._tests_cards = False

    @abstractmethod
    def _exchange(self, turn: Turn, *, opening: bool) -> E:
        """A record for a turn, or for what comes before it."""

    @abstractmethod
    async def _start(self, opening: E, *, greet: bool) -> bool:
        """Starts the conversation, and says whether that asked for the greeting too."""

    @abstractmethod
    async def _post(self, exchange: E, activity: Activity, files: Sequence[Attachment] = ()) -> None:
        """Sends an activity. It raises only if nothing was delivered; other failures go on the exchange."""

    async def _hear_out(self, exchange: E) -> None:
        """Waits until the user could speak again."""

    async def send(self, turn: Turn) -> Reply:
        if self._turns and (lost := self._turns[-1].fault):
            message = "The conversation was given up, as its last turn may still be answered."
            raise CallError(Cause.CHANNEL, joined(message, lost.explanation))
        try:
            return await self._take(turn)
        except CallError as error:
            error.fault.message = self._secrets.scrub(error.fault.explanation)
            error.args, error.raw = (error.fault.message,), self._secrets.scrub(error.raw)
            raise

    @property
    def settled(self) -> bool:
        # Only what comes next tells whether the script answers a consent card.
        return not self._awaits_consent()

    async def settle(self) -> None:
        self._leave_consent_ungiven()
        self._amend()

    def _awaits_consent(self) -> bool:
        if not self._turns or self._turns[-1].obstacle:
            return False
        messages = [activity for activity in self._turns[-1].activities if is_message(activity)]
        return any(map(is_consent_card, messages))

    def _leave_consent_ungiven(self) -> None:
        if not self._awaits_consent():
            return
        if self._tests_cards:
            self._turns[-1].doubt = _NO_CONSENT
        else:
            self._turns[-1].obstacle = Fault(cause=Cause.SIGN_IN, message=_NO_CONSENT)

    async def _take(self, turn: Turn) -> Reply:
        if turn.submit is None:
            self._leave_consent_ungiven()
        exchange = self._exchange(turn, opening=False)
        exchange.opening = opening = await self._open(turn)
        told = opening.read().fault
        if fault := (told if told and told.cause in _STOPS_THE_QUESTION else opening.fault):
            exchange.fault = fault
        else:
            if turn.press is not None:
                turn = pressed(turn, [*self._amend(), opening.read()])
            await self._post(exchange, calls.activity_of(turn), turn.attach or ())
        self._turns.append(exchange)
        self._opening, self._greeted = None, False
        self._tests_cards = any(check_name(check) == "attachments" for check in turn.checks)
        await self._hear_out(exchange)
        await self._answer_prompts(exchange)
        return self._amend()[-1]

    async def _open(self, turn: Turn) -> E:
        """Does what comes before a turn. A turn that is sent again is not greeted again."""
        opening = self._opening = self._opening or self._exchange(turn, opening=True)
        if self._greeted:
            return opening
        # Variables must be set before the greeting, which may use them.
        asked = self.id is None and await self._start(opening, greet=turn.greet and not turn.variables)
        if turn.variables and not opening.fault:
            await self._post(opening, calls.event("pvaSetContext", turn.variables))
        if turn.greet and not opening.fault:
            if not asked:
                await self._post(opening, calls.event("startConversation"))
            await self._hear_out(opening)
            await self._answer_prompts(opening)
            self._greeted = True
            await self._gate.pace()
        return opening

    async def _answer_prompts(self, exchange: E) -> None:
        """Signs in and consents, where the settings allow. What follows belongs to the same turn."""
        while card := self._prompt_in(exchange):
            await self._gate.pace()
            try:
                if content := oauth_card(card):
                    self._may_sign_in = False
                    await self._post_reliably(exchange, await self._token_exchange(content))
                else:
                    await self._post_reliably(exchange, calls.submission(ALLOW))
                    exchange.consents.append(_wording_of(card))
            except CallError as error:
                # The turn itself was delivered, so it must not look like one to send again.
                exchange.fail(
                    restated(error, cause=Cause.CHANNEL) if error.fault.cause in NOT_DELIVERED else error
                )
                return
            exchange.withdraw(card)
            await self._hear_out(exchange)

    def _prompt_in(self, exchange: E) -> Activity | None:
        if exchange.fault:
            return None
        may_consent = self._allow_consent and len(exchange.consents) < _MOST_CONSENTS
        for activity in exchange.activities:
            if may_consent and is_consent_card(activity):
                return activity
            if self._may_sign_in and at(oauth_card(activity), "tokenExchangeResource", "id"):
                return activity
        return None

    async def _token_exchange(self, card: dict[str, Any]) -> Activity:
        assert self._context.token
        token = await self._context.token(scope_for(card["tokenExchangeResource"].get("uri")))
        self._secrets.add(token)
        return calls.token_exchange(card, token)

    async def _post_reliably(self, exchange: E, activity: Activity) -> None:
        for attempt in range(1, _PROMPT_ATTEMPTS):
            try:
                return await self._post(exchange, activity)
            except CallError as error:
                if error.fault.cause not in NOT_DELIVERED:
                    raise
                await back_off(attempt, error)
        return await self._post(exchange, activity)

    def so_far(self) -> list[Reply]:
        return self._amend()

    def _amend(self) -> list[Reply]:
        replies = [exchange.amend() for exchange in self._turns]
        for reply in replies:
            if reply.fault:
                reply.fault.message = self._secrets.scrub(reply.fault.message)
                reply.raw = self._secrets.scrub(reply.raw)
        return replies


def _wording_of(card: Activity) -> str:
    return shorten(" ".join(text(part.get("text")) for part in nested_objects(card.get("attachments"))))


def scope_for(resource: Any) -> str | None:
    """The scope that a sign-in card asks for, or None for the profile's own."""
    # An agent may name an app registration's API. It may not pick the user's mail or files.
    found = re.fullmatch(r"api://[^/\s]+(/\S+)?", text(resource))
    return found and (found[0] if found[1] else f"{found[0]}/.default")
