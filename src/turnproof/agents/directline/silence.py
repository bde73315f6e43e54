"""Telling when a turn is over on a channel that seldom says so."""

import math
import re
import time
from dataclasses import dataclass, field

from turnproof.agents.botframework.exchange import Exchange, stream_type
from turnproof.agents.directline.settings import DirectLineSettings
from turnproof.evidence.cards import is_consent_card
from turnproof.evidence.shapes import Activity, at, text, trace_name
from turnproof.model.conversation import CallError, Cause, Message, Reply
from turnproof.model.text import folded

_END_EVENTS = ("turn.complete", "turn.awaitConsent")
# Wording never shortens a wait, so a language that is missing here still gets the full patience.
_HOLDING = re.compile(
    r"(\.\.\.|…)\W*$"
    r"|\b(one|a|un|einen|um|een|ett) (moment|instant|attimo|ögonblick|second\b(?! \w)|sec\b|minute\b(?! \w))"
    r"|\b(please wait|hold on|hang on|bear with|still working|working on (it|that))\b"
    r"|\blet me (check|look|find|see)\b"
    r"|(^|\b(i['’]m|i am|now|still) )(checking|fetching|looking|retrieving|searching)"
    r" (the|your|that|for|up)\b"
    r"|\b(patientez|patienter|bitte warten|espere|aguarde|attendere|attendi|segundito|segundinho)\b"
    r"|\b(секундочку|минуточку|минутку|подождите|один момент)\b|お待ち|稍[等候]|잠시"
)
_LONGEST_HOLDING_MESSAGE = 160
_STILL_HOLDING = "But the last message sounds as if more was to come. If it is slow, give the turn a `wait`."


@dataclass(slots=True)
class Habits:
    """What a run has learned of the agent and the network."""

    sockets_work: bool | None = None
    signals_the_end: bool = False
    omits_reply_to: bool = False
    holding: set[str] = field(default_factory=set)
    """Messages after which the agent went on, although the next turn had been sent."""


