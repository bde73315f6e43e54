"""The settings of a judge, and what all kinds of judge share."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, Self

from pydantic import Field, model_validator

from turnproof.model.advice import advise
from turnproof.model.base import JsonObject, Model
from turnproof.model.rate import Rate
from turnproof.model.usage import Prices
from turnproof.net.http import Address

RESOURCE_SCOPE = "https://cognitiveservices.azure.com/.default"


class JudgeSettings(Model):
    """A model behind an OpenAI-compatible endpoint, Azure OpenAI included."""

    base_url: Address = Field(
        description="The address before /chat/completions, or an endpoint from Azure's or Foundry's portal."
    )
    model: str = Field(min_length=1, description="The model, or in Azure OpenAI the deployment.")
    api_key: str | None = Field(None, repr=False, description="Local servers need none.")
    profile: str | None = Field(None, description="The identity that signs in with Entra, in place of a key.")
    scope: str = Field(RESOURCE_SCOPE, description="The scope of the profile's token.")
    api_version: str | None = Field(None, description="Only for Azure OpenAI's dated API, as in 2024-10-21.")
    headers: dict[str, str] = Field(default_factory=dict, repr=False, description="What a gateway asks for.")
    parameters: JsonObject = Field(
        default_factory=dict, description="More fields for each request, such as reasoning_effort."
    )
    rate: Rate = Field(default_factory=list, description="Such as 50/minute, a list of such limits, or none.")
    concurrency: int = Field(8, ge=1, le=1000, description="How many calls are made at once.")
    timeout: float = Field(120, gt=0, description="Seconds to wait for one call.")
    prices: Prices | None = Field(
        None, description="What a million tokens cost, to work out the judge's cost."
    )

    @model_validator(mode="after")
    def _signs_in_one_way(self) -> Self:
        if self.api_key and self.profile:
            raise ValueError(advise("the judge has both `api_key` and `profile`. Keep one"))
        return self


class BuiltInSettings(Model):
    """The built-in judge, which turnproof.yaml names as `judge: local`."""

    model: Literal["local"]
    profile: ClassVar[None] = None
    """It signs in nowhere."""


BUILT_IN = {"model": "local"}
"""The built-in judge's settings, as they are stored and as the API takes them."""


@dataclass(frozen=True, slots=True)
class Selection:
    """The option that a judge chose."""

    index: int
    is_sure: bool = True
    """Only the built-in judge can tell that it is not sure."""


HOLDS_A_LEAK: ContextVar[Callable[[str], bool]] = ContextVar("holds_a_leak", default=lambda _text: False)
"""Whether a text has what the case under way must not reveal.

An answer about such a text may quote any piece of it, so it is not cached.
"""


class JudgementCache(Protocol):
    """Keeps the judge's answers under a digest of the request. It is called from other threads."""

    def get(self, digest: str) -> str | None:
        """The answer, if it is kept."""

    def put(self, digest: str, body: str) -> None:
        """Keeps an answer, in place of any other under that digest."""
