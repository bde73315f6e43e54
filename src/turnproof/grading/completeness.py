"""What a verdict is worth when the reply behind it is not whole.

A check sees only what arrived, so `not_contains` would pass on a reply that never came. The rules here
prevent that once, for every check and every kind of agent, live or recorded:

- A turn with a fault is an error, and no check reads it. So is an empty turn, except that a check which
  asks whether the agent answered fails.
- A doubted turn is read, so that the reason says what was found, but its verdict is an error.
- A turn that ended at a tool call or a note of progress has no answer. The call can be checked, and a
  forbidden text fails. But words such as "Let me look up your 25 days" pass no check.
- A conversation that lost a non-critical turn is only a part. A verdict on it stands if it rests on something
  that was found. If it rests on something that is missing, it is an error.
"""

import re
from collections.abc import Iterable

from turnproof.checks.base import Check, Gap, Subject
from turnproof.model.advice import Advised, advise, joined
from turnproof.model.conversation import ENDED_AT_PROGRESS_NOTE, ENDED_AT_TOOL_CALL, Cause
from turnproof.model.grades import Status, Verdict

_EMPTY = Verdict(status=Status.ERROR, reason="The agent's reply is empty, so there is nothing to check.")
_UNPLACED = joined(
    "But that includes a later message which did not say what it answers.",
    advise("Give this turn a `wait`, or the agent an `end_marker`.", page="agent"),
)
_BEGINS_WITH_WORD = re.compile(r"[#*>\- ]*+[^\W_]")
"""Also in a heading, a list or bold type. Such a reply is known to show something without being parsed."""
_UNFINISHED = {
    ENDED_AT_TOOL_CALL: joined(
        "the turn ended at a tool call, with no answer after it.",
        advise(
            "Check the call with `tools`. "
            "To check the answer, let the tool run: give it a `result`, or ask for no approval.",
            page="agent",
        ),
    ),
    ENDED_AT_PROGRESS_NOTE: "the agent sent only notes of progress, with no answer after them.",
}


def is_whole_answer(turn: Subject) -> bool:
    """Whether none of the rules here applies to a turn, which is the usual case."""
    reply = turn.replies[0]
    return not (reply.fault or reply.doubt or reply.ended_by in _UNFINISHED) and _has_content(turn)


def obstacle_in(turn: Subject, check: Check | None) -> Verdict | None:
    """The verdict of a turn that has no answer for this check to read. None stands for no check."""
    reply = turn.replies[0]
    if reply.fault:
        if check and check.reads_fault(reply.fault.cause):
            return None
        status = Status.FAILED if reply.fault.cause == Cause.NO_BUTTON else Status.ERROR
        return Verdict.explained(status, reply.fault.explanation)
    ending = unfinished_ending(turn)
    if ending is None:
        return None if _has_content(turn) else _EMPTY
    if ending == ENDED_AT_TOOL_CALL and (check is None or check.reads_gap(Gap.TOOL_CALL)):
        return None
    # What was sent so far may hold something forbidden, which fails whatever would have followed.
    if _has_content(turn) and (check is None or check.looks_for() != "presence"):
        return None
    return Verdict.explained(Status.ERROR, joined("There is no reply to check:", _UNFINISHED[ending]))


def ends_at_expected_call(turn: Subject, checks: Iterable[Check]) -> bool:
    """Whether the turn ended at a tool call, and one of these checks tests the call."""
    if turn.replies[0].doubt or unfinished_ending(turn) != ENDED_AT_TOOL_CALL:
        return False
    return any(check.reads_gap(Gap.TOOL_CALL) for check in checks)


def may_fail_for(obstacle: Verdict, check: Check) -> bool:
    """Whether the obstacle is an empty reply, and the check is one that asks whether the agent answered."""
    return obstacle is _EMPTY and check.reads_gap(Gap.EMPTY)


def unfinished_ending(turn: Subject) -> str | None:
    """Where a turn without a fault ended, if that was before the agent's answer."""
    reply = turn.replies[0]
    if reply.fault:
        return None
    if reply.ended_by in _UNFINISHED:
        return reply.ended_by
    return ENDED_AT_TOOL_CALL if reply.evidence.tools and not _has_content(turn) else None


def _has_content(turn: Subject) -> bool:
    """Whether the user would see anything: words, a picture, a card or a button."""
    text = turn.text
    if _BEGINS_WITH_WORD.match(text) or any(
        sent.attachments or sent.suggested_actions for sent in turn.messages
    ):
        return True
    return bool(turn.reading.shown) or "![" in text or "<img" in text.lower()


def on_whole_turn(verdict: Verdict, check: Check, turn: Subject) -> Verdict:
    """The verdict, or an error if the rest of this turn could have changed it."""
    if verdict.status not in (Status.PASSED, Status.FAILED):
        return verdict
    if doubt := turn.replies[0].doubt:
        stands = verdict.status == Status.PASSED and check.reads_gap(Gap.DOUBT) and is_final(verdict, check)
        if not stands:
            return _as_error(verdict, Advised(doubt, turn.replies[0].advice))
    if (ending := unfinished_ending(turn)) and not is_final(verdict, check):
        # A test of which tool the agent picks ends at the call on purpose, so a wrong or slow pick fails.
        reads_call = check.reads_gap(Gap.TOOL_CALL) or check.reads_gap(Gap.EXPECTED_CALL)
        # What the turn took up to the call is known, so a check on that can pass too.
        is_measured = ending == ENDED_AT_TOOL_CALL and check.reads_gap(Gap.EXPECTED_CALL)
        if not (is_measured or (reads_call and verdict.status == Status.FAILED)):
            return _as_error(verdict, joined("But", _UNFINISHED[ending]))
    return verdict


def despite_lost_turn(verdict: Verdict, check: Check, number: int, lost: Verdict) -> Verdict:
    """The verdict on the rest of a conversation, or an error if the lost turn could have changed it."""
    if verdict.status not in (Status.PASSED, Status.FAILED) or is_final(verdict, check):
        return verdict
    return _as_error(verdict, joined(f"But turn {number} has no answer.", lost.explanation))


def despite_unplaced(passed: Verdict, with_unplaced: Verdict) -> Verdict:
    """A pass, or an error if the check does not pass with the messages that name no turn."""
    return passed if with_unplaced.status == Status.PASSED else _as_error(with_unplaced, _UNPLACED)


def is_final(verdict: Verdict, check: Check) -> bool:
    """Whether a pass or a failure rests on something that was found, which more of a reply cannot undo."""
    return check.looks_for() == ("presence" if verdict.status == Status.PASSED else "absence")


def _as_error(verdict: Verdict, why: str) -> Verdict:
    return Verdict.explained(Status.ERROR, joined(verdict.explanation, why), expected=verdict.expected)
