"""Generating a test set. Its sources are uploaded: a request cannot name a path on the server."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import Field

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.responses import as_json
from turnproof.formats.files import check_size
from turnproof.generate.request import Kind
from turnproof.model.base import Model
from turnproof.model.testset import TestSet
from turnproof.store.generations import Generation
from turnproof.workspace.authoring import generation_jobs
from turnproof.workspace.authoring.generate_set import (
    Note,
    Request,
    draft_report,
    generate_draft,
    store_draft,
)

router = APIRouter(tags=["Files"])


class GenerationForm(Request):
    """What to write, and from which files."""

    files: list[UploadFile] = Field(
        default_factory=list,
        description="An agent's zipped folder or solution, documents, or transcripts. "
        "Without any, the agent's description is used.",
    )
    agent: str | None = Field(None, description="The agent that the set is for.")
    preview: bool = Field(False, description="Give the draft, and store nothing.")
    background: bool = Field(
        False, description="Answer 202 at once, with an `id` to follow. Not for a preview."
    )


class GeneratedSet(TestSet):
    """A draft. Its cases have their effective checks."""

    id: str | None = Field(None, description="Unless this is a preview.")


class GenerationReport(Model):
    """A draft, as `generate --json` prints it."""

    kind: Kind
    sets: list[GeneratedSet] = Field(description="One set, in the shape that an import gives.")
    notes: list[Note] = Field(description="What was refused or dropped, and why there are no more cases.")


class GenerationState(Model):
    """A draft that is written in the background."""

    id: str
    under_way: bool
    written: int = Field(description="How many cases it has so far.")
    wanted: int
    set_id: str | None = Field(description="The draft, once it is stored.")
    notes: list[Note]
    problem: str | None = Field(description="Why it ended without a draft.")


def _state(generation: Generation) -> GenerationState:
    return GenerationState(
        id=generation.id,
        under_way=generation.under_way,
        written=generation.written,
        wanted=generation.wanted,
        set_id=generation.set_id,
        notes=[Note(**note) for note in generation.notes],
        problem=generation.problem,
    )


@router.post(
    "/generations",
    status_code=201,
    response_model=GenerationReport,
    responses={200: {"model": GenerationReport}, 202: {"model": GenerationState}},
)
async def generate_set(
    workspace: CurrentWorkspace,
    sent: Annotated[GenerationForm, Form(media_type="multipart/form-data")],
) -> Response:
    """Writes a test set and stores it as a draft. It answers when the set is whole; a preview with 200."""
    for file in sent.files:
        check_size(file.filename or "upload", file.size or 0)
    files = [(file.filename or "upload", await file.read()) for file in sent.files]
    if sent.background and not sent.preview:
        asked = Request(**sent.model_dump(include=set(Request.model_fields)))
        started = await asyncio.to_thread(
            generation_jobs.start_generation, workspace, sent.agent, asked, files
        )
        return as_json(_state(started), 202)
    draft = await generate_draft(workspace, sent.agent, sent, files)

    def answer() -> Response:
        stored = None if sent.preview else store_draft(workspace, sent.agent, draft)
        return as_json(draft_report(draft, stored), 201 if stored else 200)

    return await asyncio.to_thread(answer)


@router.get("/generations/{generation_id}")
def get_generation(workspace: CurrentWorkspace, generation_id: str) -> GenerationState:
    """How far one that the caller started in the background is."""
    return _state(generation_jobs.find_generation(workspace, generation_id))


@router.post("/generations/{generation_id}/stop")
async def stop_generation(workspace: CurrentWorkspace, generation_id: str) -> GenerationState:
    """Ends it, and stores the cases that it has."""
    return _state(await generation_jobs.stop_generation(workspace, generation_id))
