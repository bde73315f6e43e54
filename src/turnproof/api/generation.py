"""Having a test set written. Its sources are always sent, never named."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import Field

from turnproof.api.answers import as_json
from turnproof.api.dependencies import CurrentWorkspace
from turnproof.formats.files import check_size
from turnproof.generate.request import Kind
from turnproof.model.base import Model
from turnproof.model.testset import TestSet
from turnproof.workspace.authoring.generation import Note, Request, draft_report, generate_draft, store_draft

router = APIRouter(tags=["Files"])


class Commission(Request):
    """What to write, and from which files."""

    files: list[UploadFile] = Field(
        default_factory=list,
        description="An agent's zipped folder or solution, documents, or transcripts. "
        "Without any, the agent's description is used.",
    )
    agent: str | None = Field(None, description="The agent that the set is for.")
    preview: bool = Field(False, description="Give the draft, and store nothing.")


class GeneratedSet(TestSet):
    """A draft. Its cases have their effective checks."""

    id: str | None = Field(None, description="Unless this is a preview.")


class GenerationReport(Model):
    """A draft, as `generate --json` prints it."""

    kind: Kind
    sets: list[GeneratedSet] = Field(description="One set, in the shape that an import gives.")
    notes: list[Note] = Field(description="What was refused or dropped, and why there are no more cases.")


@router.post(
    "/generations",
    status_code=201,
    response_model=GenerationReport,
    responses={200: {"model": GenerationReport}},
)
async def generate_set(
    workspace: CurrentWorkspace, sent: Annotated[Commission, Form(media_type="multipart/form-data")]
) -> Response:
    """Writes a test set and stores it as a draft. It answers when the set is whole; a preview with 200."""
    for file in sent.files:
        check_size(file.filename or "upload", file.size or 0)
    files = [(file.filename or "upload", await file.read()) for file in sent.files]
    draft = await generate_draft(workspace, sent.agent, sent, files)

    def answer() -> Response:
        stored = None if sent.preview else store_draft(workspace, sent.agent, draft)
        return as_json(draft_report(draft, stored), 201 if stored else 200)

    return await asyncio.to_thread(answer)
