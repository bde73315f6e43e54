"""Telling when a turn is over on a channel that seldom says so.

A turn is over at a signal such as `turn.complete`, or else after a silence. Either counts only once a poll
has confirmed it. `inputHint` is no signal, because bots go on talking after `expectingInput`. A message that
comes after the end opens the turn again.
"""

import math
import time
from dataclasses import dataclass, field

from turnproof.agents.botframework.traffic import TurnTraffic
from turnproof.agents.directline.order import insert_in_order
from turnproof.agents.directline.settings import DirectLineSettings
from turnproof.evidence.activities import is_message, read_turn
from turnproof.evidence.cards import is_consent_card
from turnproof.evidence.platform_errors import STILL_HOLDING, asks, sounds_like_holding
from turnproof.evidence.shapes import Activity, at, text, trace_name
from turnproof.evidence.streams import is_only_a_chunk, stream_info
from turnproof.model.advice import advice_in, advise, joined
from turnproof.model.conversation import CallError, Cause, Message, Reply

_END_EVENTS = ("turn.complete", "turn.awaitConsent")


@dataclass(slots=True)
class Habits:
    """What a run has learned of the agent and the network."""

    sockets_work: bool | None = None
    signals_the_end: bool = False
    omits_reply_to: bool = False
    holding: set[str] = field(default_factory=set)
    """Messages after which the agent went on, although the next turn had been sent."""


