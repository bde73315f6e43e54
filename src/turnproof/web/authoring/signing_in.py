"""Signing a profile in, at Microsoft's page or with a code, and out."""

from fastapi import APIRouter, Request, Response
from yarl import URL

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.model.errors import TurnproofError
from turnproof.web.authoring.pages import Posted, page
from turnproof.web.rendering import redirect
from turnproof.workspace.setup import profiles

router = APIRouter(prefix="/setups/profiles")


def _redirect_uri(request: Request) -> tuple[str, str]:
    """Where the tenant sends the browser back to, and how the app registration must list that.

    It is the home page, since Entra ignores the port of localhost but not the path. So the registration that
    `turnproof login` needs serves a local server too.
    """
    if team := request.app.state.team:
        return team.url, team.url
    return str(URL.build(scheme="http", host="localhost", port=request.url.port)), "http://localhost"


@router.post("/sign-in")
def sign_in(request: Request, workspace: CurrentWorkspace, posted: Posted) -> Response:
    """Links to Microsoft's page. It cannot redirect there, since our forms may lead only to this server."""
    name = posted["name"]
    redirect_uri, registered = _redirect_uri(request)
    try:
        address = profiles.start_redirect(workspace, name, redirect_uri)
    except TurnproofError as error:
        return page(request, workspace, "sign_in", error, name=name, code=None)
    return page(request, workspace, "sign_in", name=name, code=None, address=address, registered=registered)


@router.get("/signed-in")
def signed_in(request: Request, workspace: CurrentWorkspace) -> Response:
    """Takes Microsoft's answer, which the home page passes on."""
    name = profiles.name_in_redirect(workspace, request.query_params)
    try:
        account = profiles.finish_redirect(workspace, request.query_params)
    except TurnproofError as error:
        return page(request, workspace, "sign_in", error, name=name, code=None)
    return redirect("/settings", f"{name} is signed in as {account}.")


@router.post("/sign-in-with-code")
def sign_in_with_code(request: Request, workspace: CurrentWorkspace, posted: Posted) -> Response:
    """Shows a code to type at Microsoft's page. The page posts its ticket here until that is done."""
    name, ticket = posted["name"], posted["ticket"]
    try:
        code = (
            profiles.poll_device_code(workspace, ticket)
            if ticket
            else profiles.start_device_code(workspace, name)
        )
    except TurnproofError as error:
        return page(request, workspace, "sign_in", error, name=name, code=None)
    if code.account:
        return redirect("/settings", f"{name} is signed in as {code.account}.")
    return page(request, workspace, "sign_in", name=name, code=code)


@router.post("/sign-out")
def sign_out(workspace: CurrentWorkspace, posted: Posted) -> Response:
    """Deletes the actor's tokens."""
    profiles.sign_out(workspace, posted["name"])
    return redirect("/settings", f"{posted['name']} is signed out.")
