"""Finding a text in another, however its characters are escaped and even if its end is cut off.

Servers escape differently: PHP writes `/` as `\\/`, .NET writes `+` as `\\u002B`, and Markdown, an address
and an HTML page have their own ways. One error may also quote another. So rather than list whole spellings,
we compare a character at a time, and accept for each any spelling that up to two rounds of escaping can give.
"""

import json
import re
from functools import cache, lru_cache
from html.entities import html5
from string import punctuation

SHORTEST = 6
"""How many of a text's first characters show that it is there."""

_ELLIPSIS = re.compile(r"…|\.\.\.")
_LONGEST_ESCAPE = 60
# A long body is kept only up to a limit, with no ellipsis. A short text was not cut in that way.
_SHORTEST_CUT_BODY = 400


@cache
def _escapes_of(character: str) -> frozenset[str]:
    """The character, and its spellings in JSON, Markdown, an address and HTML."""
    if character.isascii() and character.isalnum():
        return frozenset(character)
    utf8, utf16 = (character.encode(codec, "surrogatepass") for codec in ("utf-8", "utf-16-be"))
    number = ord(character)
    forms = {character, json.dumps(character)[1:-1], f"&#{number};", f"&#{number:03};"}
    for letter_case in (str.lower, str.upper):
        forms.add("".join(f"%{letter_case(byte)}" for byte in utf8.hex(" ").split()))
        forms.add("".join(f"\\u{letter_case(unit)}" for unit in utf16.hex(" ", 2).split()))
        forms.add(f"&#x{letter_case(f'{number:x}')};")
    forms.update(f"&{name}" for name, value in html5.items() if value == character and name.endswith(";"))
    if character in punctuation:
        forms.add(f"\\{character}")
    elif character == " ":
        forms.add("+")
    return frozenset(forms)


@cache
def _spellings_of(character: str) -> tuple[str, ...]:
    """Its escapes, and those escaped again."""
    forms = set()
    for escape in _escapes_of(character):
        in_json = json.dumps(escape)[1:-1]
        in_address = "".join(each if each.isalnum() else f"%{ord(each):02X}" for each in escape)
        forms |= {escape, in_json, in_address, escape.replace("&", "&amp;")}
        forms |= {in_json.replace("/", "\\/"), in_json.replace("&", "\\u0026")}
    return tuple(sorted(forms))


def plain_piece(text: str) -> str:
    """The longest piece of a text's beginning that no escaping changes. Looking for it is quick."""
    pieces: list[str] = re.findall(r"[A-Za-z0-9]*", text[:SHORTEST])
    return max(pieces, key=len)


@lru_cache(maxsize=16_384)  # a run may have a token for each conversation
def beginning_pattern(beginning: str, *, in_json: bool = False) -> re.Pattern[str]:
    """Matches a text's first characters in any spelling; with `in_json`, inside a JSON document."""
    groups = []
    for character in beginning:
        forms = _spellings_of(character)
        if in_json:
            forms = tuple(json.dumps(form, ensure_ascii=False)[1:-1] for form in forms)
        groups.append(f"(?:{'|'.join(map(re.escape, forms))})")
    return re.compile("".join(groups))


def replace_escaped(text: str, wanted: str, replacement: str) -> str:
    """Replaces `wanted` in any spelling, and any beginning of it at which the text was cut short."""
    pattern = beginning_pattern(wanted[:SHORTEST])
    pieces, kept_from, position = [], 0, 0
    while found := pattern.search(text, position):
        end = _end_of(wanted, text, found.start())
        if end is None:
            position = found.start() + 1
        else:
            pieces += [text[kept_from : found.start()], replacement]
            kept_from = position = end
    return "".join([*pieces, text[kept_from:]])


def _end_of(wanted: str, text: str, start: int) -> int | None:
    """Where `wanted` ends, or is cut off, if it stands at `start`."""
    # Several places at once, because "%25" may be an escaped "%" or three plain characters.
    places, cut = {start}, None
    for number, character in enumerate(wanted):
        forms = _spellings_of(character)
        if number >= SHORTEST:
            cut = _cut_at(text, max(places), forms) or cut
        places = {place + len(form) for place in places for form in forms if text.startswith(form, place)}
        if not places:
            return cut
    return max(places)


def _cut_at(text: str, place: int, forms: tuple[str, ...]) -> int | None:
    """Where the text is cut, if that is at this place or within an escape that begins here."""
    if ellipsis := _ELLIPSIS.search(text, place, place + _LONGEST_ESCAPE):
        end = ellipsis.start()
    elif len(text) >= _SHORTEST_CUT_BODY and len(text) - place < _LONGEST_ESCAPE:
        end = len(text)
    else:
        return None
    return end if any(form.startswith(text[place:end]) for form in forms) else None
