"""Having a test set generated, as a draft to review in the editor."""

import asyncio

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from turnproof.api.dependencies import CurrentWorkspace, Drafts
from turnproof.model.base import MAX_CASES
from turnproof.model.errors import TurnproofError
from turnproof.model.text import count
from turnproof.web.authoring.new_set import new_set_page
from turnproof.web.authoring.pages import Posted, Submission, after_saving, page
from turnproof.web.rendering import redirect, url
from turnproof.workspace.authoring import generate_set

router = APIRouter()
# What ends at once needs no page of its own, and a refusal then finds the files still chosen.
_SECONDS_AT_THE_FORM = 2


def _wanted(posted: Submission) -> generate_set.Request:
    asked = {
        "kind": None if posted["kind"] == "automatic" else posted["kind"],
        "conversations": posted["conversations"] or None,
        "count": posted["count"].strip() or None,
        "only": [line.strip() for line in posted["only"].splitlines()],
        "name": posted["name"].strip() or None,
    }
    try:
        return generate_set.Request.model_validate(asked)
    except ValidationError:
        raise TurnproofError(f"Choose a source, and from 1 to {MAX_CASES:,} cases.") from None


@router.post("/agents/{name:path}/sets/new/generate")
async def generate(
    request: Request, workspace: CurrentWorkspace, drafts: Drafts, name: str, posted: Posted
) -> Response:
    """Starts a draft. Unless it is soon stored with nothing left out, its own page follows."""
    try:
        files = [(each.filename or "upload", await each.read()) for each in posted.files]
        started = await drafts.start(workspace, name, _wanted(posted), files)
        await asyncio.wait([started.task], timeout=_SECONDS_AT_THE_FORM)
        started.is_seen = not started.under_way
        if started.problem:
            raise TurnproofError(started.problem)
    except TurnproofError as error:
        return await asyncio.to_thread(new_set_page, request, workspace, name, "generate", posted, error)
    if started.stored and not started.notes:
        return after_saving(started.stored, posted, f"Generated {count(started.stored.cases, 'case')}.")
    return redirect(url("generations", started.id))


@router.get("/generations/{generation_id}")
def follow(request: Request, workspace: CurrentWorkspace, drafts: Drafts, generation_id: str) -> Response:
    """How far the writing is, and then what was left out."""
    found = drafts.get(workspace, generation_id)
    found.is_seen = not found.under_way
    return page(request, workspace, "generation", generation=found)


@router.get("/generations/{generation_id}/again")
def try_again(request: Request, workspace: CurrentWorkspace, drafts: Drafts, generation_id: str) -> Response:
    """The form as it was filled in."""
    found = drafts.get(workspace, generation_id)
    typed = found.request.model_dump(exclude_none=True) | {"only": "\n".join(found.request.only)}
    posted = Submission({key: [str(value)] for key, value in typed.items()})
    return new_set_page(request, workspace, found.agent or "", "generate", posted)


@router.post("/generations/{generation_id}/stop")
async def stop(workspace: CurrentWorkspace, drafts: Drafts, generation_id: str) -> Response:
    """Stores the cases that are written so far."""
    await drafts.get(workspace, generation_id).stop()
    return redirect(url("generations", generation_id))
