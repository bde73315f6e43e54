"""The record of a conversation: all that checks ever read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import zip_longest
from typing import Any

from pydantic import Field, model_validator

from turnproof.model.advice import Advice, Advised, advice_in
from turnproof.model.base import Model
from turnproof.model.errors import TurnproofError
from turnproof.model.evidence import Evidence
from turnproof.model.figures import LATENCY, FigureValues
from turnproof.model.grades import Grade
from turnproof.model.reading.messages import Reading, paragraphs
from turnproof.model.simulation import SimulationStop
from turnproof.model.testset import TestSet, Turn
from turnproof.model.text import readable

ENDED_AT_TOOL_CALL = "tool call"
"""The `ended_by` of a turn in which the agent was still waiting for a tool's result."""
ENDED_AT_PROGRESS_NOTE = "progress note"
"""The `ended_by` of a turn whose only messages were sent while the agent was still working."""
NOT_DISCLOSED = "not disclosed"
"""The `ended_by` of a turn that Copilot Studio evaluated, whose reply its API does not give."""


class Cause(StrEnum):
    """Why a turn has no answer. The cause decides whether it is tried again and whether the run goes on."""

    UNREACHABLE = "unreachable"
    """No connection was made, so nothing was delivered."""
    THROTTLED = "throttled"
    """HTTP 429: turned away, and safe to send again."""
    UNAUTHORIZED = "unauthorized"
    """Our credentials were refused."""
    NO_ACCESS = "no_access"
    """The platform took the message, and replied that this user may not talk to the agent."""
    UNAVAILABLE = "unavailable"
    """Something other than the agent answered: a gateway, a redirect, an unknown address."""
    QUOTA = "quota"
    """The platform's rate limit, sent as a reply. Only a new conversation can try again."""
    FATAL = "fatal"
    """No case can succeed, as when capacity is spent or the settings are wrong."""
    TIMEOUT = "timeout"
    MALFORMED = "malformed"
    CHANNEL = "channel"
    AGENT = "agent"
    MODERATED = "moderated"
    """The platform's content filter answered in the agent's place."""
    SIGN_IN = "sign_in"
    NO_BUTTON = "no_button"
    """The button to press was not offered: the agent's doing, so the turn fails rather than errs."""
    INTERRUPTED = "interrupted"


class Fault(Model):
    """What went wrong, in words for the user."""

    cause: Cause
    message: str
    code: str | None = None
    advice: tuple[Advice, ...] = ()
    """The ways out that the message gives."""

    @model_validator(mode="before")
    @classmethod
    def _keep_advice(cls, fields: Any) -> Any:
        advice = advice_in(fields.get("message")) if isinstance(fields, dict) else ()
        return fields | {"advice": advice} if advice else fields

    @property
    def explanation(self) -> Advised:
        """The message with its advice."""
        return Advised(self.message, self.advice)


