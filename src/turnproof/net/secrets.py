"""Finding secrets, and keeping them out of what is stored or shown.

There are two ways to know a secret. `Secrets` holds the values that come from settings, and masks them
wherever they appear. The `mask_` functions go by the name of a field, for a token that an agent hands out and
that is in no setting. Those are masked in the traffic, and in the results of tools, which are copied from the
traffic. The agent's messages are left alone.
"""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse, groupby
from operator import itemgetter
from typing import Any, cast
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlsplit

from pydantic import BaseModel

from turnproof.model.advice import Advised, reworded
from turnproof.model.conversation import Reply
from turnproof.model.evidence import ToolCall
from turnproof.net.escapes import SHORTEST, beginning_pattern, plain_piece, replace_escaped

MASK = "[secret]"

_WORDS = ("token", "secret", "password", "passwd", "authorization", "cookie", "credential", "credentials")
_KEY_KINDS = (
    "api",
    "access",
    "account",
    "auth",
    "function",
    "functions",
    "private",
    "secret",
    "subscription",
)
_NAME = rf"(?:{'|'.join(_WORDS)}|(?:{'|'.join(_KEY_KINDS)})[_-]?key|connection_?string|\bsig)"
_IS_NAME = re.compile(rf"{_NAME}$", re.I)
# In a text: a member of JSON, whose quotes may be escaped and whose end may be cut off; or a parameter.
_IN_TEXT = re.compile(
    rf"""({_NAME}\\{{0,3}}["']\s{{0,3}}:\s{{0,3}}\\{{0,3}}["'])(?:[^"'\\…]|\\{{1,3}}[/u]){{{SHORTEST},}}+"""
    rf"""|({_NAME}=)[^\s"'&;<>…]{{{SHORTEST},}}+""",
    re.I,
)
_ENDS_A_NAME = {
    word: re.compile(rf"""{word}[\\"'=]""") for word in (*_WORDS, "key", "connectionstring", "_string", "sig")
}
REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
WEB_TOKEN = re.compile(r"(?<![\w-])eyJ[\w-]{8,}+\.[\w.-]*[\w-]", re.A)
"""A JSON Web Token, which is a secret wherever it comes from."""

_SECRET_KEY = re.compile(
    r"(secret|password|passwd|token|authorization|credentials?"
    r"|(^|[_-]|api.?|access|auth|app|client|function|private|secret|subscription)key)$",
    re.I,
)
_COOKIE_VALUE = re.compile(r"(?:^|; ?)[\w.-]++=([^;]++)")
_PLACEHOLDER = re.compile(r"\{\{ *[a-z_]+(?:\.[\w.-]+)? *\}\}")  # {{token}} only stands for a secret
_PUBLIC_HEADERS = {"accept", "accept-language", "content-type", "user-agent"}
_URL = re.compile(r"(?:https?|wss?)://[^\s\"'<>]+", re.I)
_SHORTEST_PIECE = 8
_HEXADECIMAL = re.compile(r"[0-9a-f-]{16,}", re.I)


def may_hold_credentials(document: str) -> bool:
    """A quick look at a text or a JSON document, so that most are spared a closer one."""
    lower = document.lower()
    return any(word in lower and pattern.search(lower) for word, pattern in _ENDS_A_NAME.items())


def mask_fields_in_text(text: str) -> str:
    """A text that quotes traffic, with its credentials masked."""
    if not may_hold_credentials(text):
        return text
    return _IN_TEXT.sub(lambda found: (found[1] or found[2]) + MASK, text)


def mask_fields(data: Any, *, is_credential: bool = False) -> Any:
    """JSON data with its credentials masked."""
    if isinstance(data, str):
        return MASK if is_credential and len(data) >= SHORTEST else mask_fields_in_text(data)
    if isinstance(data, list):
        return [mask_fields(item, is_credential=is_credential) for item in data]
    if isinstance(data, dict):
        # A header or a variable is often written as {"name": "Authorization", "value": ...}.
        labels = [str(value) for name, value in data.items() if str(name).lower() in ("name", "key")]
        holds_credential = is_credential or any(map(_IS_NAME.search, labels))
        masked = {}
        for name, value in data.items():
            is_its_value = holds_credential and str(name).lower() in ("value", "values")
            masked[name] = mask_fields(value, is_credential=is_its_value or bool(_IS_NAME.search(str(name))))
        return masked
    return data


def mask_traffic(reply: Reply) -> Reply:
    """A reply with the credentials masked in its traffic, and in the error and tool results that quote it."""
    fault = reply.fault and reply.fault.model_copy(
        update={"message": mask_fields_in_text(reply.fault.message)}
    )
    calls = {"tools": _mask_results(reply.evidence.tools), "steps": _mask_results(reply.evidence.steps)}
    evidence = reply.evidence.model_copy(update=calls)
    return reply.model_copy(update={"raw": mask_fields(reply.raw), "fault": fault, "evidence": evidence})


def _mask_results[Call: ToolCall](calls: list[Call] | None) -> list[Call] | None:
    if calls is None:
        return None
    return [call.model_copy(update={"result": mask_fields(call.result)}) for call in calls]


class FromEnvironment(str):
    """A setting with `${NAME}` filled in. However short the value is, a record shows only `masked`."""

    masked: str


def recordable(data: Any) -> Any:
    """Resolved settings, less what came from the environment."""
    return _map_texts(data, lambda text, _: text.masked if isinstance(text, FromEnvironment) else text)


def public_url(url: str) -> str:
    """The address without its credentials and query."""
    address, query, _ = url.partition("?")
    return re.sub(r"(?<=://)[^/]*@", "", address) + (f"?{MASK}" if query else "")


