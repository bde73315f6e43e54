"""Text as a person reads it."""

import unicodedata

from turnproof.model.reading.asides import without_asides
from turnproof.model.reading.citation_marks import without_citation_marks

QUESTION_ENDS = ("?", "？", "؟", "か。")
SENTENCE_ENDS = (".", "!", "。", "！", *QUESTION_ENDS)


def plain(text: str) -> str:
    """The text in NFC, with one kind of line break."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n") if "\r" in text else text)


def folded(text: str) -> str:
    """The text for a comparison that ignores letter case and spacing."""
    return " ".join(plain(text).casefold().split())


def readable(text: str) -> str:
    """The text as written: trimmed, without reasoning and citation marks."""
    return without_citation_marks(without_asides(plain(text))).strip()


def shorten(text: str, length: int = 200) -> str:
    """The text on one line, cut to a length."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def quote(text: str, length: int = 200) -> str:
    """The text as a reason shows it."""
    return f'"{shorten(text, length)}"'


def count(number: int, noun: str) -> str:
    """A number with its noun: "1 case", "1,200 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
