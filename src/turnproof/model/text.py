"""Text as a person reads it."""

import re
import unicodedata

# Each pattern begins with a plain character, which lets the search skip through long replies.
_DEFINITION = re.compile(r'\n {0,3}\[(\d{1,3})\]:[ \t]*+(?i:cite:|<?[a-z][a-z0-9+.-]*+://|["/<]).*+')
_MARK = r"\[[1-9]\d{0,2}\](?!\()"
_CODE_OR_MARKS = re.compile(rf"```.*?(?:```|\Z)|`[^`\n]*+`|{_MARK}(?:[ \u200b]*+{_MARK})*+\u200b*+", re.S)
_NUMBER = re.compile(r"\d+")
_PUNCTUATION = ".,;:!?)*|。、"


def plain(text: str) -> str:
    """The text in NFC, with one kind of line break."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n") if "\r" in text else text)


def folded(text: str) -> str:
    """The text for a comparison that ignores letter case and spacing."""
    return " ".join(plain(text).casefold().split())


def readable(text: str) -> str:
    """The plain text, trimmed, without citation marks and their link definitions."""
    text = plain(text)
    if "[" not in text:
        return text.strip()
    parts = _DEFINITION.split(f"\n{text}")
    text, defined, kept, start = "".join(parts[::2]), set(parts[1::2]), [], 0
    for found in _CODE_OR_MARKS.finditer(text):
        first, end = found.span()
        if text[first] == "[":
            while text[first - 1] in " \u200b":
                first -= 1
            if _cites(text[first - 1], text[first:end], text[end : end + 1] or "\n", defined):
                kept.append(text[start:first])
                start = end
    return "".join([*kept, text[start:]]).strip()


def _cites(before: str, marks: str, after: str, defined: set[str]) -> bool:
    # Agents also send marks that nothing defines. Those close a clause, unlike "Press [1] for sales".
    if before != "\n" and (before in ".!?。" or after in _PUNCTUATION or after == "\n"):
        return True
    return "\u200b" in marks or not defined.isdisjoint(_NUMBER.findall(marks))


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
