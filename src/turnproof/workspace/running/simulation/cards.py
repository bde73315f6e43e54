"""Using what a reply offers: choosing a button, and filling in a card's inputs as a chat client would."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from turnproof.agents.buttons import Button, CardInput, buttons_of, which_of
from turnproof.evidence.shapes import nested_objects, objects, text
from turnproof.judges.local.terms import fold
from turnproof.model.conversation import Reply
from turnproof.workspace.running.simulation import values
from turnproof.workspace.running.simulation.facts import Fact, spaced

ActionFields = dict[str, Any]
"""What the user does, spelled as in a set's file."""

_AGREES = re.compile(
    r"^\W*(?:yes|confirm|correct|ok|okay|submit|send|continue|next|proceed|go ahead|looks good|book|done|save"
    r"|that's (?:right|correct)|place order)\b"
)
_DISAGREES = re.compile(r"^\W*(?:no|change|edit|wrong|incorrect|not (?:right|correct|quite))\b")
_LEAVES = re.compile(r"^\W*(?:cancel|back|reset|clear|skip|discard|close|delete|start over)\b")


@dataclass(frozen=True, slots=True)
class Offer:
    """The buttons of one reply."""

    buttons: list[Button]

    @classmethod
    def of(cls, reply: Reply) -> Self:
        """Those of its cards, and its suggested actions."""
        return cls([button for message in reply.messages for button in buttons_of(message)])

    def press(self, button: Button, filled_in: dict[str, str] | None = None) -> ActionFields:
        """The action that presses one of them."""
        namesakes = [each for each in self.buttons if fold(each.title) == fold(button.title)]
        which = which_of(namesakes)[[each is button for each in namesakes].index(True)]
        action = {"press": button.title, "which": which, "submit": filled_in}
        return {name: value for name, value in action.items() if value}

    def giving(self, fact: Fact) -> Button | None:
        """The one button whose title is the fact's value, or else has it, as "Annual leave" has "annual"."""
        plain = [button for button in self.buttons if not button.inputs]
        found = [button for button in plain if values.is_same(button.title, fact.value)]
        if not found and fact.is_distinctive:
            found = [button for button in plain if values.holds(button.title, fact.value)]
        if not found:  # a list with the same button on each row
            found = [
                button for button in plain if button.has_label(fact.value) and _is_repeated(button, plain)
            ]
        return _only(found)

    def agreeing(self) -> Button | None:
        """The one button that says yes."""
        return _only([button for button in self.buttons if _AGREES.match(fold(button.title))])

    def disagreeing(self) -> Button | None:
        """The first button that says no without giving up."""
        return next((button for button in self.buttons if _DISAGREES.match(fold(button.title))), None)

    def submitting(self) -> list[Button]:
        """The buttons that may be meant for sending a card's inputs."""
        found = [button for button in self.buttons if button.inputs]
        found = [
            each
            for each in found
            if not (_LEAVES.match(fold(each.title)) or _DISAGREES.match(fold(each.title)))
        ]
        return [button for button in found if _AGREES.match(fold(button.title))] or found


def _only(buttons: Sequence[Button]) -> Button | None:
    return buttons[0] if buttons and all(button == buttons[0] for button in buttons) else None


def _is_repeated(button: Button, buttons: Sequence[Button]) -> bool:
    return sum(each.title == button.title for each in buttons) > 1


@dataclass(frozen=True, slots=True)
class FormField:
    """An input of a card, with what the user sees of it."""

    input: CardInput
    element: dict[str, Any]
    text_above: str

    def labels(self) -> list[str]:
        """The texts that may say what it is for, the surest first."""
        own = text(self.element.get("label")) or text(self.element.get("title"))
        labels = [own] if own else [self.text_above, text(self.element.get("placeholder"))]
        return [label for label in (*labels, spaced(self.input.id)) if label.strip()]

    def choices(self) -> list[dict[str, Any]]:
        """What its list offers, if it is one."""
        return objects(self.element.get("choices"))

    def value_for(self, fact: Fact) -> str | None:
        """What is sent when the fact is entered. None if the input cannot take it."""
        match self.element.get("type"):
            case "Input.ChoiceSet":
                several = self.element.get("isMultiSelect") is True
                chosen = [self._choice(each) for each in (fact.value.split(",") if several else [fact.value])]
                return ",".join(filter(None, chosen)) if all(chosen) else None
            case "Input.Toggle" if fact.kind == "yes or no":
                is_on = fold(fact.value) in values.YES
                return self.input.value_on if is_on else text(self.element.get("valueOff")) or "false"
            case "Input.Toggle":
                return None
            case "Input.Number":
                numbers = values.figures_in(fact.value, "number")
                return numbers.pop() if len(numbers) == 1 else None
            case "Input.Date":
                return values.iso_date(fact.value) or fact.value
            case "Input.Time":
                times = values.figures_in(fact.value, "time")
                return times.pop().zfill(5) if len(times) == 1 else fact.value
        return fact.value

    def is_faithful(self, fact: Fact) -> bool:
        """Whether a real client could send it. A date picker never sends a date without its year."""
        return self.element.get("type") != "Input.Date" or values.iso_date(fact.value) is not None

    def _choice(self, wanted: str) -> str | None:
        offered = [(str(each.get("title", "")), str(each.get("value", ""))) for each in self.choices()]
        found = [value for title, value in offered if values.is_same(title, wanted)]
        found = found or [value for _, value in offered if values.is_same(value, wanted)]
        found = found or [value for title, value in offered if values.holds(title, wanted)]
        return found[0] if len(found) == 1 else None


def fields_sent_by(button: Button) -> Iterator[FormField]:
    """The inputs whose values a button sends, in the order shown."""
    inputs = {each.id: each for each in button.inputs}
    above = {
        id(second): text(first.get("text"))
        for holder in nested_objects(button.parents[0])
        for key in ("body", "items")
        for first, second in zip(objects(holder.get(key)), objects(holder.get(key))[1:], strict=False)
    }
    for element in nested_objects(button.parents[0]):
        if text(element.get("type")).startswith("Input.") and text(element.get("id")) in inputs:
            yield FormField(inputs[element["id"]], element, above.get(id(element), ""))