def without_queries(text: str) -> str:
    """The text with every address in it made public."""
    return _URL.sub(lambda found: public_url(found[0]), text)


def _map_texts(data: Any, change: Callable[[str, bool], str], secret: bool = False) -> Any:
    """Applies `change(text, is_secret)` to every text in the settings."""
    if isinstance(data, str):
        return change(data, secret)
    if isinstance(data, list):
        return [_map_texts(item, change, secret) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        key: _map_texts(
            value,
            change,
            key.lower() not in _PUBLIC_HEADERS
            and (secret or key == "headers" or bool(_SECRET_KEY.search(key))),
        )
        for key, value in data.items()
    }


def public_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, as written, in a form that may be stored."""

    def change(text: str, secret: bool) -> str:
        return MASK if secret and not REFERENCE.fullmatch(text) else without_queries(text)

    public: dict[str, Any] = _map_texts(settings, change)
    return public


class Secrets:
    """The values that must not be stored or shown, in any spelling."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._plain_pieces: dict[str, str] = {}
        """Each secret, the longest first, with a piece that is in all its spellings."""
        self.add(*values)

    def add(self, *values: str) -> None:
        """Notes secrets."""
        known = self._plain_pieces
        # A hexadecimal key or a GUID is the same key in either letter case, and servers do change it.
        for value in filter(_HEXADECIMAL.fullmatch, values):
            values += (value.lower(), value.upper())
        # Masking a value like "1" or "v2" wherever it occurs would ruin the record and hide nothing.
        new = {value: plain_piece(value) for value in values if len(value) >= SHORTEST and value not in known}
        if new:
            self._plain_pieces = dict(sorted((known | new).items(), key=lambda each: -len(each[0])))

    def include(self, others: Secrets) -> None:
        """Notes all the secrets of another collection."""
        self.add(*others._plain_pieces)

    def add_settings(self, settings: dict[str, Any]) -> None:
        """Notes the secret fields, header values and query values of resolved settings."""

        def note(text: str, secret: bool) -> str:
            if secret:
                # Also the token of "Bearer token".
                values = (text, text.rpartition(" ")[2], *_COOKIE_VALUE.findall(text))
                self.add(*filterfalse(_PLACEHOLDER.fullmatch, values))
            for url in _URL.findall(text):
                self.add(*filterfalse(_PLACEHOLDER.fullmatch, _secrets_of(url)))
            return text

        _map_texts(settings, note)

    def suspects_in(self, document: str) -> list[str]:
        """The secrets of which a JSON document holds at least the beginning, and its web tokens."""
        known = [
            value
            for value in self._possibly_in(document)
            if beginning_pattern(value[:SHORTEST], in_json=True).search(document)
        ]
        return known + WEB_TOKEN.findall(document) if "eyJ" in document else known

    def scrub[T](self, data: T) -> T:
        """A copy of a text, of JSON data or of typed data, with every secret masked.

        A reply, and a text by itself such as an error message, also lose the credentials in their traffic.
        """
        scrubbed: Any = replace_texts(data, self._scrub_text)
        if isinstance(scrubbed, str):
            scrubbed = reworded(mask_fields_in_text(WEB_TOKEN.sub(MASK, scrubbed)), data)
        elif isinstance(scrubbed, Reply):
            scrubbed = mask_traffic(scrubbed)
        return cast(T, scrubbed)

    def scrub_pieces(self, text: str) -> str:
        """A short text in which any long piece of a secret is masked, from wherever in the secret."""
        is_hidden = [False] * len(text)
        for start in range(len(text) - _SHORTEST_PIECE + 1):
            piece = text[start : start + _SHORTEST_PIECE]
            if any(piece in value for value in self._plain_pieces):
                is_hidden[start : start + _SHORTEST_PIECE] = [True] * _SHORTEST_PIECE
        stretches = groupby(zip(is_hidden, text, strict=True), key=itemgetter(0))
        return "".join(MASK if hidden else "".join(map(itemgetter(1), each)) for hidden, each in stretches)

    def _possibly_in(self, text: str) -> list[str]:
        return [value for value, piece in self._plain_pieces.items() if piece in text]

    def _scrub_text(self, text: str) -> str:
        for value in self._possibly_in(text):
            text = replace_escaped(text, value, MASK)
        return text


def replace_texts[T](data: T, change: Callable[[str], str]) -> T:
    """A copy of a text, of JSON data or of typed data, with every free text changed."""
    changed: Any = data
    if type(data) is str:
        changed = change(str(data))
    elif isinstance(data, Advised):
        changed = Advised(change(data), data.advice)
    elif isinstance(data, list):
        changed = [replace_texts(item, change) for item in data]
    elif isinstance(data, dict):
        changed = {replace_texts(key, change): replace_texts(value, change) for key, value in data.items()}
    elif isinstance(data, BaseModel):
        fields = type(data).model_fields
        free = [name for name, field in fields.items() if "Literal" not in str(field.annotation)]
        changed = data.model_copy(update={name: replace_texts(getattr(data, name), change) for name in free})
    return cast(T, changed)


def _secrets_of(url: str) -> Iterator[str]:
    """An address's password and query values: as written, as sent, and as a server reads them."""
    parts = urlsplit(url)
    if parts.password:
        yield from (parts.password, unquote(parts.password))
        yield b64encode(unquote_to_bytes(f"{parts.username}:{parts.password}")).decode()
    if parts.query:
        from yarl import URL

        for query in (parts.query, URL(f"?{parts.query}").raw_query_string):
            yield query
            yield from (pair.partition("=")[2] for pair in query.split("&"))
        yield from (value for _, value in parse_qsl(parts.query))
