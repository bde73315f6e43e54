"""Finding agents in cloned folders, of either harness, and in solutions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

from turnproof.evidence.shapes import mapping, text
from turnproof.evidence.steps import short_name
from turnproof.formats.archives import Files
from turnproof.formats.files import decode_text, refusal
from turnproof.formats.studio.components import components, read_loose_yaml
from turnproof.formats.studio.definition import Definition
from turnproof.formats.yaml_json import Document
from turnproof.model.errors import BadInput

_CLONED = re.compile(r"(?P<folder>(?:.*/)?)(?P<stem>[^/]+)\.mcs\.ya?ml", re.I)
_CHILD = re.compile(r"(?:.*/)?agents/([^/]+)/")
_CONFIGURATION = re.compile(r"(?:.*/)?bots/([^/]+)/configuration\.json")
_UPLOADS = ("knowledge/files/", "capabilities/knowledge/files/")
_NOT_NEEDED = ("11", "12", "17", "19")
"""The types of entities, variables, triggers and tests."""


def read_definitions(files: Files) -> list[Definition]:
    """Every agent among the files. A component that cannot be read is left out, with a note."""
    return [*_cloned(files), *_exported(files)]


@contextmanager
def _noting(definition: Definition) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        definition.notes += error.problems


def _cloned(files: Files) -> Iterator[Definition]:
    found = list(filter(None, map(_CLONED.fullmatch, files.names)))
    roots = {each["folder"] for each in found if each["stem"] == "settings"}
    for folder in sorted((each["folder"] for each in found if each["stem"] == "agent"), key=len):
        if _root(folder, roots) is None:
            roots.add(folder)
    members = defaultdict(list)
    for each in found:
        members[_root(each[0], roots) or ""].append(each)
    for root, own in members.items():
        definition = Definition(folders=[root + folder for folder in _UPLOADS])
        for each in own:
            inner = each["folder"].removeprefix(root)
            child = _CHILD.match(inner)
            # What a child agent holds is out of the reach of the parent's own orchestrator.
            if not (child and each["stem"] != "agent") and inner not in _UPLOADS:
                with _noting(definition):
                    _add_file(definition, files, each[0], child[1] if child else each["stem"])
        definition.name = definition.name or root.rstrip("/").rpartition("/")[2] or "Agent"
        yield definition


def _root(name: str, roots: set[str]) -> str | None:
    """The nearest agent's folder around a file."""
    folders = (name[: slash.end()] for slash in reversed(list(re.finditer("^|/", name))))
    return next((folder for folder in folders if folder in roots), None)


def _add_file(definition: Definition, files: Files, name: str, stem: str) -> None:
    content = decode_text(files.read(name), name)
    data = mapping(read_loose_yaml(name, content))
    if stem == "settings" and "kind" not in data:
        definition.name = definition.name or text(data.get("displayName"))
        definition.add_settings(mapping(data.get("configuration")))
        return
    title, description = _metadata(data, content)
    is_whole = re.match(r"\w+\.(topic|action|agent|tool)\..", stem)
    key = short_name(stem) if is_whole else stem
    known = len(definition.topics)
    definition.add(data, title or key, key, description)
    if name.split("/")[-2:-1] == ["topics"] and len(definition.topics) == known:
        raise refusal(name, 'it is no topic, as its kind is not "AdaptiveDialog". Clone the agent again.')


def _metadata(data: dict[str, Any], content: str) -> tuple[str, str]:
    """A component's name and description, which older clones keep in their leading comments."""
    if metadata := mapping(data.get("mcs.metadata")):
        return text(metadata.get("componentName")), text(metadata.get("description")).strip()
    comments = [line[1:].strip() for line in takewhile(lambda line: line[:1] == "#", content.splitlines())]
    if not (comments and comments[0].startswith("Name:")):
        return "", ""
    return comments[0].removeprefix("Name:").strip(), "\n".join(comments[1:]).strip()


def _exported(files: Files) -> Iterator[Definition]:
    agents: defaultdict[str, Definition] = defaultdict(Definition)
    for component in components(files):
        definition = agents[component.agent]
        if component.is_active and component.type not in _NOT_NEEDED and not component.parent:
            with _noting(definition):
                key = short_name(component.schema_name)
                definition.add(component.definition(), component.name, key, component.description)
    for found in filter(None, map(_CONFIGURATION.fullmatch, files.names)):
        with _noting(agents[found[1]]):
            content = decode_text(files.read(found[0]), found[0])
            agents[found[1]].add_settings(mapping(Document(found[0], content, is_json=True).data))
    for schema_name, definition in agents.items():
        # An uploaded document is a component without a definition, so only its folder tells whose it is.
        prefix = f"botcomponents/{schema_name}."
        definition.folders = [
            name[: name.index("/filedata/") + len("/filedata/")]
            for name in files.names
            if "/filedata/" in name and (prefix in name or len(agents) == 1)
        ]
        definition.name = definition.name or schema_name
        yield definition
