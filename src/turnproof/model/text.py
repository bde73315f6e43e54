"""Text as a person reads it."""

import re
import unicodedata

_DEFINITION = re.compile(
    r'^ {0,3}\[(\d{1,3})\]:[ \t]*+(?:cite:|<?[a-z][a-z0-9+.-]*+://|["/<]).*+\n?', re.M | re.I
)
_CODE_OR_MARKS = re.compile(
    r"(?s:```.*?(?:```|\Z))|`[^`\n]*+`"
    r"|(?<![ \u200b])(?P<marks>(?:[ \u200b]*+\[[1-9]\d{0,2}\](?!\())++\u200b*+)"
)
_NUMBER = re.compile(r"\d+")
_PUNCTUATION = ".,;:!?)*|。、"


def plain(text: str) -> str:
    """The text in NFC, with one kind of line break."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n"))


def folded(text: str) -> str:
    """The text for a comparison that ignores letter case and spacing."""
    return " ".join(plain(text).casefold().split())


def readable(text: str) -> str:
    """The plain text, trimmed, without citation marks and their link definitions."""
    text = plain(text)
    if "[" in text:
        defined = set(_DEFINITION.findall(text))
        text = _CODE_OR_MARKS.sub(
            lambda found: "" if _cites(found, defined) else found[0], _DEFINITION.sub("", text)
        )
    return text.strip()


def _cites(found: re.Match[str], defined: set[str]) -> bool:
    marks = found["marks"]
    if not marks:
        return False
    if "\u200b" in marks or defined.intersection(_NUMBER.findall(marks)):
        return True
    # Agents also send marks that nothing defines. Those close a clause, unlike "Press [1] for sales".
    before = found.string[found.start() - 1] if found.start() else "\n"
    after = found.string[found.end() : found.end() + 1] or "\n"
    return before != "\n" and (before in ".!?。" or after in _PUNCTUATION or after == "\n")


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
