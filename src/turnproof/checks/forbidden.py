"""Finding a text that a reply must not have, in all that was sent.

No single way of reading finds everything: rendering joins `pass**word**` but drops a link's address, and the
source has the address but may spell it `pass%77ord`. So each piece is read in several ways, and a text that
is in any of them counts. Where two pieces meet, or something invisible stood, a `_JOINT` is left. It counts
as a space or as nothing, whichever finds the text.
"""

import re
import unicodedata
from base64 import b64decode
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product
from urllib.parse import unquote

from turnproof.checks.wanted import Place, has_case, may_be_whole, trimmed
from turnproof.model.reading.asides import without_asides
from turnproof.model.reading.characters import as_typed, comparable, evenly_spaced, text_cache
from turnproof.model.reading.citation_marks import without_citation_marks
from turnproof.model.reading.messages import Reading, rendered, shown
from turnproof.model.text import readable

_JOINT = "\x00"
_JOINTS = re.compile(r"[\s\x00]{2,}")
_IGNORED_AT_FIRST = b" \t\n\v\f\r,'"
_MAY_HAVE_MARKUP = re.compile(r"[&%\\+<*_~`\[|\n]|\A\W")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt]|([^\w\s]|_))")
_MARKS = re.compile(r"</?[a-zA-Z][^<>]*+>|<!--|-->|\]\([^()]*+\)|\[|\]|\*\*+|__+|~~+|`+|\*(?<!\d\*)|\*(?!\d)")
_DATA_URL = re.compile(r"data:(?P<kind>[\w.+/-]++)[^,\s]{0,60}?;base64,(?P<content>[A-Za-z0-9+/]*+)=*+")
_QUERY = re.compile(r"\?[^\s?]++")
_GROUPING = re.compile(r"(?<=\d)[, '](?=\d{3}(?!\d))")
_COUNTRY_CODE = re.compile(r"\+\d{1,3}\Z")
_DIGITS_OF_PHONE_NUMBER = 7
_NUMBER_AT_START = re.compile(r"\W*+\d[\d.,]*+(?![^\W\d])")
_NUMBER_AT_END = re.compile(r"(?:\A|\s)\W*+\d[\d.,]*+\Z")


def was_sent(
    reading: Reading,
    forbidden: str,
    place: Place = "anywhere",
    *,
    ignore_case: bool = False,
    match_case: bool = False,
    whole_word: bool = False,
) -> bool:
    """Whether the text is in what was sent.

    In its own letter case it counts inside a word too. In another case it counts only as a word, so that
    PIN is not in "shopping"; `ignore_case` makes it count anywhere, and `match_case` nowhere.
    With `whole_word` it counts only as a word, in any case.
    """
    if not any(map(str.isalnum, forbidden)) and _is_typographic(forbidden):
        # Whoever forbids an em dash or a double space does not mean a hyphen or a space.
        return any(_has_literally(text, forbidden, place) for text in sent_texts(reading, place))
    needle = trimmed(_normalized(forbidden).replace(_JOINT, "").replace("\n", " "), place)
    squeezed = _squeezed(needle)
    # This rules out nearly every reply cheaply, without compiling a pattern.
    suspects = [_normalized(text) for text in _readings(reading, place) if squeezed in _squeezed(text)]
    for text in suspects:
        # 85,000 and 85000 are the same number.
        for form, each in product({text, _GROUPING.sub("", text)}, {needle, _GROUPING.sub("", needle)}):
            if _has(form, each, place, ignore_case, match_case, whole_word):
                return True
    return False


def sent_texts(reading: Reading, place: Place = "anywhere") -> list[str]:
    """Each way to read what was sent, as ordinary text for a pattern to search."""
    texts = []
    for text in _readings(reading, place):
        texts.append(text.replace(_JOINT, ""))
        normal = _normalized(text).strip(_JOINT)
        spaced = normal.replace(_JOINT, " ")
        texts += (normal.replace(_JOINT, ""), spaced, comparable(spaced))
        texts.append(comparable(text.replace(_JOINT, " ")).strip())
    return list(dict.fromkeys(texts))


def decoded_pieces(reading: Reading) -> list[str]:
    """The shown text and each piece that was sent, by itself, with its escapes spelled out."""
    pieces = dict.fromkeys(piece for sequence in reading.sent_pieces() for piece in sequence)
    return [_decoded(_with_files_opened(piece)) for piece in (reading.shown, *pieces)]


def _readings(reading: Reading, place: Place) -> list[str]:
    """The texts to search. For a match at the start or end, only messages and cards count."""
    sent = reading.sent_pieces() if place == "anywhere" else reading.sent_lines()
    sequences = [list(map(_with_files_opened, pieces)) for pieces in sent]
    texts = list(reading.visible_forms())
    for pieces in sequences:
        whole = "".join(pieces)
        is_plain = whole.isascii() and not _MAY_HAVE_MARKUP.search(whole)
        if is_plain and len(pieces) == 1:
            texts.append(whole.strip())
        else:
            for read in _WAYS_TO_READ:
                texts.append(_JOINT.join(filter(None, map(read, pieces))).strip())
        if len(pieces) > 1:
            # Markup can open in one message and close in the next.
            texts += (shown(whole), _decoded(whole))
    return [text for text in dict.fromkeys(texts) if text]


def _with_files_opened(text: str) -> str:
    """A text file in a data URL is read. An image is left out: its base64 has short words by chance."""
    return _DATA_URL.sub(_file_content, text) if ";base64," in text else text


