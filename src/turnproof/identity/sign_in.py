"""The three ways in which a person signs in. Every call here blocks.

The command line opens this machine's browser, and msal listens for the answer. The web app sends the person's
browser to the tenant, which sends it back with a code (the authorization code flow, with PKCE). A device code
works without either, but new tenants block it.
"""

import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from msal import BrowserInteractionTimeoutError

from turnproof.identity.entra import Entra, scopes_in, sign_in_advice
from turnproof.model.advice import advise, joined

_BROWSER_SECONDS = 600
# msal would rather have the code posted than in a query. But a post from the tenant's page carries no session
# cookie, and the server refuses it. With PKCE, a code that is seen in an address is of no use by itself.
warnings.filterwarnings("ignore", "response_mode='form_post' is recommended", module="msal")


def in_browser(entra: Entra, show_address: Callable[[str], None]) -> str:
    """Signs in and names the account. The address is shown only if no browser opens."""
    with entra.explained():
        try:
            answer = entra.client.acquire_token_interactive(
                scopes_in(entra.profile.scope),
                **_account_choice(entra),
                timeout=_BROWSER_SECONDS,
                auth_uri_callback=show_address,
            )
        except BrowserInteractionTimeoutError:
            advice = advise("Try again.", command="with --device-code if need be")
            raise entra.failure(joined("nobody signed in.", advice)) from None
    return _keep(entra, answer)


def _account_choice(entra: Entra) -> dict[str, str]:
    # With neither, the browser's current session answers, and a test account is rarely that one.
    username = entra.profile.username
    return {"login_hint": username} if username else {"prompt": "select_account"}


def start_code_flow(entra: Entra, redirect_uri: str) -> tuple[str, dict[str, Any]]:
    """The tenant's page to open, and the flow as JSON data. The flow's `code_verifier` is a secret."""
    with entra.explained():
        flow = entra.client.initiate_auth_code_flow(
            scopes_in(entra.profile.scope), redirect_uri, **_account_choice(entra)
        )
    return flow.pop("auth_uri"), flow | {"expires_at": time.time() + _BROWSER_SECONDS}


def finish_code_flow(entra: Entra, flow: dict[str, Any], query: Mapping[str, str]) -> str:
    """Redeems the code that the browser came back with, and names the account."""
    if time.time() > flow["expires_at"]:
        raise entra.failure(joined("the sign-in took too long.", sign_in_advice(entra.name, "Start again.")))
    with entra.explained():
        answer = entra.client.acquire_token_by_auth_code_flow(flow, dict(query))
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
