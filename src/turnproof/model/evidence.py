"""What an agent was seen to do while it answered."""

from typing import Any, Literal

from pydantic import Field

from turnproof.model.advice import Advice, Advised
from turnproof.model.base import Model

Outcome = Literal["answered", "not_answered", "moderated", "no_search_results"]
Progress = Literal["planned", "started", "completed", "failed"]
StepKind = Literal["topic", "tool", "agent", "knowledge", "subtopic"]
Origin = Literal["live", "transcript", "app_insights", "spans"]


class Topic(Model):
    """A topic that the turn triggered."""

    name: str
    display_name: str | None = None
    id: str | None = None
    schema_name: str | None = None
    score: float | None = None


class ToolCall(Model):
    """A tool that was planned or called."""

    name: str
    display_name: str | None = None
    schema_name: str | None = None
    arguments: dict[str, Any] | None = None
    outcome: Progress = "completed"
    result: Any = None


class Step(ToolCall):
    """One thing that the agent planned or did: its inputs, why it was chosen, and what came of it."""

    kind: StepKind
    """A subtopic ran without the turn triggering it: after a redirect, or from an earlier turn."""
    id: str | None = None
    score: float | None = None
    plan: str | None = None
    """The plan that it belongs to, where the orchestrator made one."""
    agent: str | None = None
    """The connected agent that took it, where it was not the agent under test."""
    thought: str | None = None
    error: str | None = None
    duration_ms: float | None = None


class Citation(Model):
    """A source that the reply cites."""

    title: str | None = None
    url: str | None = None
    text: str | None = None
    link: str | None = Field(None, exclude_if=lambda link: link is None)
    """Where the message's own mark leads, if that is not `url`."""


class SearchResult(Citation):
    """A source that a search returned, whether or not the reply used it."""

    rank: int | None = Field(None, ge=1)
    """Its place in its own search, from 1. Without it, its place in the turn's list counts."""


class Evidence(Model):
    """The evidence of one turn. None means not observed; an empty list means that there were none."""

    topics: list[Topic] | None = None
    tools: list[ToolCall] | None = None
    citations: list[Citation] | None = None
    retrieved: list[SearchResult] | None = None
    """What the turn's searches returned, search by search, the best first."""
    passages: list[str] = Field(default_factory=list)
    """Other text that the agent drew on. An answer is grounded in this, and in what it retrieved or cited."""
    outcome: Outcome | None = None
    """What the platform itself says became of a generative answer."""
    steps: list[Step] | None = None
    """The activity map: every step in order, those that were only planned included."""
    intent: Literal["UnknownIntent", "IntentCandidates"] | None = None
    """Set where the recogniser found no topic, or several."""
    intent_candidates: list[Topic] = Field(default_factory=list)
    connected_agents: list[str] = Field(default_factory=list)
    knowledge_sources: list[str] = Field(default_factory=list)
    """The sources that were searched."""
    cited_knowledge_sources: list[str] = Field(default_factory=list)
    app_insights_result: str | None = None
    trace_id: str | None = Field(None, exclude_if=lambda trace_id: trace_id is None)
    """The turn's OpenTelemetry trace, by which to find it in other tools."""
    origins: dict[str, Origin] = Field(default_factory=dict)
    """Where each field that was observed came from."""
    partial: list[str] = Field(default_factory=list)
    """The fields that may lack something. What they hold did happen; what they lack may have."""
    unavailable: dict[str, str] = Field(default_factory=dict)
    """The fields that the evidence sources were asked for in vain, each with the reason."""
    advice: tuple[Advice, ...] = ()
    """The ways out that those reasons give."""

    def why_unavailable(self, field: str) -> Advised:
        """The reason with its advice. It is empty if the field is not among the unavailable."""
        return Advised(self.unavailable.get(field, ""), self.advice)

    def ranked(self) -> list[tuple[int, SearchResult]]:
        """What was retrieved, each with its rank."""
        return [(result.rank or place, result) for place, result in enumerate(self.retrieved or (), 1)]

    def is_whole(self, field: str) -> bool:
        """Whether a field is complete, so that what it does not list is known not to have happened."""
        return getattr(self, field) is not None and field not in self.partial
