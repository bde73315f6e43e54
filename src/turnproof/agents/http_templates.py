"""The templates of an `http` agent's request, with placeholders such as `{{ask}}`."""

import json
import re
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any

from turnproof.model.errors import suggest

Filler = Callable[[Mapping[str, Any]], Any]

_PLACEHOLDER = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")
_NAMES = (
    "ask",
    "conversation_id",
    "history",
    "messages",
    "variables",
    "submit",
    "event",
    "token",
    "files",
    "file",
)


def placeholders(template: Any) -> set[str]:
    """The names that a template uses. An unknown one is an error."""
    names = {
        found.partition(".")[0] for found in _PLACEHOLDER.findall(json.dumps(template, ensure_ascii=False))
    }
    if unknown := names.difference(_NAMES):
        name = min(unknown)
        raise ValueError(f"unknown placeholder {{{{{name}}}}}. {suggest(name, _NAMES)}")
    return names


def _reader(path: str) -> Filler:
    name, _, key = path.partition(".")
    return (lambda values: (values[name] or {}).get(key)) if key else itemgetter(name)


def text_filler(template: str, escape: Callable[[str], str] = str) -> Filler:
    """Returns a function that fills in a text's placeholders. A value that is not text goes in as JSON."""
    first, *rest = _PLACEHOLDER.split(template)
    pieces = [(_reader(path), after) for path, after in zip(rest[::2], rest[1::2], strict=True)]

    def fill(values: Mapping[str, Any]) -> str:
        text = first
        for read, after in pieces:
            if (value := read(values)) is not None:
                text += escape(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            text += after
        return text

    return fill


def filler(template: Any) -> Filler:
    """Returns a function that fills in JSON data. A placeholder that stands alone keeps its value's type."""
    if isinstance(template, str):
        alone = _PLACEHOLDER.fullmatch(template)
        return _reader(alone[1]) if alone else text_filler(template)
    if isinstance(template, dict):
        by_key = [(key, filler(item)) for key, item in template.items()]
        return lambda values: {key: fill(values) for key, fill in by_key}
    if isinstance(template, list):
        items = list(map(filler, template))
        return lambda values: [fill(values) for fill in items]
    return lambda _values: template
