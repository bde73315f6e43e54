"""Finds a text that a reply should have, in what the user is shown.

Typography and spacing make no difference, but a match must not cut a number: 25 is not in 125 or in 25.5. The
first functions decide where a number ends, and `forbidden.py` uses them too. The search itself follows.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

from turnproof.model.reading.characters import caseless, comparable, normalized
from turnproof.model.reading.messages import Reading

_LONGEST = 40
_RUN_BEFORE = re.compile(r"\d+(?:[.,]\d+)*\Z")
_RUN_AFTER = re.compile(r"\d+(?:[.,]\d+)*")
_ONE_NUMBER = re.compile(r"\d+\.\d+|\d{1,3}(?:,\d{2,3})*,\d{3}(?:\.\d+)?|\d{1,3}(?:\.\d{3})+(?:,\d+)?")
_DECIMAL_COMMA = re.compile(r"\d+,\d{1,3}")
_ZERO_CENTS = re.compile(r"[.,]00?(?![.,]?\d)")
_GROUPED = re.compile(r"(?<![\d.,+])(?<!\d )\d{1,3}(?:[ ']\d{3})+(?! ?\d)")
_DATE = re.compile(r"\d\d?\.\d\d?\.(?:19|20)\d\d")
_PADDED_DIGIT = re.compile(r"(?<![\d.,])0\d(?!\d)")
_FRACTIONS = tuple("¼½¾⅓⅔⅛")
_EMPHASIS_AFTER_DIGIT = re.compile(r"\d\*{2,3}\Z")
_MINUS_OR_POINT = re.compile(r"(?:\A|[\s(\[:=|*])(?:-[$€£¥]?|\.)\Z")
Place = Literal["anywhere", "start", "end", "whole"]
"""Where in the reply a text is looked for."""

_BARE_NUMBER = re.compile(r"\s*+-?\d[\d.,]*+\s*+")
_BRACKETED_NUMBER = re.compile(r"\[\d")


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` certainly cuts no number at either end, as a wanted text requires."""
    if text[start].isalpha() and not text[end - 1].isdecimal():
        return True
    before = text[max(0, start - 4) : start]
    is_amount = text[start:end].lstrip("$€£¥")[:1].isdecimal()
    if is_amount and _MINUS_OR_POINT.search(before if start < 4 else f"x{before}"):
        return False
    if text[start].isdecimal() and _EMPHASIS_AFTER_DIGIT.search(before):
        return False  # 1**25** is shown as 125
    if text[end - 1].isdecimal() and text.startswith(_FRACTIONS, end):
        return False
    if text[start] == "-" and text[start + 1 : end][:1].isdecimal() and before[-1:].isdecimal():
        return False  # -25 is not in 20-25
    return not any(_cuts_number(text, gap, surely=False) for gap in _gaps(text, start, end))


def may_be_whole(text: str, start: int, end: int) -> bool:
    """Whether it may cut no number, like 25 in the list 1,25. That is enough for a forbidden text."""
    return not any(_cuts_number(text, gap, surely=True) for gap in _gaps(text, start, end))


def _gaps(text: str, start: int, end: int) -> list[slice]:
    """What lies between a digit at either end and a digit beyond it: nothing, or one character."""
    gaps = []
    if text[start].isdecimal() and start:
        if text[start - 1].isdecimal():
            gaps.append(slice(start, start))
        elif start > 1 and text[start - 2].isdecimal():
            gaps.append(slice(start - 1, start))
    if text[end - 1].isdecimal() and not _ZERO_CENTS.match(text, end):
        if text[end : end + 1].isdecimal():
            gaps.append(slice(end, end))
        elif text[end + 1 : end + 2].isdecimal():
            gaps.append(slice(end, end + 1))
    return gaps


def _cuts_number(text: str, gap: slice, *, surely: bool) -> bool:
    """Whether the digits on both sides are one number. `surely` is for where they could also be two."""
    sign, first, last = text[gap], max(0, gap.start - _LONGEST), gap.stop + _LONGEST
    if not sign:
        return not _PADDED_DIGIT.match(text, gap.start - 1)  # 9:00 is in 09:00
    if sign in " '":
        groups = _GROUPED.finditer(text, first, last)
        return not surely and any(group.start() < gap.start < group.end() for group in groups)
    left, right = _RUN_BEFORE.search(text, first, gap.start), _RUN_AFTER.match(text, gap.stop, last)
    if sign not in ".," or not (left and right):
        return False
    if sign == "," and text[left.start() - 1 : left.start()] == "[":
        return False  # a list in JSON
    run = text[left.start() : right.end()]
    if _ONE_NUMBER.fullmatch(run):
        return True
    if _DATE.fullmatch(run) and len(right[0]) == len("2025"):
        return False
    return not surely and (sign == "." or bool(_DECIMAL_COMMA.fullmatch(run)))


def shows(
    reading: Reading, wanted: str, place: Place = "anywhere", *, ignore_case: bool, whole_word: bool = False
) -> bool:
    """Whether the messages have the text, as shown or as written."""
    # As written, a number is also in every link's address, and markup can cut it in two.
    forms: Iterable[str] = (
        reading.shown_forms() if _BARE_NUMBER.fullmatch(wanted) else reading.visible_forms()
    )
    if _BRACKETED_NUMBER.search(wanted) and any(map(str.isalpha, wanted)):
        # The reader may have taken the end of `items[1]` for a citation mark.
        forms = chain(forms, [reading.with_citation_marks()])
    for form in forms:  # noqa: SIM110 (every check comes through here, and `any` is slower)
        if is_in(form, wanted, place, ignore_case=ignore_case, whole_word=whole_word):
            return True
    return False


def is_in(
    text: str, wanted: str, place: Place = "anywhere", *, ignore_case: bool = False, whole_word: bool = False
) -> bool:
    """Whether one text has the other, but for typography and spacing, and without cutting a number."""
    needle = trimmed(comparable(wanted), place)
    if not needle.strip():
        return any(_occurrences(text, wanted, place))
    text = normalized(text).strip()
    if ignore_case:
        text, needle = caseless(text), caseless(needle)
    for span in _occurrences(text.replace("\n", " "), needle, place):
        if is_whole(text, *span) and (not whole_word or _is_word(text, *span)):
            return True
    return False


def trimmed(text: str, place: Place) -> str:
    """The text without the white space that a trimmed reply could not have at that place."""
    if place in ("start", "whole"):
        text = text.lstrip()
    if place in ("end", "whole"):
        text = text.rstrip()
    return text


def _occurrences(text: str, needle: str, place: Place) -> Iterator[tuple[int, int]]:
    """The start and end of each occurrence at that place."""
    if not needle:
        return
    if place == "anywhere":
        start = text.find(needle)
        while start >= 0:
            yield start, start + len(needle)
            start = text.find(needle, start + 1)
    elif place == "end":
        if text.endswith(needle):
            yield len(text) - len(needle), len(text)
    elif text.startswith(needle) and (place == "start" or len(text) == len(needle)):
        yield 0, len(needle)


def has_case(character: str) -> bool:
    """Whether it is a letter of a script with capitals. The others may have no spaces between words."""
    return character.lower() != character.upper()


def _is_word(text: str, start: int, end: int) -> bool:
    is_plural = end - start > 2 and text[end : end + 1] == "s"
    return not (has_case(text[start - 1 : start]) or has_case(text[end + is_plural : end + is_plural + 1]))
