"""Pressing a button: finding it by its title, and working out what a chat client would send."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from turnproof.evidence.shapes import nested_objects, text
from turnproof.model.conversation import CallError, Cause, Message, Reply
from turnproof.model.testset import Turn
from turnproof.model.text import folded, quote

_CARD_SUBMITS = ("Action.Submit", "Action.Execute")
_CHAT_ACTIONS = ("imBack", "postBack", "messageBack")


@dataclass(frozen=True, slots=True)
class Button:
    """Something to press. It sends either a text or data."""

    title: str
    sends: str | dict[str, Any]


def _chat_button(title: str, value: Any) -> Button:
    return Button(title, value if isinstance(value, dict) else str(value or title))


def _card_buttons(attachment: dict[str, Any]) -> Iterator[Button]:
    parts = list(nested_objects(attachment))
    inputs = {
        part["id"]: part["value"]
        for part in parts
        if str(part.get("type")).startswith("Input.") and isinstance(part.get("id"), str) and "value" in part
    }
    for part in parts:
        title, data = part.get("title"), part.get("data")
        if not isinstance(title, str):
            continue
        if part.get("type") in _CHAT_ACTIONS:
            yield _chat_button(title, part.get("value") or part.get("text"))
        elif part.get("type") in _CARD_SUBMITS and isinstance(data, str):
            yield Button(title, data or title)
        elif part.get("type") in _CARD_SUBMITS:
            filled = {} if text(part.get("associatedInputs")).lower() == "none" else inputs
            yield Button(title, (data if isinstance(data, dict) else {}) | filled)


def buttons_of(message: Message) -> list[Button]:
    """The suggested actions and card buttons that send something to the agent."""
    actions = [action for action in message.suggested_actions if action.type in _CHAT_ACTIONS]
    on_cards = [button for attachment in message.attachments for button in _card_buttons(attachment)]
    return [_chat_button(action.title, action.value) for action in actions] + on_cards


def pressed(turn: Turn, replies: Sequence[Reply]) -> Turn:
    """The ask or submit that a press amounts to. The latest button of that title is the one pressed."""
    assert turn.press is not None
    messages = [message for reply in replies for message in (*reply.greeting, *reply.messages)]
    # A card stays on screen, but suggested actions vanish with the user's next message.
    stale = len(messages) - (len(replies[-1].messages) if replies else 0)
    offered = [
        button
        for index, message in enumerate(messages)
        for button in buttons_of(message if index >= stale else Message(attachments=message.attachments))
    ]
    for button in reversed(offered):
        if folded(button.title) == folded(turn.press):
            if isinstance(button.sends, str) and turn.submit:
                message = f"The button {quote(button.title)} sends only a text, so it cannot carry `submit`."
                raise CallError(Cause.CHANNEL, f"{message} Remove `submit`, or use it without `press`.")
            if isinstance(button.sends, str):
                return turn.model_copy(update={"press": None, "submit": None, "ask": button.sends})
            return turn.model_copy(update={"press": None, "submit": button.sends | (turn.submit or {})})
    titles = ", ".join(dict.fromkeys(quote(button.title, 40) for button in offered)) or "none"
    raise CallError(Cause.NO_BUTTON, f"There is no button {quote(turn.press)} to press. Offered: {titles}.")
