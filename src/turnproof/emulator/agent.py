"""The agent behind every channel: it takes activities and runs the script.

A channel, such as Direct Line, only translates between its protocol and activities. Everything else happens
here, so that one script behaves the same on all channels: capacity and quotas, choosing the script for a
message, and running each turn in its own task.
"""

import asyncio
import bisect
import functools
import time
from typing import NamedTuple

from turnproof.emulator.conversation import Activity, Channel, EmulatedConversation, EmulatorSettings
from turnproof.emulator.faults import Faults
from turnproof.emulator.turn import Deliver, Script, Turn

CAPACITY_SPENT = (
    "This agent is currently unavailable. It has reached its usage limit. Please try again later."
)
NO_ACCESS = "You don't have access to talk to this bot, contact the owner."


class Received(NamedTuple):
    """An activity that reached the agent."""

    conversation_id: str
    activity: Activity
    at: float


class ScriptedAgent:
    """Keeps the conversations, and does what the platform does before and after a script runs."""

    def __init__(self, script: Script, greeting: str | Script | None, settings: EmulatorSettings) -> None:
        self.script = script
        self.greeting = greeting
        self.settings = settings
        self.faults = Faults()
        self.conversations: dict[str, EmulatedConversation] = {}
        self.received: list[Received] = []
        self.throttled = 0
        self.crashes: list[Exception] = []
        self._served: list[float] = []
        self._running: set[asyncio.Task[Turn]] = set()

    def conversation(self, channel: Channel, conversation_id: str) -> EmulatedConversation:
        """The conversation of that id, begun if it is new."""
        if conversation_id not in self.conversations:
            self.conversations[conversation_id] = EmulatedConversation(channel, conversation_id)
        return self.conversations[conversation_id]

    def receive(self, conversation: EmulatedConversation, activity: Activity) -> Activity:
        conversation.locale = activity.get("locale") or conversation.locale
        stamped = conversation.stamp(activity, from_user=True)
        self.received.append(Received(conversation.id, stamped, time.time()))
        return stamped

    def answer(
        self, conversation: EmulatedConversation, activity: Activity, deliver: Deliver
    ) -> asyncio.Task[Turn]:
        """Run a turn in a task of its own, since an agent carries on when its caller hangs up."""
        deliver = functools.partial(self._deliver, deliver)
        task = asyncio.create_task(self._answer(conversation, activity, deliver))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def stop(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _deliver(self, deliver: Deliver, activity: Activity) -> None:
        if activity["type"] == "message" and self.faults.draw("message", "oversized"):
            activity = activity | {"text": _filler(self.settings.oversize)}
        deliver(activity)

    async def _answer(self, conversation: EmulatedConversation, activity: Activity, deliver: Deliver) -> Turn:
        question, script = self._route(conversation, activity)
        turn = Turn(conversation, self.settings, question, deliver, self.faults)
        if script is None:
            return turn
        greeting = turn.event == "startConversation"
        conversation.turns += not greeting
        conversation.open_turns += 1
        try:
            if not self.settings.shared:
                turn.say(NO_ACCESS)
            elif activity["type"] != "message" or self._admit(turn):
                await script(turn)
        except Exception as crash:
            self.crashes.append(crash)
            turn.error("SystemError")
        if self.settings.plan_finished:
            turn.finish_plan()
        if (self.settings.turn_complete or self.settings.runtime == "new") and not greeting:
            turn.complete()
        turn.end_span()
        conversation.open_turns -= 1
        return turn

    def _route(
        self, conversation: EmulatedConversation, activity: Activity
    ) -> tuple[Activity, Script | None]:
        """The question that an activity asks or resumes, and the script that answers it."""
        name, value = activity.get("name"), activity.get("value")
        fields = value if isinstance(value, dict) else {}
        if name == "pvaSetContext":
            conversation.variables.update(fields)
            return activity, None
        if name == "startConversation":
            return activity, self._greet
        if name == "signin/tokenExchange" or activity.get("text") == self.settings.sign_in_code:
            conversation.user_token = fields.get("token", self.settings.sign_in_code)
            if question := conversation.awaiting_sign_in:
                conversation.awaiting_sign_in = None
                return question, self.script
        if conversation.awaiting_consent and fields.get("action") in ("Allow", "Cancel"):
            (connector, question), conversation.awaiting_consent = conversation.awaiting_consent, None
            if fields["action"] == "Cancel":
                return activity, _refused_consent
            conversation.consents.add(connector)
            return question | {"id": activity["id"]}, self.script
        return activity, self.script if activity["type"] in ("message", "event") else None

    async def _greet(self, turn: Turn) -> None:
        if isinstance(self.greeting, str):
            turn.say(self.greeting)
        elif self.greeting:
            await self.greeting(turn)

    def _admit(self, turn: Turn) -> bool:
        """Count a message against the capacity and the quota, or answer it with the platform's refusal."""
        if self.settings.capacity is not None and len(self._served) >= self.settings.capacity:
            turn.error("EnforcementMessage", CAPACITY_SPENT)
            return False
        now = time.monotonic()
        if self.faults.draw("turn", "throttle") or any(
            len(self._served) - bisect.bisect(self._served, now - seconds) >= allowed
            for allowed, seconds in self.settings.quota
        ):
            self.throttled += 1
            turn.error("GenAIToolPlannerRateLimitReached")
            return False
        self._served.append(now)
        return True


async def _refused_consent(turn: Turn) -> None:
    turn.error("ConsentNotProvidedByUser")


@functools.lru_cache(maxsize=1)
def _filler(size: int) -> str:
    """One copy, however many conversations hold it."""
    return "x" * size
