"""Having a test set generated, as a draft to review in the editor."""

import asyncio

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.model.errors import TurnproofError
from turnproof.model.limits import MAX_CASES
from turnproof.model.text import count
from turnproof.web.authoring.new_set import new_set_page
from turnproof.web.authoring.pages import Posted, Submission, after_saving
from turnproof.workspace.authoring import generation

router = APIRouter()


def _wanted(posted: Submission) -> generation.Request:
    asked = {
        "kind": posted["kind"],
        "conversations": posted["conversations"] or None,
        "count": posted["count"].strip() or None,
        "only": [line.strip() for line in posted["only"].splitlines()],
        "name": posted["name"].strip() or None,
    }
    try:
        return generation.Request.model_validate(asked)
    except ValidationError:
        raise TurnproofError(f"Choose a source, and from 1 to {MAX_CASES:,} cases.") from None


@router.post("/agents/{name:path}/sets/new/generate")
async def generate(request: Request, workspace: CurrentWorkspace, name: str, posted: Posted) -> Response:
    """Stores a draft. Where something was left out, it says so before the editor opens."""
    try:
        files = [(each.filename or "upload", await each.read()) for each in posted.files]
        draft = await generation.generate_draft(workspace, name, _wanted(posted), files)
        stored = await asyncio.to_thread(generation.store_draft, workspace, name, draft)
    except TurnproofError as error:
        return await asyncio.to_thread(new_set_page, request, workspace, name, "generate", posted, error)
    if not draft.notes:
        return after_saving(stored, posted, f"Generated {count(stored.cases, 'case')}.")
    made = {"stored": stored, "notes": draft.notes}
    return await asyncio.to_thread(new_set_page, request, workspace, name, "generate", posted, None, **made)
