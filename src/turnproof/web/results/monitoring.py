"""An agent's Monitoring tab: how it fares with real users."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.errors import failure_of
from turnproof.formats.imported import ReadOptions
from turnproof.formats.reading import read_file
from turnproof.model.advice import reworded
from turnproof.model.base import now
from turnproof.model.errors import TurnproofError
from turnproof.model.sampling import Sampling
from turnproof.web.authoring.pages import Posted
from turnproof.web.rendering import redirect, render, url
from turnproof.web.results.case import Number
from turnproof.web.results.queries import CurrentRun
from turnproof.web.results.starting import start
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.from_production import add_as_case
from turnproof.workspace.connections import agent_names, choose_agent
from turnproof.workspace.results.monitoring import MAX_DAYS, monitoring_of, production_runs
from turnproof.workspace.running.planning import Plan, RunOptions
from turnproof.workspace.running.production import plan_from_dataverse, plan_from_logs
from turnproof.workspace.running.production_dataverse import has_dataverse
from turnproof.workspace.workspace import Workspace

router = APIRouter()
_RECENT = 10
_USUAL_DAYS = 30


def _page(request: Request, workspace: Workspace, name: str, days: int, **more: Any) -> Response:
    runs = production_runs(workspace, name, _RECENT)
    if not runs:  # a deleted agent keeps its history
        choose_agent(workspace, name)
    context: dict[str, Any] = {
        "agent": name,
        "days": days,
        "today": now().date(),
        "monitoring": monitoring_of(workspace, name, days),
        "runs": runs,
        "may_monitor": name in agent_names(workspace) and workspace.access.may(Action.MONITOR, name),
        "has_dataverse": has_dataverse(workspace, name),
        "problem": None,
        "posted": {},
    }
    return render(request, workspace, "results/monitoring.html", **context | more)


@router.get("/agents/{name:path}/monitoring")
def monitoring_page(
    request: Request,
    workspace: CurrentWorkspace,
    name: str,
    days: Annotated[int, Query(ge=1, le=MAX_DAYS)] = _USUAL_DAYS,
) -> Response:
    """The rates, for all who see the agent, and the questions, for those who may read them."""
    return _page(request, workspace, name, days)


@router.post("/agents/{name:path}/monitoring")
async def grade_conversations(
    request: Request, workspace: CurrentWorkspace, name: str, posted: Posted
) -> Response:
    """Grades a sample from Dataverse, or of the log that was chosen."""
    await asyncio.to_thread(workspace.access.require, Action.MONITOR, name)

    def planning() -> Plan:
        sampling = Sampling(
            since=posted["since"] or None, sample=posted.number("sample"), mask=not posted["unmasked"]
        )
        if posted["source"] == "dataverse":
            return plan_from_dataverse(workspace, sampling, RunOptions(name))
        if not posted.files:
            raise TurnproofError("Choose the file of a chat log.")
        file_name = posted.files[0].filename or "upload"
        log = read_file(file_name, posted.files[0].file.read(), ReadOptions(is_log=True))
        return plan_from_logs(workspace, log, file_name, sampling, RunOptions(name))

    try:
        return await start(workspace, planning)
    except TurnproofError as error:
        status, failure = failure_of(error)
        typed = {key: posted[key] for key in posted.values}
        again = {"status": status, "problem": reworded(failure.message, error), "posted": typed}
        return await asyncio.to_thread(_page, request, workspace, name, _USUAL_DAYS, **again)


@router.post("/runs/{run_id}/cases/{number}/add")
def add_case(workspace: CurrentWorkspace, run: CurrentRun, number: Number) -> Response:
    """Makes a case of a conversation, and opens it in the editor."""
    added = add_as_case(workspace, run, number - 1)
    return redirect(url("sets", added.stored.id, case=added.case_id), added.message)
