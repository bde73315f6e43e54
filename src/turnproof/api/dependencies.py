"""What every route, of the pages too, starts from.

Operations block on the store, and background runs share the event loop. So a route is a plain `def`, which
runs in a thread, or else it passes each blocking call to `asyncio.to_thread`.

Forms and fetches need no CSRF token: `server/safety.py` refuses any change that does not come from one of the
server's own pages. A route only has to leave things as they are on GET.
"""

import json
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from turnproof.model.base import Bare
from turnproof.workspace.access import Actor
from turnproof.workspace.authoring.open_chats import OpenChats
from turnproof.workspace.workspace import Workspace

if TYPE_CHECKING:
    from turnproof.identity.oidc import Provider


Identify = Callable[[Request], Actor]
"""Tells who is asking, or raises. It may block. The one in use is `app.state.identify`."""
_NOBODY = Actor("nobody", "Nobody", disabled=True)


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


@dataclass(frozen=True, slots=True)
class Team:
    """How people reach and sign in to a team server. It is `app.state.team`."""

    url: str
    provider: Provider | None = None

    @property
    def secure(self) -> bool:
        """Whether browsers reach it over TLS, as they must unless it is on their own machine."""
        return self.url.startswith("https://")

    def cookie(self, name: str) -> str:
        """A cookie's full name. With this prefix, no other host of the domain can set it."""
        return f"{'__Host-' * self.secure}turnproof_{name}"

    def invitation(self, secret: str) -> str:
        """An invitation's link. Its secret is in the query, which is never logged."""
        return f"{self.url}/sign-in/welcome?invitation={secret}"


async def current_team(request: Request) -> Team:
    """The team server. Another server does not have these routes."""
    team: Team | None = request.app.state.team
    if team is None:
        raise HTTPException(404, "This is part of a team server, which `turnproof serve --team` starts.")
    return team


CurrentTeam = Annotated[Team, Depends(current_team)]


async def _site(request: Request) -> str:
    team: Team | None = request.app.state.team
    return team.url if team else str(request.base_url).rstrip("/")


Site = Annotated[str, Depends(_site)]
"""The address at which people reach this server."""


async def _without_rights(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace.acting_as(_NOBODY)


Anonymous = Annotated[Workspace, Depends(_without_rights)]
"""The workspace for someone who has not signed in yet."""


class _Request(Request):
    async def json(self) -> Any:
        return json.loads(await self.body(), parse_float=Bare)


class AsWritten(APIRoute):
    """A route whose body may hold cases or checks."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_written(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        return handle_as_written
