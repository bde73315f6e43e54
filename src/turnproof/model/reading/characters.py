"""Characters that look alike, or like nothing, as a person would type them."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

_LONG_TEXT = 100_000
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]"
)
QUOTES = str.maketrans(dict.fromkeys("‘’‚‛ʼ′´", "'") | dict.fromkeys("“”„‟″«»", '"'))
_TWINS = {
    **{chr(code): twin for code, twin in QUOTES.items()},
    **dict.fromkeys("‐‑‒–—―−﹘﹣", "-"),
    **dict.fromkeys("\xa0\u1680\u202f\u205f\u3000\u2800", " "),
    **dict.fromkeys(map(chr, range(0x2000, 0x200B)), " "),
    "\u066b": ".",
    "\u066c": ",",  # Arabic decimal and thousands separators
    **dict.fromkeys("\x85\u2028\u2029", "\n"),
    # An ellipsis, ligatures, and the full-width forms of ASCII.
    **{
        each: unicodedata.normalize("NFKC", each)
        for each in ("…", *"ﬀﬁﬂﬃﬄ", *map(chr, range(0xFF01, 0xFF5F)))
    },
}
_TWIN = re.compile(f"[{''.join(_TWINS)}]")
_SPACES = re.compile("  +")
_LINE_BREAK = re.compile(r"\n[\n ]+")
_OTHER_SPACE = re.compile(r"[^\S \n]")
_ORDINARY = bytes([*range(ord(" "), ord("~") + 1), ord("\n")])


def text_cache(maxsize: int) -> Callable[[Callable[..., str]], Callable[..., str]]:
    """Like `lru_cache` for a function of a text, but it keeps only two long texts, as one can have 16 MB."""

    def decorate(function: Callable[..., str]) -> Callable[..., str]:
        of_short, of_long = lru_cache(maxsize)(function), lru_cache(2)(function)

        @wraps(function)
        def cached(text: str, *more: Any) -> str:
            return (of_short if len(text) < _LONG_TEXT else of_long)(text, *more)

        return cached

    return decorate


def _unusual_characters(text: str) -> str:
    """The characters other than printable ASCII and line breaks.

    Every reply is searched for several kinds of them. Searching these few is far quicker than searching all.
    """
    return text.encode(errors="surrogatepass").translate(None, _ORDINARY).decode(errors="surrogatepass")


def as_typed(text: str, *, invisible: str = "") -> str:
    """The text with the keyboard's quotes, hyphens and spaces. `invisible` replaces what cannot be seen."""
    unusual = _unusual_characters(text)
    if not unusual:
        return text
    if _INVISIBLE.search(unusual):
        text = _INVISIBLE.sub(invisible, text)
    composed = unicodedata.normalize("NFC", text)
    if composed != text:
        text, unusual = composed, _unusual_characters(composed)
    for character in set(_TWIN.findall(unusual)):
        text = text.replace(character, _TWINS[character])
    return text


def evenly_spaced(text: str) -> str:
    """The text with one space for a run of spaces, and one line break for any other run of white space."""
    # Every reply comes through here, and these replacements are several times faster than one pattern.
    if unusual := _unusual_characters(text):
        for space in set(_OTHER_SPACE.findall(unusual)):
            text = text.replace(space, "\n")
    if "  " in text:
        text = _SPACES.sub(" ", text)
    if "\n" in text:
        text = _LINE_BREAK.sub("\n", text.replace(" \n", "\n"))
    return text


def normalized(text: str) -> str:
    """The text as typed and evenly spaced."""
    is_so_already = text.isascii() and text.isprintable() and "  " not in text
    return text if is_so_already else _normalized(text)


@text_cache(maxsize=128)  # each check of a turn needs it, and so does search
def _normalized(text: str) -> str:
    return evenly_spaced(as_typed(text))


def comparable(text: str) -> str:
    """The text as typed and on one line, so that two texts that read alike are equal."""
    return normalized(text).replace("\n", " ")


def caseless(text: str) -> str:
    """The text for a comparison in any letter case. The capital of the Turkish i has a dot."""
    return text.replace("İ", "i").casefold()
