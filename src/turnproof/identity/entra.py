"""Microsoft Entra ID, through msal. Every call here blocks."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import msal
import requests
from urllib3 import Retry

from turnproof.identity.profiles import IDENTITY_SCOPE, Profile
from turnproof.identity.token_cache import TokenCache
from turnproof.identity.vault import Undecryptable
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import CallError, Cause
from turnproof.model.text import shorten
from turnproof.net.blocking import Transport
from turnproof.net.hosts import Guard
from turnproof.net.secrets import Secrets, without_queries

_CONSENT = "Give the app registration that API permission and consent to it."
_BLOCKED = (
    "A policy of the tenant blocks this sign-in. Many block signing in with a code, so sign in without one. "
    "If that is blocked too, ask an administrator of the tenant."
)
_FIXES = {
    50011: "Add http://localhost to the app registration as a mobile and desktop redirect URI.",
    53003: _BLOCKED,  # by Conditional Access
    65001: _CONSENT,
    70011: "Check `scope`.",
    90002: "Check `tenant_id`.",
    500011: "Check `scope`, and that the tenant has that API.",
    530035: _BLOCKED,  # by security defaults
    650057: _CONSENT,
    700016: "Check `client_id` and `tenant_id`.",
    1002012: "An application's `scope` must end in /.default.",
    7000215: "Set `client_secret` to the secret's value, not its ID.",
    7000218: (
        'In the app registration, switch on "Allow public client flows", '
        'and list the redirect URI under "Mobile and desktop applications".'
    ),
    7000222: "The secret has expired. Make a new one in the app registration, and set `client_secret` to it.",
}
_CODE = re.compile(r"AADSTS(\d+)")
_ADDED_BY_MSAL = ("openid", "profile", "offline_access")
# Asking for a token twice does no harm, and a passing fault would otherwise end a long run.
_RETRY = Retry(
    2,
    backoff_factor=0.3,
    allowed_methods=None,
    status_forcelist=(500, 502, 503, 504),
    respect_retry_after_header=False,
)


def sign_in_advice(name: str, text: str = "Sign in again.") -> str:
    """Advice that is followed by signing a profile in."""
    quoted = name if re.fullmatch(r"[\w.-]+", name) else f'"{name}"'
    return advise(text, command=f"turnproof login {quoted}", page="profiles")


def explain_refusal(answer: Mapping[str, Any], name: str, kind: str) -> str:
    """Entra's reason, without its trace ids, and the way out."""
    reason = str(answer.get("error_description") or answer.get("error")).partition("Trace ID")[0]
    code = _CODE.search(reason)
    cause = f"{shorten(reason, 400).rstrip('.')}."
    fix = _FIXES.get(int(code[1])) if code else None
    if kind == "user" and fix in (None, _CONSENT, _BLOCKED):
        return joined(cause, fix, sign_in_advice(name))
    return joined(cause, advise(fix or "Check the profile's settings.", page="profiles"))


def _root_of(error: BaseException) -> BaseException:
    """The first failure, such as a refused connection, which requests wraps three times."""
    inner = error.__cause__ or error.__context__
    return _root_of(inner) if inner else error


def scopes_in(scope: str | None) -> list[str]:
    """The scopes to ask msal for. It refuses those that it adds itself."""
    return [name for name in (scope or "").split() if name not in _ADDED_BY_MSAL] or [IDENTITY_SCOPE]


class Entra:
    """The calls that one profile makes to its tenant."""

    def __init__(self, name: str, profile: Profile, secrets: Secrets, owner: str = "") -> None:
        self.name = name
        self.profile = profile
        self.cache = TokenCache(name, profile, owner)
        self.tokens = msal.SerializableTokenCache()
        self._secrets = secrets
        self._one_at_a_time = threading.Lock()
        secrets.add(profile.client_secret or "")

    @cached_property
    def client(self) -> Any:
        """The msal application. Making it asks the tenant for its endpoints."""
        profile, session = self.profile, Transport(_RETRY, Guard.current).serve(requests.Session(), "https")
        kind = msal.PublicClientApplication if profile.kind == "user" else msal.ConfidentialClientApplication
        try:
            return kind(
                profile.client_id,
                client_credential=profile.client_secret or None,
                authority=f"{profile.authority}/{profile.tenant_id}",
                token_cache=self.tokens,
                http_client=session,
                instance_discovery=False,  # it would contact a host that the settings do not name
            )
        except ValueError, KeyError:
            raise self.failure(
                joined(
                    f'{profile.authority} knows no tenant "{profile.tenant_id}".',
                    advise("Check `tenant_id`.", page="profiles"),
                )
            ) from None

    def failure(self, message: str, code: str | None = None) -> CallError:
        """An error that names the profile."""
        return CallError(
            Cause.FATAL, self._secrets.scrub(joined(f'Profile "{self.name}":', message)), code=code
        )

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns a failure to talk to the tenant into words for the user."""
        try:
            yield
        except (requests.RequestException, RuntimeError, ValueError) as error:
            detail = shorten(without_queries(str(_root_of(error))))
            raise self.failure(
                joined(
                    f"no usable answer from {self.profile.authority} ({detail}).",
                    advise("Check the network, the proxy (HTTPS_PROXY) and `authority`.", page="profiles"),
                )
            ) from None

    def granted(self, answer: Mapping[str, Any]) -> Mapping[str, Any]:
        """The answer, unless it is a refusal."""
        if "error" in answer:
            raise self.failure(explain_refusal(answer, self.name, self.profile.kind), answer["error"])
        return answer

    def token(self, scope: str) -> tuple[str, float]:
        """An access token and its remaining seconds. It never asks the user to sign in."""
        with self._one_at_a_time, self.explained():
            if self.profile.kind == "application":
                answer = self.client.acquire_token_for_client(scopes_in(scope))
            else:
                answer = self._as_user(scopes_in(scope))
        return self.granted(answer)["access_token"], float(answer["expires_in"])

    def account(self) -> str | None:
        """Who is signed in. The tenant is not asked."""
        with self._one_at_a_time, self._signed_in():
            accounts = self.tokens.search(self.tokens.CredentialType.ACCOUNT)
            return next((account["username"] for account in accounts), None)

    def _as_user(self, scopes: list[str]) -> Mapping[str, Any]:
        answer = None
        if self.cache.exists():
            client = self.client
            with self._signed_in(), self.explained():
                account = next(iter(client.get_accounts()), None)
                answer = client.acquire_token_silent_with_error(scopes, account)
        if not answer:
            raise self.failure(joined("nobody is signed in.", sign_in_advice(self.name, "Sign in first.")))
        return dict(answer)

    @contextmanager
    def _signed_in(self) -> Iterator[None]:
        try:
            with self.cache.loaded_into(self.tokens):
                yield
        except Undecryptable:
            raise self.failure(
                joined("its sign-in was saved under another key, or is damaged.", sign_in_advice(self.name))
            ) from None
