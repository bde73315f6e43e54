"""Finding the secrets in settings, and keeping them out of what is stored or shown."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast
from urllib.parse import parse_qsl, quote, unquote, unquote_to_bytes, urlsplit

from pydantic import BaseModel
from pydantic_core import to_json

MASK = "[secret]"
REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
WEB_TOKEN = re.compile(r"(?<![\w-])eyJ[\w-]{8,}+\.[\w.-]*[\w-]", re.A)
"""A JSON Web Token, which is a secret wherever it comes from."""

_SECRET_KEY = re.compile(
    r"(secret|password|passwd|token|authorization|credentials?"
    r"|(^|[_-]|api.?|access|auth|app|client|function|private|secret|subscription)key)$",
    re.I,
)
_COOKIE_VALUE = re.compile(r"(?:^|; ?)[\w.-]++=([^;]++)")
_PUBLIC_HEADERS = {"accept", "accept-language", "content-type", "user-agent"}
_URL = re.compile(r"(?:https?|wss?)://[^\s\"'<>]+", re.I)
# Masking a value like "1" or "v2" wherever it occurs would ruin the record and hide nothing.
_SHORTEST = 6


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
    """The values that must not be stored."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values: list[str] = []
        self.add(*values)

    def add(self, *values: str) -> None:
        """Notes secrets, also as an address would spell them."""
        spellings = {
            form for value in values if len(value) >= _SHORTEST for form in (value, quote(value, ""))
        }
        self.values = sorted(spellings.union(self.values), key=len, reverse=True)

    def add_settings(self, settings: dict[str, Any]) -> None:
        """Notes the secret fields, header values and query values of resolved settings."""

        def note(text: str, secret: bool) -> str:
            if secret:
                # Also the token of "Bearer token".
                self.add(text, text.rpartition(" ")[2], *_COOKIE_VALUE.findall(text))
            for url in _URL.findall(text):
                self.add(*_secrets_of(url))
            return text

        _map_texts(settings, note)

    def suspects_in(self, document: str) -> list[str]:
        """The secrets of which a JSON document holds at least the beginning, and its web tokens."""
        known = [value for value in self.values if to_json(value[:_SHORTEST]).decode()[1:-1] in document]
        return known + WEB_TOKEN.findall(document) if "eyJ" in document else known

    def scrub[T](self, data: T) -> T:
        """A copy of a text, of JSON data or of typed data, with every secret masked."""
        return replace_texts(data, self._scrub_text)

    def _scrub_text(self, text: str) -> str:
        for value in self.values:
            text = _masked(text, value)
        return text


def replace_texts[T](data: T, change: Callable[[str], str]) -> T:
    """A copy of a text, of JSON data or of typed data, with every free text changed."""
    changed: Any = data
    if type(data) is str:
        changed = change(data)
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


def _masked(text: str, secret: str) -> str:
    # A reason quotes a reply cut short, and the cut may fall within a secret.
    *cut, last = text.replace(secret, MASK).split("…")
    for index, part in enumerate(cut):
        start = part.rfind(secret[:_SHORTEST], -len(secret))
        if start >= 0 and secret.startswith(part[start:]):
            cut[index] = part[:start] + MASK
    return "…".join([*cut, last])
