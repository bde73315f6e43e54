"""Checks as the pages offer and name them."""

from contextlib import suppress
from typing import Any

from turnproof.checks.base import CheckGroup
from turnproof.checks.registry import CHECKS, build_check, traits_of
from turnproof.model.testset import CheckSpec, check_name
from turnproof.model.text import shorten
from turnproof.web.authoring.forms import wording
from turnproof.web.authoring.forms.fields import Field, fields_of

_NOT_INSTALLED = (Field("", "json", "Its settings", "This check is not installed here.", common=True),)


def check_fields(name: str) -> tuple[Field, ...]:
    """The fields of a check's form."""
    try:
        return fields_of(CHECKS[name])
    except ValueError:
        return _NOT_INSTALLED


def check_options(spec: CheckSpec) -> dict[str, Any]:
    """What those fields hold."""
    try:
        return build_check(spec).model_dump(mode="json", exclude_defaults=True, by_alias=True)
    except ValueError:
        if isinstance(spec, str) or check_fields(check_name(spec)) is _NOT_INSTALLED:
            return {"": spec}
    # It waits for a row's value, as `latency: "{{seconds}}"` does.
    [(name, value)] = spec.items()
    kind = CHECKS[name]
    aliases = {key: field.alias for key, field in kind.model_fields.items() if field.alias}
    with suppress(ValueError):
        return {aliases.get(key, key): option for key, option in kind.options_from(value).items()}
    return {"": spec}


def check_purpose(name: str) -> str:
    """What a check holds a reply to, in a sentence."""
    known = check_fields(name) is not _NOT_INSTALLED
    return wording.plain((CHECKS[name].__doc__ or "").strip().partition("\n")[0]) if known else ""


def check_in_brief(spec: CheckSpec) -> str:
    """A check's name and values, short enough for a tag."""
    title = wording.spelled_out(check_name(spec))
    words = [] if isinstance(spec, str) else _words(spec[check_name(spec)])
    return shorten(f"{title}: {', '.join(words)}", 60) if words else title


def _words(value: Any) -> list[str]:
    if not isinstance(value, dict):
        items = value if isinstance(value, list) else [value]
        return [str(item) for item in items if _is_plain(item)]
    # The values alone would make `none: [X]` read as its opposite.
    return [
        f"{key.replace('_', ' ')} {', '.join(words)}".removeprefix("text ").removesuffix(" True")
        for key, item in value.items()
        if not isinstance(item, dict) and (words := _words(item))
    ]


def _is_plain(value: Any) -> bool:
    return not isinstance(value, dict | list)


def check_groups() -> dict[str, list[str]]:
    """The checks that a person can add, under their headings. Those that Studio has come first."""
    names = sorted(CHECKS.names(), key=lambda name: studio_name(name) is None)
    groups = {}
    for group in CheckGroup:
        if members := [name for name in names if traits_of(name).group == group]:
            groups[group.value] = members
    return groups


def studio_name(name: str) -> str | None:
    """What Copilot Studio or the Kit calls a check."""
    return traits_of(name).studio_name
