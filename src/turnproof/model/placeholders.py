"""Filling `{{name}}` in a case, with a value from a row of `each` or from a `capture`.

Only a name that the case defines is filled, so other braces stay text. A value is data: each text is scanned
once, so braces in a value are never filled, and a value is escaped where it stands in a pattern.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

if TYPE_CHECKING:
    from turnproof.model.testset import Case, CheckSpec, Turn

PLACEHOLDER = re.compile(r"\{\{([^{}\n]{1,100})\}\}")
Values = Mapping[str, str]

_PATTERN_KEYS = ("matches", "not_matches")
"""Within a check, the keys below which a text is a regular expression."""
_NEVER_FILLED = {"attach", "capture", "vary"}
"""Of a turn's fields. A value that could choose a file to send would be more than data."""
GRADING_FIELDS = {"expected", "checks"}


def names_in(data: Any) -> Iterator[str]:
    """The name in each `{{name}}` of some data, whether or not it is defined."""
    if isinstance(data, str):
        if "{{" in data:
            yield from map(str.strip, PLACEHOLDER.findall(data))
    elif isinstance(data, BaseModel):
        yield from names_in([value for field, value in data if field not in _NEVER_FILLED])
    elif isinstance(data, dict):
        yield from names_in([*data, *data.values()])
    elif isinstance(data, list):
        for item in data:
            yield from names_in(item)


def filled_text(text: str, values: Values, *, is_pattern: bool = False) -> str:
    """A text with its placeholders filled.

    >>> filled_text("Cancel {{ref}} for {{user}}", {"ref": "LV-7"})
    'Cancel LV-7 for {{user}}'
    """

    def value_of(found: re.Match[str]) -> str:
        value = values.get(found[1].strip())
        if value is None:
            return found[0]
        return re.escape(value) if is_pattern else value

    return PLACEHOLDER.sub(value_of, text) if "{{" in text else text


def filled(data: Any, values: Values) -> Any:
    """Plain data with every text in it filled."""
    if isinstance(data, str):
        return filled_text(data, values)
    if isinstance(data, dict):
        return {filled_text(key, values): filled(item, values) for key, item in data.items()}
    if isinstance(data, list):
        return [filled(item, values) for item in data]
    return data


def filled_checks(data: Any, values: Values, *, is_pattern: bool = False) -> Any:
    """A check or a list of checks, filled."""
    if isinstance(data, str):
        return filled_text(data, values, is_pattern=is_pattern)
    if isinstance(data, list):
        return [filled_checks(item, values, is_pattern=is_pattern) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        filled_text(key, values): filled_checks(item, values, is_pattern=is_pattern or key in _PATTERN_KEYS)
        for key, item in data.items()
    }


def expects_a_pattern(checks: Iterable[CheckSpec]) -> bool:
    """Whether one of these checks takes the expected response as its regular expression."""
    for spec in checks:
        name, options = (spec, {}) if isinstance(spec, str) else next(iter(spec.items()))
        if name in _PATTERN_KEYS and isinstance(options, dict) and not options.get("text"):
            return True
    return False


def filled_turn(fields: dict[str, Any], values: Values, other_checks: Iterable[CheckSpec]) -> dict[str, Any]:
    """Some fields of a turn, as plain data, filled. The `other_checks` are those of its case and set."""
    result = {}
    for field, value in fields.items():
        if field == "checks":
            result[field] = filled_checks(value, values)
        elif field == "simulate":
            result[field] = {
                key: (filled_checks if key == "until" else filled)(item, values)
                for key, item in value.items()
            }
        elif field == "expected":
            is_pattern = expects_a_pattern([*fields.get("checks", ()), *other_checks])
            result[field] = filled_text(value, values, is_pattern=is_pattern)
        else:
            result[field] = value if field in _NEVER_FILLED else filled(value, values)
    return result


def names_sent(turn: Turn) -> set[str]:
    """The names in what a turn sends, as opposed to what grades it."""
    unsent = _NEVER_FILLED | GRADING_FIELDS | {"name"}
    return set(names_in([value for field, value in turn if field not in unsent]))


def names_used(case: Case) -> list[str]:
    """The name in each placeholder of a case, as often as it occurs."""
    return list(
        names_in([case.name, case.tags, case.source, case.profile, case.variables, case.turns, case.checks])
    )


def slips(used: Iterable[str], defined: Collection[str]) -> dict[str, str]:
    """Each name that is not defined and is close to one that is, with that one."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in defined}
    found = {}
    for name in dict.fromkeys(used):
        if name not in defined and (near := get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.65)):
            found[name] = by_folded[near[0]]
    return found


def slip_warning(name: str, meant: str) -> str:
    """What to say of a name that looks like a slip."""
    return "{{" + name + "}} is not defined, so it stays as text. Did you mean {{" + meant + "}}?"
