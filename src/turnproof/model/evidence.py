"""What an agent was seen to do while it answered."""

from typing import Any, Literal

from pydantic import Field

from turnproof.model.base import Model


class Topic(Model):
    """A topic that the turn triggered."""

    name: str
    id: str | None = None
    schema_name: str | None = None
    score: float | None = None


class ToolCall(Model):
    """A tool that was planned or called."""

    name: str
    schema_name: str | None = None
    arguments: dict[str, Any] | None = None
    outcome: Literal["planned", "started", "completed", "failed"] = "completed"
    result: Any = None


class Citation(Model):
    """A source that the reply cites."""

    title: str | None = None
    url: str | None = None
    text: str | None = None


class Evidence(Model):
    """The evidence of one turn. None means not observed; an empty list means that there were none."""

    topics: list[Topic] | None = None
    tools: list[ToolCall] | None = None
    citations: list[Citation] | None = None
    passages: list[str] = Field(default_factory=list)
    """The text that the agent retrieved, against which an answer is grounded."""
    outcome: Literal["answered", "not_answered", "moderated", "no_search_results"] | None = None
    """What the platform itself says became of a generative answer."""
