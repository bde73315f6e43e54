"""A value as the text of one control, and back."""

import json
import math
import re
from typing import Any

from turnproof.model.base import as_data
from turnproof.model.placeholders import PLACEHOLDER
from turnproof.web.authoring.forms.fields import Field

_NO_RATE = "none"


def as_text(field: Field, value: Any) -> str:
    """The value as the browser will send it back if nobody touches it."""
    text = re.sub(r"\r\n?", "\n", _written(field, value)).replace("\0", "\ufffd")
    return text if field.kind in ("prose", "lines", "pairs", "json") else text.replace("\n", " ")


def _written(field: Field, value: Any) -> str:
    if value is None:
        return ""
    if field.kind in ("words", "lines") and isinstance(value, list):
        empty = _NO_RATE if field.key == "rate" else ""
        return (", " if field.kind == "words" else "\n").join(map(str, value)) or empty
    if field.kind == "pairs" and isinstance(value, dict) and value:
        lines = "\n".join(f"{name}: {item}" for name, item in value.items())
        if not lines.startswith("{") and _pairs(lines) == value:
            return lines
    if field.kind in ("pairs", "json") or isinstance(value, bool):
        return json.dumps(value, ensure_ascii=False, indent=2)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_value(field: Field, text: str) -> Any:
    """What was typed, or None if nothing was. Raises `ValueError`, in words for whoever typed it."""
    trimmed = text.strip()
    if not trimmed:
        return None
    if field.key == "rate" and trimmed.lower() == _NO_RATE:
        return []
    match field.kind:
        case "prose":
            return text.strip("\n")
        case "number":
            return trimmed if PLACEHOLDER.fullmatch(trimmed) else _number(trimmed)
        case "words" | "lines":
            items = trimmed.split("," if field.kind == "words" else "\n")
            return [item.strip() for item in items if item.strip()]
        case "pairs" if not trimmed.startswith("{"):
            if (pairs := _pairs(trimmed)) is None:
                raise ValueError("Write one on each line, as Name: value, and each name once.")
            return pairs
        case "pairs" | "json":
            return _json(trimmed)
    return trimmed


def _pairs(text: str) -> dict[str, str] | None:
    lines = [line.partition(":") for line in text.split("\n") if line.strip()]
    pairs = {name.strip(): value.strip() for name, colon, value in lines if colon and name.strip()}
    return pairs if len(pairs) == len(lines) else None


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("Enter a number, such as 10 or 2.5.")
    return int(number) if number.is_integer() else number


def _json(text: str) -> Any:
    def refuse(word: str) -> None:
        raise ValueError(f"JSON has no {word}. Put it in quotes.")

    try:
        return as_data(json.loads(text, parse_constant=refuse))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"This is not JSON: {error.msg.lower()} ({place}). A text needs quotes.") from None
    except RecursionError:
        raise ValueError("The data is nested too deep.") from None
