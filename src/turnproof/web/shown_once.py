"""Showing a new secret, such as an API token, on the page that follows a form.

The form's answer is a redirect, as after any other change, because reloading a page that answers a POST would
make another secret. The store keeps only digests, and the next request may reach another server. So the
secret travels in a short-lived, encrypted cookie, which only that account can use, and only on that page.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote

from fastapi import Request, Response

from turnproof.identity.vault import Undecryptable, Vault
from turnproof.web.rendering import redirect
from turnproof.workspace.workspace import Workspace

_COOKIE = "turnproof_shown_once"
_SECONDS = 60


def redirect_with_secret(request: Request, workspace: Workspace, address: str, **secret: str) -> Response:
    """Sends the browser to a page, which gets the keyword as a template variable."""
    team = request.app.state.team
    sealed = Vault.of_user().encrypt(json.dumps([_reader(workspace, unquote(address)), secret]))
    response = redirect(address)
    secure = bool(team and team.secure)
    response.set_cookie(_COOKIE, sealed, max_age=_SECONDS, secure=secure, httponly=True, samesite="strict")
    return response


def page_with_secret(
    request: Request, workspace: Workspace, draw: Callable[[dict[str, str]], Response]
) -> Response:
    """Draws a page with the secret that is waiting for it, if one is, and forgets the secret."""
    reader, secret = None, {}
    if sealed := request.cookies.get(_COOKIE):
        with suppress(Undecryptable, ValueError):
            reader, secret = json.loads(Vault.of_user().decrypt(sealed))
    if reader != _reader(workspace, request.scope["path"]):
        return draw({})
    response = draw(secret)
    response.delete_cookie(_COOKIE)
    return response


def _reader(workspace: Workspace, path: str) -> str:
    return f"{workspace.actor.id} {path}"