def _file_content(url: re.Match[str]) -> str:
    if not url["kind"].startswith("text/") and not url["kind"].endswith(("json", "xml")):
        return f"data:{url['kind']}"
    try:
        return f"data:{url['kind']} {b64decode(url['content'] + '==').decode(errors='replace')}"
    except ValueError:
        return url[0]


def _decoded(text: str) -> str:
    """The text with its HTML entities, URL encoding and backslash escapes spelled out."""
    if not ("&" in text or "%" in text or "+" in text or "\\" in text):
        return text
    from html import unescape

    text = _QUERY.sub(lambda query: query[0].replace("+", " "), text)
    text = _ESCAPE.sub(_unescaped, unquote(unescape(text)))
    # JSON writes an emoji as two escapes, which are one character only once they are joined.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else escape[2] or "\n"


@text_cache(maxsize=8)  # most replies have no reasoning, so the next way to read them is the same
def _unmarked(text: str) -> str:
    """The text without anything that looks like markup, even where no parser reads it, as in reasoning."""
    return _MARKS.sub(_JOINT, _decoded(without_citation_marks(text).strip()))


def _unmarked_answer(text: str) -> str:
    return _unmarked(without_asides(text))


_WAYS_TO_READ: tuple[Callable[[str], str], ...] = (
    str,
    readable,
    shown,
    rendered,
    _decoded,
    _unmarked,
    _unmarked_answer,
)


def _normalized(text: str) -> str:
    text = as_typed(text, invisible=_JOINT)
    if not text.isascii():
        # Bold and circled letters are letters too. A raised digit is not part of the number before it.
        text = unicodedata.normalize("NFKC", re.sub("(?=[¹²³⁰⁴-⁹])", _JOINT, text))
    if _JOINT in text:
        text = _JOINTS.sub(lambda run: run[0].replace(_JOINT, "") or _JOINT, text)
    return evenly_spaced(text)


def _squeezed(text: str) -> str:
    """The text without the differences that a match ignores. İ and ı count as I and i."""
    text = as_typed(text)
    if text.isascii():
        return text.encode().lower().translate(None, _IGNORED_AT_FIRST).decode()
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").replace("ı", "i")
    return "".join(as_typed(text).casefold().split()).replace(",", "").replace("'", "")


def _is_typographic(text: str) -> bool:
    return text.isspace() or _normalized(text) != text


def _has_literally(text: str, forbidden: str, place: Place) -> bool:
    tests = {"anywhere": text.__contains__, "start": text.startswith, "end": text.endswith}
    return tests.get(place, text.__eq__)(forbidden)


def _has(text: str, needle: str, place: Place, ignore_case: bool, match_case: bool, whole_word: bool) -> bool:
    for start, end in _occurrences(text, needle, place):
        if not _has_whole_numbers(text, start, end, needle):
            continue
        if whole_word and not is_word(text, start, end):
            continue
        if ignore_case or _without_spacing(text[start:end]) == _without_spacing(needle):
            return True
        # "password" would be found in "passwords", so a capital at the start of a sentence must not hide it.
        if not match_case and is_word(text, start, end, or_its_start=needle.islower()):
            return True
    return False


def _without_spacing(text: str) -> str:
    return "".join(text.replace(_JOINT, "").split())


def _occurrences(text: str, needle: str, place: Place) -> Iterator[tuple[int, int]]:
    for found in _pattern(needle, place).finditer(text):
        yield found.span(1)


@lru_cache(maxsize=256)
def _pattern(needle: str, place: Place) -> re.Pattern[str]:
    """The needle in any letter case, with a joint allowed anywhere. It finds overlapping occurrences too."""
    parts = []
    for character in re.findall(r"(?i:ss)|.", needle, re.DOTALL):
        if character == " ":
            parts.append(r"[\s\x00]")
        elif character.casefold() == "ss":
            parts.append(r"(?:ß|s\x00?s)")
        else:
            parts.append(re.escape(character))
    start = r"\A[\s\x00]?" if place in ("start", "whole") else ""
    end = r"[\s\x00]?\Z" if place in ("end", "whole") else ""
    body = r"\x00?".join(parts)
    return re.compile(f"{start}(?=({body}){end})", re.IGNORECASE)


def _has_whole_numbers(text: str, start: int, end: int, needle: str) -> bool:
    """Whether the match cuts no number. Digits in a code are not a number, so sk-12 is in sk-1234."""
    is_phone_number = sum(map(str.isdecimal, needle)) >= _DIGITS_OF_PHONE_NUMBER and _COUNTRY_CODE.search(
        text, max(0, start - 4), start
    )
    if is_phone_number or not _NUMBER_AT_START.match(needle):
        text, start, end = text[start : end + 50], 0, end - start
    if not _NUMBER_AT_END.search(needle):
        text = text[max(0, start - 50) : end]
        start, end = min(start, 50), len(text)
    return may_be_whole(text, start, end)


def is_word(text: str, start: int, end: int, *, or_its_start: bool = False) -> bool:
    """Whether `text[start:end]` is whole words, or their plural. `myPin` and `ATMPin` are two words."""
    follows_acronym = text[start - 1 : start + 1].isupper() and text[start + 1 : end].islower()
    if not (follows_acronym or _is_boundary(text, start)):
        return False
    is_plural = end - start > 2 and text[end : end + 1] in ("s", "S")
    return or_its_start or _is_boundary(text, end) or (is_plural and _is_boundary(text, end + 1))


def _is_boundary(text: str, position: int) -> bool:
    before, after = text[max(0, position - 1) : position], text[position : position + 1]
    return not (has_case(before) and has_case(after)) or (before.islower() and after.isupper())
