"""The check on a reply that is JSON data."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, NoReturn, Self

import jmespath
import jsonschema_rs
from jmespath.exceptions import JMESPathTypeError
from pydantic import AfterValidator, Field, model_validator
from pydantic_core import from_json

from turnproof.checks.base import CheckGroup, CheckTraits, MessageCheck, Scope, Subject
from turnproof.checks.json_match import JsonDifference, Matcher, compact
from turnproof.model.base import Json, JsonObject
from turnproof.model.grades import Verdict
from turnproof.model.json_path import JmesPath
from turnproof.model.plugins import FormHints
from turnproof.model.reading.asides import without_asides
from turnproof.model.text import quote, shorten

# A list of numbers is left out, because "[1]" among words is a citation mark.
_OPENING = re.compile(r'\{\s*+["}]|\[\s*+[{"]')
_MOST_OPENINGS = 200


def _refuse_to_fetch(address: str) -> NoReturn:
    raise ValueError("a $ref can only point within the schema")


@lru_cache(maxsize=64)
def _validator(schema: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(json.loads(schema), validate_formats=True, retriever=_refuse_to_fetch)


def _is_schema(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        _validator(compact(schema))
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"this is not a JSON Schema: {str(error).partition('\n')[0]}") from None
    return schema


class JsonReply(MessageCheck):
    """The reply is JSON, and fits a schema or has a given value."""

    traits = CheckTraits(
        group=CheckGroup.WANTED_WORDS,
        reads=("messages",),
        may_read_expected=False,
        form=FormHints(common=("path", "equals", "schema")),
    )
    main = "path"

    path: JmesPath | None = Field(
        None, description="A JMESPath expression, such as order.status. It must find something, or be true."
    )
    equals: Json = Field(None, description="The value that the reply, or what `path` finds, must have.")
    json_schema: Annotated[JsonObject, AfterValidator(_is_schema)] | None = Field(
        None, alias="schema", description="A JSON Schema that the whole reply must fit."
    )
    anywhere: bool = Field(False, description="The JSON may stand among other words, or in a code block.")

    @model_validator(mode="after")
    def _has_a_value_to_equal(self) -> Self:
        if self.equals is None and "equals" in self.model_fields_set:
            raise ValueError('equals has no value. To ask for null, write a path such as "note == `null`"')
        return self

    def scope(self) -> Scope:
        return "each turn"

    def grade(self, subject: Subject) -> Verdict:
        texts = ["\n\n".join(message.text for message in group) for group in self.groups(subject)]
        verdicts = [self._on_text(text) for text in texts]
        return next((verdict for verdict in verdicts if verdict.status == "passed"), verdicts[0])

    def _on_text(self, text: str) -> Verdict:
        try:
            documents = [_whole_json(text)]
        except ValueError as error:
            documents = list(_json_within(without_asides(text)))
            if not (documents and self.anywhere):
                hint = " It has JSON among other words, which `anywhere` allows." if documents else ""
                return Verdict.of(False, f"The reply {quote(text, 80)} is not JSON: {error}.{hint}")
        problems = [self._problem_with(document) for document in documents]
        if all(problems):
            return Verdict.of(False, f"{problems[0]}.")
        return Verdict.of(True, f"The JSON is as expected: {_shown(documents[problems.index(None)])}")

    def _problem_with(self, document: Any) -> str | None:
        if self.json_schema is not None:
            for error in _validator(compact(self.json_schema)).iter_errors(document):
                misfit = JsonDifference(tuple(error.instance_path), shorten(error.message))
                return f"The JSON does not fit the schema {misfit}"
        try:
            found = jmespath.search(self.path, document) if self.path else document
        except (JMESPathTypeError, TypeError) as error:
            return f"The JSON does not fit {self.path}: {shorten(str(error))}"
        if self.equals is not None:
            difference = Matcher(subset=False).difference(
                self.equals, found, (self.path,) if self.path else ()
            )
            return f"The JSON differs {difference}" if difference else None
        # As in JMESPath itself, the number 0 is something.
        if self.path and (found is False or found in (None, "", [], {})):
            return f"{self.path} gives {_shown(found)} in {_shown(document)}"
        return None


def _whole_json(text: str) -> Any:
    # The text as it came is tried first, since a value in it may look like reasoning or a comment.
    with suppress(ValueError):
        return from_json(text.encode(errors="replace"), allow_inf_nan=False)
    return from_json(without_asides(text).encode(errors="replace"), allow_inf_nan=False)


def _json_within(text: str) -> Iterator[Any]:
    """The outermost objects and lists among other words. A part of a broken one does not count."""
    decoder = json.JSONDecoder()
    position = 0
    for _ in range(_MOST_OPENINGS):
        if not (opening := _OPENING.search(text, position)):
            return
        try:
            _, position = decoder.raw_decode(text, opening.start())
            yield _whole_json(text[opening.start() : position])
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())
        except ValueError, RecursionError:
            return


def _shown(value: Any) -> str:
    return shorten(compact(value), 120)
