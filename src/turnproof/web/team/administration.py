"""People, applications, allowed hosts and the audit log."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, Request, Response

from turnproof.api.dependencies import CurrentTeam, CurrentWorkspace, current_team
from turnproof.web.rendering import Paging, redirect, render, url
from turnproof.web.results.queries import PageNumber
from turnproof.web.team.account import invite
from turnproof.web.team.signing_in import Text
from turnproof.workspace.fields import BadFields
from turnproof.workspace.team import accounts, audit, hosts
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/admin", dependencies=[Depends(current_team)])
_ROWS = 50
_NO_HOSTS = "Nothing was saved. List at least one host, or enter * to allow every public host."


def _accounts(
    request: Request, workspace: Workspace, applications: bool, q: str = "", page: int = 1, **form: Any
) -> Response:
    found = [
        each
        for each in accounts.list_accounts(workspace)
        if (each.kind == "application") == applications
        and q.casefold() in f"{each.name} {each.detail}".casefold()
    ]
    paging = Paging(page, _ROWS, len(found))
    context = {"accounts": found[paging.offset : paging.offset + _ROWS], "typed": {}, "errors": {}} | form
    status = 422 if form else 200
    return render(
        request,
        workspace,
        "team/accounts.html",
        status=status,
        applications=applications,
        invitations=accounts.invitation_states(workspace),
        q=q,
        paging=paging,
        **context,
    )


@router.get("/people")
def people(request: Request, workspace: CurrentWorkspace, q: str = "", page: PageNumber = 1) -> Response:
    """Those who have signed in or were invited."""
    return _accounts(request, workspace, False, q, page)


@router.get("/applications")
def applications(
    request: Request, workspace: CurrentWorkspace, q: str = "", page: PageNumber = 1
) -> Response:
    """The accounts of pipelines and scripts."""
    return _accounts(request, workspace, True, q, page)


@router.post("/accounts")
def add_account(
    request: Request,
    workspace: CurrentWorkspace,
    team: CurrentTeam,
    kind: Annotated[Literal["local", "application"], Form()] = "local",
    login: Text = "",
    name: Text = "",
) -> Response:
    """Adds an application, or invites a person."""
    try:
        added = accounts.add_account(workspace, kind, login, name)
    except BadFields as error:
        typed = {"login": login, "name": name}
        return _accounts(request, workspace, kind == "application", typed=typed, errors=error.fields)
    if kind == "local":
        return invite(request, workspace, team, added.id)
    return redirect(url("accounts", added.id), "Give it a token, then share an agent with it.")


@router.get("/hosts")
def hosts_page(request: Request, workspace: CurrentWorkspace) -> Response:
    """The hosts that may be called."""
    return render(
        request, workspace, "team/hosts.html", listed="\n".join(hosts.allowed_hosts(workspace)), error=None
    )


@router.post("/hosts")
def allow_hosts(request: Request, workspace: CurrentWorkspace, listed: Text = "") -> Response:
    """Replaces the list. Someone who empties the box may mean no host or every host, so they are asked."""
    workspace.access.require_administrator()
    entries = listed.replace(",", " ").split()
    try:
        if not entries:
            raise BadFields([(("listed",), _NO_HOSTS)])
        allowed = hosts.allow_hosts(workspace, entries)
    except BadFields as error:
        return render(request, workspace, "team/hosts.html", status=422, listed=listed, error=str(error))
    effect = "Every public host may be called." if "*" in allowed else "No other host may be called."
    return redirect("/admin/hosts", f"The list is saved. {effect}")


@router.get("/audit")
def audit_page(
    request: Request, workspace: CurrentWorkspace, event: str = "", agent: str = "", page: PageNumber = 1
) -> Response:
    """The log, newest first."""
    offset = Paging(page, _ROWS).offset
    entries, total = audit.read_audit(workspace, limit=_ROWS, offset=offset, event=event, agent=agent.strip())
    context: dict[str, Any] = {"events": list(audit.AuditEvent), "event": event.lower(), "agent": agent}
    return render(
        request, workspace, "team/audit.html", entries=entries, paging=Paging(page, _ROWS, total), **context
    )
