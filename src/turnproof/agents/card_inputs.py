"""The inputs of an Adaptive Card, and the values that a button sends of them.

This follows the Adaptive Cards schema and its JavaScript renderer: a value is sent as text, an empty input is
not sent, and a toggle always has a value.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from turnproof.evidence.shapes import text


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

    def value(self, entered: Mapping[str, Any]) -> Any:
        """What was entered in it, or else its default. None if it is empty."""
        value = entered.get(self.id, self.default)
        return None if value == "" else value

    def is_missing(self, entered: Mapping[str, Any]) -> bool:
        """Whether it is required and empty. A required toggle must be on."""
        if not self.required:
            return False
        value = self.value(entered)
        if self.value_on is not None:
            return _as_text(value) != self.value_on
        return value is None
