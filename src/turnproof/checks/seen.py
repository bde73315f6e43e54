"""What the user sees of a reply: its text, and the words on its cards."""

from collections.abc import Sequence

from turnproof.model.conversation import Message
from turnproof.model.reading.messages import Reading


def seen_text(messages: Sequence[Message]) -> str:
    """The messages as text, with a paragraph for each line of a card."""
    return Reading(messages).written
