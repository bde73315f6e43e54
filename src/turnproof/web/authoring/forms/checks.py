"""Checks as the pages offer and name them."""

from functools import cache
from typing import Any

from turnproof.checks.registry import CHECKS, build_check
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
        return [str(item) for item in (value if isinstance(value, list) else [value]) if _is_plain(item)]
    # The values alone would make `none: [X]` read as its opposite.
    return [
        f"{key.replace('_', ' ')} {', '.join(words)}".removeprefix("text ").removesuffix(" True")
        for key, item in value.items()
        if not isinstance(item, dict) and (words := _words(item))
    ]


def _is_plain(value: Any) -> bool:
    return not isinstance(value, dict | list)


@cache
def check_groups() -> dict[str, list[str]]:
    """Every check that a person would add, by what it looks at."""
    groups = {title: names.split() for title, names in wording.CHECK_GROUPS.items()}
    listed = {"incomplete", *(name for names in groups.values() for name in names)}
    others = [name for name in CHECKS.names() if name not in listed]
    return groups | ({"From plugins": others} if others else {})
