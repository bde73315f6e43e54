"""Drafts that a server writes between requests, since a slow judge outlasts any one of them."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex

from turnproof.formats.archives import File
from turnproof.generate.request import Note, Progress, Request
from turnproof.model.errors import Conflict, NotFound, TurnproofError
from turnproof.model.stored import StoredSet
from turnproof.store.database import StoreError
from turnproof.workspace.access import Action
from turnproof.workspace.actors import with_current_rights
from turnproof.workspace.authoring.generate_set import Commission, commission, store_draft
from turnproof.workspace.workspace import Workspace

_MOST_AT_ONCE = 3
_MOST_REMEMBERED = 20
_SECONDS_BETWEEN_CHECKS = 1

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Generation:
    """A draft that is being written. It ends with a stored set or with a problem."""

    started_by: str
    agent: str | None
    request: Request
    name: str
    wanted: int
    id: str = field(default_factory=lambda: token_hex(8))
    progress: Progress = field(default_factory=Progress)
    stored: StoredSet | None = None
    notes: list[Note] = field(default_factory=list)
    problem: str | None = None
    is_seen: bool = False
    """Whether its starter was shown how it ended."""
    task: asyncio.Task[None] = field(init=False)

    @property
    def under_way(self) -> bool:
        """Whether it has yet to end."""
        return not (self.stored or self.problem)

    async def stop(self) -> None:
        """Ends it, and stores the cases that there are."""
        self.progress.stopping.set()
        await asyncio.wait([self.task])


class Generations:
    """The generations of a server. Only whoever started one can find it."""

    def __init__(self) -> None:
        self._all: list[Generation] = []

    async def start(
        self, workspace: Workspace, agent: str | None, request: Request, files: Sequence[File]
    ) -> Generation:
        """Reads the files, which may be refused, and begins to write."""
        work = await asyncio.to_thread(commission, workspace, agent, request, files)
        theirs = [each for each in self._all if each.started_by == workspace.actor.id]
        if sum(each.under_way for each in theirs) >= _MOST_AT_ONCE:
            raise Conflict(f"{_MOST_AT_ONCE} of your test sets are being written. Wait for one, or stop it.")
        name = request.name or work.plan.title
        generation = Generation(workspace.actor.id, work.agent, request, name, work.plan.count)
        generation.task = asyncio.create_task(_write(workspace, work, generation))
        forgotten = {each.id for each in theirs[:-_MOST_REMEMBERED] if not each.under_way}
        self._all = [*(each for each in self._all if each.id not in forgotten), generation]
        return generation

    def of(self, workspace: Workspace) -> list[Generation]:
        """The actor's own, oldest first, for the agents whose sets they may still change."""
        theirs = (each for each in self._all if each.started_by == workspace.actor.id)
        return [each for each in theirs if workspace.access.may(Action.EDIT_SETS, each.agent)]

    def get(self, workspace: Workspace, generation_id: str) -> Generation:
        """One of them."""
        for each in self.of(workspace):
            if each.id == generation_id:
                return each
        raise NotFound("This generation has ended. A draft that it stored is among the agent's test sets.")

    def follow_renaming(self, agent: str, new_name: str) -> None:
        """Has the drafts of an agent stored under its new name."""
        for each in self._all:
            if each.agent == agent:
                each.agent = new_name

    async def close(self) -> None:
        """Stops them all, as the server stops."""
        await asyncio.gather(*(each.stop() for each in self._all))


async def _stop_when_forbidden(workspace: Workspace, generation: Generation) -> None:
    """Stops the writing once its starter may not store it. Another server may take the role away."""

    def allowed() -> bool:
        return with_current_rights(workspace).access.may(Action.EDIT_SETS, generation.agent)

    while not generation.progress.stopping.is_set():
        await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
        with suppress(StoreError):  # an outage takes no role away
            if not await asyncio.to_thread(allowed):
                generation.progress.stopping.set()


async def _write(workspace: Workspace, work: Commission, generation: Generation) -> None:
    watching = asyncio.create_task(_stop_when_forbidden(workspace, generation))
    try:
        draft = await work.write(generation.progress)
        generation.notes = draft.notes
        workspace = await asyncio.to_thread(with_current_rights, workspace)
        generation.stored = await asyncio.to_thread(store_draft, workspace, generation.agent, draft)
    except TurnproofError as error:
        generation.problem = str(error)
    except Exception:
        log.exception("A test set could not be generated.")
        generation.problem = "Something went wrong in Turnproof. The server's log has the details."
    finally:
        watching.cancel()
