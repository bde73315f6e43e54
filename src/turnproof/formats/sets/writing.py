"""Writing a test set as YAML or JSON, and the JSON Schema of such a file.

A set is written in its shortest form, without defaults, and reads back unchanged. The schema lets editors
complete and check a file. It includes the short forms and every installed check.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema
from yaml import CSafeDumper, emit, events

from turnproof.checks.registry import CHECKS
from turnproof.formats.imported import STAMP_KEY, Stamp
from turnproof.formats.sets.reading import SHORT_FORM
from turnproof.model.attachments import WITH_CONTENT
from turnproof.model.testset import TestSet, case_ids
from turnproof.turns.actions import ACTION_KINDS

# What this or another reader of YAML could take for something other than a text.
_NOT_PLAIN = re.compile(
    r"|~|<<|=|null|true|false|yes|no|on|off|y|n|[-+]?\.(inf|nan)|[-+.]?\d[\d_.:+\-a-foxtz ]*", re.I
)
_OTHER_BREAKS = re.compile("[\r\x85\u2028\u2029]")
_CASE_ORDER = (
    "id",
    "name",
    "tags",
    "source",
    "known_issue",
    "skip",
    "profile",
    "greet",
    "variables",
    "each",
    "variant",
)
_LINE_WIDTH = 1_000_000
_TEXT = {"type": ["string", "number", "boolean"]}
_CHECK = {"$ref": "#/$defs/Check"}


def set_data(test_set: TestSet, stamp: Stamp | None = None) -> dict[str, Any]:
    """The set as plain data, without defaults and without the ids that would be derived anyway."""
    data = test_set.model_dump(mode="json", exclude_defaults=True, exclude={"cases"})
    if stamp:
        data[STAMP_KEY] = str(stamp)
    cases = zip(test_set.cases, _needed_ids(test_set), strict=True)
    data["cases"] = [
        _shortened(
            ({"id": identity} if identity else {})
            | case.model_dump(exclude_defaults=True, exclude={"id"}, context=WITH_CONTENT)
        )
        for case, identity in cases
    ]
    return data


def _needed_ids(test_set: TestSet) -> list[str | None]:
    cases, wanted = test_set.cases, case_ids(test_set.cases)
    derived = case_ids([case.model_copy(update={"id": None}) for case in cases])
    # An id that is kept differs from its own derived one, so it can only displace another that differs too.
    return [None if own == natural else own for own, natural in zip(wanted, derived, strict=True)]


def _shortened(case: dict[str, Any]) -> dict[str, Any]:
    turns = case["turns"]
    if len(turns) > 1 or "checks" in case or not SHORT_FORM.issuperset(turns[0]):
        return case
    return {key: case[key] for key in _CASE_ORDER if key in case} | dict(turns[0])


def write_json(test_set: TestSet, stamp: Stamp | None = None) -> Iterator[bytes]:
    """The set as JSON."""
    yield json.dumps(set_data(test_set, stamp), ensure_ascii=False, indent=2).encode() + b"\n"


def write_yaml(test_set: TestSet, stamp: Stamp | None = None) -> Iterator[bytes]:
    """The set as YAML."""
    start, end = [events.StreamStartEvent(), events.DocumentStartEvent()], events.DocumentEndEvent()
    # Emitting events is several times as fast as dumping, and lets each text choose its style.
    every = chain(start, _events(set_data(test_set, stamp)), [end, events.StreamEndEvent()])
    yield emit(every, Dumper=CSafeDumper, width=_LINE_WIDTH, allow_unicode=True).encode()


def _events(value: Any, key: str = "") -> Iterator[Any]:
    if isinstance(value, dict):
        yield events.MappingStartEvent(None, None, True, flow_style=False)
        for name, item in value.items():
            yield _scalar(name)
            yield from _events(item, name)
        yield events.MappingEndEvent()
    elif isinstance(value, list):
        is_short = key != "cases" and all(isinstance(item, str) and len(item) < 30 for item in value)
        yield events.SequenceStartEvent(None, None, True, flow_style=is_short and len(value) < 8)
        for item in value:
            yield from _events(item)
        yield events.SequenceEndEvent()
    else:
        yield _scalar(value)


def _scalar(value: Any) -> Any:
    if not isinstance(value, str):
        return events.ScalarEvent(None, None, (True, False), json.dumps(value))
    is_quoted = _NOT_PLAIN.fullmatch(value) or _OTHER_BREAKS.search(value)
    style = None
    if is_quoted:
        style = '"'
    elif "\n" in value:
        style = "|"
    return events.ScalarEvent(None, None, (True, True), str(value), style=style)


class _AsFilesAreRead(GenerateJsonSchema):
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | _TEXT

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        return {"anyOf": [inner, inner["items"]]} if inner.get("type") == "array" else inner

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def set_schema() -> dict[str, Any]:
    """The schema, with the short forms and every check that is installed."""
    kinds = {name: CHECKS[name] for name in CHECKS.names()}
    models = [(model, "validation") for model in (TestSet, *kinds.values())]
    references, schema = models_json_schema(models, schema_generator=_AsFilesAreRead)  # type: ignore[arg-type]
    definitions = schema["$defs"]
    bare, with_value = [], {}
    for name, kind in kinds.items():
        reference = references[kind, "validation"]
        options = definitions[reference["$ref"].rpartition("/")[2]]
        about = {"description": options.get("description", "")}
        main = [options["properties"][kind.main]] if kind.main else []
        # A check may read a plain text in a way of its own, as `meaning` does.
        texts = [{"type": "string"}] if "text" in options["properties"] else []
        with_value[name] = about | {"anyOf": [reference, *main, *texts]}
        bare += [] if options.get("required") else [about | {"const": name}]
    one_name = {"type": "object", "minProperties": 1, "maxProperties": 1, "additionalProperties": False}
    definitions["Check"] = {"anyOf": [*bare, one_name | {"properties": with_value}]}
    return {"$schema": "http://json-schema.org/draft-07/schema#", **_with_short_forms(definitions)}


def _with_short_forms(definitions: dict[str, Any]) -> dict[str, Any]:
    test_set, case, turn = definitions.pop("TestSet"), definitions["Case"], definitions["Turn"]
    for holder in (test_set, case, turn):
        about = holder["properties"]["checks"].get("description", "Checks on the reply.")
        holder["properties"]["checks"] = {
            "description": about,
            "anyOf": [{"type": "array", "items": _CHECK}, _CHECK],
        }
    until = definitions["Simulation"]["properties"]["until"]
    until["anyOf"] = [{"type": "array", "items": _CHECK}, _CHECK]
    turn["anyOf"] = [{"required": [action]} for action in ACTION_KINDS]
    own = {name: value for name, value in case["properties"].items() if name != "turns"}
    of_turn = {name: value for name, value in turn["properties"].items() if name in SHORT_FORM}
    short = turn | {"title": "Case", "description": "A case of one turn.", "properties": own | of_turn}
    case["properties"] |= {name: turn["properties"][name] for name in ("wordings", "vary")}
    definitions["Turn"] = {"anyOf": [turn, _TEXT]}
    definitions["Case"] = {"anyOf": [short, case, _TEXT]}
    test_set["properties"]["$schema"] = {"type": "string"}
    about_stamp = "The stored version that this file was exported from, which an update is merged against."
    test_set["properties"][STAMP_KEY] = {"type": "string", "description": about_stamp}
    return {**test_set, "title": "Turnproof test set", "required": ["cases"], "$defs": definitions}
