"""Grading recorded replies: those of a run, or of a file, which stays in the browser until then."""

import asyncio

from fastapi import APIRouter, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.checks.registry import effective_checks
from turnproof.model.errors import TurnproofError
from turnproof.model.run import Run
from turnproof.model.testset import CheckSpec
from turnproof.web.authoring.editor import rubric_names
from turnproof.web.authoring.forms.form import Form
from turnproof.web.authoring.forms.subjects import grading_fields
from turnproof.web.authoring.importing import ROLES, Preview
from turnproof.web.authoring.pages import Posted, Submission, page
from turnproof.web.results.queries import CurrentRun
from turnproof.web.results.starting import start
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.set_fields import checked_checks
from turnproof.workspace.connections import agent_names
from turnproof.workspace.fields import BadFields
from turnproof.workspace.running.planning import Plan, RunOptions
from turnproof.workspace.running.replanning import plan_regrade, plan_replies
from turnproof.workspace.workspace import Workspace

router = APIRouter()


def _page(
    request: Request,
    workspace: Workspace,
    posted: Submission,
    form: Form,
    preview: Preview | None = None,
    error: TurnproofError | None = None,
) -> Response:
    if isinstance(error, BadFields):
        form.refuse(error)
    context = {
        "posted": posted,
        "form": form,
        "preview": preview,
        "roles": {"question": "", "response": "Agent's reply"} | ROLES,
        "effective_checks": effective_checks,
        "agents": [name for name in agent_names(workspace) if workspace.access.may(Action.RUN, name)],
        "offers": {"rubrics": rubric_names(workspace)},
    }
    return page(request, workspace, "grade", error, **context)


@router.get("/grade")
def choose_file(request: Request, workspace: CurrentWorkspace, agent: str = "") -> Response:
    """The form, before it has a file."""
    return _page(request, workspace, Submission({"agent": [agent]}), Form.showing(grading_fields(), {}))


def _checks(form: Form) -> list[CheckSpec]:
    return checked_checks(form.data().get("checks", ()))


def _plan(workspace: Workspace, preview: Preview, posted: Submission, form: Form) -> Plan:
    options = RunOptions(posted["agent"] or None, _checks(form), name=posted["name"])
    return plan_replies(workspace, preview.imported, preview.file, options)


@router.post("/grade")
async def grade_file(request: Request, workspace: CurrentWorkspace, posted: Posted) -> Response:
    """Shows what a file holds or, once that is confirmed, grades it in the background."""
    form, preview, problem = await asyncio.to_thread(Form.posted, grading_fields(), posted.values), None, None
    if posted["_do"] == "file":  # the choices that were made for the last file do not fit this one
        posted = Submission({"agent": [posted["agent"]]}, posted.files)
    try:
        preview = Preview.of(posted)
        if posted["_op"]:
            form.rearrange(posted["_op"])
        await asyncio.to_thread(preview.read, posted)
        if posted["_do"] == "grade":
            return await start(workspace, lambda: _plan(workspace, preview, posted, form))
    except TurnproofError as error:
        problem = error
    return await asyncio.to_thread(_page, request, workspace, posted, form, preview, problem)


def _regrade_page(
    request: Request, workspace: Workspace, run: Run, form: Form, error: TurnproofError | None = None
) -> Response:
    workspace.access.require_reading(run)
    if error:
        form.refuse(error)
    offers = {"rubrics": rubric_names(workspace)}
    return page(request, workspace, "regrade", error, run=run, form=form, offers=offers)


@router.get("/runs/{run_id}/regrade")
def choose_checks(request: Request, workspace: CurrentWorkspace, run: CurrentRun) -> Response:
    """The form of other checks for a run's replies."""
    return _regrade_page(request, workspace, run, Form.showing(grading_fields(), {}))


@router.post("/runs/{run_id}/regrade")
async def regrade(request: Request, workspace: CurrentWorkspace, run: CurrentRun, posted: Posted) -> Response:
    """Grades them again into a new run, or adds or removes one of the checks."""
    form, problem = await asyncio.to_thread(Form.posted, grading_fields(), posted.values), None
    try:
        if not posted["_op"]:
            return await start(
                workspace, lambda: plan_regrade(workspace, run, RunOptions(checks=_checks(form)))
            )
        form.rearrange(posted["_op"])
    except TurnproofError as error:
        problem = error
    return await asyncio.to_thread(_regrade_page, request, workspace, run, form, problem)
