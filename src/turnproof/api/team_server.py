"""What the routes and pages of a team server start from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request
from starlette.exceptions import HTTPException

from turnproof.workspace.access import Actor
from turnproof.workspace.workspace import Workspace

if TYPE_CHECKING:
    from turnproof.identity.oidc import Provider

_NOBODY = Actor("nobody", "Nobody", disabled=True)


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


async def _without_rights(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace.acting_as(_NOBODY)


Anonymous = Annotated[Workspace, Depends(_without_rights)]
"""The workspace for someone who has not signed in yet."""
