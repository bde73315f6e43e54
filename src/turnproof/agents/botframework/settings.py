"""The settings that both Copilot Studio channels have."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from turnproof.agents.base import Agent
from turnproof.model.rate import Rate
from turnproof.turns.actions import Feature


def _fits_a_header(credential: str) -> str:
    credential = credential.strip().removeprefix("Bearer ")
    if not (credential and credential.isascii() and credential.isprintable()):
        raise ValueError("it is empty, or holds a line break or other stray character. Copy it again")
    return credential


def _language_tag(locale: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", locale):
        raise ValueError("give a language code, such as fr-FR or de")
    return locale


Credential = Annotated[str, AfterValidator(_fits_a_header)]


class BotSettings(Agent):
    """An agent that takes activities."""

    # Half of the smallest paid tier's quota, which leaves the other half to the agent's real users.
    rate: Rate = Field(
        ["25/minute", "500/hour"],
        description="Such as 50/minute, a list, or none. The quota is shared with production.",
    )
    locale: Annotated[str, AfterValidator(_language_tag)] | None = Field(
        None,
        description="The user's language, such as fr-FR. By default, the agent uses its primary language.",
    )
    allow_consent: bool = Field(False, description="Press Allow on a connector's consent card.")

    def features(self) -> set[Feature]:
        return {"greet", "variables", "submit", "event", "attach", "profile"}

    def with_locale(self, body: dict[str, Any]) -> dict[str, Any]:
        """An activity, or the request that starts a conversation, with the user's language."""
        return body | {"locale": self.locale} if self.locale else body
