"""Copilot Studio's definitions, which look like YAML but leave values unquoted that YAML would not."""

import json
import re
from contextlib import suppress
from typing import Any

from turnproof.formats.documents import Document
from turnproof.model.errors import BadInput

_ENTRY = re.compile(r"(?P<lead> *(?:- +)*)(?:(?P<key>[\w.$@/-]+): +)?(?P<value>.*)")
_BLOCK = re.compile(r"[|>][-+\d]{0,2}")
_OPENS_MAPPING = re.compile(r"[\w.$@/-]+:")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")


def read_loose_yaml(file: str, text: str) -> Any:
    """The data of a definition, in which unquoted numbers and booleans are `Bare`. Raises `BadInput`."""
    lines = _UNPRINTABLE.sub("", text).replace("\r\n", "\n").split("\n")
    block_indent = None
    for index, line in enumerate(lines):
        indent = len(line) - len(line.lstrip(" "))
        if block_indent is not None and (indent > block_indent or not line.strip()):
            continue
        entry = _ENTRY.fullmatch(line.rstrip())
        if entry is None or not (entry["key"] or "-" in entry["lead"]):
            block_indent = None
            continue
        value = entry["value"]
        block_indent = (len(entry["lead"]) if entry["key"] else indent) if _BLOCK.fullmatch(value) else None
        if block_indent is None and _needs_quotes(value, has_key=bool(entry["key"])):
            lines[index] = line[: entry.start("value")] + json.dumps(value, ensure_ascii=False)
    return Document(file, "\n".join(lines)).data


def _needs_quotes(value: str, *, has_key: bool) -> bool:
    if not value or value[0] in "\"'#" or (not has_key and _OPENS_MAPPING.fullmatch(value)):
        return False
    if value[0] in "[{":
        # `{Topic.name} is ready` is a text, and `[a, b]` is a list.
        with suppress(BadInput):
            data = Document("", value).data
            return isinstance(data, dict) and bool(data) and ":" not in value
        return True
    return value[0] in "*&!%@`," or value.endswith(":") or ": " in value or " #" in value
