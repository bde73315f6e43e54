"""A form's state: the text that is typed in it, which need not be valid yet.

The server draws the form again from this state after each change, such as adding a turn, so nothing that was
typed is lost. Only on saving is the text turned into data, and each problem is then shown beside its field.
"""

import json
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Self

from turnproof.formats.validation_messages import Place
from turnproof.model.attachments import Attachment
from turnproof.model.errors import TurnproofError
from turnproof.model.testset import check_name
from turnproof.model.text import shorten
from turnproof.web.authoring.forms.checks import check_fields, check_options
from turnproof.web.authoring.forms.fields import Field
from turnproof.web.authoring.forms.texts import as_text, as_value
from turnproof.web.rendering import in_words
from turnproof.workspace.fields import BadFields, refuse_fields

Typed = dict[str, Any]
"""By key: a control's text, the values that are ticked, a group's own, or a list of the items' own."""
Sent = Mapping[str, list[str]]
Fields = tuple[Field, ...]

CHECK = "#"
"""The key under which an item holds the name of its check."""
EXACT = "~"
"""Ends the key of a value's JSON, kept beside a text that cannot spell it, such as a tag with a comma."""


@dataclass(slots=True)
class Form:
    """A form's fields, typed text and errors. Controls and errors are named by path: `turns.0.ask`."""

    fields: Fields
    typed: Typed
    unsaved: bool = False
    errors: dict[str, str] = field(default_factory=dict)
    focus: str | None = None
    """The path of what was just added or moved."""

    @classmethod
    def showing(cls, fields: Fields, data: Mapping[str, Any]) -> Self:
        """A form filled in with some settings."""
        return cls(fields, typed_from(fields, data))

    @classmethod
    def posted(cls, fields: Fields, sent: Sent) -> Self:
        """A form as the browser sent it."""
        return cls(fields, _received(fields, sent, ""), unsaved=True)

    def data(self) -> dict[str, Any]:
        """The settings that differ from their defaults. Raises `BadFields`."""
        problems: list[tuple[Place, str]] = []
        data = _data(self.fields, self.typed, (), problems)
        refuse_fields(problems)
        return data

    def rearrange(self, order: str) -> None:
        """Carries out `add:PATH:CHECK`, or `up`, `down`, `copy` or `remove` with `:PATH:INDEX`."""
        verb, path, which = [*order.split(":", 2), "", ""][:3]
        reached, owner, items, _ = self._follow(path)
        is_list = reached == path and owner and owner.kind in ("items", "checks")
        if owner and is_list and verb == "add":
            items.append({CHECK: which} | typed_from(parts_of(owner, {CHECK: which}), {}))
            self.focus = f"{path}.{len(items) - 1}"
            return
        if not (is_list and which in map(str, range(len(items)))):
            raise TurnproofError("The form has no such part. Open the page again.")
        index = int(which)
        target = max(0, min(index + (-1 if verb == "up" else 1), len(items) - (verb != "copy")))
        if verb == "remove":
            del items[index]
        else:
            items.insert(target, deepcopy(items[index]) if verb == "copy" else items.pop(index))
        self.focus = f"{path}.add" if verb == "remove" else f"{path}.{target}"

    def refuse(self, error: TurnproofError) -> None:
        """Puts each problem beside the field that it is about, or as near as the form gets."""
        for path, message in (error.fields if isinstance(error, BadFields) else {"": str(error)}).items():
            reached, owner, _, parts = self._follow(path)
            message = re.sub(r'^check "\w+": ', "", in_words(message))
            named = re.match(r"(\w+)(:| should) ", message)
            if named and (inner := next((part for part in parts if part.key == named[1]), None)):
                reached, owner = f"{reached}.{inner.key}".lstrip("."), inner
            if owner and named and named[1] == owner.key:
                message = message[named.end() :] if named[2] == ":" else f"This{message[named.end(1) :]}"
            sentence = message[:1].upper() + message[1:]
            self.errors[reached] = f"{self.errors.get(reached, '')} {sentence}".strip()

    def has_error(self, path: str) -> bool:
        """Whether there is one at a path, or below it."""
        return any(f"{each}.".startswith(f"{path}.") for each in self.errors)

    def _follow(self, path: str) -> tuple[str, Field | None, Any, Fields]:
        """Follows a path as far as the form has it.

        Returns the path reached, its last field, the text typed there, and that text's fields.
        """
        steps, owner, parts = list[str](), None, self.fields
        typed: Any = self.typed
        for step in path.split("."):
            if owner and owner.kind in ("items", "checks") and isinstance(typed, list):
                if step not in map(str, range(len(typed))):
                    break
                typed = typed[int(step)]
                parts = parts_of(owner, typed)
            elif step and (found := next((part for part in parts if part.key == step), None)):
                owner, typed = found, typed[step]
                parts = found.parts if isinstance(typed, dict) else ()
            else:
                break
            steps.append(step)
        return ".".join(steps), owner, typed, parts


