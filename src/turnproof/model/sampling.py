"""Which of real users' conversations a run grades, and whether their personal data is masked."""

import re
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from turnproof.model.base import Model, now

MASKED = "[masked "
"""How the mask of a piece of personal data begins, as in `[masked email]`."""
ANY_MASK = re.compile(r"\[masked \w+\]")

_PERIOD = re.compile(r"([1-9][0-9]{0,3}) ?([mhdw])", re.IGNORECASE)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_period(text: str) -> timedelta | None:
    """A period such as `12h` or `7d`. None if the text is not one."""
    found = _PERIOD.fullmatch(text.strip())
    return timedelta(**{_UNITS[found[2].lower()]: int(found[1])}) if found else None


class Sampling(Model):
    """Which of real users' conversations to grade."""

    source: Literal["dataverse", "logs"] = "dataverse"
    since: str | None = Field(
        None,
        description="Such as 12h, 1d or 2w. By default 1d for Dataverse, and all of a log.",
        examples=["1d"],
    )
    sample: int = Field(200, description="The most conversations to grade. They are chosen at random.")
    mask: bool = Field(True, description="Mask personal data before anything is stored or graded.")
    include_tests: bool = Field(
        False, description="Keep the conversations of the test pane, and of this workspace's own runs."
    )

    def start(self) -> datetime:
        """When its period began, counting back from now."""
        return now() - (parse_period(self.since or "") or timedelta())
