"""The usual schedules in words, and as the cron expressions that they stand for."""

import re

from turnproof.workspace.fields import BadFields

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HOURLY, HOURLY_CRON = "hourly", "0 * * * *"
ON_DAYS = {
    "*": "Every day",
    "mon-fri": "Monday to Friday",
    **{day[:3].lower(): f"Every {day}" for day in _DAYS},
}
"""By cron's field of weekdays."""
CHOICES = ON_DAYS | {HOURLY: "Every hour", "": "By a cron expression"}


def as_cron(repeats: str, at: str, cron: str) -> str:
    """The expression for one of the choices, at a time of day such as 06:00."""
    if repeats not in ON_DAYS:
        return HOURLY_CRON if repeats == HOURLY else cron
    if not (time := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", at)):
        raise BadFields([(("at",), "Enter a time of day, such as 06:00.")])
    return f"{int(time[2])} {int(time[1])} * * {repeats}"


def in_words(cron: str) -> str | None:
    """The choice that an expression stands for, if any does."""
    if (daily := re.fullmatch(r"(\d+) (\d+) \* \* (\S+)", cron)) and daily[3] in ON_DAYS:
        return f"{ON_DAYS[daily[3]]} at {int(daily[2]):02}:{int(daily[1]):02}"
    return CHOICES[HOURLY] if cron == HOURLY_CRON else None
