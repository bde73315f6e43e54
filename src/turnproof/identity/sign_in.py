"""A person signs in, in a browser on this machine or with a code on any other. Every call here blocks."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from msal import BrowserInteractionTimeoutError

from turnproof.identity.entra import Entra, scopes_in, sign_in_advice
from turnproof.model.advice import advise, joined

_BROWSER_SECONDS = 600


def in_browser(entra: Entra, show_address: Callable[[str], None]) -> str:
    """Signs in and names the account. The address is shown only if no browser opens."""
    with entra.explained():
        try:
            answer = entra.client.acquire_token_interactive(
                scopes_in(entra.profile.scope),
                # Else the browser's current session answers, and a test account is rarely that one.
                prompt=None if entra.profile.username else "select_account",
                login_hint=entra.profile.username,
                timeout=_BROWSER_SECONDS,
                auth_uri_callback=show_address,
            )
        except BrowserInteractionTimeoutError:
            advice = advise("Try again.", command="with --device-code if need be")
            raise entra.failure(joined("nobody signed in.", advice)) from None
    return _keep(entra, answer)


def start_device_flow(entra: Entra) -> dict[str, Any]:
    """A flow, as JSON data. Its `user_code` is for the person; its `device_code` is a secret."""
    with entra.explained():
        return dict(entra.granted(entra.client.initiate_device_flow(scopes_in(entra.profile.scope))))


def poll_device_flow(entra: Entra, flow: dict[str, Any]) -> str | None:
    """The account once the person has signed in. The flow is updated in place, and sets the pace."""
    if time.time() > flow["expires_at"]:
        raise entra.failure(joined("the code has expired.", sign_in_advice(entra.name, "Start again.")))
    if time.time() < flow.get("latest_attempt_at", 0) + flow["interval"]:
        return None
    with entra.explained():
        answer = entra.client.acquire_token_by_device_flow(flow, exit_condition=lambda _: True)
    return None if answer.get("error") in ("authorization_pending", "slow_down") else _keep(entra, answer)


def _keep(entra: Entra, answer: Mapping[str, Any]) -> str:
    entra.granted(answer)
    account: str = next((account["username"] for account in entra.client.get_accounts()), "")
    wanted = entra.profile.username
    if wanted and account.casefold() != wanted.casefold():
        advice = advise("Sign in as that account, or change `username`.", page="profiles")
        raise entra.failure(joined(f"{account} signed in, but the profile is for {wanted}.", advice))
    entra.cache.replace(entra.tokens)
    return account
