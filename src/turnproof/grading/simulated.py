"""The verdict of a simulated turn: whether its end checks held, and if not, whose doing that was.

The checks are read from the record like any others, so late evidence and a regrade can change the verdict.
Only where they fail on every reply does it matter why the user stopped. If the user was lost, the agent never
got the chance to finish, and nothing that is merely missing from the conversation counts against it.
"""

from collections import Counter
from collections.abc import Sequence

from turnproof.checks.base import Check
from turnproof.grading.completeness import is_final
from turnproof.model.advice import SET_UP_A_JUDGE, advise, joined
from turnproof.model.conversation import Conversation
from turnproof.model.grades import DECIDED, PRECEDENCE, Status, Verdict
from turnproof.model.simulation import AskedAgain, SimulationStop, StopCause
from turnproof.model.testset import Turn
from turnproof.model.text import count, quote

_QUOTED = 300
_ADD_A_FACT = advise("Add what is asked for to `facts`, in the agent's words.")
_UNDECIDED = (Status.PENDING, Status.ERROR, Status.UNKNOWN, Status.INVALID)
"""A reply with one of these may have been the one on which the checks held."""


class SimulatedTurns:
    """What a grader needs to know of the simulated turns of one conversation."""

    def __init__(self, turns: Sequence[Turn], conversation: Conversation, places: list[list[int]]) -> None:
        """`places` are the grader's. A turn in which the user sent nothing is given the reply before it."""
        self._turns, self._conversation, self._places = turns, conversation, places
        self._sent = Counter(sent.turn for sent in conversation.sent)
        for index in sorted(conversation.stops):
            if 0 < index < len(places) and not places[index]:
                places[index] = places[index - 1][-1:]

    def places_to_try(self, index: int) -> list[int]:
        """The replies on which a turn's end checks count."""
        stop = self._conversation.stops.get(index)
        # What ended another simulated turn, or what the user could not answer, does not end this one.
        if stop and not self._sent[index] and (stop.is_ours or self._turns[index - 1].simulate):
            return []
        return self._places[index]

    def cuts_off_turns(self, index: int) -> bool:
        """Whether the user of this turn was lost, and so did not send the turns after it."""
        stop = self._conversation.stops.get(index)
        return stop is not None and stop.is_ours and index + 1 < len(self._turns)

    @staticmethod
    def all_hold(verdicts: Sequence[Verdict]) -> Verdict:
        """The verdict of several end checks on one reply."""
        if unmet := [verdict for verdict in verdicts if verdict.status != Status.PASSED]:
            return min(unmet, key=lambda verdict: PRECEDENCE[verdict.status])
        return verdicts[0].model_copy(update={"reason": " ".join(verdict.reason for verdict in verdicts)})

    def verdict(self, index: int, on_replies: Sequence[Verdict], obstacle: Verdict | None) -> Verdict:
        """The verdict of a turn, from those of its end checks. An obstacle is a reply that is no answer."""
        stop, sent = self._conversation.stops.get(index), count(self._sent[index], "simulated message")
        if on_replies and on_replies[-1].status == Status.PASSED:
            if stop and stop.asked_again:
                return _done_with_a_repeat(sent, stop.asked_again)
            return _prefixed(f"Done after {sent}.", on_replies[-1])
        if obstacle and (stop is None or self._places[index]):
            return obstacle
        undecided = [each for status in _UNDECIDED for each in reversed(on_replies) if each.status == status]
        if undecided and undecided[0].status in (Status.PENDING, Status.ERROR):
            return undecided[0]
        if stop and stop.is_ours:
            return self._cut_short(index, stop)
        if undecided:
            return _prefixed(f"After {sent}, it cannot be told whether the agent is done.", undecided[0])
        if stop is None or stop.cause == StopCause.REACHED or not on_replies:
            reason = "The conversation may have stopped before these checks could hold. Run the case again."
            return Verdict(status=Status.UNKNOWN, reason=reason)
        if stop.cause == StopCause.OUT_OF_TURNS:
            return _prefixed(f"Not done after {sent}, which is the limit. {stop.detail}", on_replies[-1])
        return _prefixed(f"Not done after {sent}, and the agent asks nothing more.", on_replies[-1])

    def _cut_short(self, index: int, stop: SimulationStop) -> Verdict:
        if stop.cause == StopCause.NO_JUDGE:
            reason = stop.detail or joined(
                "A simulated user's goal or persona needs a judge.", SET_UP_A_JUDGE
            )
            return Verdict.explained(Status.UNKNOWN, reason)
        if stop.cause == StopCause.JUDGE_FAILED:
            return Verdict(status=Status.ERROR, reason=f"The simulated user could not go on. {stop.detail}")
        if not self._places[index]:
            return Verdict(status=Status.UNKNOWN, reason=stop.detail)
        asked = " ".join(self._conversation.replies[self._places[index][-1]].reading.shown.split())
        if len(asked) > _QUOTED:  # the question is at the end
            asked = "…" + asked[1 - _QUOTED :].split(" ", 1)[-1]
        lost = f"The simulated user could not answer {quote(asked, _QUOTED)}."
        return Verdict.explained(Status.UNKNOWN, joined(lost, stop.detail, _ADD_A_FACT))

    def despite_lost_user(self, verdict: Verdict, check: Check, index: int | None) -> Verdict:
        """The verdict on a turn or on all of them, or `unknown` if what was never said could change it."""
        stops = self._conversation.stops
        is_cut_short = any(stop.is_ours and index in (None, turn) for turn, stop in stops.items())
        if not is_cut_short or verdict.status not in DECIDED:
            return verdict
        if is_final(verdict, check) or check.scope() == "each turn":
            return verdict
        reason = joined(verdict.explanation, "But the simulated user did not finish the conversation.")
        return Verdict.explained(Status.UNKNOWN, reason, expected=verdict.expected)


def _done_with_a_repeat(sent: str, again: AskedAgain) -> Verdict:
    done, fact = f"Done after {sent}, but", quote(again.fact)
    if again.is_sure:
        return Verdict.of(False, f"{done} the agent asked again for {fact}, which it had been given.")
    reason = f"{done} two questions got {fact}. Either the agent forgot it, or one wanted something else."
    return Verdict.explained(Status.UNKNOWN, joined(reason, _ADD_A_FACT))


def _prefixed(sentence: str, verdict: Verdict) -> Verdict:
    return verdict.model_copy(update={"reason": f"{sentence.strip()} {verdict.reason}"})