def parts_of(owner: Field, item: Typed) -> Fields:
    """The fields of one item of a list."""
    return check_fields(item[CHECK]) if owner.kind == "checks" else owner.parts


def applies(each: Field, typed: Typed) -> bool:
    """Whether the choice that a field depends on calls for it."""
    return not each.when or typed[each.when[0]] in each.when[1:]


def filled(fields: Fields, typed: Typed) -> list[Field]:
    """The fields that apply, and hold something other than their default."""
    blank = typed_from(fields, {})
    return [each for each in fields if applies(each, typed) and typed[each.key] != blank[each.key]]


def file_name(spelling: str) -> str:
    """What an attached file is called, without the digest that the form holds too."""
    return spelling.rpartition(" (")[0] or spelling


def in_brief(fields: Fields, typed: Typed) -> str:
    """What is set in some fields, on one line."""
    words = []
    for each in filled(fields, typed):
        held = typed[each.key]
        if isinstance(held, str) and each.kind != "json":
            words.append(f"{each.label}: {shorten(', '.join(held[:400].splitlines()), 100)}")
        else:
            words.append(each.label)
    return " · ".join(words)


def typed_from(fields: Fields, data: Mapping[str, Any]) -> Typed:
    """What the controls hold to show some settings."""
    typed: Typed = {}
    for each in fields:
        key, value = each.key, data.get(each.key)
        shown = each.default if value is None else value
        if each.kind in ("group", "series"):
            inner = {str(n): item for n, item in enumerate(value)} if isinstance(value, list) else value
            typed[key] = typed_from(each.parts, inner or {})
        elif each.kind == "items":
            typed[key] = [{CHECK: ""} | typed_from(each.parts, item) for item in value or ()]
        elif each.kind == "checks":
            typed[key] = [
                {CHECK: check_name(spec)} | typed_from(check_fields(check_name(spec)), check_options(spec))
                for spec in value or ()
            ]
        elif each.kind == "files":
            typed[key] = [str(Attachment.model_validate(file)) for file in value or ()]
        elif each.kind in ("flag", "ticks"):
            typed[key] = bool(shown) if each.kind == "flag" else list(shown or ())
        else:
            typed[key] = as_text(each, shown)
            if value is not None and as_value(each, typed[key]) != value:
                typed[key + EXACT] = json.dumps(value)
    return typed


def _received(fields: Fields, sent: Sent, prefix: str) -> Typed:
    typed: Typed = {}
    for each in fields:
        key, path = each.key, prefix + each.key
        values = sent.get(path, [])
        if each.kind in ("group", "series"):
            typed[key] = _received(each.parts, sent, f"{path}.")
        elif each.kind in ("items", "checks"):
            typed[key] = [
                {CHECK: name} | _received(parts_of(each, {CHECK: name}), sent, f"{path}.{index}.")
                for index, name in enumerate(values)
            ]
        elif each.kind in ("flag", "ticks", "files"):
            typed[key] = bool(values) if each.kind == "flag" else values
        else:
            typed[key] = values[0].replace("\r\n", "\n") if values else ""
            if path + EXACT in sent:
                typed[key + EXACT] = sent[path + EXACT][0]
    return typed


def _data(fields: Fields, typed: Typed, place: Place, problems: list[tuple[Place, str]]) -> dict[str, Any]:
    data = {}
    for each in (each for each in fields if applies(each, typed)):
        try:
            value = _value(each, typed, (*place, each.key), problems)
        except ValueError as error:
            problems.append(((*place, each.key), str(error)))
            continue
        if value is None and each.required and not (each.unless and typed[each.unless]):
            advice = "Add at least one." if each.kind == "items" else "Fill this in."
            problems.append(((*place, each.key), advice))
        elif value is not None and (each.required or value != each.default):
            data[each.key] = value
    return data


def _value(each: Field, typed: Typed, place: Place, problems: list[tuple[Place, str]]) -> Any:
    held = typed[each.key]
    if each.kind in ("group", "series"):
        inner = _data(each.parts, held, place, problems) if each.required or filled(each.parts, held) else {}
        if not (inner or each.required):
            return None
        return list(inner.values()) if each.kind == "series" else inner
    if each.kind in ("items", "checks"):
        return list(_items(each, held, place, problems)) or None
    if each.kind == "files":
        return held or None
    if each.kind in ("flag", "ticks"):
        return held
    if each.key + EXACT in typed and as_text(each, exact := json.loads(typed[each.key + EXACT])) == held:
        return exact
    return as_value(each, held)


def _items(
    owner: Field, items: list[Typed], place: Place, problems: list[tuple[Place, str]]
) -> Iterator[Any]:
    for index, item in enumerate(items):
        data = _data(parts_of(owner, item), item, (*place, index), problems)
        yield data if owner.kind == "items" else data.get("") or {item[CHECK]: data}
