"""Limits on how fast messages are sent."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator

from turnproof.model.base import listed

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
_SPELLING = re.compile(rf"\s*([1-9]\d*)\s*/\s*({'|'.join(_SECONDS)})\s*", re.I)


class Limit(NamedTuple):
    """At most so many messages in any stretch of so many seconds."""

    messages: int
    seconds: float


def parse_limit(text: str) -> Limit:
    """Reads a limit such as "50/minute"."""
    found = _SPELLING.fullmatch(text)
    if not found:
        raise ValueError(f'"{text}" is not a rate. Write it as 50/minute, [10/minute, 200/hour] or none')
    return Limit(int(found[1]), _SECONDS[found[2].lower()])


def _spellings(value: Any) -> Any:
    return [] if value is None or str(value).lower() == "none" else listed(value)


def _readable_limits(spellings: list[str]) -> list[str]:
    for spelling in spellings:
        parse_limit(spelling)
    return spellings


Rate = Annotated[list[str], BeforeValidator(_spellings), AfterValidator(_readable_limits)]
