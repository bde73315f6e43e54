"""The limits that the `tools` check can put on calls: which, how many, and with what arguments.

Each function gives a `Breach` for every call that goes past a limit. A breach was seen, so it fails the check
even where other calls may be missing from the evidence. A name is matched loosely here, so that a doubtful
match does not let a call past its limit.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from turnproof.checks.base import Undecidable
from turnproof.checks.json_match import Matcher, compact
from turnproof.checks.naming import is_named, may_be_named, paired
from turnproof.model.base import Bare
from turnproof.model.evidence import ToolCall
from turnproof.model.grades import Status
from turnproof.model.text import count, quote, shorten

_NUMBER_OR_BOOLEAN = re.compile(r"true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,9})?")
_CONDITIONS = ("min", "max", "one_of", "matches")
_SECONDS_A_PATTERN = 1


class Breach(NamedTuple):
    """A limit that was passed, with the calls that passed it."""

    reason: str
    calls: Sequence[ToolCall]


def spelled(call: ToolCall) -> str:
    """A call with its arguments, as in `Refund(amount=20)`."""
    arguments = ", ".join(f"{key}={compact(value)}" for key, value in (call.arguments or {}).items())
    return shorten(call.name, 80) + (f"({shorten(arguments, 160)})" if arguments else "")


def loosely(data: Any) -> Any:
    """Parses texts such as "3" in the data, since some runtimes pass every argument as text."""
    if isinstance(data, dict):
        return {key: loosely(value) for key, value in data.items()}
    if isinstance(data, list):
        return [loosely(item) for item in data]
    return Bare(data).typed() if isinstance(data, str) and _NUMBER_OR_BOOLEAN.fullmatch(data) else data


def unwanted_calls(calls: Sequence[ToolCall], exactly: Sequence[str]) -> Iterator[Breach]:
    """The calls that are left over when each wanted name has taken one."""
    taken = _in_order(calls, exactly) or paired(calls, exactly)
    if extra := [call for index, call in enumerate(calls) if index not in taken]:
        more = f" and {len(extra) - 3} more" if len(extra) > 3 else ""
        yield Breach(
            f"{count(len(extra), 'call')} too many: {', '.join(map(spelled, extra[:3]))}{more}.", extra
        )


def _in_order(calls: Sequence[ToolCall], names: Sequence[str]) -> dict[int, str]:
    """A call for each name in the wanted order, if there is one. The others are then the ones to blame."""
    taken: dict[int, str] = {}
    for index, call in enumerate(calls):
        if len(taken) < len(names) and is_named(call, names[len(taken)]):
            taken[index] = names[len(taken)]
    return taken if len(taken) == len(names) else {}


def repeated_calls(calls: Sequence[ToolCall], times: Mapping[str, int]) -> Iterator[Breach]:
    """The tools that were called more often than wanted."""
    for name, wanted in times.items():
        made = [call for call in calls if may_be_named(call, name)]
        if len(made) > wanted:
            yield Breach(f"{quote(name)} was called {count(len(made), 'time')}, not {wanted}.", made[wanted:])


def calls_over(calls: Sequence[ToolCall], most: int | None) -> Iterator[Breach]:
    """The calls after the last that is allowed."""
    if most is not None and len(calls) > most:
        yield Breach(f"It made {count(len(calls), 'call')}, over the limit of {most}.", calls[most:])


def bad_arguments(calls: Sequence[ToolCall], every: Mapping[str, dict[str, Any]]) -> Iterator[Breach]:
    """For each tool, the calls that break its rules. Those whose arguments were not reported are skipped."""
    for name, rules in every.items():
        made = [call for call in calls if may_be_named(call, name) and call.arguments is not None]
        broken = [(call, why) for call in made if (why := _first_broken(rules, call.arguments, ""))]
        if broken:
            others = f" {len(broken)} of its calls break a rule." if len(broken) > 1 else ""
            yield Breach(
                f"{quote(name)} was called with {broken[0][1]}.{others}", [call for call, _ in broken]
            )


def _is_condition(rule: Any) -> bool:
    return isinstance(rule, dict) and not rule.keys().isdisjoint(_CONDITIONS)


def _first_broken(rules: dict[str, Any], given: Any, prefix: str) -> str | None:
    """What is wrong with the first argument that breaks its rule. A rule may reach into an object."""
    for key, rule in rules.items():
        if not isinstance(given, dict) or key not in given:
            return f"no {prefix}{key}"
        if isinstance(rule, dict) and not _is_condition(rule):
            if why := _first_broken(rule, given[key], f"{prefix}{key}."):
                return why
        elif why := _unmet(rule, given[key]):
            return f"{prefix}{key} {shorten(compact(given[key]), 80)}, {why}"
    return None


def _unmet(rule: Any, value: Any) -> str | None:
    if not _is_condition(rule):
        return None if _equal(rule, value) else f"not {shorten(compact(rule), 80)}"
    number = loosely(value)
    if ("min" in rule or "max" in rule) and not _is_number(number):
        return "which is not a number"
    if "min" in rule and number < loosely(rule["min"]):
        return f"under the minimum of {rule['min']}"
    if "max" in rule and number > loosely(rule["max"]):
        return f"over the maximum of {rule['max']}"
    if "one_of" in rule and not any(_equal(option, value) for option in rule["one_of"]):
        return f"which is not one of {shorten(compact(rule['one_of']), 120)}"
    if "matches" in rule and not _matches(rule["matches"], value):
        return f"which does not match {quote(rule['matches'], 80)}"
    return None


def _is_number(value: Any) -> bool:
    """NaN is none: it is neither under a minimum nor over a maximum."""
    return isinstance(value, int | float) and not isinstance(value, bool) and value == value


def _equal(wanted: Any, value: Any) -> bool:
    return Matcher(subset=False).difference(loosely(wanted), loosely(value)) is None


def _matches(pattern: str, value: Any) -> bool:
    if not (isinstance(value, str) or _is_number(value)):
        return False
    import regex  # slow to import, and few sets have a pattern here

    try:
        return regex.search(pattern, str(value), timeout=_SECONDS_A_PATTERN) is not None
    except TimeoutError:
        raise Undecidable(Status.ERROR, f"The pattern {quote(pattern)} timed out. Simplify it.") from None


def validate_rules(rules: dict[str, Any], place: str) -> None:
    """Raises `ValueError` for rules that are mistyped, or that no call could break or meet."""
    if not rules:
        raise ValueError(f"{place} needs arguments with their rules, as in {{amount: {{max: 100}}}}")
    for key, rule in rules.items():
        if _is_condition(rule):
            _validate_condition(rule, f"{place}.{key}")
        elif isinstance(rule, dict):
            validate_rules(rule, f"{place}.{key}")


def _validate_condition(rule: dict[str, Any], place: str) -> None:
    if unknown := rule.keys() - _CONDITIONS:
        raise ValueError(f'{place} has "{min(unknown)}". The rules are {", ".join(_CONDITIONS)}')
    bounds = [loosely(rule[key]) for key in ("min", "max") if key in rule]
    if not all(map(_is_number, bounds)) or bounds != sorted(bounds):
        raise ValueError(f"min and max of {place} must be numbers, and min no greater than max")
    if "one_of" in rule and not (isinstance(rule["one_of"], list) and rule["one_of"]):
        raise ValueError(f"one_of of {place} must be a list of values")
    if "matches" in rule:
        if not (isinstance(rule["matches"], str) and rule["matches"]):
            raise ValueError(f"matches of {place} must be a pattern, in quotes")
        import regex

        try:
            regex.compile(rule["matches"])
        except (regex.error, RecursionError) as error:
            raise ValueError(f"matches of {place} is not a regular expression: {error}") from None
