"""Signing a profile in with a code, and out."""

from fastapi import APIRouter, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.model.errors import TurnproofError
from turnproof.web.authoring.pages import Posted, page
from turnproof.web.rendering import redirect
from turnproof.workspace.setup import profiles

router = APIRouter(prefix="/setups/profiles")


@router.post("/sign-in")
def sign_in(request: Request, workspace: CurrentWorkspace, posted: Posted) -> Response:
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
