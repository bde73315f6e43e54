"""Reading the form that a judge filled in.

Models wrap their JSON in reasoning, a lead-in or a fence, and write it loosely. That is all accepted. But
nothing is repaired or picked from among several candidates: JSON5 is a grammar, so an answer that is cut
short, has two objects or gives a field twice is unreadable. So is an object that the graded text holds too,
because an agent could plant one for the judge to quote.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import json5
from pydantic import BaseModel, ValidationError

from turnproof.judges.errors import JudgeRefused
from turnproof.judges.wire import Choice
from turnproof.model.text import quote
from turnproof.net.loose_json import ended_naturally, whole_characters

_THINKING_TAG = re.compile(r"</?think(?:ing)?>")
_END_OF_THINKING = re.compile(r"</think(?:ing)?>")
_WHOLE_NUMBER = re.compile(r"\s*[0-9]{1,9}\s*")
_ESCAPES_AND_SIGNS = re.compile(r"\\[nrt]|[\W_]")


class Unreadable(Exception):
    """An answer that gives no verdict. The judge is asked once more."""


def read_answer[Answer: BaseModel](choice: Choice, form: type[Answer], material: Mapping[str, Any]) -> Answer:
    """The form, filled in. Raises `Unreadable`, or `JudgeRefused`."""
    _require_natural_end(choice)
    text = choice.message.text.strip()
    fields = _only_object(text)
    if fields is None:
        fields = _only_object(_END_OF_THINKING.split(text, maxsplit=1)[-1])
    if fields is None:
        raise Unreadable(f"{quote(text, 120)} is not the JSON object asked for")
    if _is_quoted(fields, material):
        raise Unreadable(f"{quote(text, 120)} only repeats JSON from the text that was to be graded")
    try:
        return _validated(fields, form)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise Unreadable(f"{quote(text, 120)} has no valid {place or 'form'} ({first['msg']})") from None


def _require_natural_end(choice: Choice) -> None:
    reason = choice.finish_reason
    if reason == "content_filter":
        raise JudgeRefused("The judge's content filter withheld its answer.")
    if choice.message.refusal:
        raise JudgeRefused(f"The judge refused: {quote(choice.message.refusal)}.")
    if reason == "length":
        raise Unreadable("it was cut off at the model's limit on tokens")
    if reason and not ended_naturally(reason):
        raise Unreadable(f"it was cut off ({reason})")


def _only_object(text: str) -> dict[str, Any] | None:
    """The one object in the text, unless it is inside reasoning or in the middle of a sentence."""
    start, end = text.find("{"), text.rfind("}") + 1
    if not 0 <= start < end:
        return None
    before, after = text[:start], text[end:]
    rest_of_line = after.partition("\n")[0].strip(" \t\r`.")
    if rest_of_line or "{" in after or _THINKING_TAG.search(before + after):
        return None
    try:
        fields = json5.loads(text[start:end], strict=False, allow_duplicate_keys=False)
    except ValueError, RecursionError:
        return None
    whole: dict[str, Any] = json.loads(whole_characters(json.dumps(fields, ensure_ascii=False)))
    return whole


def _is_quoted(fields: dict[str, Any], material: Mapping[str, Any]) -> bool:
    """Whether the material has each field with its value, however it is ordered, spaced or quoted."""
    if len(fields) < 2:  # a verdict has a rationale too, and one field alone can match by chance
        return False
    graded = _letters("".join(_words(list(material.values()))))
    return all(_letters("".join(_words({key: value}))) in graded for key, value in fields.items())


def _words(data: Any) -> Iterator[str]:
    if isinstance(data, Mapping):
        for key, value in data.items():
            yield str(key)
            yield from _words(value)
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _words(item)
    else:
        yield data if isinstance(data, str) else json.dumps(data)


def _letters(text: str) -> str:
    return _ESCAPES_AND_SIGNS.sub("", text).casefold()


def _validated[Answer: BaseModel](fields: dict[str, Any], form: type[Answer]) -> Answer:
    try:
        return form.model_validate(fields)
    except ValidationError as error:
        # pydantic takes "100" for an int, but not for one of a choice of numbers.
        refused = {problem["loc"][0] for problem in error.errors() if problem["loc"]}
        numbers = {
            key: int(value)
            for key, value in fields.items()
            if key in refused and isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value)
        }
        return form.model_validate(fields | numbers)
