"""The interface of a script: what it can read of a turn, and what it can send."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from turnproof.emulator import messages
from turnproof.emulator.conversation import Activity, EmulatedConversation, EmulatorSettings, new_id
from turnproof.emulator.faults import Faults
from turnproof.emulator.messages import Source
from turnproof.emulator.traces import Traces

Deliver = Callable[[Activity], None]
Script = Callable[["Turn"], Awaitable[None]]


class Turn(Traces):
    """One activity from the user, and the agent's answer to it."""

    def __init__(
        self,
        conversation: EmulatedConversation,
        settings: EmulatorSettings,
        activity: Activity,
        deliver: Deliver,
        faults: Faults | None = None,
    ):
        super().__init__(conversation, settings, activity.get("text") or "")
        self.activity = activity
        self.value: Any = activity.get("value")
        self.event: str | None = activity.get("name")
        self.number = conversation.turns
        self.variables = conversation.variables
        self.state = conversation.state
        self._deliver = deliver
        self._faults = faults or Faults()
        self._completed = False

    def send(self, activity: Activity, *, live: bool = True) -> None:
        """Send any activity; one that is not live reaches only the transcript."""
        sender = {"id": "emulator", "name": self.settings.schema_name, "role": "bot"}
        addressed: Activity = {"from": sender, **activity}
        if self.settings.reply_to_id and activity["type"] != "typing":
            addressed.setdefault("replyToId", self.activity["id"])
        if not live or activity["type"] == "typing":
            addressed.setdefault("id", new_id())
        stamped = self.conversation.stamp(addressed, from_user=False)
        if live:
            self._deliver(stamped)

    def say(
        self,
        text: str = "",
        *,
        cite: Sequence[Source] = (),
        suggest: Sequence[str | dict[str, Any]] = (),
        card: dict[str, Any] | None = None,
        **fields: Any,
    ) -> None:
        """Send a message. The text marks its sources itself, as [1], [2] and so on."""
        message: Activity = {"type": "message", "inputHint": "acceptingInput"}
        if text:
            message |= {"text": text, "textFormat": "markdown"}
        if cite:
            message |= messages.cited(text, cite)
        if suggest:
            message["suggestedActions"] = messages.suggested(suggest)
        if card:
            message["attachments"] = [messages.attachment(card)]
        self.send(message | fields)

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def typing(self) -> None:
        self.send({"type": "typing", "id": "typing-1"})

    async def stream(
        self,
        text: str,
        *,
        every: float = 0,
        cumulative: bool = True,
        final: bool = True,
        result: str | None = None,
    ) -> None:
        """Send the text a word at a time, and then whole, with any `result` as its `streamResult`."""
        stream_id, sent, words = new_id(), "", re.findall(r"\S+\s*", text)
        if fault := self._faults.draw("stream", "stream_timeout", "no_final_message"):
            words = words[: (len(words) + 1) // 2]
            text, final, result = "".join(words), fault == "stream_timeout", "timeout"
        for number, word in enumerate(words, 1):
            sent += word
            chunk = {"type": "typing", "id": stream_id, "text": sent if cumulative else word}
            info: dict[str, Any] = {"streamType": "streaming", "streamSequence": number}
            if number > 1:
                chunk["id"], info["streamId"] = f"{stream_id}-{number}", stream_id
            self.send(messages.streamed(chunk, **info))
            await self.pause(every)
        if final:
            ending = {"streamResult": result} if result else {}
            self.say(text, **messages.streamed({}, streamType="final", streamId=stream_id, **ending))

    def send_event(self, name: str, value: Any = None) -> None:
        self.send({"type": "event", "name": name} | ({} if value is None else {"value": value}))

    def complete(self) -> None:
        """Send `turn.complete`, once."""
        if not self._completed:
            self._completed = True
            self.send_event("turn.complete")

    def end_conversation(self) -> None:
        self.send({"type": "endOfConversation"})

    def error(self, code: str, wording: str = "An error has occurred.") -> None:
        """Fail as the platform does: with an ordinary message."""
        self.say(messages.error_text(code, self.conversation.id, wording))
        self.trace("ErrorTraceData", {"isUserError": False, "errorCode": code, "errorMessage": wording})

    def exception(self, message: str) -> None:
        """Fail as a Bot Framework bot's code does: with an OnTurnError trace."""
        kind = {"name": "OnTurnError Trace", "valueType": "https://www.botframework.com/schemas/error"}
        self.send({"type": "trace", "label": "TurnError", "value": message, **kind})

    def require_sign_in(self) -> bool:
        """Whether the user is signed in. If not, ask; the script gets this turn again once they are."""
        if self.conversation.user_token:
            return True
        self.conversation.awaiting_sign_in = self.activity
        self.say(card=messages.sign_in_card())
        return False

    def require_consent(self, connector: str) -> bool:
        """Whether the user allowed a connector. If not, ask; the script gets this turn again once they do."""
        if connector in self.conversation.consents:
            return True
        self.conversation.awaiting_consent = (connector, self.activity)
        self.say(card=messages.consent_card(connector), name="connectors/consentCard")
        if self.settings.runtime == "new":
            self.send_event("turn.awaitConsent")
            self._completed = True
        return False

    def connection_manager(self) -> None:
        """Ask for a connection that only a person can make."""
        self.say(card=messages.connection_manager_card(), name="connectors/connectionManagerCard")

    @contextmanager
    def connected_agent(self, name: str) -> Iterator[Turn]:
        """Hand over to another agent, whose turn reaches only its own transcript."""
        with self._handing_over(name) as schema_name:
            child = EmulatedConversation(
                "engine", f"{self.conversation.id}_{new_id()}", schema_name=schema_name
            )
            self.conversation.connected.append(child)
            asked = child.stamp({"type": "message", "text": self.text}, from_user=True)
            yield Turn(child, self.settings, asked, lambda _: None)
