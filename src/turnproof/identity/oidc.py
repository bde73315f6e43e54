"""Signing in to a team server at an OpenID provider, and the settings for that. Every call blocks.

It uses the authorization code flow with PKCE, through Authlib. The state of a sign-in travels with the
browser in an encrypted ticket, so any server of a team can finish what another began.
"""

import json
import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from secrets import compare_digest
from typing import Any
from urllib.parse import urlsplit

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session

from turnproof.identity.vault import Undecryptable, Vault
from turnproof.model.base import listed
from turnproof.model.errors import Forbidden, TurnproofError
from turnproof.model.text import shorten
from turnproof.net.blocking import Transport
from turnproof.net.secrets import without_queries

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_USUAL_PORTS = {"http": 80, "https": 443}
FLOW_SECONDS = 600
_TICKET = "oidc "
_TROUBLES = (AuthlibBaseError, requests.RequestException, ValueError, KeyError, RuntimeError)
TOO_MANY_GROUPS = (
    "Entra ID left out your groups, because you are in more than 200. Ask an administrator to send only "
    "the groups that are assigned to the application."
)

log = logging.getLogger(__name__)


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


@dataclass(frozen=True, slots=True)
class Claimed:
    """What the provider says of someone who has signed in."""

    issuer: str
    subject: str
    name: str
    email: str | None
    groups: list[str]
    too_many_groups: bool


class _Session(OAuth2Session):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        Transport().serve(self, "https", "http")


class _Client(OAuth2Mixin, OpenIDMixin, BaseApp):
    client_cls = _Session


class Provider:
    """One provider. What it publishes of itself is fetched at the first sign-in."""

    def __init__(self, settings: OidcSettings) -> None:
        self._settings = settings
        self._client = _Client(
            FrameworkIntegration("oidc"),
            client_id=settings.client_id,
            client_secret=settings.client_secret,
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": settings.scope, "code_challenge_method": "S256"},
        )

    def begin(self, callback: str, destination: str) -> tuple[str, str]:
        """Where to send the browser, and an encrypted ticket that it must bring back."""
        with self._explained():
            flow = self._client.create_authorization_url(callback)
        url = flow.pop("url")
        flow |= {"callback": callback, "destination": destination, "until": time.time() + FLOW_SECONDS}
        return url, Vault.of_user().encrypt(_TICKET + json.dumps(flow))

    def finish(self, ticket: str, answer: Mapping[str, str]) -> tuple[Claimed, str]:
        """Who signed in, and where they were going. `answer` is the query that the browser came back with."""
        flow = _flow_of(ticket, answer.get("state", ""))
        if "code" not in answer:
            reason = shorten(answer.get("error_description") or answer.get("error") or "no reason is given")
            raise Forbidden(f"The sign-in service did not let you in: {reason}")
        with self._explained():
            token = self._client.fetch_access_token(
                flow["callback"], code=answer["code"], code_verifier=flow["code_verifier"]
            )
            for_us: Any = {"aud": {"essential": True, "values": [self._settings.client_id]}}
            if not (claims := self._client.parse_id_token(token, flow["nonce"], for_us)):
                raise ValueError("it sent no ID token")
        claimed = claimed_in(self._more_about(claims, token) | dict(claims), self._settings.groups_claim)
        if (allowed := self._settings.allowed_groups) and allowed.isdisjoint(claimed.groups):
            outside = "You are in none of the groups that may use this server."
            raise Forbidden(TOO_MANY_GROUPS if claimed.too_many_groups else outside)
        return claimed, flow["destination"]

    def _more_about(self, claims: Mapping[str, Any], token: Any) -> dict[str, Any]:
        """Some providers keep names and groups out of the ID token, and give them only when asked."""
        complete = "name" in claims and self._settings.groups_claim in claims
        if complete or "userinfo_endpoint" not in self._client.server_metadata:
            return {}
        try:
            return dict(self._client.userinfo(token={**token, "userinfo": claims}))
        except _TROUBLES as error:
            log.warning("The provider's userinfo could not be read: %s", type(error).__name__)
            return {}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _TROUBLES as error:
            detail = shorten(without_queries(str(error)))
            log.warning("Single sign-on failed: %s", detail)
            raise TurnproofError(
                f"No usable answer came from {self._settings.issuer} ({detail}). Try again, or tell an "
                "administrator."
            ) from None


def _flow_of(ticket: str, state: str) -> dict[str, Any]:
    try:
        text = Vault.of_user().decrypt(ticket)
    except Undecryptable:
        text = ""
    flow: dict[str, Any] = json.loads(text.removeprefix(_TICKET)) if text.startswith(_TICKET) else {}
    if not (flow and flow["until"] > time.time() and compare_digest(flow["state"].encode(), state.encode())):
        raise Forbidden("This sign-in was not begun in this browser, or it took too long. Try again.")
    return flow


def claimed_in(claims: Mapping[str, Any], groups_claim: str) -> Claimed:
    """The person whom verified claims describe."""
    email = claims.get("email") or claims.get("preferred_username")
    groups = sorted(set(map(str, listed(claims.get(groups_claim)) or ())))
    left_out = groups_claim in claims.get("_claim_names", ()) or bool(claims.get("hasgroups"))
    name = str(claims.get("name") or email or claims["sub"])
    return Claimed(claims["iss"], claims["sub"], name, email and str(email), groups, left_out and not groups)
