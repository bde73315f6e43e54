"""Validation errors in words that say what to change."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from turnproof.model.advice import reworded
from turnproof.model.errors import suggest
from turnproof.model.text import shorten

Place = tuple[str | int, ...]


def explain(error: ValueError, model: type[BaseModel] | None = None) -> list[tuple[Place, str]]:
    """Each problem in an error, with its place in the data, in plain words."""
    if not isinstance(error, ValidationError):
        return [((), _sentence(str(error)))]
    by_place: dict[Place, str] = {}
    for detail in error.errors(include_url=False):
        # A union reports once for each of its members, under the member's type name.
        place = tuple(step for step in detail["loc"] if not _names_a_type(step, detail))
        by_place.setdefault(place, _sentence(_wording(detail, place, model)))
    return list(by_place.items())


def _names_a_type(step: str | int, detail: ErrorDetails) -> bool:
    named = isinstance(step, str) and re.fullmatch(
        r"str|int|float|bool|callable|.*\[.*|constrained-\w+", step
    )
    return bool(named) and detail["type"] != "extra_forbidden"


def _wording(detail: ErrorDetails, place: Place, model: type[BaseModel] | None) -> str:
    key = next((step for step in reversed(place) if isinstance(step, str)), None)
    kind = detail["type"]
    if kind == "extra_forbidden":
        return f'unknown setting "{key}". {suggest(str(key), _fields_at(model, place[:-1])) if model else ""}'
    if kind == "missing":
        return f'"{key}" is missing. Add it'
    if kind == "value_error":
        message = detail["msg"].removeprefix("Value error, ")
        cause = detail.get("ctx", {}).get("error")
        return reworded(f"{key}: {message}" if place and place[-1] == key else message, cause)
    message = "Input should be keys with values" if kind in ("model_type", "dict_type") else detail["msg"]
    message = re.sub(r"^(Input|String|List) should", "should", message).replace(" after validation", "")
    message = message.replace("a valid string", "a text (in quotes, if it holds a colon or brackets)")
    if kind.endswith("too_long"):
        return f"{key or 'this'} {message}. Shorten it"
    shown = "" if _is_secret(place) else f" (found: {_shown(detail['input'])})"
    return f"{key or 'this'} {message.partition(', unable')[0]}{shown}"


def _is_secret(place: Place) -> bool:
    return any(re.search("secret|token|key|header|password", str(step), re.I) for step in place)


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "keys with values"
    return "nothing" if value is None else f'"{shorten(str(value), 60)}"'


def _fields_at(model: type[BaseModel], place: Place) -> Iterable[str]:
    for step in place:
        if isinstance(step, str) and step in model.model_fields:
            model = next(_models_in(model.model_fields[step].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in getattr(annotation, "__args__", ()):
        yield from _models_in(argument)


def _sentence(text: str) -> str:
    words = text.strip()
    return reworded(words if words.endswith((".", "?")) else words + ".", text)
