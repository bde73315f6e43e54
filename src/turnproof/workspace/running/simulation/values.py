"""Recognising dates, times and numbers, however they are written."""

import re
from contextlib import suppress
from datetime import date

from turnproof.judges.local.terms import fold, read_terms

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = _MONTH_NAMES.split()
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
YES = frozenset(("yes", "true", "y"))
NO = frozenset(("no", "false", "n"))

_MONTH = "|".join([*MONTHS, "sept", *(month[:3] for month in MONTHS)])
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (\d{4})\b)?"
_DATE = re.compile(
    rf"\b(?:{_DAY}(?: ?(?:-|–|to) ?\d\d?(?:st|nd|rd|th)?)?(?: of)? ({_MONTH})\b{_YEAR}"
    rf"|({_MONTH})\.? (?:the )?{_DAY}\b{_YEAR}"
    r"|(\d{4})-(\d\d)-(\d\d)(?!\d)"
    r"|(\d\d?)[/.](\d\d?)[/.]\d{2,4}\b)"
)
_RELATIVE_DATE = re.compile(
    rf"\b(?:{'|'.join(WEEKDAYS)}|today|tomorrow|next week|the \d\d?(?:st|nd|rd|th))\b"
)
_ABBREVIATIONS = [month[:3] for month in MONTHS]

MonthAndDay = tuple[int, int]


def _read(found: re.Match[str]) -> tuple[set[MonthAndDay], str | None]:
    """The days that a date may mean, and its year. 01/03/2027 means two."""
    if found[1]:
        return {(_ABBREVIATIONS.index(found[2][:3]) + 1, int(found[1]))}, found[3]
    if found[4]:
        return {(_ABBREVIATIONS.index(found[4][:3]) + 1, int(found[5]))}, found[6]
    if found[7]:
        return {(int(found[8]), int(found[9]))}, found[7]
    first, second = int(found[10]), int(found[11])
    return {(first, second), (second, first)}, None


def dates_in(text: str) -> set[MonthAndDay]:
    """The calendar dates that a text names.

    >>> dates_in("1 March") == dates_in("on March 1st") == dates_in("2027-03-01")
    True
    """
    return {day for found in _DATE.finditer(fold(text)) for day in _read(found)[0]}


def years_in(text: str) -> set[str]:
    """The years of the dates that a text names."""
    return {year for found in _DATE.finditer(fold(text)) if (year := _read(found)[1])}


def iso_date(text: str) -> str | None:
    """The date as a date picker sends it, if the text is one with its year."""
    days, years = dates_in(text), years_in(text)
    if len(days) == len(years) == 1:
        with suppress(ValueError):
            return date(int(years.pop()), *days.pop()).isoformat()
    return None


def is_date(text: str) -> bool:
    """Whether it names a day, by the calendar or as "next Tuesday" does."""
    return bool(dates_in(text) or _RELATIVE_DATE.search(fold(text)))


def without_dates(text: str) -> str:
    """The text in lower case, without the dates whose numbers would pass for counts."""
    return _DATE.sub(";", fold(text))


def figures_in(text: str, kind: str) -> set[str]:
    """The figures of one kind, in one spelling: "number", "time" or "address"."""
    # Alone, "one" is left out of a text's terms, as it is often no number.
    terms = read_terms(re.sub(r"\bone\b", "1", without_dates(text)))
    return {term.key for term in terms if term.kind == kind}


def holds(text: str, value: str) -> bool:
    """Whether a text has a value as whole words, in any letter case."""
    words = r"\s+".join(map(re.escape, fold(value).split()))
    return bool(re.search(rf"(?<![a-z\d]){words}(?![a-z\d])", fold(text)))


def is_same(first: str, second: str) -> bool:
    """Whether two short texts give the same value, such as "3" and "Three days"."""
    first, second = fold(first).strip(" .!"), fold(second).strip(" .!")
    if first == second or {first, second} <= YES or {first, second} <= NO:
        return True
    if (days := dates_in(first)) or dates_in(second):
        return days == dates_in(second) and len(years_in(first) | years_in(second)) < 2
    if times := figures_in(first, "time"):
        return times == figures_in(second, "time")
    shorter, longer = sorted((first.split(), second.split()), key=len)
    if len(shorter) != 1 or len(longer) > 2 or not shorter[0].isalnum():
        return False
    number = figures_in(shorter[0], "number")
    return bool(number) and number == figures_in(longer[0], "number") and "+" not in longer[0]
