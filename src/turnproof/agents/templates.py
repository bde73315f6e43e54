"""`{{placeholders}}` in an HTTP agent's settings. What is filled in is never read as a template again."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from turnproof.model.errors import suggest

_PLACEHOLDER = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")
_NAMES = ("ask", "conversation_id", "history", "messages", "variables", "submit", "event", "token")


def placeholders(template: Any) -> set[str]:
    """The names that a template uses. An unknown one is an error."""
    names = {
        found.partition(".")[0] for found in _PLACEHOLDER.findall(json.dumps(template, ensure_ascii=False))
    }
    for name in names.difference(_NAMES):
        raise ValueError(f"unknown placeholder {{{{{name}}}}}. {suggest(name, _NAMES)}")
    return names


def _look_up(path: str, values: Mapping[str, Any]) -> Any:
    name, _, key = path.partition(".")
    return (values[name] or {}).get(key) if key else values[name]


def fill_text(template: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    """The text with its placeholders filled in. A value that is not text goes in as JSON."""

    def spelled(found: re.Match[str]) -> str:
        value = _look_up(found[1], values)
        if value is None:
            return ""
        return escape(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    return _PLACEHOLDER.sub(spelled, template) if "{{" in template else template


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """The data with its placeholders filled in. One that stands alone keeps its value's type."""
    if isinstance(template, str):
        alone = _PLACEHOLDER.fullmatch(template)
        return _look_up(alone[1], values) if alone else fill_text(template, values)
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    return template
