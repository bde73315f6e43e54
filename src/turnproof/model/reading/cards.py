"""The words of attachments: those that the user sees, and all that they hold. They may have any shape."""

from collections.abc import Iterator
from typing import Any

_WORDS = ("title", "subtitle", "text", "codeSnippet", "label", "altText", "price", "tax", "vat", "total")
_FIELDS = ("Input.Text", "Input.Number", "Input.Date", "Input.Time")
# Adaptive Cards first, then hero, thumbnail and receipt cards. What a button sends or reveals is not seen.
_PARTS = ("body", "columns", "cells", "items", "pages", "images", "choices", "actions", "buttons")
_LAYOUT = frozenset(
    ("$schema", "contentType", "type", "version", "size", "weight", "color", "style", "spacing", "width")
) | {"height", "fontType", "horizontalAlignment", "verticalContentAlignment", "wrap", "separator", "isSubtle"}
"""Settings that say how a card is drawn, in the format's own words and not the agent's."""
_PAYLOADS = ("data", "value")


def visible_lines(attachment: dict[str, Any]) -> Iterator[str]:
    """Each line of a card that is seen without pressing anything, in Markdown; or a file's name."""
    content = attachment.get("content", attachment)
    if isinstance(content, str):
        yield content
    else:
        yield from _lines(content)
    if isinstance(name := attachment.get("name"), str):
        yield name


def _lines(part: Any) -> Iterator[str]:
    if isinstance(part, list):
        for item in part:
            yield from _lines(item)
    elif isinstance(part, dict) and part.get("isVisible") is not False:
        yield from _own_words(part)
        for fact in _objects(part.get("facts")):
            title = str(fact.get("title") or fact.get("key") or "").rstrip(": ")
            yield f"{title}: {fact.get('value', '')}"
        for row in _objects(part.get("rows")):
            yield " | ".join(_lines(row))
        for key in _PARTS:
            yield from _lines(part.get(key))


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _own_words(part: dict[str, Any]) -> list[str]:
    if isinstance(runs := part.get("inlines"), list):
        return [_joined(runs)]
    # An input shows its value or else its placeholder, where a button or a choice only sends it.
    content = "placeholder" if part.get("value") in (None, "") else "value"
    shown = (*_WORDS, content) if part.get("type") in _FIELDS else _WORDS
    return [str(part[key]) for key in shown if isinstance(part.get(key), str | int | float)]


def _joined(runs: list[Any]) -> str:
    return "".join(str(run.get("text", "") if isinstance(run, dict) else run) for run in runs)


def all_values(attachment: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Every value with its key, seen or not. The names of fields count too, but for a card's own."""
    kind = f"{attachment.get('contentType')} {attachment.get('type')}".lower()
    is_card = "card" in kind or "'AdaptiveCard'" in repr(attachment.get("content"))
    for key, value in attachment.items():
        yield from _values(key, value, is_data=key == "content" and not is_card)


def _values(key: str, value: Any, *, is_data: bool) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        is_data = is_data or key in _PAYLOADS
        for name, item in value.items():
            if is_data:
                yield "", str(name)
            yield from _values(name, item, is_data=is_data)
    elif isinstance(value, list):
        for item in value:
            yield from _values("text" if key == "inlines" else key, item, is_data=is_data)
    elif value is not None and (is_data or not (key in _LAYOUT or isinstance(value, bool))):
        yield key, str(value)
