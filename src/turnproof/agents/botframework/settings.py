"""The settings that both Copilot Studio channels have."""

from typing import Annotated

from pydantic import AfterValidator, Field

from turnproof.agents.base import Agent
from turnproof.model.rate import Rate
from turnproof.turns.actions import Feature


def _fits_a_header(credential: str) -> str:
    credential = credential.strip().removeprefix("Bearer ")
    if not (credential and credential.isascii() and credential.isprintable()):
        raise ValueError("it is empty, or holds a line break or other stray character. Copy it again")
    return credential


Credential = Annotated[str, AfterValidator(_fits_a_header)]


class BotSettings(Agent):
    """An agent that takes activities."""

    # Half of the smallest paid tier's quota, which leaves the other half to the agent's real users.
    rate: Rate = Field(
        ["25/minute", "500/hour"],
        description="Such as 50/minute, a list, or none. The quota is shared with production.",
    )
    allow_consent: bool = Field(False, description="Press Allow on a connector's consent card.")

    def features(self) -> set[Feature]:
        return {"greet", "variables", "submit", "event", "attach", "profile"}
