"""The shapes of what services sent, in a report that is safe to publish.

A value becomes the name of its type. A key can be private too, as where an agent lists salaries by person.
So nothing is copied on trust: a key, or a value that says what kind of thing an object is, is kept only if
each of its words is in `protocol_words.txt`. A field that a service has added or renamed usually still shows,
because it is made of the same words.
"""

import platform
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from pydantic_core import to_json

_KINDS = {
    *("type", "valueType", "contentType", "kind", "object", "role", "state", "status", "action", "code"),
    *("streamType", "streamResult", "finish_reason", "inputHint", "executionState", "channelId"),
}
_HAS_A_PROTOCOL_NAME = ("event", "trace", "invoke")
# Any character that is neither a letter nor a separator counts as a word, which no list holds.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^A-Za-z_.@$/+:-]")
_MOST_SHAPES = 50
_LONGEST_NAME = 80
_PARTS_OF_AN_AGENT = ("dataverse", "app_insights", "otlp", "connections", "evaluations")


@cache
def _vocabulary() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("protocol_words.txt").read_text(encoding="utf-8").split())


def _is_public(name: str) -> bool:
    words = _WORD.findall(name) if len(name) <= _LONGEST_NAME else []
    return bool(words) and all(word.lower() in _vocabulary() for word in words)


def _distinct(shapes: Iterable[Any]) -> list[Any]:
    return list({to_json(shape): shape for shape in shapes}.values())[:_MOST_SHAPES]


def shape_of(data: Any) -> Any:
    """JSON without its contents: `{"type": "message", "text": "Hi Ada"}` has the text `<text>`."""
    if isinstance(data, list):
        return _distinct(map(shape_of, data))
    if not isinstance(data, dict):
        types = {str: "<text>", bool: "<boolean>", int: "<number>", float: "<number>"}
        return "" if data == "" else types.get(type(data))
    shape: dict[str, Any] = {}
    others = []
    for key, value in data.items():
        says_kind = key in _KINDS or (key == "name" and data.get("type") in _HAS_A_PROTOCOL_NAME)
        if not _is_public(key):
            others.append(shape_of(value))
        elif says_kind and isinstance(value, str) and _is_public(value):
            shape[key] = value
        else:
            shape[key] = shape_of(value)
    return shape | {f"<key {number}>": each for number, each in enumerate(_distinct(others), 1)}


def shapes_of(received: Iterable[tuple[int | None, Any]]) -> list[Any]:
    """Each different document, in the order in which they first came."""
    return _distinct(
        ({"http_status": status} if status else {}) | {"body": shape_of(body)} for status, body in received
    )


def report_on(findings: Iterable[tuple[str, str, list[Any]]]) -> bytes:
    """From each finding's subject, status and shapes. Its message may quote a reply, so it is not taken."""
    checks = [
        {"subject": _without_name(subject), "status": status, "received": shapes}
        for subject, status, shapes in findings
    ]
    made_by = {"turnproof": version("turnproof"), "python": platform.python_version(), "system": sys.platform}
    return to_json(made_by | {"checks": checks}, indent=2) + b"\n"


def _without_name(subject: str) -> str:
    kind, part = subject.partition(" ")[0], subject.rpartition(", ")[2]
    if kind == "agent" and part in _PARTS_OF_AN_AGENT:
        return part
    return kind if kind in ("agent", "profile") else subject
