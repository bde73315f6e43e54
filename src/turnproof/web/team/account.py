"""An account's page: one's own, which is `me`, or anyone's for an administrator."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response

from turnproof.api.dependencies import CurrentTeam, CurrentWorkspace, current_team
from turnproof.web.rendering import redirect, render, url
from turnproof.web.shown_once import page_with_secret, redirect_with_secret
from turnproof.web.team.signing_in import Text, client_of, let_in, require_twice
from turnproof.workspace.fields import BadFields
from turnproof.workspace.team import accounts, credentials, passwords
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/accounts", dependencies=[Depends(current_team)])
Switch = Annotated[bool | None, Form()]


def account_view(request: Request, workspace: Workspace, account_id: str, **more: Any) -> Response:
    """The page, perhaps with a secret that was just made, or with a form `opened` again for its `errors`."""
    account = credentials.own_or_administered(workspace, account_id)
    context: dict[str, Any] = {
        "account": account,
        "own": account.id == workspace.actor.id,
        "invitations": accounts.invitation_states(workspace) if workspace.actor.administrator else {},
        "tokens": credentials.list_tokens(workspace, account.id),
        "usual_days": credentials.USUAL_TOKEN_DAYS,
        "most_days": credentials.MOST_TOKEN_DAYS,
        **dict.fromkeys(("new_token", "invitation", "opened")),
        "typed": {},
        "errors": {},
    }
    return render(
        request, workspace, "team/account.html", status=422 if "errors" in more else 200, **context | more
    )


@router.get("/{account_id}")
def account_page(request: Request, workspace: CurrentWorkspace, account_id: str) -> Response:
    """Who it is, and its API tokens."""
    return page_with_secret(
        request, workspace, lambda secret: account_view(request, workspace, account_id, **secret)
    )


@router.post("/me/password")
def change_password(
    request: Request, workspace: CurrentWorkspace, current: Text = "", password: Text = "", again: Text = ""
) -> Response:
    """Changes one's own password. Every other session ends."""
    try:
        require_twice(password, again)
        account = passwords.change_password(workspace, current, password, client_of(request))
    except BadFields as error:
        return account_view(request, workspace, "me", opened="password", errors=error.fields)
    return let_in(request, workspace, account, "/accounts/me", "Password changed. Your other sessions ended.")


@router.post("/{account_id}/tokens")
def add_token(
    request: Request, workspace: CurrentWorkspace, account_id: str, name: Text = "", days: Text = ""
) -> Response:
    """Makes a token, and shows it this once."""
    try:
        made = credentials.add_token(workspace, account_id, name, int(days[:9]) if days.isdecimal() else 0)
    except BadFields as error:
        typed = {"name": name, "days": days}
        return account_view(request, workspace, account_id, opened="token", typed=typed, errors=error.fields)
    return redirect_with_secret(request, workspace, url("accounts", account_id), new_token=made.token)


@router.post("/{account_id}/tokens/{token_id}/revoke")
def revoke_token(workspace: CurrentWorkspace, account_id: str, token_id: str) -> Response:
    """Ends a token."""
    credentials.revoke_token(workspace, account_id, token_id)
    return redirect(url("accounts", account_id), "The token is revoked.")


@router.post("/{account_id}/sign-out")
def close_sessions(workspace: CurrentWorkspace, account_id: str) -> Response:
    """Ends all its sessions."""
    credentials.close_sessions(workspace, account_id)
    return redirect(url("accounts", account_id), "Signed out everywhere.")


@router.post("/{account_id}/change")
def change_account(
    workspace: CurrentWorkspace, account_id: str, administrator: Switch = None, disabled: Switch = None
) -> Response:
    """Disables or enables it, or changes whether it administers the server."""
    accounts.change_account(workspace, account_id, administrator=administrator, disabled=disabled)
    return redirect(url("accounts", account_id), "The account is changed.")


@router.post("/{account_id}/invitation")
def invite(request: Request, workspace: CurrentWorkspace, team: CurrentTeam, account_id: str) -> Response:
    """Shows a new invitation this once."""
    link = team.invitation(accounts.invite(workspace, account_id))
    return redirect_with_secret(request, workspace, url("accounts", account_id), invitation=link)
