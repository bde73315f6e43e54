"""The JSON Schema of a test set, from which editors complete and check a file."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from turnproof.checks.registry import CHECKS
from turnproof.formats.sets.reading import SHORT_FORM
from turnproof.formats.stamps import STAMP_KEY
from turnproof.model.testset import TestSet

_TEXT = {"type": ["string", "number", "boolean"]}
_CHECK = {"$ref": "#/$defs/Check"}
_ACTIONS = ("ask", "press", "submit", "event")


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
    turn["anyOf"] = [{"required": [action]} for action in _ACTIONS]
    own = {name: value for name, value in case["properties"].items() if name != "turns"}
    of_turn = {name: value for name, value in turn["properties"].items() if name in SHORT_FORM}
    short = turn | {"title": "Case", "description": "A case of one turn.", "properties": own | of_turn}
    definitions["Turn"] = {"anyOf": [turn, _TEXT]}
    definitions["Case"] = {"anyOf": [short, case, _TEXT]}
    test_set["properties"]["$schema"] = {"type": "string"}
    about_stamp = "The stored version that this file was exported from, which an update is merged against."
    test_set["properties"][STAMP_KEY] = {"type": "string", "description": about_stamp}
    return {**test_set, "title": "Turnproof test set", "required": ["cases"], "$defs": definitions}