class Listening(Exchange):
    """An exchange that knows how much silence must follow it."""

    def __init__(
        self, agent: DirectLineSettings, habits: Habits, seconds: float, *, wait: float, optional: bool
    ) -> None:
        super().__init__(seconds)
        self.ids: set[str] = set()
        """Of the activities that were sent, as replies name them."""
        self.post_failure: CallError | None = None
        """How the sending failed, where the activity got through all the same."""
        self.missed_typing = False
        self._agent = agent
        self._habits = habits
        self._wait = wait
        self._optional = optional
        self._patience = min(agent.patience, seconds)
        self._reset()

    def _reset(self) -> None:
        self._last_sign = self._last_message_at = self.sent
        self._replies_to: object = None
        self._signal: str | None = None
        self._hint: str | None = None
        self._steps: dict[str, bool] = {}  # each open step, and whether a message has come since it began
        self._holding = self._typing = self._streaming = self._slow = False

    def sending(self, activity: Activity) -> None:
        super().sending(activity)
        self._reset()

    def hear(self, activity: Activity, heard_until: float, after: float | None = None) -> None:
        """Takes in an activity, knowing that no other came up to a time."""
        now = time.monotonic()
        if self.fault or now > self.sent + self.seconds:
            if activity.get("type") == "message" and self.whole_at > heard_until:
                self.fail(self._timed_out())
            self.note(activity)
            return
        if self._is_marker(activity):
            self.note(activity)
            self._signal = "end marker"
        elif (alone := self.keep(activity, after)).messages:
            self._hear_message(activity, alone, now)
        else:
            self._hear_other(activity)
        self._last_sign = now

    def _is_marker(self, activity: Activity) -> bool:
        said = activity.get("name") if activity.get("type") == "event" else activity.get("text")
        return activity.get("type") != "typing" and str(said or "").strip() == self._agent.end_marker

    def _hear_message(self, activity: Activity, alone: Reply, now: float) -> None:
        message = alone.messages[-1]
        waited = now - self._last_message_at if self._last_message_at > self.sent else 0
        self._slow |= waited >= self._patience / 2
        self._last_message_at, self._replies_to = now, activity.get("replyToId")
        self._holding = _sounds_like_holding(message) or message.text in self._habits.holding
        self._typing = self._streaming = False
        self._steps = dict.fromkeys(self._steps, True)
        self._signal = self._hint = self.obstacle = None
        if alone.fault and alone.fault.cause in (Cause.QUOTA, Cause.FATAL):
            self._signal = "platform error"
        elif is_consent_card(activity):
            self._hint = "consent card"
        elif alone.fault:
            self._hint = "sign-in card" if alone.fault.cause is Cause.SIGN_IN else "platform error"
        elif activity.get("inputHint") == "expectingInput" and not (
            self._holding or self._steps or self._wait
        ):
            self._hint = "expectingInput"

    def _hear_other(self, activity: Activity) -> None:
        kind, name = activity.get("type"), trace_name(activity)
        step = text(at(activity, "value", "stepId"))
        if kind == "typing":
            self._typing = stream_type(activity) != "final"
            self._streaming = self._typing and (self._streaming or stream_type(activity) is not None)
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
    def _working(self) -> bool:
        # A step that has spoken often never finishes: a topic that asks, or a search that answers.
        return self._streaming or any(self._holding or not spoke for spoke in self._steps.values())

    @property
    def whole_at(self) -> float:
        """The time from which, if nothing more comes, the reply is whole."""
        deadline = self.sent + self.seconds
        if self.fault or (self._signal and self.last_message):
            return -math.inf
        if self._hint:
            return self._last_sign + self._agent.pause
        if self._working and not self._signal:
            return deadline
        if not self.last_message:
            gives_up = max(self._last_sign + self._patience, self.sent + self._wait)
            return min(gives_up, deadline) if self._optional or self._signal else deadline
        if self._holding:
            return max(min(self._last_sign + 2 * self._patience, deadline), self.sent + self._wait)
        # An answer that was long in coming is most likely the one that was waited for. A paced run takes
        # minutes anyway, so there that bet would gain nothing.
        is_last = self._slow and not (self._typing or self._agent.rate)
        silence = self._patience / 2 if is_last else self._patience
        return max(self._last_sign + silence, self.sent + self._wait)

    @property
    def ready_at(self) -> float:
        """The time from which the next turn may be sent: early only if late replies will name their turn."""
        message = self.last_message
        if not (message and self.is_named) or self._habits.omits_reply_to:
            return self.whole_at
        signal_due = (self._habits.signals_the_end or self._agent.end_marker) and not self._optional
        step_open = self._steps and not _asks(message)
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
        in_typing = any(stream_type(activity) == "informative" for activity in self.activities)
        if self.missed_typing and in_typing and evidence.is_whole("tools"):
            evidence.partial.append("tools")
        if self._holding and self.ended_by == "silence":
            self.reply.doubt = _STILL_HOLDING
        return self.reply

    def _timed_out(self) -> CallError:
        if self.last_message:
            message = f"The agent timed out: it had not finished its reply after {self.seconds:g} s."
        elif self._signal:
            message = f"The agent ended its turn ({self._signal}) without a message."
        else:
            message = f"The agent timed out: no reply in {round(self.whole_at - self.sent, 1):g} s."
        advice = "" if self._signal else " If it is only slow, raise `timeout`, or give the turn a `wait`."
        return CallError(
            Cause.TIMEOUT, f"{message} {self.post_failure}" if self.post_failure else message + advice
        )


def _asks(message: Message) -> bool:
    question = message.text.rstrip("*_ \n").endswith(("?", "？", "؟"))
    return question or bool(message.attachments or message.suggested_actions)


def _sounds_like_holding(message: Message) -> bool:
    if len(message.text) > _LONGEST_HOLDING_MESSAGE or _asks(message):
        return False
    return bool(_HOLDING.search(folded(message.text.replace("_", " "))))
