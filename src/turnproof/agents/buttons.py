"""Pressing a button: finding the one that a turn means, and working out what a chat client would send.

A title reaches the buttons of the latest reply that offers it. If that reply has several, as a list with an
Approve on each row does, the turn's `which` chooses: by a text shown with the button, or by its place.
Without `which` nothing is sent, because the agent would act on a guess.

This follows the Adaptive Cards schema and its JavaScript renderer: a value is sent as text, an empty input is
not sent, and a toggle always has a value.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from turnproof.evidence.shapes import objects, text
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import CallError, Cause, Message, Reply
from turnproof.model.testset import Turn
from turnproof.model.text import count, folded, quote

Element = dict[str, Any]

_CARD_SUBMITS = ("Action.Submit", "Action.Execute")
_CHAT_ACTIONS = ("imBack", "postBack", "messageBack")
_PAYLOADS = ("data", "value")
_ACTIONS = ("actions", "buttons", "selectAction", "inlineAction", "tap", "choices")
_LONGEST_LABEL = 100


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


@dataclass(frozen=True, slots=True)
class CardInput:
    """One field of a card."""

    id: str
    label: str
    default: str
    required: bool
    value_on: str | None = None
    """For a toggle, the value that it has when it is on."""

    @classmethod
    def of(cls, element: dict[str, Any]) -> Self:
        """The input that an `Input.*` element describes."""
        name, default, value_on = text(element.get("id")), _as_text(element.get("value")), None
        if element.get("type") == "Input.Toggle":
            value_on = _as_text(element.get("valueOn")) or "true"
            if default != value_on:
                default = _as_text(element.get("valueOff")) or "false"
        label = text(element.get("label")) or text(element.get("title")) or name
        return cls(name, label, default, element.get("isRequired") is True, value_on)

    def value(self, filled_in: Mapping[str, Any]) -> Any:
        """What was filled in, or else its default. None if it is empty."""
        value = filled_in.get(self.id, self.default)
        return None if value == "" else value

    def is_missing(self, filled_in: Mapping[str, Any]) -> bool:
        """Whether it is required and empty. A required toggle must be on."""
        if not self.required:
            return False
        value = self.value(filled_in)
        if self.value_on is not None:
            return _as_text(value) != self.value_on
        return value is None


@dataclass(frozen=True, slots=True)
class Button:
    """Something to press. It sends either a text or data. Two are equal if pressing them does the same."""

    title: str = field(compare=False)
    sends: str | dict[str, Any]
    inputs: tuple[CardInput, ...] = ()
    """The inputs whose values it sends too."""
    card_inputs: frozenset[str] = field(default=frozenset(), compare=False)
    """The ids of all inputs on its card, whether it sends them or not."""
    source: object = field(default=None, compare=False)
    """The element or suggested action that it was read from."""
    parents: tuple[Element, ...] = field(default=(), compare=False)
    """The elements that hold it, outermost first."""

    def labels(self) -> list[str]:
        """The texts that are shown with it: those of the smallest part of its card that has any."""
        for parent in reversed(self.parents):
            if found := list(_texts(parent)):
                return found
        return []

    def has_label(self, label: str) -> bool:
        """Whether this text is shown with it."""
        return folded(label) in map(folded, self.labels())


def _children(element: Element, skipped: Sequence[str] = ()) -> Iterator[Element]:
    for key, value in element.items():
        if key not in _PAYLOADS and key not in skipped:
            yield from [value] if isinstance(value, dict) else objects(value)


def _texts(element: Element) -> Iterator[str]:
    if str(element.get("type")).startswith(("Input.", "Action.")):
        return
    words = [element.get(key) for key in ("title", "subtitle", "text")]
    words += [fact.get("value") for fact in objects(element.get("facts"))]
    yield from (text(each).strip() for each in words if text(each).strip())
    for child in _children(element, (*_ACTIONS, "facts")):
        yield from _texts(child)


def _elements(
    element: Element, parents: tuple[Element, ...] = ()
) -> Iterator[tuple[Element, tuple[Element, ...]]]:
    yield element, parents
    for child in _children(element):
        yield from _elements(child, (*parents, element))


def _show_cards(parents: Sequence[Element]) -> set[int]:
    """The `Action.ShowCard`s that must be open for an element to be seen."""
    return {id(parent) for parent in parents if parent.get("type") == "Action.ShowCard"}


def _sent_by_chat_action(title: str, value: Any) -> str | dict[str, Any]:
    return value if isinstance(value, dict) else str(value or title)


def _card_buttons(attachment: Element) -> Iterator[Button]:
    elements = list(_elements(attachment))
    inputs = [
        (CardInput.of(element), _show_cards(parents))
        for element, parents in elements
        if str(element.get("type")).startswith("Input.") and text(element.get("id"))
    ]
    ids = frozenset(each.id for each, _ in inputs)
    for element, parents in elements:
        kind, title, data = element.get("type"), element.get("title"), element.get("data")
        if not isinstance(title, str) or element.get("isEnabled") is False:
            continue
        associated: tuple[CardInput, ...] = ()
        if kind in _CHAT_ACTIONS:
            sends = _sent_by_chat_action(title, element.get("value") or element.get("text"))
        elif kind not in _CARD_SUBMITS:
            continue
        elif isinstance(data, str):
            sends = data or title
        else:
            sends = data if isinstance(data, dict) else {}
            if text(element.get("associatedInputs")).lower() != "none":
                # The inputs of its own card and of the cards around it, but not those of another ShowCard.
                opened = _show_cards(parents)
                associated = tuple(each for each, needed in inputs if needed <= opened)
        yield Button(title, sends, associated, ids, element, parents)


def buttons_of(message: Message, *, suggested: bool = True) -> list[Button]:
    """The card buttons and suggested actions that send something to the agent, in the order shown."""
    buttons = [button for attachment in message.attachments for button in _card_buttons(attachment)]
    if suggested:
        buttons += [
            Button(action.title, _sent_by_chat_action(action.title, action.value), source=action)
            for action in message.suggested_actions
            if action.type in _CHAT_ACTIONS
        ]
    return buttons


def buttons_by_title(replies: Sequence[Reply]) -> dict[str, list[Button]]:
    """The buttons by their case-folded title. Each title gets those of the latest reply that has it."""
    reached: dict[str, list[Button]] = {}
    for reply in replies:
        # A card stays on screen, but suggested actions vanish with the user's next message.
        for messages, suggested in ((reply.greeting, False), (reply.messages, reply is replies[-1])):
            offered: dict[str, list[Button]] = {}
            for message in messages:
                for button in buttons_of(message, suggested=suggested):
                    offered.setdefault(folded(button.title), []).append(button)
            reached |= offered
    return reached


def which_of(namesakes: Sequence[Button]) -> list[str | None]:
    """The `which` that picks each of the buttons of one title. None where it makes no difference.

    A text is preferred to a place, as it still finds its row when the agent lists them in another order.
    """
    if all(button == namesakes[0] for button in namesakes):
        return [None] * len(namesakes)
    labels = [button.labels() for button in namesakes]
    places: dict[str, set[int]] = {}
    for place, own in enumerate(labels):
        for label in own:
            places.setdefault(folded(label), set()).add(place)

    def tells_apart(label: str) -> bool:
        return len(places[folded(label)]) == 1 and len(label) <= _LONGEST_LABEL and not label.isdecimal()

    return [next(filter(tells_apart, own), str(place)) for place, own in enumerate(labels, 1)]


def find_button(turn: Turn, replies: Sequence[Reply]) -> tuple[Button, str | None]:
    """The button that a turn presses, and the best `which` for it. Raises `CallError` unless there is one."""
    assert turn.press is not None
    reached, title = buttons_by_title(replies), quote(turn.press)
    namesakes = reached.get(folded(turn.press))
    if not namesakes:
        titles = ", ".join(quote(buttons[0].title, 40) for buttons in reached.values()) or "none"
        raise CallError(Cause.NO_BUTTON, f"There is no button {title} to press. Offered: {titles}.")
    choices = list(zip(namesakes, which_of(namesakes), strict=True))
    if turn.which is None:
        found = choices
    elif turn.which.isdecimal():
        found = [each for place, each in enumerate(choices, 1) if str(place) == turn.which]
    else:
        found = [each for each in choices if each[0].has_label(turn.which)]
    if found and all(button == found[0][0] for button, _ in found):
        return found[0]
    names = ", ".join(quote(which, _LONGEST_LABEL) for _, which in choices if which)
    if found:
        message = f"{len(found)} buttons are titled {title}, so none was pressed."
        advice = joined(advise("Say `which`:"), f"{names}.")
        raise CallError(Cause.CHANNEL, joined(message, advice), code="ambiguous button")
    offered = names or f"{count(len(choices), 'button')} of that title"
    message = f"There is no button {title} for {quote(turn.which or '')} to press. Offered: {offered}."
    raise CallError(Cause.NO_BUTTON, message)


def _card_data(button: Button, filled_in: dict[str, Any]) -> dict[str, Any]:
    assert isinstance(button.sends, dict)
    if missing := [each for each in button.inputs if each.is_missing(filled_in)]:
        names = ", ".join(f"{quote(each.label, 60)} (`{each.id}`)" for each in missing)
        message = f"The button {quote(button.title)} was not pressed: its card requires {names}."
        raise CallError(Cause.CHANNEL, f"{message} Give the card's values with it.", code="required input")
    values = {each.id: value for each in button.inputs if (value := each.value(filled_in)) is not None}
    others = {key: value for key, value in filled_in.items() if key not in button.card_inputs}
    return button.sends | values | others


def pressed(turn: Turn, replies: Sequence[Reply]) -> Turn:
    """The ask or submit that a press amounts to."""
    button, _ = find_button(turn, replies)
    no_press = {"press": None, "which": None}
    if isinstance(button.sends, dict):
        return turn.model_copy(update=no_press | {"submit": _card_data(button, turn.submit or {})})
    if turn.submit:
        message = f"The button {quote(button.title)} sends only a text, so it cannot carry values."
        raise CallError(Cause.CHANNEL, joined(message, advise("Remove `submit`, or use it without `press`.")))
    return turn.model_copy(update=no_press | {"submit": None, "ask": button.sends})
