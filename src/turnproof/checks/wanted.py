"""Finding a text that a reply should have, in what the user is shown."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

from turnproof.checks.numbers import is_whole
from turnproof.model.reading.characters import caseless, comparable, normalized
from turnproof.model.reading.messages import Reading

Place = Literal["anywhere", "start", "end", "whole"]
"""Where in the reply a text is looked for."""

_BARE_NUMBER = re.compile(r"\s*+-?\d[\d.,]*+\s*+")
_BRACKETED_NUMBER = re.compile(r"\[\d")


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
    return any(is_in(form, wanted, place, ignore_case=ignore_case, whole_word=whole_word) for form in forms)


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
