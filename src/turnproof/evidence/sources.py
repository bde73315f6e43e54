"""An agent's `evidence:` settings: where to look for what its channel does not show."""

from collections.abc import Awaitable, Callable
from typing import ClassVar, Self

from pydantic import Field, model_validator

from turnproof.model.base import Model
from turnproof.net.http import Address

LOOPBACK = "127.0.0.1"

TokenFor = Callable[[str, str], Awaitable[str]]
"""Gives a profile's current access token for a scope."""


class EvidenceSource(Model):
    """A service that learns what happened in a conversation some time after it."""

    title: ClassVar[str]
    supplies: ClassVar[frozenset[str]]

    url: Address
    profile: str = Field(min_length=1, description="The identity that may read it.")
    deadline: float = Field(ge=0, description="Seconds after a conversation for which to keep looking.")
    interval: float = Field(gt=0, description="Seconds between looks.")


class Dataverse(EvidenceSource):
    """Conversation transcripts, written after 30 minutes without a message."""

    title = "Dataverse"
    supplies = frozenset({"topics", "tools", "retrieved", "outcome"})

    url: Address = Field(description="The environment, such as https://contoso.crm.dynamics.com.")
    schema_name: str | None = Field(
        None, pattern=r"^[\w.-]+$", description="The agent's, for monitoring, if its own settings lack it."
    )
    keep_transcript: bool = Field(False, description="Store every conversation's whole transcript.")
    deadline: float = Field(7200, ge=0, description="Seconds after a conversation for which to keep looking.")
    interval: float = Field(60, gt=0, description="Seconds between looks.")


class AppInsights(EvidenceSource):
    """The agent's telemetry in Application Insights, which takes a few minutes to arrive."""

    title = "Application Insights"
    supplies = frozenset({"topics", "tools", "outcome"})

    app_id: str = Field(pattern=r"^[\w-]+$", description="The Application ID on the API Access page.")
    url: Address = Field("https://api.applicationinsights.io", description="The query API of your cloud.")
    settle: float = Field(300, ge=0, description="Seconds after which a conversation's telemetry is whole.")
    has_topics: bool = Field(True, description="Turn it off if no topic runs, so that spans show every call.")
    deadline: float = Field(900, ge=0, description="Seconds after a conversation for which to keep looking.")
    interval: float = Field(20, gt=0, description="Seconds between looks.")


class Otlp(Model):
    """The agent's OpenTelemetry spans, which it exports to us while it is tested."""

    port: int = Field(ge=1024, le=65535, description="Where to receive OTLP over HTTP, such as 4318.")
    host: str = Field(LOOPBACK, pattern=r"^[\w.:-]+$", description="The address to listen on.")
    # By default an SDK exports every five seconds, so a shorter silence proves nothing.
    settle: float = Field(6, ge=0, description="Seconds without a new span after which a trace is whole.")
    deadline: float = Field(30, gt=0, description="Seconds after a reply for which to wait for its spans.")

    @model_validator(mode="after")
    def _can_settle(self) -> Self:
        if self.deadline <= self.settle:
            raise ValueError(f"deadline must be longer than settle, which is {self.settle:g} s")
        return self


class EvidenceSources(Model):
    """The sources of evidence. Each late one is a stage of a run, under the name of its field."""

    dataverse: Dataverse | None = None
    app_insights: AppInsights | None = None
    otlp: Otlp | None = None

    def configured(self) -> dict[str, EvidenceSource]:
        """The late sources that are set up, by name."""
        return {name: source for name, source in self if isinstance(source, EvidenceSource)}

    def awaited(self) -> frozenset[str]:
        """The fields of `Evidence` that they can supply."""
        return frozenset(field for source in self.configured().values() for field in source.supplies)

    def profiles(self) -> set[str]:
        """The identities whose tokens they need."""
        return {source.profile for source in self.configured().values()}
