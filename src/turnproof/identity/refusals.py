"""What to do when Microsoft Entra ID refuses a token."""

import re
from collections.abc import Mapping
from typing import Any

from turnproof.model.text import shorten

_CONSENT = "Give the app registration that API permission and consent to it, then {sign_in}."
_FIXES = {
    50011: "Add http://localhost to the app registration as a mobile and desktop redirect URI.",
    65001: _CONSENT,
    70011: "Check `scope`.",
    90002: "Check `tenant_id`.",
    500011: "Check `scope`, and that the tenant has that API.",
    650057: _CONSENT,
    700016: "Check `client_id` and `tenant_id`.",
    1002012: "An application's `scope` must end in /.default.",
    7000215: "Set `client_secret` to the secret's value, not its ID.",
    7000218: 'Switch on "Allow public client flows" in the app registration.',
    7000222: "The secret has expired. Make a new one in the app registration, and set `client_secret` to it.",
}
_CODE = re.compile(r"AADSTS(\d+)")


def login_command(name: str) -> str:
    """The command that signs a profile in, and the way to do it in the browser."""
    quoted = name if re.fullmatch(r"[\w.-]+", name) else f'"{name}"'
    return f"`turnproof login {quoted}` or sign in under Settings"


def explain_refusal(answer: Mapping[str, Any], name: str, kind: str) -> str:
    """Entra's reason, without its trace ids, and the way out."""
    reason = str(answer.get("error_description") or answer.get("error")).partition("Trace ID")[0]
    code = _CODE.search(reason)
    sign_in = f"run {login_command(name)}" if kind == "user" else "try again"
    usual = f"To sign in again, {sign_in}." if kind == "user" else "Check the profile's settings."
    fix = _FIXES[int(code[1])].format(sign_in=sign_in) if code and int(code[1]) in _FIXES else usual
    return f"{shorten(reason, 400).rstrip('.')}. {fix}"
