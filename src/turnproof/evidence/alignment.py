"""Finding the turns that we sent in a record that the platform made."""

from collections import deque
from collections.abc import Sequence

from turnproof.evidence.shapes import Activity, text
from turnproof.evidence.turns import RecordedTurn
from turnproof.model.conversation import Reply
from turnproof.model.testset import Turn
from turnproof.model.text import folded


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
