"""Characters that look alike, or like nothing, as a person would type them."""

import re
import unicodedata

_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]+"
)
QUOTES = str.maketrans(dict.fromkeys("‘’‚‛ʼ′´", "'") | dict.fromkeys("“”„‟″«»", '"'))
_TWINS = {
    **{chr(code): twin for code, twin in QUOTES.items()},
    **dict.fromkeys("‐‑‒–—―−﹘﹣", "-"),
    **dict.fromkeys("\xa0\u1680\u202f\u205f\u3000\u2800", " "),
    **dict.fromkeys(map(chr, range(0x2000, 0x200B)), " "),
    **dict.fromkeys("\x85\u2028\u2029", "\n"),
    # An ellipsis, ligatures, and the full-width forms of ASCII.
    **{
        each: unicodedata.normalize("NFKC", each)
        for each in ("…", *"ﬀﬁﬂﬃﬄ", *map(chr, range(0xFF01, 0xFF5F)))
    },
}
_TWIN = re.compile(f"[{''.join(_TWINS)}]")
_SPACING = re.compile(r"\s{2,}|[^\S \n]")


def as_typed(text: str, *, invisible: str = "") -> str:
    """The text with the keyboard's quotes, hyphens and spaces. `invisible` replaces what cannot be seen."""
    if text.isascii():
        return text if text.isprintable() else _INVISIBLE.sub(invisible, text)
    text = unicodedata.normalize("NFC", _INVISIBLE.sub(invisible, text))
    return _TWIN.sub(lambda found: _TWINS[found[0]], text)


def evenly_spaced(text: str) -> str:
    """The text with one space for a run of spaces, and one line break for any other run of white space."""
    if "  " not in text and text.isprintable():
        return text
    return _SPACING.sub(lambda found: "\n" if found[0].strip(" ") else " ", text)


def comparable(text: str) -> str:
    """The text as typed and on one line, so that two texts that read alike are equal."""
    return evenly_spaced(as_typed(text)).replace("\n", " ")
