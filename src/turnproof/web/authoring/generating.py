"""Having a test set generated, as a draft to review in the editor."""

import asyncio

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.model.base import MAX_CASES
from turnproof.model.errors import TurnproofError
from turnproof.model.text import count
from turnproof.web.authoring.new_set import new_set_page
from turnproof.web.authoring.pages import Posted, Submission, after_saving, page
from turnproof.web.rendering import redirect, url
from turnproof.workspace.authoring import generate_set, generation_jobs
from turnproof.workspace.sets import find_set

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
    if posted["kind"] == "attacks":
        for key in ("secrets", "forbidden_tools"):
            asked[key] = [line.strip() for line in posted[key].splitlines() if line.strip()]
    try:
        return generate_set.Request.model_validate(asked)
    except ValidationError:
        raise TurnproofError(f"Choose a source, and from 1 to {MAX_CASES:,} cases.") from None


@router.post("/agents/{name:path}/sets/new/generate")
async def generate(request: Request, workspace: CurrentWorkspace, name: str, posted: Posted) -> Response:
    """Starts a draft, and shows its progress.

    A draft that is done quickly and in full opens in the editor.
    """
    try:
        files = [(each.filename or "upload", await each.read()) for each in posted.files]
        started = await asyncio.to_thread(
            generation_jobs.start_generation, workspace, name, _wanted(posted), files
        )
        started = await generation_jobs.wait_for_generation(workspace, started.id, _SECONDS_AT_THE_FORM)
        await asyncio.to_thread(generation_jobs.mark_seen, workspace, started)
        if started.problem:
            raise TurnproofError(started.explained(started.problem))
    except TurnproofError as error:
        return await asyncio.to_thread(new_set_page, request, workspace, name, "generate", posted, error)
    if started.set_id and not started.notes:
        stored = await asyncio.to_thread(find_set, workspace, started.set_id)
        return after_saving(stored, posted, f"Generated {count(stored.cases, 'case')}.")
    return redirect(url("generations", started.id))


@router.get("/generations/{generation_id}")
def follow(request: Request, workspace: CurrentWorkspace, generation_id: str) -> Response:
    """How far the writing is, and then what was left out."""
    found = generation_jobs.find_generation(workspace, generation_id)
    generation_jobs.mark_seen(workspace, found)
    stored = find_set(workspace, found.set_id) if found.set_id else None
    return page(request, workspace, "generation", generation=found, stored=stored)


@router.get("/generations/{generation_id}/again")
def try_again(request: Request, workspace: CurrentWorkspace, generation_id: str) -> Response:
    """The form as it was filled in."""
    found = generation_jobs.find_generation(workspace, generation_id)
    asked = generate_set.Request(**found.request)
    typed = asked.model_dump(exclude_none=True)
    typed |= {key: "\n".join(value) for key, value in typed.items() if isinstance(value, list)}
    posted = Submission({key: [str(value)] for key, value in typed.items()})
    return new_set_page(request, workspace, found.agent or "", "generate", posted)


@router.post("/generations/{generation_id}/stop")
async def stop(workspace: CurrentWorkspace, generation_id: str) -> Response:
    """Stores the cases that are written so far."""
    await generation_jobs.stop_generation(workspace, generation_id)
    return redirect(url("generations", generation_id))
