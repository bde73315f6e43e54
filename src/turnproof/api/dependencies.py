"""What every route, of the pages too, starts from.

Operations block on the store, and background runs share the event loop. So a route is a plain `def`, which
runs in a thread, or else it passes each blocking call to `asyncio.to_thread`.

Forms and fetches need no CSRF token: `server/safety.py` refuses any change that does not come from one of the
server's own pages. A route only has to leave things as they are on GET.
"""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request

from turnproof.workspace.access import Actor
from turnproof.workspace.authoring.generation_jobs import Generations
from turnproof.workspace.authoring.open_chats import OpenChats
from turnproof.workspace.workspace import Workspace

Identify = Callable[[Request], Actor]
"""Tells who is asking, or raises. It may block. The one in use is `app.state.identify`."""


def current_workspace(request: Request) -> Workspace:
    """The server's workspace, with the rights of whoever is asking."""
    workspace: Workspace = request.app.state.workspace
    workspace.refresh()
    theirs = workspace.acting_as(request.app.state.identify(request))
    theirs.access.visible_agents()  # their roles are read here, in a thread, for routes on the event loop
    return theirs


CurrentWorkspace = Annotated[Workspace, Depends(current_workspace)]


async def _open_chats(request: Request) -> OpenChats:
    chats: OpenChats = request.app.state.chats
    return chats


Chats = Annotated[OpenChats, Depends(_open_chats)]
"""The server's chats. They live on the event loop, so only an `async` route may use them."""


async def _generations(request: Request) -> Generations:
    generations: Generations = request.app.state.generations
    return generations


Drafts = Annotated[Generations, Depends(_generations)]
"""The drafts that the server is writing, or wrote lately."""
