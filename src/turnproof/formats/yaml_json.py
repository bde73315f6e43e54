"""YAML and JSON documents, read so that every problem can name its line.

Data is built from the YAML parser's events. An unquoted `007` or `no` becomes a `Bare` string, so a text
field gets it as written. Nesting and the expansion of aliases are limited.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import BaseModel
from yaml import CSafeLoader, YAMLError, parse
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from turnproof.formats.files import TOO_MANY_CASES, refusal
from turnproof.formats.validation_messages import Place, explain
from turnproof.model.base import MAX_CASES, MAX_DEPTH, MAX_UNPACKED_BYTES, Bare
from turnproof.model.errors import BadInput, Problem
from turnproof.model.text import shorten

_TYPED = re.compile(r"true|True|TRUE|false|False|FALSE|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_TYPED_STARTS = "-0123456789tTfFnN~"
_NUMBER_SIGN = re.compile(r" (#\d\w{0,20})")
_LAST_DIGITS = re.compile(r"(?<![\w.])\d{1,3}\Z")
_THOUSANDS = re.compile(r"\d{3}(?!\d)")
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
# What a value costs in memory, at the least, once an alias to it is expanded.
_BYTES_A_VALUE = 64
_QUOTING_ADVICE = 'Check the indentation, and put quotes around a text that holds ": " or starts with a sign.'


class _Refused(Exception):
    def __init__(self, event: Any, message: str) -> None:
        super().__init__(message)
        self.line: int = event.start_mark.line + 1


def _continues_number(before: Any, event: Any, items: list[Any]) -> bool:
    """Whether YAML cut a list's item at a number's comma, as it does in `[1,000]`."""
    if not all(type(each) is ScalarEvent and not each.style for each in (before, event)):
        return False
    if event.start_mark.index != before.end_mark.index + 1:
        return False
    start, rest = _LAST_DIGITS.search(before.value), _THOUSANDS.match(event.value)
    if not (start and rest):
        return False
    is_first_comma = items[-1] == before.value
    if is_first_comma and len(start[0]) == len(rest[0]) and not rest[0].startswith("0"):
        number = f"{start[0]},{rest[0]}"
        advice = "Put quotes around one number, or a space after the comma between two."
        raise _Refused(event, f"{number} may be one keyword or two. {advice}")
    return True


class _Builder:
    """Builds plain data from the parser's events, far faster than the library's own constructor."""

    def __init__(self, text: str, lines: dict[Place, int] | None = None) -> None:
        self._events: Iterator[Any] = parse(text, CSafeLoader)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._lines = lines
        self._cuts = {found.start(): found[1] for found in _NUMBER_SIGN.finditer(text)}

    def document(self) -> Any:
        starts = (event for event in self._events if isinstance(event, DocumentStartEvent))
        data = self._value(next(self._events), ()) if next(starts, None) else None
        if second := next(starts, None):
            raise _Refused(second, "a second document starts here. Remove the --- line, or split the file.")
        return data

    def _value(self, event: Any, place: Place) -> Any:
        if self._lines is not None:
            self._lines.setdefault(place, event.start_mark.line + 1)
        kind, size_before = type(event), self._size
        if kind is ScalarEvent:
            value = event.value
            self._size += _BYTES_A_VALUE + len(value)
            if value[:1] in _TYPED_STARTS and event.implicit[0] and not event.style:
                if value in _NULLS:
                    value = None
                elif _TYPED.fullmatch(value):
                    value = Bare(value)
            if self._cuts and event.end_mark.index in self._cuts and not (event.style or type(value) is Bare):
                advice = 'Put quotes around it, or start a comment with "# ".'
                raise _Refused(event, f'YAML cuts the text at "{self._cuts[event.end_mark.index]}". {advice}')
        elif kind is AliasEvent:
            return self._alias(event)
        elif len(place) >= MAX_DEPTH:
            raise _Refused(event, f"the data is nested more than {MAX_DEPTH} deep.")
        else:
            self._size += _BYTES_A_VALUE
            value = self._list(place) if kind is SequenceStartEvent else self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _Refused(
                event, f"*{event.anchor} names no anchor. Put quotes around a text that starts with *."
            )
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > MAX_UNPACKED_BYTES:
            raise _Refused(event, f"the aliases expand to more than {MAX_UNPACKED_BYTES >> 20} MB.")
        return value

    def _list(self, place: Place) -> list[Any]:
        items: list[Any] = []
        of_keywords, last = "keywords" in place[-2:], None
        for event in self._events:
            if type(event) is SequenceEndEvent:
                break
            before, last = last, event
            if of_keywords and _continues_number(before, event, items):
                items[-1] = f"{items[-1]},{event.value}"
                continue
            if len(items) == MAX_CASES:
                other = f"a list holds at most {MAX_CASES:,} items. Shorten it."
                raise _Refused(event, TOO_MANY_CASES if place in ((), ("cases",)) else other)
            items.append(self._value(event, (*place, len(items))))
        return items

    def _mapping(self, place: Place) -> dict[str, Any]:
        pairs: dict[str, Any] = {}
        merges = False
        for event in self._events:
            if type(event) is not ScalarEvent:
                if type(event) is MappingEndEvent:
                    break
                raise _Refused(event, 'a key must be a text. Put quotes around a value such as "{{ask}}".')
            key = event.value
            if key in pairs:
                raise _Refused(event, f'"{key}" is given twice. Remove one, or start a new item with "- ".')
            if self._lines is not None and event.start_mark:
                self._lines[*place, key] = event.start_mark.line + 1
            pairs[key] = self._value(next(self._events), (*place, key))
            merges = merges or (key == "<<" and not event.style)
        if not merges:
            return pairs
        merged = pairs["<<"]
        bases = merged if isinstance(merged, list) else [merged]
        if all(isinstance(base, dict) for base in bases):
            del pairs["<<"]
            return {key: value for base in reversed(bases) for key, value in base.items()} | pairs
        return pairs


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'"{twice}" is given twice in one object. Remove one.')
    return data


class Document:
    """The data of a file, in which unquoted numbers and booleans are `Bare`, and the problems found in it."""

    def __init__(self, file: str, text: str, *, is_json: bool = False) -> None:
        self.file = file
        self.problems: list[Problem] = []
        self._text = text
        self._is_json = is_json
        self.data = self._parse_json() if is_json else self._parse_yaml()

    def _parse_yaml(self) -> Any:
        try:
            return _Builder(self._text).document()
        except _Refused as error:
            raise refusal(self.file, str(error), error.line) from None
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            fault = getattr(error, "problem", None) or shorten(str(error))
            message = f"not valid YAML: {fault}. {self._advice(fault, mark.line if mark else 0)}"
            raise refusal(self.file, message, mark.line + 1 if mark else None) from None

    def _advice(self, fault: str, index: int) -> str:
        if "depth" in fault:
            return f"Data may be nested at most {MAX_DEPTH} deep."
        lines = self._text.split("\n", index + 1)[max(index - 1, 0) : index + 1]
        if any(re.match(r" *\t", line) for line in lines):
            return "Indent with spaces, not tabs."
        if any(re.search("^ *\xa0|[:-]\xa0", line) for line in lines):
            return "This line or the one above has a no-break space, as text from a web page does. Retype it."
        return _QUOTING_ADVICE

    def _parse_json(self) -> Any:
        if sum(map(self._text.count, "{[,")) * _BYTES_A_VALUE > MAX_UNPACKED_BYTES:
            message = f"its data would take more than {MAX_UNPACKED_BYTES >> 20} MB. Split it."
            raise refusal(self.file, message)
        try:
            return json.loads(self._text, parse_int=Bare, parse_float=Bare, object_pairs_hook=_unique_keys)
        except json.JSONDecodeError as error:
            line, message = error.lineno, f"not valid JSON: {error.msg} at column {error.colno}."
        except RecursionError:
            line, message = None, f"the data is nested more than {MAX_DEPTH} deep."
        except ValueError as error:
            line, message = None, str(error)
        raise refusal(self.file, message, line)

    @cached_property
    def _lines(self) -> dict[Place, int]:
        # Only a file with a problem pays for this second reading. JSON is YAML but for tabs and surrogates.
        lines: dict[Place, int] = {}
        text = self._text.replace("\t", " ").replace("\\ud", "\\u0").replace("\\uD", "\\u0")
        with suppress(_Refused, YAMLError):
            _Builder(text if self._is_json else self._text, lines).document()
        return lines

    def report(self, place: Place, message: str) -> None:
        """Notes a problem on the line of a place, or of the nearest place around it."""
        line = next(
            (self._lines[place[:n]] for n in range(len(place), -1, -1) if place[:n] in self._lines), None
        )
        self.problems.append(Problem(self.file, line, message))

    def report_error(self, place: Place, error: ValueError, model: type[BaseModel] | None = None) -> None:
        """Notes each problem in an error from validating the data at a place."""
        for inner, message in explain(error, model):
            self.report((*place, *inner), message)

    def raise_problems(self) -> None:
        """Raises all that was noted, in the order of the file."""
        if self.problems:
            raise BadInput(sorted(dict.fromkeys(self.problems), key=lambda problem: problem.line or 0))
