"""Testing an agent's draft with Copilot Studio's own evaluation: choosing a set, and following it."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.model.advice import reworded
from turnproof.model.errors import Forbidden, NotFound, TurnproofError
from turnproof.web.rendering import redirect, render, url
from turnproof.workspace.access import Action
from turnproof.workspace.connections import choose_agent, entries
from turnproof.workspace.running.studio_runs import LIMITS, NO_REPLIES, open_studio, why_no_verdicts
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/agents/{name:path}/studio")
_RECENT = 10


def _profiles_for(workspace: Workspace, agent: str) -> list[str]:
    workspace.access.require(Action.RUN, choose_agent(workspace, agent))
    return list(entries(workspace, "profiles"))


async def _sets_page(
    request: Request, workspace: Workspace, name: str, profile: str, refusal: TurnproofError | None = None
) -> Response:
    profiles = await asyncio.to_thread(_profiles_for, workspace, name)
    sets, evaluations, problem = None, [], refusal
    try:
        async with open_studio(workspace, name, profile or None) as studio:
            sets, evaluations = await studio.api.sets(), (await studio.api.runs())[:_RECENT]
    except TurnproofError as error:
        problem = problem or error
    return await asyncio.to_thread(
        render,
        request,
        workspace,
        "results/studio.html",
        status=400 if refusal else 200,
        agent=name,
        profile=profile,
        profiles=profiles,
        sets=sets,
        evaluations=evaluations,
        problem=problem and reworded(str(problem), problem),
        terms=f"{NO_REPLIES} {LIMITS}",
    )


@router.get("")
async def studio_sets(
    request: Request, workspace: CurrentWorkspace, name: str, profile: str = ""
) -> Response:
    """Studio's test sets for the agent, and its recent evaluations."""
    return await _sets_page(request, workspace, name, profile)


@router.post("")
async def evaluate_in_studio(
    request: Request,
    workspace: CurrentWorkspace,
    name: str,
    set_id: Annotated[str, Form()] = "",
    published: Annotated[bool, Form()] = False,
    profile: str = "",
) -> Response:
    """Starts an evaluation, and opens the page that follows it."""
    try:
        async with open_studio(workspace, name, profile or None) as studio:
            started = await studio.start(set_id, published=published)
    except TurnproofError as error:
        return await _sets_page(request, workspace, name, profile, error)
    return redirect(url("agents", name, "studio", started.id, profile=profile))


@router.get("/{evaluation_id}")
async def follow_evaluation(
    request: Request, workspace: CurrentWorkspace, name: str, evaluation_id: str, profile: str = ""
) -> Response:
    """How far an evaluation is. The page asks again after a failure, since the evaluation goes on."""
    evaluation = problem = None
    try:
        async with open_studio(workspace, name, profile or None) as studio:
            evaluation = await studio.api.run(evaluation_id)
            if stored := await asyncio.to_thread(studio.stored_run, evaluation):
                return redirect(url("runs", stored.id))
        problem = why_no_verdicts(evaluation) if evaluation.ended else None
    except NotFound, Forbidden:
        raise
    except TurnproofError as error:
        problem = reworded(str(error), error)
    return await asyncio.to_thread(
        render,
        request,
        workspace,
        "results/studio_run.html",
        agent=name,
        profile=profile,
        evaluation=evaluation,
        problem=problem,
    )


@router.post("/{evaluation_id}")
async def store_verdicts(
    workspace: CurrentWorkspace, name: str, evaluation_id: str, profile: str = ""
) -> Response:
    """Stores a completed evaluation as a run, and opens it."""
    async with open_studio(workspace, name, profile or None) as studio:
        run = await studio.store(await studio.api.run(evaluation_id))
    return redirect(url("runs", run.id), NO_REPLIES, is_success=False)
