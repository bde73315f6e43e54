"""A profile's access tokens, kept fresh for the length of a run."""

import asyncio
import base64
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from turnproof.identity.profiles import IDENTITY_SCOPE, Profile
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import CallError, Cause
from turnproof.model.errors import TurnproofError
from turnproof.net.secrets import Secrets

if TYPE_CHECKING:
    from turnproof.identity.entra import Entra

TokenSource = Callable[[str | None], Awaitable[str]]
"""The current access token for a scope, or for the profile's own scope given None."""

# Inside msal's own margin of five minutes, so that it renews the token rather than give the same one back.
_RENEW_SECONDS_EARLY = 240


def token_source(name: str, profile: Profile, secrets: Secrets, owner: str = "") -> TokenSource:
    """The tokens of a profile. Each is added to the secrets; a failure is fatal and says what to do."""
    if profile.kind == "token":
        return _GivenToken(name, profile.token or "", secrets)
    return _RenewedTokens(name, profile, secrets, owner)


async def verify(profile: Profile, tokens: TokenSource) -> None:
    """Raises what the run would: nobody is signed in, the secret is wrong, the token has expired."""
    if profile.scope or profile.kind != "application":
        await tokens(profile.scope or IDENTITY_SCOPE)
        return
    try:
        await tokens(f"{profile.client_id}/.default")
    except CallError as error:
        # A tenant may deny an application a token for itself, and still give it those that it needs.
        if error.fault.code not in ("invalid_scope", "invalid_resource", "invalid_grant"):
            raise


def claims_of(token: str) -> dict[str, Any]:
    """What a JWT says of itself, unverified. Any other token says nothing."""
    try:
        _, payload, _ = token.split(".")
        claims = json.loads(base64.urlsafe_b64decode(payload + "=="))
    except ValueError:
        return {}
    return claims if isinstance(claims, dict) else {}


def expiry_of(token: str) -> datetime | None:
    """When a JWT expires."""
    try:
        return datetime.fromtimestamp(claims_of(token)["exp"], UTC)
    except KeyError, TypeError, ValueError, OverflowError, OSError:
        return None


def _fatal(name: str, message: str) -> CallError:
    return CallError(Cause.FATAL, joined(f'Profile "{name}":', message))


class _GivenToken:
    def __init__(self, name: str, token: str, secrets: Secrets) -> None:
        self._name = name
        self._token = token
        self._expiry = expiry_of(token)
        secrets.add(token)

    async def __call__(self, scope: str | None) -> str:
        if not (self._token.isascii() and self._token.isprintable()):
            raise _fatal(
                self._name,
                advise(
                    "`token` holds a line break or other stray character. Copy it again.", page="profiles"
                ),
            )
        if self._expiry and self._expiry.timestamp() <= time.time():
            message = f"its token expired at {self._expiry:%Y-%m-%d %H:%M} UTC."
            raise _fatal(self._name, joined(message, advise("Get a new one.", page="profiles")))
        return self._token


@dataclass(slots=True)
class _CachedToken:
    """A cached token.

    Its times are wall-clock times, because that clock keeps running while a laptop sleeps.
    """

    token: str
    renew_at: float
    expires_at: float


class _RenewedTokens:
    def __init__(self, name: str, profile: Profile, secrets: Secrets, owner: str) -> None:
        self._name = name
        self._profile = profile
        self._secrets = secrets
        self._owner = owner
        self._held: dict[str, _CachedToken] = {}
        self._renewals: dict[str, asyncio.Task[str]] = {}
        secrets.add(profile.client_secret or "")

    async def __call__(self, scope: str | None) -> str:
        scope = scope or self._profile.scope
        if not scope:
            raise _fatal(
                self._name,
                advise(
                    "it has no `scope`. Add the agent's, such as api://my-agent/.default.", page="profiles"
                ),
            )
        if (held := self._held.get(scope)) and time.time() < held.renew_at:
            return held.token
        if scope not in self._renewals or self._renewals[scope].done():
            self._renewals[scope] = asyncio.create_task(self._renew(scope))
        # One caller's time-out must not cancel the renewal that the others wait for.
        return await asyncio.shield(self._renewals[scope])

    @cached_property
    def _entra(self) -> Entra:
        from turnproof.identity.entra import Entra

        return Entra(self._name, self._profile, self._secrets, self._owner)

    async def _renew(self, scope: str) -> str:
        asked_at = time.time()
        try:
            token, seconds = await asyncio.to_thread(lambda: self._entra.token(scope))
        except TurnproofError as error:
            held, now = self._held.get(scope), time.time()
            if not held or held.expires_at <= now:
                raise error if isinstance(error, CallError) else _fatal(self._name, str(error)) from None
            held.renew_at = (now + held.expires_at) / 2
            return held.token
        self._secrets.add(token)
        expires_at = asked_at + seconds
        self._held[scope] = _CachedToken(
            token, expires_at - min(_RENEW_SECONDS_EARLY, seconds / 2), expires_at
        )
        return token
