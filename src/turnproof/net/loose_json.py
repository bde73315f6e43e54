"""JSON as services really send it: with half an emoji, a NaN, or in a charset other than UTF-8."""

import codecs
import json
import re

_CUT_EMOJI = re.compile(rb"\xf0\x9f[\x80-\xbf]?(?![\x80-\xbf])")


def whole_characters(text: str) -> str:
    """The text with U+FFFD for each half of an emoji, which no file or database can hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_strict_json(data: bytes, charset: str | None) -> bytes:
    """An object or a list as standard JSON in UTF-8, with null for NaN and the infinities.

    Raises `ValueError` for anything else. Nothing is made up, so a cut document stays an error.
    """
    try:
        parsed = json.loads(_decoded(data, charset).removeprefix("\ufeff"), parse_constant=lambda _: None)
        text = json.dumps(parsed, ensure_ascii=False)
    except (LookupError, RecursionError) as error:
        raise ValueError(str(error)) from None
    if not isinstance(parsed, dict | list):
        raise ValueError("it is neither an object nor a list")
    return whole_characters(text).encode()


def _decoded(data: bytes, charset: str | None) -> str:
    codec = codecs.lookup(charset or "utf-8").name
    if codec == "utf-8":
        # Other stray bytes stay an error: they may be letters of a word that a check forbids.
        return _CUT_EMOJI.sub("\ufffd".encode(), data).decode(codec, "surrogatepass")
    if codec.startswith("utf-16"):
        return data.decode(codec, "surrogatepass")
    # On the web, Latin-1 means Windows-1252.
    return data.decode("cp1252" if codec == "iso8859-1" else codec)
