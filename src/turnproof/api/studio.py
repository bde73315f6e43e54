"""Copilot Studio's own evaluations of an agent, which can test its draft."""

import asyncio

from fastapi import APIRouter, Response
from pydantic import Field

from turnproof.agents.copilot_studio.maker_api import StudioRun, StudioSet
from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.responses import as_json
from turnproof.api.runs import figures_of
from turnproof.formats.run_json import RunFigures
from turnproof.model.base import Model
from turnproof.workspace.running.studio_runs import open_studio

router = APIRouter(prefix="/agents/{name:path}/studio", tags=["Copilot Studio's evaluations"])


class NewEvaluation(Model):
    """An evaluation to start."""

    set: str = Field(description="The name or id of a test set that is stored in Studio.")
    published: bool = Field(False, description="Evaluate the published agent, not the draft.")
    name: str | None = None


@router.get("/sets")
async def list_studio_sets(
    workspace: CurrentWorkspace, name: str, profile: str | None = None
) -> list[StudioSet]:
    """The agent's test sets that are stored in Studio. Every route here needs a person's sign-in."""
    async with open_studio(workspace, name, profile) as studio:
        return await studio.api.sets()


@router.post("/runs", status_code=201)
async def start_evaluation(
    workspace: CurrentWorkspace, name: str, asked: NewEvaluation, profile: str | None = None
) -> StudioRun:
    """Starts an evaluation. Studio runs one of an agent at a time, and 20 a day."""
    async with open_studio(workspace, name, profile) as studio:
        return await studio.start(asked.set, published=asked.published, name=asked.name)


@router.get("/runs/{evaluation_id}")
async def get_evaluation(
    workspace: CurrentWorkspace, name: str, evaluation_id: str, profile: str | None = None
) -> StudioRun:
    """How far an evaluation is. Once it has `ended`, store its verdicts."""
    async with open_studio(workspace, name, profile) as studio:
        return await studio.api.run(evaluation_id)


@router.post("/runs/{evaluation_id}/verdicts", response_model=RunFigures)
async def store_verdicts(
    workspace: CurrentWorkspace, name: str, evaluation_id: str, profile: str | None = None
) -> Response:
    """Stores a completed evaluation as a run, once. The run has verdicts, and no questions or replies."""
    async with open_studio(workspace, name, profile) as studio:
        run = await studio.store(await studio.api.run(evaluation_id))
    return as_json(await asyncio.to_thread(figures_of, workspace, run))
