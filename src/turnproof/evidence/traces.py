"""A turn's evidence, with a judgement of whether its traces show all that happened."""

from collections.abc import Sequence

from turnproof.evidence.knowledge import (
    citations_in,
    outcome_in,
    passages_in,
    searches_in,
    set_retrieved,
    sources_in,
)
from turnproof.evidence.shapes import Activity, at
from turnproof.evidence.steps import Trail
from turnproof.model.evidence import Evidence, Origin, Step, ToolCall, Topic

_STEP_EVENTS = {"DynamicPlanStepTriggered", "DynamicPlanStepBindUpdate", "DynamicPlanStepFinished"}
_PLAN_EVENTS = {"DynamicPlanReceived", *_STEP_EVENTS}
_NO_SINGLE_INTENT = {"UnknownIntent", "IntentCandidates"}


def evidence_in(
    trail: Trail, activities: Sequence[Activity], messages: Sequence[Activity], origin: Origin
) -> Evidence:
    """The evidence in one turn's activities."""
    steps = trail.steps
    _mark_triggered_topics(trail, steps)
    citations = citations_in(messages)
    passages = (*(citation.text for citation in citations), *passages_in(activities, steps))
    evidence = Evidence(
        citations=citations if messages else None,
        passages=list(dict.fromkeys(filter(None, passages))),
        outcome=outcome_in(activities),
        intent=min(trail.seen & _NO_SINGLE_INTENT, default=None),
        intent_candidates=trail.candidates,
        connected_agents=list(trail.connected_agents),
        knowledge_sources=sources_in(activities, "UniversalSearchToolTraceData", "knowledgeSources"),
        cited_knowledge_sources=sources_in(activities, "KnowledgeTraceData", "citedKnowledgeSources"),
    )
    whole = {"topics": _shows_all_topics(trail, origin), "tools": _shows_all_tools(trail, activities, origin)}
    if steps or any(whole.values()) or evidence.intent:
        set_steps(evidence, steps)
        # What a connected agent does is only in its own transcript.
        evidence.partial = [field for field in whole if trail.connected_agents or not whole[field]]
    if origin == "transcript" and not citations and _may_have_cited(evidence, messages):
        evidence.partial.append("citations")
    if steps or "GenerativeAnswersSupportData" in trail.seen:
        # A search may be among the steps that are missing, or inside a topic whose traces are not shown.
        may_be_in_topic = evidence.topics and "GenerativeAnswersSupportData" not in trail.seen
        unseen = [None] if may_be_in_topic or "tools" in evidence.partial else []
        set_retrieved(evidence, [*searches_in(activities, steps, evidence), *unseen])
    observed = ("topics", "tools", "citations", "retrieved", "outcome")
    evidence.origins = {field: origin for field in observed if getattr(evidence, field) is not None}
    return evidence


def set_steps(evidence: Evidence, steps: list[Step]) -> None:
    """Sets the steps, and the topics and tools that follow from them."""
    taken = [step for step in steps if step.outcome != "planned"]
    topics = {step.name: step for step in taken if step.kind == "topic"}
    evidence.steps = steps
    evidence.topics = [Topic.model_validate(step, from_attributes=True) for step in topics.values()]
    evidence.tools = [
        ToolCall(**{field: getattr(step, field) for field in ToolCall.model_fields})
        for step in taken
        if step.kind in ("tool", "agent")
    ]


def _mark_triggered_topics(trail: Trail, steps: list[Step]) -> None:
    if not trail.seen & _PLAN_EVENTS:
        # Without an orchestrator, every topic that the dialog passes through is the turn's doing.
        for step in steps:
            if step.kind == "subtopic" and step.schema_name:
                step.kind = "topic"
    elif not trail.seen & {"DynamicPlanFinished", *_STEP_EVENTS}:
        # Only the plan reached us. Its first step is where the turn was routed.
        first = next((step for step in steps if step.outcome == "planned"), None)
        if first and first.kind == "topic":
            first.outcome = "started"


def _follows_the_plan(trail: Trail) -> bool:
    """Whether the channel reports steps as they run. A plan alone, or its end alone, does not prove it."""
    return bool(trail.seen & _STEP_EVENTS) or {"DynamicPlanReceived", "DynamicPlanFinished"} <= trail.seen


def _shows_all_topics(trail: Trail, origin: Origin) -> bool:
    if _follows_the_plan(trail) or trail.seen & {"DialogTracingInfo", *_NO_SINGLE_INTENT}:
        return True
    if any(step.kind == "topic" and step.plan is None for step in trail.steps):
        return True
    # A redirect gives only the id of its target.
    return origin == "transcript" and "DialogRedirect" not in trail.seen


def _shows_all_tools(trail: Trail, activities: Sequence[Activity], origin: Origin) -> bool:
    if trail.has_unnamed_calls:
        return False
    if (
        origin == "transcript"
        or _follows_the_plan(trail)
        or trail.seen & {"DialogTracingInfo", "ToolCallTrace"}
    ):
        return True
    # The new runtime reports its calls in informative typing, which polling never receives.
    informed = any(at(activity, "channelData", "streamType") == "informative" for activity in activities)
    return informed and "turn.complete" in trail.seen


def _may_have_cited(evidence: Evidence, messages: Sequence[Activity]) -> bool:
    """Transcripts drop the entities that name a message's sources."""
    marked = any("[1]" in str(message.get("text")) for message in messages)
    return marked or bool(evidence.cited_knowledge_sources)
