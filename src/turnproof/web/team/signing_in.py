"""Signing in and out. All under /sign-in is open to anyone."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from turnproof.api.dependencies import Anonymous, CurrentTeam, Team, current_team
from turnproof.model.errors import NotFound, TurnproofError
from turnproof.store.accounts import Account
from turnproof.store.database import StoreError
from turnproof.web.rendering import redirect, render
from turnproof.workspace.fields import BadFields
from turnproof.workspace.team import passwords
from turnproof.workspace.team.accounts import account_for, has_administrator
from turnproof.workspace.team.credentials import close_session, open_session
from turnproof.workspace.workspace import Workspace

router = APIRouter(dependencies=[Depends(current_team)])
Text = Annotated[str, Form()]

# Browsers read //host and /\host as other sites, and drop tabs and line breaks first.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,1000}")


def client_of(request: Request) -> str:
    """The address that the request came from, as a trusted proxy gives it."""
    return request.client.host if request.client else ""


def _cookie(team: Team, name: str) -> dict[str, Any]:
    # Under "strict", a link from a mail or the provider's redirect would arrive without it.
    return {"key": team.cookie(name), "secure": team.secure, "httponly": True, "samesite": "lax"}


def let_in(
    request: Request,
    workspace: Workspace,
    account: Account,
    destination: str = "/",
    notice: str | None = None,
) -> Response:
    """Replaces the browser's session with a new one, and redirects it."""
    team: Team = request.app.state.team
    secret = open_session(workspace, account)
    close_session(workspace, request.cookies.get(team.cookie("session"), ""))
    response = redirect(destination if _OWN_PATH.fullmatch(destination) else "/", notice)
    response.set_cookie(value=secret, **_cookie(team, "session"))
    request.state.actor_id = account.id
    return response


def _page(
    request: Request, workspace: Workspace, next: str, login: str = "", error: TurnproofError | None = None
) -> Response:
    if isinstance(error, StoreError):
        raise error
    if error is None:
        status = 200
    elif isinstance(error, passwords.TooManyAttempts):
        status = 429
    else:
        status = 401
    return render(
        request,
        None,
        "team/sign_in.html",
        status=status,
        single_sign_on=request.app.state.team.provider is not None,
        set_up=has_administrator(workspace),
        next=next,
        login=login,
        error=error and str(error),
    )


@router.get("/sign-in")
def sign_in_page(request: Request, workspace: Anonymous, next: str = "") -> Response:
    """The ways to sign in."""
    return _page(request, workspace, next)


@router.post("/sign-in")
def sign_in(
    request: Request, workspace: Anonymous, login: Text = "", password: Text = "", next: Text = ""
) -> Response:
    """Signs in with a password."""
    try:
        account = passwords.check_password(workspace, login, password, client_of(request))
        return let_in(request, workspace, account, next)
    except TurnproofError as error:
        return _page(request, workspace, next, login, error)


@router.get("/sign-in/oidc")
def go_to_provider(request: Request, workspace: Anonymous, team: CurrentTeam, next: str = "") -> Response:
    """Sends the browser to the provider."""
    if team.provider is None:
        raise NotFound("Single sign-on is not set up.")
    try:
        address, ticket = team.provider.begin(f"{team.url}/sign-in/oidc/callback", next[:1001])
    except TurnproofError as error:
        return _page(request, workspace, next, error=error)
    response = RedirectResponse(address, 303)
    response.set_cookie(value=ticket, **_cookie(team, "oidc"))
    return response


@router.get("/sign-in/oidc/callback")
def back_from_provider(request: Request, workspace: Anonymous, team: CurrentTeam) -> Response:
    """Signs in whomever the provider vouches for."""
    if team.provider is None:
        raise NotFound("Single sign-on is not set up.")
    try:
        ticket = request.cookies.get(team.cookie("oidc"), "")
        claimed, destination = team.provider.finish(ticket, request.query_params)
        notice = "Entra ID left out your groups. Your account's page says why." * claimed.too_many_groups
        response = let_in(request, workspace, account_for(workspace, claimed), destination, notice)
    except TurnproofError as error:
        response = _page(request, workspace, "", error=error)
    response.delete_cookie(**_cookie(team, "oidc"))
    return response


def _welcome(request: Request, workspace: Workspace, invitation: str, errors: dict[str, str]) -> Response:
    context = {
        "account": passwords.invited(workspace, invitation),
        "invitation": invitation,
        "errors": errors,
    }
    return render(request, None, "team/welcome.html", status=422 if errors else 200, **context)


@router.get("/sign-in/welcome")
def welcome_page(request: Request, workspace: Anonymous, invitation: str = "") -> Response:
    """Where someone who is invited chooses a password."""
    return _welcome(request, workspace, invitation, {})


def require_twice(password: str, again: str) -> None:
    """Raises unless a new password was typed alike both times."""
    if password != again:
        raise BadFields([(("again",), "The two passwords differ.")])


@router.post("/sign-in/welcome")
def welcome(
    request: Request, workspace: Anonymous, invitation: Text = "", password: Text = "", again: Text = ""
) -> Response:
    """Sets their password, and signs them in."""
    try:
        require_twice(password, again)
        return let_in(request, workspace, passwords.accept_invitation(workspace, invitation, password))
    except BadFields as error:
        return _welcome(request, workspace, invitation, error.fields)


@router.post("/sign-out")
def sign_out(request: Request, workspace: Anonymous, team: CurrentTeam) -> Response:
    """Ends this browser's session."""
    close_session(workspace, request.cookies.get(team.cookie("session"), ""))
    response = redirect("/sign-in", "You are signed out.")
    response.delete_cookie(**_cookie(team, "session"))
    return response
