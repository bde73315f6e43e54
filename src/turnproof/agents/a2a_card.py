"""Finding an A2A agent's endpoint from its card."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from yarl import URL

from turnproof.model.conversation import CallError, Cause
from turnproof.net.http import Http
from turnproof.net.secrets import public_url

Version = Literal["1.0", "0.3"]

_WITHOUT_CARD = "To do without the card, set `url` to the JSON-RPC endpoint and `version` to 1.0 or 0.3."
# What a server calls itself when it does not know the address by which others reach it.
_OWN_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0", "::1", "::")


class Interface(NamedTuple):
    """Where and how to call an agent."""

    url: str
    version: Version
    streams: bool = False
    tenant: str | None = None


async def discover(http: Http, url: str, headers: Mapping[str, str]) -> Interface:
    """The newest JSON-RPC interface on the card at or under an address."""
    given = URL(url)
    path = given.path.rstrip("/")
    address = given.with_path(
        path if path.endswith(".json") else f"{path}/.well-known/agent-card.json", keep_query=True
    )
    try:
        offered = _interfaces((await http.call("GET", str(address), headers=headers, timeout=30)).json())
    except CallError as error:
        if error.fault.cause in (Cause.UNAVAILABLE, Cause.MALFORMED):
            raise CallError(Cause.FATAL, f"No agent card: {error} {_WITHOUT_CARD}") from None
        raise
    if not offered:
        message = f"The card at {public_url(str(address))} offers no JSON-RPC interface of A2A 1.0 or 0.3."
        raise CallError(Cause.FATAL, f"{message} {_WITHOUT_CARD}")
    best = max(offered, key=lambda interface: interface.version)
    return best._replace(url=_on_same_host(given, given.join(URL(best.url))))


def _interfaces(card: Any) -> list[Interface]:
    try:
        streams = bool((card.get("capabilities") or {}).get("streaming"))
        listed = card.get("supportedInterfaces") or [card, *(card.get("additionalInterfaces") or [])]
        return [
            Interface(str(URL(entry["url"])), version, streams, entry.get("tenant"))
            for entry in listed
            if _binding(entry) == "JSONRPC" and (version := _version(entry.get("protocolVersion") or "0.3"))
        ]
    except AttributeError, KeyError, TypeError, ValueError:
        return []


def _binding(entry: Mapping[str, Any]) -> str:
    names = ("protocolBinding", "transport", "preferredTransport")
    return next((str(entry[name]).upper() for name in names if entry.get(name)), "JSONRPC")


def _version(spelling: str) -> Version | None:
    return "1.0" if spelling.startswith("1") else "0.3" if spelling.startswith("0.") else None


def _on_same_host(given: URL, advertised: URL) -> str:
    """Questions and credentials go only to the host in the settings, whatever a card says."""
    if advertised.host not in (given.host, *_OWN_HOSTS):
        message = f"Its card sends calls to another host, {public_url(str(advertised))}."
        raise CallError(Cause.FATAL, f"{message} {_WITHOUT_CARD}")
    return str(given.with_path(advertised.path).with_query({**given.query, **advertised.query}))
