"""The components of the agents in a solution: topics, tools, knowledge, test sets and their cases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from defusedxml import DefusedXmlException, ElementTree

from turnproof.formats.archives import Files
from turnproof.formats.files import decode_text, refusal
from turnproof.formats.studio.loose_yaml import read_loose_yaml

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
