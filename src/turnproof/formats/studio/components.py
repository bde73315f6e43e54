"""The components of the agents in a solution: topics, tools, knowledge, test sets and their cases.

A component's definition looks like YAML, but Studio leaves texts unquoted that YAML would misread.
`read_loose_yaml` adds the missing quotes line by line, and then uses the ordinary parser.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from defusedxml import DefusedXmlException, ElementTree

from turnproof.formats.archives import Files
from turnproof.formats.files import decode_text, refusal
from turnproof.formats.yaml_json import Document
from turnproof.model.errors import BadInput

_ENTRY = re.compile(r"(?P<lead> *(?:- +)*)(?:(?P<key>[\w.$@/-]+): +)?(?P<value>.*)")
_BLOCK = re.compile(r"[|>][-+\d]{0,2}")
_OPENS_MAPPING = re.compile(r"[\w.$@/-]+:")
_HASH = re.compile(r"(?<!\s)\s+#")
_NO_PROSE = re.compile(r"[|>][-+\d]{0,2}|-?[\d.]+|true|false|\[[^\]]*\]|\{[^:}]*:.*\}|=.*|[^\W_]+[._]\w\S*")
_NAME = re.compile(r"[A-Z]*+[a-z\d]++[A-Z_.]\S*|\S+:")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")
_DESCRIPTOR = re.compile(r"((?:.*/)?botcomponents/([^/]+)/)botcomponent\.xml")


@dataclass(frozen=True, slots=True)
class Component:
    """One component, as its descriptor has it."""

    schema_name: str
    name: str
    description: str
    type: str
    """9 is a topic or tool, 15 the instructions, 16 a knowledge source, 19 a test set or case."""
    agent: str
    parent: str
    is_active: bool
    files: Files
    folder: str

    @property
    def file(self) -> str:
        """Where its definition is, for a message."""
        return f"{self.files.file}/{self.folder}data"

    def definition(self) -> dict[str, Any]:
        """Its YAML. Raises `BadInput` if that cannot be read."""
        data = read_loose_yaml(self.file, decode_text(self.files.read(f"{self.folder}data"), self.file))
        return data if isinstance(data, dict) else {}


def components(files: Files) -> Iterator[Component]:
    """Every component that has a definition."""
    names = set(files.names)
    for found in filter(None, map(_DESCRIPTOR.fullmatch, files.names)):
        if f"{found[1]}data" not in names or found[0].startswith("__MACOSX/"):
            continue
        try:
            root = ElementTree.fromstring(files.read(found[0]))
        except (ElementTree.ParseError, DefusedXmlException) as error:
            message = f"not valid XML: {error}. Export the solution again."
            raise refusal(f"{files.file}/{found[0]}", message) from None
        yield Component(
            schema_name=root.get("schemaname") or found[2],
            name=root.findtext("name", "").strip() or found[2],
            description=root.findtext("description", "").strip(),
            type=root.findtext("componenttype", "").strip(),
            agent=root.findtext("parentbotid/schemaname", "").strip(),
            parent=root.findtext("parentbotcomponentid/schemaname", "").strip(),
            is_active=root.findtext("statecode", "0").strip() == "0",
            files=files,
            folder=found[1],
        )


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
        value = _without_comment(entry["key"], entry["value"], file, index + 1)
        block_indent = None
        if _BLOCK.fullmatch(value):
            block_indent = len(entry["lead"]) if entry["key"] else indent
        elif _needs_quotes(value, has_key=bool(entry["key"])):
            lines[index] = line[: entry.start("value")] + json.dumps(value, ensure_ascii=False)
    return Document(file, "\n".join(lines)).data


def _without_comment(key: str | None, value: str, file: str, line: int) -> str:
    """The value less a comment. In an unquoted text, "#" may also be a number sign, as in "order #123"."""
    if value[:1] in "\"'#":
        return value
    for found in islice(_HASH.finditer(value), 20):
        head, rest = value[: found.start()], value[found.end() :]
        if head.count('"') % 2:
            continue
        if key == "kind" or _NO_PROSE.fullmatch(head):
            return head
        if not rest.startswith(" ") or rest[1:2].isdigit():
            continue
        if key == "id" or len(found[0]) > 2 or _NAME.fullmatch(head) or head.endswith((".", "?", "!")):
            return head
        message = (
            'it is unclear whether "#" starts a comment. Put quotes around the text, with or without it.'
        )
        raise refusal(file, message, line)
    return value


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
