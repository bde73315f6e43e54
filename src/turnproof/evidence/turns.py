"""Splits a recorded conversation into turns, and matches those with the turns that were sent.

A transcript is a flat list of activities. `cut_into_turns` groups them by what the user did. `align` then
pairs those groups with a case's turns, skipping the events that the channel added, so that late evidence goes
to the right reply.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from turnproof.evidence.cards import SIGN_IN_ANSWERS
from turnproof.evidence.shapes import Activity, at, distinct, number, text
from turnproof.model.conversation import Reply
from turnproof.model.testset import Turn
from turnproof.model.text import folded

_SET_UP_EVENTS = ("startConversation", "pvaSetContext", "webchat/join", "tokens/response")


@dataclass(slots=True)
class RecordedTurn:
    """What the user did, which is None for the greeting, and the agent's activities in answer."""

    asked: Activity | None
    answers: list[Activity] = field(default_factory=list)


def moment_of(activity: Activity) -> datetime | None:
    """When it was sent. Transcripts count from the epoch; channels write ISO 8601."""
    milliseconds, stamp = number(activity.get("timestampMs")), activity.get("timestamp")
    seconds = milliseconds / 1000 if milliseconds else number(stamp)
    try:
        moment = datetime.fromtimestamp(seconds, UTC) if seconds else datetime.fromisoformat(text(stamp))
    except ValueError, OverflowError, OSError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def is_transcript(activities: Sequence[Activity]) -> bool:
    """Whether the platform wrote it: only its transcripts give roles as numbers."""
    return any(type(at(activity, "from", "role")) is int for activity in activities)


def _users(activities: Sequence[Activity]) -> list[bool]:
    """For each activity, whether the user sent it."""
    roles = [at(activity, "from", "role") for activity in activities]
    if "user" not in roles and 1 not in roles and "bot" in roles:
        # Direct Line echoes the user without a role. The agent's typing may lack one too.
        agents = [at(each, "from", "id") for each, role in zip(activities, roles, strict=True) if role]
        agent_ids = set(map(text, agents))
        return [
            not role and text(at(each, "from", "id")) not in agent_ids
            for each, role in zip(activities, roles, strict=True)
        ]
    spoken = [role for each, role in zip(activities, roles, strict=True) if each.get("type") == "message"]
    people = [bool(at(activity, "from", "aadObjectId")) for activity in activities]
    if spoken and all(role == 1 for role in spoken) and any(people):
        return people  # a connected agent's transcript gives both sides the user's role
    return [role in ("user", 1) for role in roles]


def _starts_turn(activity: Activity) -> bool:
    if activity.get("type") == "event":
        return activity.get("name") not in _SET_UP_EVENTS
    if activity.get("type") == "invoke":
        return activity.get("name") == "adaptiveCard/action"
    return activity.get("type") == "message"


def was_delivered(activity: Activity) -> bool:
    """Whether it reached the agent. The test pane also saves messages that it failed to send."""
    return text(at(activity, "channelData", "state")) != "send failed"


def cut_into_turns(activities: Sequence[Activity]) -> list[RecordedTurn]:
    """The greeting, then each turn. Order and `replyToId` decide, never the words, which may repeat."""
    first_copies = set(map(id, distinct(activities)))
    exchanges = [current := RecordedTurn(None)]
    by_id: dict[str, RecordedTurn] = {}
    for activity, from_user in zip(activities, _users(activities), strict=True):
        if not from_user:
            if id(activity) in first_copies:
                by_id.get(text(activity.get("replyToId")), current).answers.append(activity)
            continue
        if id(activity) not in first_copies and not _was_answered(by_id.get(text(activity.get("id")))):
            continue
        if _starts_turn(activity):
            exchanges.append(RecordedTurn(activity))
            if was_delivered(activity):
                current = exchanges[-1]
        elif activity.get("name") in SIGN_IN_ANSWERS:
            current.answers.append({"type": "invoke", "name": activity["name"]})  # without its token
        elif activity.get("name") == "startConversation" and len(exchanges) > 1:
            current = RecordedTurn(None)  # a greeting in mid-conversation answers no turn
        if identity := text(activity.get("id")):
            by_id[identity] = current
    # Teams may deliver a question twice. The copy is a turn only if the agent answered it too.
    return [each for each in exchanges if each.answers or not each.asked or id(each.asked) in first_copies]


def _was_answered(exchange: RecordedTurn | None) -> bool:
    return bool(exchange and exchange.answers)


def align(
    turns: Sequence[Turn], replies: Sequence[Reply], recorded: Sequence[RecordedTurn]
) -> list[RecordedTurn | None]:
    """The exchange of each turn that has a reply, or None where it is not certain which one that is.

    Turns are matched in order, so that each "yes" gets its own exchange.
    """
    remaining = deque(exchange for exchange in recorded if exchange.asked is not None)
    aligned: list[RecordedTurn | None] = []
    for turn, reply in zip(turns, replies, strict=False):
        while remaining and _comes_before(turn, remaining[0].asked or {}):
            remaining.popleft()
        if remaining and _is_of(turn, remaining[0].asked or {}):
            exchange = remaining.popleft()
            # A consent given on the user's behalf is a message of its own, but no turn.
            for _ in range(min(len(reply.consents), len(remaining))):
                exchange.answers += remaining.popleft().answers
            aligned.append(exchange)
        elif reply.fault:
            aligned.append(None)  # it may never have been delivered
        elif turn.event:
            # What answered the event cannot be told from what answered the turn before it.
            aligned[-1:] = [None] * (2 if aligned else 1)
        else:
            return [None] * len(replies)
    # A message that is left over may be the one that a turn really sent.
    left_over = any((exchange.asked or {}).get("type") == "message" for exchange in remaining)
    return [None] * len(replies) if left_over else aligned


def _comes_before(turn: Turn, asked: Activity) -> bool:
    """Whether it is an event that the channel added, or a consent that was given during a greeting."""
    if asked.get("type") == "event":
        return turn.event is None
    return turn.ask is not None and bool(asked.get("value")) and not asked.get("text")


def _is_of(turn: Turn, asked: Activity) -> bool:
    if turn.event or asked.get("type") == "event":
        return turn.event is not None and asked.get("name") == turn.event.name
    # Telemetry omits the text unless it is told to log it, and a press sends what its button holds.
    said = folded(text(asked.get("text")))
    return not said or turn.press is not None or said == folded(turn.ask or "")
