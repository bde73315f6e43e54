"""Whether a text that was found begins or ends in the middle of a number, as 25 does in 125 and in 25.5."""

import re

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


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` surely holds all of the numbers at its two ends. A wanted text must."""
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
    """Whether it can be read as holding all of them, as 25 in the list 1,25. A forbidden text counts then."""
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
