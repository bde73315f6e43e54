"""The fields of a form, from the JSON Schema of the settings that it fills in.

No form is written by hand. A setting's type decides its control, and its name and description give its label
and advice, so a plugin's check or agent kind gets a form too.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel

from turnproof.agents.base import Agent
from turnproof.checks.base import Check
from turnproof.model.plugins import FormHints
from turnproof.net.secrets import MASK, public_settings
from turnproof.web.authoring.forms import wording

Kind = Literal[
    "text", "prose", "secret", "number", "words", "lines", "pairs", "json", "choice",
    "flag", "ticks", "group", "series", "items", "checks", "files",
]  # fmt: skip
Schema = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Field:
    """One setting, as a person meets it."""

    key: str
    kind: Kind
    label: str
    help: str = ""
    default: Any = None
    required: bool = False
    common: bool = False
    """Whether it stands in the open, rather than folded away."""
    options: tuple[tuple[str, str], ...] = ()
    offers: str | None = None
    """The page's list of names to choose from, such as `profiles`."""
    parts: tuple[Field, ...] = ()
    """The fields of a group or a series, or of each of the items."""
    when: tuple[str, ...] = ()
    """The key of a neighbouring choice, then the values of it for which this field applies."""
    unless: str | None = None
    """The key of a neighbour which, if filled in, makes a required field optional."""


@cache
def fields_of(model: type[BaseModel]) -> tuple[Field, ...]:
    """A model's fields, the common ones first."""
    schema = model.model_json_schema()
    hints = model.traits.form if issubclass(model, Check | Agent) else wording.NO_HINTS
    main = model.main if issubclass(model, Check) else None
    return _fields(schema, schema.get("$defs", {}), hints, main)


def changed(fields: tuple[Field, ...], **changes: dict[str, Any] | None) -> tuple[Field, ...]:
    """The fields with some of them altered, or with None left out."""
    kept = (field for field in fields if changes.get(field.key, {}) is not None)
    return tuple(replace(field, **changes.get(field.key) or {}) for field in kept)


def _fields(
    schema: Schema, definitions: Schema, hints: FormHints = wording.NO_HINTS, main: str | None = None
) -> tuple[Field, ...]:
    owner, required = schema.get("title", ""), schema.get("required", [])
    first = [*hints.common, *wording.COMMON.get(owner, "").split(), *required, main]
    fields = [
        replace(_field(owner, key, spec, definitions, hints), required=key in required, common=key in first)
        for key, spec in schema.get("properties", {}).items()
    ]
    # What every agent has comes after what is particular to its kind.
    order = [*first, *(field.key for field in fields if field.key not in wording.LAST), *wording.LAST]
    return tuple(sorted(fields, key=lambda field: order.index(field.key)))


def _field(owner: str, key: str, spec: Schema, definitions: Schema, hints: FormHints) -> Field:
    members = [each for each in spec.get("anyOf", [spec]) if each.get("type") != "null"]
    shape: Schema = _resolved(members[0], definitions) if len(members) == 1 else {"type": "string"}
    item = _resolved(shape.get("items", {}), definitions)
    kind = _kind(key, shape, item, optional=len(members) < len(spec.get("anyOf", [])))
    label, advice = wording.of_field(
        owner, key, spec.get("description") or shape.get("description", ""), hints
    )
    values = ("true", "false") if shape.get("type") == "boolean" else shape.get("enum", item.get("enum", ()))
    parts = _fields(shape if kind == "group" else item, definitions)
    if kind == "series":
        names = [f"{label.removesuffix('s')} {n + 1}" for n in range(shape["maxItems"])]
        parts = tuple(
            Field(str(n), "prose", name, required=True, common=True) for n, name in enumerate(names)
        )
    return Field(
        key,
        kind,
        label,
        advice,
        spec.get("default"),
        options=tuple((str(value), wording.of_choice(str(value))) for value in values),
        offers=hints.offers.get(key) or wording.OFFERS.get(key),
        parts=parts,
    )


def _resolved(shape: Schema, definitions: Schema) -> Schema:
    found: Schema = definitions[shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape
    return found


def _kind(key: str, shape: Schema, item: Schema, *, optional: bool) -> Kind:
    match shape.get("type"):
        case "boolean":
            return "choice" if optional else "flag"
        case _ if "enum" in shape:
            return "choice"
        case "integer" | "number":
            return "number"
        case "string" if public_settings({key: "value"})[key] == MASK:
            return "secret"
        case "string":
            return "prose" if key in wording.PROSE else "text"
        case "array":
            return _list_kind(key, shape, item)
        case "object" if "properties" in shape:
            return "group"
    return "pairs" if key in wording.PAIRS else "json"


def _list_kind(key: str, shape: Schema, item: Schema) -> Kind:
    if key == "attach":
        return "files"
    if key in ("checks", "until"):
        return "checks"
    if "properties" in item or "enum" in item:
        return "ticks" if "enum" in item else "items"
    if item.get("type") != "string":
        return "json"
    if shape.get("minItems", 0) == shape.get("maxItems"):
        return "series"
    return "words" if key in wording.WORDS else "lines"