class Listening(TurnTraffic):
    """An exchange that knows how much silence must follow it."""

    def __init__(
        self, agent: DirectLineSettings, habits: Habits, seconds: float, *, wait: float, optional: bool
    ) -> None:
        super().__init__(seconds)
        self.ids: set[str] = set()
        """Of the activities that were sent, as replies name them."""
        self.reused_ids: set[str] = set()
        """Those of them that an earlier turn had too, before the service started its ids again."""
        self.post_failure: CallError | None = None
        """How the sending failed, where the activity got through all the same."""
        self.missed_typing = False
        self._agent = agent
        self._habits = habits
        self._wait = wait
        self._optional = optional
        self._patience = min(agent.patience, seconds)
        self._unprompted: list[Activity] = []
        self._reset()

    def _reset(self) -> None:
        self._last_sign = self.sent
        self._deadline = self.sent + self.seconds
        self._had_more_time = False
        self._since_sent: list[Activity] = []
        self._forget_signs()

    def _forget_signs(self) -> None:
        self._replies_to: object = None
        self._signal: str | None = None
        self._hint: str | None = None
        self._steps: dict[str, bool] = {}  # each open step, and whether a message has come since it began
        self._holding = self._typing = self._streaming = False

    def sending(self, activity: Activity) -> None:
        super().sending(activity)
        self._reset()

    def _add(self, activity: Activity) -> None:
        insert_in_order(self.activities, activity)

    def hear(self, activity: Activity, heard_until: float, after: float | None = None) -> None:
        """Takes in an activity, knowing that no other came up to a time.

        `after` is how long after the sending the service had it, where that is known.
        """
        now = time.monotonic()
        if now > self._deadline and not self.fault:
            came_at = now if after is None else self.sent + after
            if not self._takes_overdue(activity, heard_until, came_at):
                self.note(activity)
                return
        if self.fault:
            self.note(activity)
            return
        if self._is_marker(activity):
            self.note(activity)
            alone = Reply()
        else:
            alone = self.keep(activity, after)
        self._last_sign = now
        if is_only_a_chunk(activity) or insert_in_order(self._since_sent, activity):
            self._read_signs(activity, alone)
            return
        # What ends a turn is what the agent sent last, not what reached us last.
        self._forget_signs()
        for each in self._since_sent:
            self._read_signs(each, read_turn([each]) if is_message(each) else Reply())

    def _takes_overdue(self, activity: Activity, heard_until: float, came_at: float) -> bool:
        """Decides what becomes of an activity that we hear after the time-out."""
        if activity.get("type") == "typing":
            return False
        is_named = text(activity.get("replyToId")) in self.ids
        if self.whole_at > heard_until or (self._had_more_time and is_named):
            if is_message(activity):
                self.fail(self._timed_out())
            return False
        if came_at > self._deadline and not is_named:
            # It may be the agent's own doing, such as "Are you still there?" to an idle user.
            self._unprompted.append(activity)
            return False
        self._deadline, self._had_more_time = time.monotonic() + self.seconds, True
        return True

    def _read_signs(self, activity: Activity, alone: Reply) -> None:
        if self._is_marker(activity):
            self._signal = "end marker"
        elif alone.messages:
            self._hear_message(activity, alone)
        else:
            self._hear_other(activity)

    def _is_marker(self, activity: Activity) -> bool:
        said = activity.get("name") if activity.get("type") == "event" else activity.get("text")
        return activity.get("type") != "typing" and str(said or "").strip() == self._agent.end_marker

    def _hear_message(self, activity: Activity, alone: Reply) -> None:
        self.last_message = message = alone.messages[-1]
        self._replies_to = activity.get("replyToId")
        self._holding = sounds_like_holding(message) or message.text in self._habits.holding
        self._typing = self._streaming = False
        self._steps = dict.fromkeys(self._steps, True)
        self._signal = self._hint = self.obstacle = None
        if alone.fault and alone.fault.cause in (Cause.QUOTA, Cause.FATAL):
            self._signal = "platform error"
        elif is_consent_card(activity):
            self._hint = "consent card"
        elif alone.fault:
            self._hint = "sign-in card" if alone.fault.cause is Cause.SIGN_IN else "platform error"

    def _hear_other(self, activity: Activity) -> None:
        kind, name = activity.get("type"), trace_name(activity)
        step = text(at(activity, "value", "stepId"))
        if kind == "typing":
            self._hear_typing(activity)
        elif kind == "endOfConversation":
            self._signal = kind
        elif activity.get("name") in _END_EVENTS:
            self._signal = activity["name"]
            self._habits.signals_the_end = True
        elif name == "DynamicPlanStepTriggered":
            self._steps[step] = False
        elif name == "DynamicPlanStepFinished":
            self._steps.pop(step, None)
        elif name == "DynamicPlanFinished":
            self._steps.clear()

    def _hear_typing(self, activity: Activity) -> None:
        kind = stream_info(activity, "streamType")
        if kind == "final":
            self._typing = self._streaming = False
        elif not (kind and self.streams.has_ended(activity)):  # a chunk can come after its final message
            self._typing = True
            self._streaming |= kind is not None

    def went_on_late(self) -> None:
        """Remembers, for the whole run, that more follows the message that seemed to be the last."""
        if self.last_message and self.last_message.text:
            self._habits.holding.add(self.last_message.text)

    def cannot_be_told_apart(self, error: CallError) -> None:
        """Gives up on a reply that may have lost a message to another turn, or gained one from it."""
        self.fail(error)
        self._habits.omits_reply_to = True

    @property
    def is_named(self) -> bool:
        """Whether its last message says which turn it answers."""
        return text(self._replies_to) in self.ids

    @property
    def was_signalled(self) -> bool:
        """Whether the agent has said that the turn is over."""
        return self._signal is not None

    def is_beyond_doubt(self, heard_until: float) -> bool:
        """Whether no last look is needed: a signal ended the turn, or its full time was heard."""
        return self.was_signalled or heard_until >= self._deadline

    def unnamed_messages(self) -> list[Message]:
        """The messages that may answer an earlier turn. A turn's only message is taken as its answer."""
        messages = [activity for activity in self.activities if is_message(activity)]
        own_ids = self.ids - self.reused_ids
        unnamed = [each for each in messages if text(each.get("replyToId")) not in own_ids]
        return read_turn(unnamed).messages if unnamed and len(messages) > 1 else []

    @property
    def _working(self) -> bool:
        if self._streaming or self.streams.unfinished():
            return True
        # A step that has spoken often never finishes: a topic that asks, or a search that answers.
        return any(self._holding or not spoke for spoke in self._steps.values())

    @property
    def whole_at(self) -> float:
        """The time at which the reply counts as whole, if nothing more arrives."""
        deadline = self._deadline
        if self.fault:
            return -math.inf
        if self._signal and self.last_message:
            return self._last_sign
        if self._hint:
            return self._last_sign + self._agent.pause
        if self._working and not self._signal:
            return deadline
        if not self.last_message:
            gives_up = max(self._last_sign + self._patience, self.sent + self._wait)
            return min(gives_up, deadline) if self._optional or self._signal else deadline
        if self._holding:
            return max(min(self._last_sign + 2 * self._patience, deadline), self.sent + self._wait)
        return max(self._last_sign + self._patience, self.sent + self._wait)

    @property
    def ready_at(self) -> float:
        """The time at which the next turn may be sent.

        It is early only if late replies will name their turn.
        """
        message = self.last_message
        if not (message and self.is_named) or self._habits.omits_reply_to:
            return self.whole_at
        signal_due = (self._habits.signals_the_end or self._agent.end_marker) and not self._optional
        step_open = self._steps and not asks(message)
        if signal_due or step_open or self._holding or self._typing or self._working:
            return self.whole_at
        return min(self.whole_at, max(self._last_sign + self._agent.pause, self.sent + self._wait))

    def conclude(self, heard_until: float) -> None:
        """Records how the turn ended, if it has."""
        if self.fault:
            return
        if self.whole_at > heard_until:
            self.ended_by = None
            return
        signal = self._signal or self._hint
        cut_short = self.whole_at - self._last_sign < self._agent.patience
        self.ended_by = signal or "silence"
        if not self.last_message:
            unanswered = self._timed_out()
            if self._optional or self._signal:  # no answer is still to come, so the conversation may go on
                self.obstacle = unanswered.fault
            else:
                self.fail(unanswered)
        elif not signal and self._holding and self.post_failure:
            self.fail(self.post_failure)
        elif not signal and (self._working or (self._holding and cut_short)):
            self.fail(self._timed_out())

    def amend(self) -> Reply:
        evidence = super().amend().evidence
        # The new runtime reports its tool calls in typing, which is lost while no socket is open.
        in_typing = any(stream_info(each, "streamType") == "informative" for each in self.activities)
        if self.missed_typing and in_typing and evidence.is_whole("tools"):
            evidence.partial.append("tools")
        if self._holding and self.ended_by == "silence":
            self.reply.doubt, self.reply.advice = STILL_HOLDING, advice_in(STILL_HOLDING)
        self.reply.unplaced = read_turn(self._unprompted).messages if self._unprompted else []
        return self.reply

    def _timed_out(self) -> CallError:
        if self.last_message:
            message = f"The agent timed out: it had not finished its reply after {self.seconds:g} s."
        elif self._signal:
            message = f"The agent ended its turn ({self._signal}) without a message."
        else:
            message = f"The agent timed out: no reply in {round(self.whole_at - self.sent, 1):g} s."
        advice = advise("If it is only slow, raise `timeout`, or give the turn a `wait`.", page="agent")
        if self.post_failure:
            return CallError(Cause.TIMEOUT, joined(message, self.post_failure))
        return CallError(Cause.TIMEOUT, message if self._signal else joined(message, advice))
