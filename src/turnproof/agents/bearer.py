"""Agents that take a key or a profile's token in the Authorization header."""

from typing import Annotated

from pydantic import AfterValidator, Field

from turnproof.agents.base import Agent, Context
from turnproof.turns.actions import Feature


def _one_line(value: str) -> str:
    if not value.strip().isprintable():
        raise ValueError("a header cannot hold a line break or other control character")
    return value.strip()


HeaderValue = Annotated[str, AfterValidator(_one_line)]


class BearerAgent(Agent):
    """An agent whose requests carry a bearer token."""

    api_key: HeaderValue | None = Field(
        None, description="Sent as a bearer token, unless a profile is chosen."
    )
    headers: dict[str, HeaderValue] = Field(default_factory=dict, description="More headers to send.")

    def features(self) -> set[Feature]:
        return {"profile"}

    async def headers_for(self, context: Context) -> dict[str, str]:
        """The headers of a request. A chosen profile wins, or the run would test someone else."""
        token = await context.token(None) if context.token else self.api_key
        if not token:
            return self.headers
        others = {name: value for name, value in self.headers.items() if name.lower() != "authorization"}
        return others | {"Authorization": f"Bearer {token}"}
