"""Attachments as a few kinds of part to draw. Their JSON is untrusted, and may have any shape."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from turnproof.agents.buttons import CardInput
from turnproof.evidence.shapes import mapping, objects

_DEEPEST = 16
_LOOKS = ("weight", "size", "color", "style", "horizontalAlignment", "width")
_KNOWN_LOOKS = frozenset(
    {"bolder", "small", "medium", "large", "extralarge", "heading", "emphasis", "center", "right", "auto"}
    | {"good", "attention", "warning", "accent"}
)
_INPUT_TYPES = {"Input.Number": "number", "Input.Date": "date", "Input.Time": "time"}
Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class CardPart:
    """Something on a card. `kind` picks its markup in cards.html."""

    kind: str
    text: str = ""
    value: str = ""
    name: str = ""
    looks: str = ""
    parts: list[CardPart] = field(default_factory=list)
    required: bool = False
    source: Json | None = None
    """The element that a button is drawn from. Its title alone may not tell it from others."""


def card_parts(attachment: Json) -> list[CardPart]:
    """What to draw for an Adaptive Card, a hero card and its kin, or a file."""
    content = mapping(attachment.get("content"))
    if "adaptive" in _text(attachment, "contentType").lower() or content.get("type") == "AdaptiveCard":
        return _contents(content, 0)
    if attachment.get("type") == "AdaptiveCard":
        return _contents(attachment, 0)
    if not content:
        name = _text(attachment, "name", "contentType") or "unnamed"
        return [CardPart("unloaded", f"File: {name}", _text(attachment, "contentUrl"))]
    texts = (("title", "is-bolder is-medium"), ("subtitle", "is-subtle"), ("text", ""))
    return [
        *(_image(image, 0) for image in objects(content.get("images"))),
        *(CardPart("text", _text(content, key), looks=looks) for key, looks in texts if _text(content, key)),
        *([_facts(content, 0)] if content.get("facts") else []),
        *([_actions({"actions": content["buttons"]}, 0)] if content.get("buttons") else []),
    ]


def _text(element: Json, *keys: str) -> str:
    found = (element.get(key) for key in keys)
    return next((str(value) for value in found if isinstance(value, str | int | float) and value != ""), "")


def _looks(element: Json) -> str:
    looks = [look for key in _LOOKS if (look := _text(element, key).lower()) in _KNOWN_LOOKS]
    looks += [look for key, look in (("isSubtle", "subtle"), ("separator", "separated")) if element.get(key)]
    return " ".join(f"is-{look}" for look in looks)


def _part(element: Json, depth: int) -> CardPart:
    kind = _text(element, "type")
    draw = _input if kind.startswith("Input.") else _ELEMENTS.get(kind)
    if draw is None or depth > _DEEPEST:
        return CardPart("unloaded", f"{kind or 'Element'}: see the JSON")
    return draw(element, depth + 1)


def _visible(elements: Any) -> list[Json]:
    return [element for element in objects(elements) if element.get("isVisible") is not False]


def _contents(container: Json, depth: int) -> list[CardPart]:
    parts = [_part(element, depth) for element in _visible(container.get("body") or container.get("items"))]
    return [*parts, _actions(container, depth)] if container.get("actions") else parts


def _stack(element: Json, depth: int) -> CardPart:
    return CardPart("stack", looks=_looks(element), parts=_contents(element, depth))


def _columns(element: Json, depth: int) -> CardPart:
    columns = _visible(element.get("columns") or element.get("cells"))
    return CardPart("columns", looks=_looks(element), parts=[_stack(column, depth) for column in columns])


def _table(element: Json, depth: int) -> CardPart:
    return CardPart("stack", parts=[_columns(row, depth) for row in objects(element.get("rows"))])


def _text_block(element: Json, _: int) -> CardPart:
    return CardPart("text", _text(element, "text", "codeSnippet"), looks=_looks(element))


def _rich_text(element: Json, _: int) -> CardPart:
    inlines = element.get("inlines")
    runs = inlines if isinstance(inlines, list) else []
    return CardPart(
        "text", "".join(run if isinstance(run, str) else _text(mapping(run), "text") for run in runs)
    )


def _image(element: Json, _: int) -> CardPart:
    return CardPart(
        "unloaded", f"Image: {_text(element, 'altText', 'alt') or 'not loaded'}", _text(element, "url")
    )


def _images(element: Json, depth: int) -> CardPart:
    return CardPart("row", parts=[_image(image, depth) for image in objects(element.get("images"))])


def _facts(element: Json, _: int) -> CardPart:
    facts = objects(element.get("facts"))
    return CardPart(
        "facts", parts=[CardPart("fact", _text(f, "title", "key"), _text(f, "value")) for f in facts]
    )


def _input(element: Json, _: int) -> CardPart:
    kind, given = _text(element, "type"), CardInput.of(element)
    label = _text(element, "label", "title", "placeholder") or given.id or "Input"
    part = partial(CardPart, text=label, value=given.default, name=given.id, required=given.required)
    if kind == "Input.Toggle":
        on, off = given.value_on or "true", _text(element, "valueOff") or "false"
        return part("toggle", parts=[CardPart("", "Yes", on), CardPart("", "No", off)])
    if kind == "Input.ChoiceSet":
        choices = [
            CardPart("", _text(c, "title"), _text(c, "value")) for c in objects(element.get("choices"))
        ]
        kind = "multiple" if element.get("isMultiSelect") else "select"
        return part(kind, parts=choices)
    return part("input", looks=_INPUT_TYPES.get(kind, "text"))


def _actions(element: Json, depth: int) -> CardPart:
    return CardPart("row", parts=[_action(action, depth) for action in objects(element.get("actions"))])


def _action(action: Json, depth: int) -> CardPart:
    kind = _text(action, "type")
    title = _text(action, "title") or kind
    if kind in ("Action.OpenUrl", "openUrl"):
        return CardPart("link", title, _text(action, "url", "value"))
    if kind == "Action.ShowCard" and depth <= _DEEPEST:
        return CardPart("reveal", title, parts=_contents(mapping(action.get("card")), depth + 1))
    return CardPart("button", title, source=action)


_ELEMENTS: dict[str, Callable[[Json, int], CardPart]] = {
    "ActionSet": _actions,
    "CodeBlock": _text_block,
    "ColumnSet": _columns,
    "Container": _stack,
    "FactSet": _facts,
    "Image": _image,
    "ImageSet": _images,
    "RichTextBlock": _rich_text,
    "Table": _table,
    "TextBlock": _text_block,
}
