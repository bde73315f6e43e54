"""The places and values of a merge, as a person reads them."""

import json
from typing import Any

from pydantic_core import to_jsonable_python

from turnproof.model.merging import ACTION, ORDER, WHOLE_CASE, MergePlace
from turnproof.model.testset import Case, Turn

_LABELS = {
    ACTION: "question",
    WHOLE_CASE: "whole case",
    ORDER: "order of the cases",
    "expected": "expected response",
    "greet": "greeting",
    "turns": "conversation",
}


def field_label(place: MergePlace, case: Case | None = None) -> str:
    """Such as "expected response of turn 2". The turn is left out if the case has only one."""
    label = _LABELS.get(place.field, place.field)
    if place.turn is None or (case and len(case.turns) == 1):
        return label
    return f"{label} of turn {place.turn + 1}"


def value_text(place: MergePlace, value: Any) -> str:
    """All of a value, so that two which differ read differently. It is empty if nothing is set."""
    if place.field == ACTION:
        return _turn_text(Turn(**value))
    return _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, Case):
        return "\n".join([*_set_fields(value, {"id", "turns"}), _text(value.turns)])
    if isinstance(value, Turn):
        return _turn_text(value)
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_inline(item)}" for key, item in value.items())
    return _inline(value)


def _turn_text(turn: Turn) -> str:
    in_said = {"ask", "press", "which"} if turn.press else {"ask", "submit"}
    return "\n    ".join([turn.said, *_set_fields(turn, in_said)])


def _set_fields(part: Case | Turn, left_out: set[str]) -> list[str]:
    values = part.model_dump(exclude_defaults=True, exclude=left_out)
    return [f"{_LABELS.get(name, name).capitalize()}: {_inline(value)}" for name, value in values.items()]


def _inline(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(to_jsonable_python(value), ensure_ascii=False)