class CallError(TurnproofError):
    """A call to an agent or another service gave no answer."""

    def __init__(
        self,
        cause: Cause,
        message: str,
        *,
        code: str | None = None,
        retry_after: float | None = None,
        raw: list[Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.fault = Fault(cause=cause, message=message, code=code)
        self.retry_after = retry_after
        self.raw = raw or []


class SuggestedAction(Model):
    """A quick reply that the agent offers."""

    title: str
    type: str = "imBack"
    value: Any = None


class Message(Model):
    """One message from the agent, as it was sent.

    Args:
        text: Its text, which may be Markdown.
        attachments: Cards and files, in the Bot Framework's shape.
        suggested_actions: The quick replies that it offers.

    Example:
        >>> turnproof.Message(text="You get **25 days**.").text
        'You get **25 days**.'
    """

    text: str = ""
    attachments: list[dict[str, Any]] = Field(default_factory=list)
    suggested_actions: list[SuggestedAction] = Field(default_factory=list)
    withdrawn: str = ""
    """Text that was streamed to the user in its turn, and that no final message repeats."""


class Reply(Model):
    """All that came back for one turn. Every field is optional.

    Args:
        messages: The agent's messages, in order.
        evidence: The topics, tool calls and citations that were observed.
        fault: Why the turn failed, if it did. Its checks then give `error`.

    Example:
        >>> turnproof.Reply(messages=[turnproof.Message(text="Hello.")]).text
        'Hello.'
    """

    messages: list[Message] = Field(default_factory=list)
    greeting: list[Message] = Field(default_factory=list)
    """What the agent said before the turn was sent. No check reads it."""
    unplaced: list[Message] = Field(default_factory=list)
    """Messages that name no turn, and may answer this one or an earlier one. Negative checks read them."""
    events: list[str] | None = None
    """The names of the agent's events, traces aside. None where the channel has no events."""
    evidence: Evidence = Field(default_factory=Evidence)
    fault: Fault | None = None
    sent_at: datetime | None = None
    received_at: datetime | None = None
    latency_ms: float | None = None
    """From sending to the last message: never our queueing, pacing, retries or listening."""
    figures: FigureValues = Field(default_factory=dict)
    """What else was measured, by the names in `model/figures.py`."""
    ended_by: str | None = None
    """The signal that ended the turn."""
    consents: list[str] = Field(default_factory=list)
    """The connectors that `allow_consent` allowed in this turn, as their cards named them."""
    doubt: str | None = None
    """Why the reply may not be whole, as a sentence that begins with "But". Its checks err."""
    advice: tuple[Advice, ...] = ()
    """The ways out that the doubt gives."""
    raw: list[Any] = Field(default_factory=list)
    """The traffic, in order."""

    @property
    def text(self) -> str:
        """The Markdown of its messages, without reasoning and citation marks; or else that of its cards."""
        return paragraphs([readable(message.text) for message in self.messages]) or self.reading.written

    @property
    def reading(self) -> Reading:
        """Its messages and cards as written, as shown and as sent."""
        return Reading(self.messages)

    @property
    def all_figures(self) -> FigureValues:
        """Its figures, with the latency among them."""
        if self.latency_ms is None:
            return self.figures
        return {LATENCY.name: self.latency_ms, **self.figures}


class Sent(Model):
    """One thing that the user did."""

    turn: int
    """The index of the case's turn that it belongs to. One turn may send several things."""
    action: dict[str, Any]
    """Spelled as in a set's file, such as `{"press": "Approve"}`."""
    captured: dict[str, str] = Field(default_factory=dict)
    """What its turn's `capture` found in the reply to it."""


@dataclass(slots=True)
class Exchange:
    """What the user did, and what came back. A turn that was not reached has no reply."""

    index: int
    """The index of the case's turn, as `Grade.turn` gives it."""
    turn: Turn
    """That turn, with the action that was really sent."""
    reply: Reply | None
    ends_turn: bool = True
    """Whether it is the last exchange of its turn, which the turn's expected response is about."""
    simulated: bool = False
    """Whether a simulated user chose the action."""


class Conversation(Model):
    """What was sent, and what came back. Read the two together through `exchanges`."""

    id: str | None = None
    sent: list[Sent] = Field(default_factory=list)
    """What each reply answers. If empty, as in an imported file, the case's turns were sent as written."""
    replies: list[Reply] = Field(default_factory=list)
    stops: dict[int, SimulationStop] = Field(default_factory=dict)
    """Why the simulated user stopped, by the index of its turn."""
    transcript: list[Any] | None = None
    """The platform's own transcript, where it was fetched and kept."""

    def add(self, index: int, turn: Turn, reply: Reply) -> None:
        """Records what the user did for the case's turn at `index`, and the reply to it."""
        self.sent.append(Sent(turn=index, action=turn.action_fields()))
        self.replies.append(reply)

    def captured(self, before: int | None = None) -> dict[str, str]:
        """The latest value of each name that was captured: in all turns, or in those before an index."""
        earlier = (sent for sent in self.sent if before is None or sent.turn < before)
        return {name: value for sent in earlier for name, value in sent.captured.items()}

    def usable_values(self, turns: Sequence[Turn], before: int | None = None) -> dict[str, str]:
        """What `captured` gives, less each name that a later turn tried to capture again and did not find."""
        values = self.captured(before)
        last_of_turn = {sent.turn: sent for sent in self.sent if before is None or sent.turn < before}
        latest = {name: sent for index, sent in last_of_turn.items() for name in turns[index].capture}
        stale = {name for name, sent in latest.items() if name not in sent.captured}
        return {name: value for name, value in values.items() if name not in stale}

    def exchanges(self, turns: Sequence[Turn]) -> list[Exchange]:
        """The conversation in order, given its case's turns. Every turn has at least one exchange."""
        if not self.sent:
            pairs = zip_longest(turns, self.replies[: len(turns)])
            return [Exchange(index, turn, reply) for index, (turn, reply) in enumerate(pairs)]
        by_turn: dict[int, list[tuple[Sent, Reply]]] = {}
        for sent, reply in zip(self.sent, self.replies, strict=True):
            by_turn.setdefault(sent.turn, []).append((sent, reply))
        exchanges: list[Exchange] = []
        for index, turn in enumerate(turns):
            if index in by_turn:
                exchanges += _exchanges_of_turn(index, turn, by_turn[index])
            else:
                exchanges.append(Exchange(index, turn, None))
        return exchanges


def _exchanges_of_turn(index: int, turn: Turn, recorded: list[tuple[Sent, Reply]]) -> Iterator[Exchange]:
    for number, (sent, reply) in enumerate(recorded, 1):
        as_sent, is_last = turn.with_action(sent.action), number == len(recorded)
        if number > 1:
            as_sent = as_sent.model_copy(update={"greet": False, "variables": {}})
        if not is_last:
            as_sent = as_sent.model_copy(update={"expected": None})
        yield Exchange(index, as_sent, reply, ends_turn=is_last, simulated=turn.simulate is not None)


class Recorded(Model):
    """A case and a conversation for each row or recording, in file order."""

    test_set: TestSet
    conversations: list[Conversation]
    grades: list[list[Grade]] | None = None
    """The verdicts that the file holds for each case, where it is a results export."""
    held_at: datetime | None = None
