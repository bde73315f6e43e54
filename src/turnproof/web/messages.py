"""The operations' messages, for someone who has no terminal."""

import re

_IN_BRACKETS = re.compile(r" \((?:`turnproof |(?:or use )?--[a-z])[^()]{0,200}\)")
_LOGIN = re.compile(r"([Rr])un `turnproof login [^`]{1,200}` or sign")


def for_makers(message: str) -> str:
    """Messages give the way out in words, and its command or option in brackets. This drops the latter."""
    message = _LOGIN.sub(lambda run: "Sign" if run[1] == "R" else "sign", message)
    return _IN_BRACKETS.sub("", message)
