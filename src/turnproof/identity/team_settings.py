"""A team server's settings, which come from the environment."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from turnproof.model.errors import TurnproofError

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, slots=True)
class OidcSettings:
    """The OpenID provider, and our registration with it."""

    issuer: str
    client_id: str
    client_secret: str | None = field(default=None, repr=False)
    scope: str = "openid profile email"
    groups_claim: str = "groups"
    allowed_groups: frozenset[str] = frozenset()
    """If there are any, only their members are let in."""


def _variable(name: str) -> str:
    return os.environ.get(f"TURNPROOF_OIDC_{name}", "").strip()


def oidc_from_environment() -> OidcSettings | None:
    """The provider, if one is set up."""
    given = {name: _variable(name) for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")}
    if not any(given.values()):
        return None
    for name in ("ISSUER", "CLIENT_ID"):
        if not given[name]:
            raise TurnproofError(f"TURNPROOF_OIDC_{name} is not set. Single sign-on needs it.")
    _require_secure("TURNPROOF_OIDC_ISSUER", given["ISSUER"])
    scopes = (_variable("SCOPE") or "profile email").split()
    return OidcSettings(
        given["ISSUER"],
        given["CLIENT_ID"],
        given["CLIENT_SECRET"] or None,
        " ".join(dict.fromkeys(["openid", *scopes])),
        _variable("GROUPS_CLAIM") or "groups",
        frozenset(filter(None, map(str.strip, _variable("ALLOWED_GROUPS").split(",")))),
    )


def _require_secure(place: str, address: str) -> None:
    try:
        parts = urlsplit(address)
        secure = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK_NAMES)
        if secure and parts.hostname and parts.port != 0:
            return
    except ValueError:
        pass
    raise TurnproofError(f'{place}: "{address}" must be an https:// address, or sign-ins could be read.')


def public_origin(url: str) -> str:
    """The server's address as a browser writes it in `Origin`."""
    _require_secure("--url", url)
    parts = urlsplit(url.lower())
    if parts.path.strip("/") or parts.query or parts.username:
        raise TurnproofError(f'--url: "{url}" must end after the host. Give the server a name of its own.')
    return f"{parts.scheme}://{parts.netloc.removesuffix(f':{_USUAL_PORTS[parts.scheme]}')}"
