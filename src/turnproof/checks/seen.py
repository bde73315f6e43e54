"""What the user sees of a reply: its text, and the words on its cards."""

from collections.abc import Iterator, Sequence
from typing import Any

from turnproof.evidence.shapes import objects
from turnproof.model.conversation import Message
from turnproof.model.text import readable

_WORDS = ("title", "subtitle", "text", "label", "altText", "price", "total")
_FIELDS = ("Input.Text", "Input.Number", "Input.Date", "Input.Time")
# Adaptive Cards first, then hero, thumbnail and receipt cards. What a button sends or reveals is not seen.
_PARTS = ("body", "columns", "cells", "items", "pages", "images", "choices", "actions", "buttons")


def seen_text(messages: Sequence[Message]) -> str:
    """The messages as text, with a paragraph for each line of a card."""
    return "\n\n".join(filter(None, (readable(line) for message in messages for line in _lines(message))))


def _lines(message: Message) -> Iterator[str]:
    yield message.text
    for attachment in message.attachments:
        content = attachment.get("content", attachment)
        yield from [content] if isinstance(content, str) else _card_lines(content)
        if isinstance(name := attachment.get("name"), str):
            yield name


def _card_lines(part: Any) -> Iterator[str]:
    if isinstance(part, list):
        for item in part:
            yield from _card_lines(item)
    elif isinstance(part, dict) and part.get("isVisible") is not False:
        yield from _own_words(part)
        for fact in objects(part.get("facts")):
            yield f"{str(fact.get('title') or fact.get('key') or '').rstrip(': ')}: {fact.get('value', '')}"
        for row in objects(part.get("rows")):
            yield " | ".join(_card_lines(row))
        for key in _PARTS:
            yield from _card_lines(part.get(key))


def _own_words(part: dict[str, Any]) -> list[str]:
    if isinstance(runs := part.get("inlines"), list):
        return ["".join(str(run.get("text", "") if isinstance(run, dict) else run) for run in runs)]
    # An input shows its value, where a button or a choice only sends it.
    shown = (*_WORDS, "value") if part.get("type") in _FIELDS else _WORDS
    return [str(part[key]) for key in shown if isinstance(part.get(key), str | int | float)]
