"""Sharing an agent, and sharing a run."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from turnproof.api.dependencies import CurrentWorkspace, current_team
from turnproof.store.grants import GROUP
from turnproof.web.rendering import TEMPLATES, redirect, render, url
from turnproof.web.results.queries import CurrentRun
from turnproof.web.team.signing_in import Text
from turnproof.workspace.access import Action, Role
from turnproof.workspace.fields import BadFields
from turnproof.workspace.team import sharing
from turnproof.workspace.workspace import Workspace

router = APIRouter(dependencies=[Depends(current_team)])
TEMPLATES.globals["starter_of"] = sharing.starter_of


def _page(request: Request, workspace: Workspace, name: str, error: str | None = None) -> Response:
    grants = sharing.list_grants(workspace, name)
    taken = {grant.principal.id for grant in grants}
    known = sharing.list_principals(workspace, name)
    status = 422 if error else 200
    return render(
        request,
        workspace,
        "team/sharing.html",
        status=status,
        agent=name,
        grants=grants,
        others=[each for each in known if each.id not in taken],
        known={each.id for each in known},
        error=error,
    )


def _back(workspace: Workspace, name: str, notice: str) -> Response:
    """Redirects to the sharing page, unless the actor has just stopped being an owner."""
    still_owner = workspace.acting_as(workspace.actor).access.may(Action.CONFIGURE, name)
    return redirect(url("agents", name, "sharing") if still_owner else "/", notice)


@router.get("/agents/{name:path}/sharing")
def sharing_page(request: Request, workspace: CurrentWorkspace, name: str) -> Response:
    """Who has which role."""
    return _page(request, workspace, name)


@router.post("/agents/{name:path}/sharing")
def share_agent(
    request: Request,
    workspace: CurrentWorkspace,
    name: str,
    role: Annotated[Role, Form()] = Role.VIEWER,
    principal: Text = "",
    group: Text = "",
) -> Response:
    """Gives a role to someone on the list, or to a group by its name."""
    try:
        grant = sharing.share_agent(workspace, name, principal or GROUP + group.strip(), role)
    except BadFields as error:
        return _page(request, workspace, name, str(error))
    return _back(workspace, name, f"{grant.principal.name} has the role {role.title()}.")


@router.post("/agents/{name:path}/sharing/remove")
def unshare_agent(workspace: CurrentWorkspace, name: str, principal: Text = "") -> Response:
    """Takes a role away."""
    sharing.unshare_agent(workspace, name, principal)
    return _back(workspace, name, "The role is taken away.")


@router.post("/runs/{run_id}/sharing")
def share_run(
    workspace: CurrentWorkspace, run: CurrentRun, shared: Annotated[bool, Form()] = False
) -> Response:
    """Shares a run's replies, or makes them private again."""
    sharing.share_run(workspace, run, shared)
    notice = "All who see this agent can read the replies." if shared else "The run is private again."
    return redirect(url("runs", run.id), notice)
