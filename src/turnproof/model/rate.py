"""Limits on how fast messages are sent."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator

from turnproof.model.base import Model, listed

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
_SPELLING = re.compile(rf"\s*([1-9]\d*)\s*/\s*({'|'.join(_SECONDS)})\s*", re.I)


class Limit(NamedTuple):
    """At most so many messages in any stretch of so many seconds."""

    messages: int
    seconds: float


class Estimate(Model):
    """How long an agent's rate makes a run take, at the least."""

    seconds: float
    rate: list[str]

    @property
    def sentence(self) -> str:
        """Such as "At the agent's rate of 25/minute and 500/hour, this run takes at least 19 min."."""
        rate = " and ".join(self.rate)
        return f"At the agent's rate of {rate}, this run takes at least {roughly(self.seconds)}."


def roughly(seconds: float) -> str:
    """A time as an estimate gives it, such as "19 min"."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:.1f} h"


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
