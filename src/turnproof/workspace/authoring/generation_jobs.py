"""Drafts that are written in the background, since a slow judge outlasts any request.

A generation is a row in the store, so any server can show or stop it, and a worker does the writing. Its
files and each answer of the judge are stored too. If the worker is lost, the next one writes the draft from
the beginning, and gets the earlier answers from the store at no cost.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from turnproof.formats.archives import File
from turnproof.generate.request import Draft, Progress, Request
from turnproof.model.advice import NO_WORKERS
from turnproof.model.errors import NotFound, TurnproofError
from turnproof.store.generations import Generation
from turnproof.store.outages import retry_on_outage, user_message
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.access import Action
from turnproof.workspace.actors import on_behalf_of
from turnproof.workspace.authoring.generate_set import commission
from turnproof.workspace.connections import choose_agent
from turnproof.workspace.workspace import Workspace

_POLL_SECONDS = 0.1
_SECONDS_BETWEEN_REPORTS = 0.3
_SECONDS_TO_STOP = 20
_SECONDS_TO_CATCH_UP = 10


def start_generation(
    workspace: Workspace, agent: str | None, request: Request, files: Sequence[File]
) -> Generation:
    """Reads the files, which may be refused, and hands the writing to the workers. It blocks."""
    work = commission(workspace, agent, request, files)
    if workspace.generation_launcher is None:
        raise TurnproofError(NO_WORKERS)
    name = request.name or work.plan.title
    generation = Generation(workspace.actor.id, work.agent, name, request.model_dump(), work.plan.count)
    workspace.store.generations.add(generation, files)
    workspace.generation_launcher(generation.id)
    return generation


def own_generations(workspace: Workspace) -> list[Generation]:
    """The actor's own, oldest first, for the agents whose sets they may still change."""
    theirs = workspace.store.generations.started_by(workspace.actor.id)
    return [each for each in theirs if workspace.access.may(Action.EDIT_SETS, each.agent)]


def find_generation(workspace: Workspace, generation_id: str) -> Generation:
    """One of the actor's own."""
    for each in own_generations(workspace):
        if each.id == generation_id:
            return each
    raise NotFound("This generation has ended. A draft that it stored is among the agent's test sets.")


def mark_seen(workspace: Workspace, generation: Generation) -> None:
    """Notes that its starter was shown how it ended, if it has."""
    if not (generation.under_way or generation.is_seen):
        workspace.store.generations.update(generation.id, is_seen=True)


async def wait_for_generation(workspace: Workspace, generation_id: str, seconds: float) -> Generation:
    """The generation once it has ended, or as it stands after so many seconds."""
    deadline = time.monotonic() + seconds
    while True:
        generation = await asyncio.to_thread(find_generation, workspace, generation_id)
        if not generation.under_way or time.monotonic() > deadline:
            return generation
        await asyncio.sleep(_POLL_SECONDS)


async def stop_generation(workspace: Workspace, generation_id: str) -> Generation:
    """Asks its worker to store the cases that there are, and waits a while for that."""
    if (await asyncio.to_thread(find_generation, workspace, generation_id)).under_way:
        await asyncio.to_thread(workspace.store.generations.update, generation_id, stop_requested=True)
    return await wait_for_generation(workspace, generation_id, _SECONDS_TO_STOP)


async def write_generation(workspace: Workspace, generation_id: str) -> None:
    """A worker's part: writes and stores the draft, with its starter's rights. It is safe to repeat."""
    generations = workspace.store.generations
    generation = await retry_on_outage(generations.get, generation_id)
    if generation is None or not generation.under_way:
        return
    try:
        draft = await _write(workspace, generation)
        await retry_on_outage(_store, workspace, generation_id, draft)
    except Exception as error:
        await retry_on_outage(generations.fail, generation_id, user_message(error))


async def _write(workspace: Workspace, generation: Generation) -> Draft:
    generations = workspace.store.generations
    starter = await asyncio.to_thread(on_behalf_of, workspace, generation.started_by)
    files = await asyncio.to_thread(generations.files, generation.id)
    work = await asyncio.to_thread(
        commission, starter, generation.agent, Request(**generation.request), files
    )
    progress = Progress(answers=generations.answers(generation.id))
    reporting = asyncio.create_task(_keep_reporting(workspace, generation.id, progress))
    try:
        return await work.write(progress)
    finally:
        reporting.cancel()


async def _keep_reporting(workspace: Workspace, generation_id: str, progress: Progress) -> None:
    """Stores the progress, and stops the writing when it is asked to or its starter may not store it."""
    catch_up_by = time.monotonic() + _SECONDS_TO_CATCH_UP

    def report() -> bool:
        generation = workspace.store.generations.get(generation_id)
        if generation is None:
            return False
        if progress.written > generation.written:
            workspace.store.generations.update(generation_id, written=progress.written)
        if not on_behalf_of(workspace, generation.started_by).access.may(Action.EDIT_SETS, generation.agent):
            return False
        # A stop keeps what is written, so the cases of a lost worker are first read back.
        is_catching_up = progress.written < generation.written and time.monotonic() < catch_up_by
        return is_catching_up or not generation.stop_requested

    while not progress.stopping.is_set():
        await asyncio.sleep(_SECONDS_BETWEEN_REPORTS)
        with suppress(TurnproofError):  # an outage, or a half-edited turnproof.yaml, takes no role away
            if not await asyncio.to_thread(report):
                progress.stopping.set()


def _store(workspace: Workspace, generation_id: str, draft: Draft) -> None:
    # Read anew, since the agent may have been renamed.
    if generation := workspace.store.generations.get(generation_id):
        starter = on_behalf_of(workspace, generation.started_by)
        if generation.agent:
            choose_agent(starter, generation.agent)  # refuses one that was deleted
        starter.access.require(Action.EDIT_SETS, generation.agent)
        notes = [asdict(note) for note in draft.notes]
        workspace.store.generations.succeed(generation_id, Snapshot.of(draft.test_set), notes, starter.actor)
