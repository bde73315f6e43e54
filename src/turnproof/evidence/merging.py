"""Adding late evidence to a reply. Nothing that was seen live is lost."""

from turnproof.evidence.studio_spans import SPAN_STEP
from turnproof.evidence.traces import set_steps
from turnproof.model.conversation import Reply
from turnproof.model.evidence import Evidence, Step

_LISTS = ("passages", "connected_agents", "knowledge_sources", "cited_knowledge_sources")


def merged(reply: Reply, late: Reply) -> Reply:
    """The reply with the evidence of its late record, and with a fault that only that record shows."""
    evidence, more = reply.evidence.model_copy(deep=True), late.evidence
    if more.origins.get("tools") == "app_insights":
        _add_steps(evidence, more.model_copy(update={"tools": None}))
        _add_calls_of_spans(evidence, more)
    else:
        _add_steps(evidence, more)
    _add_retrieved(evidence, more)
    for field in _LISTS:
        setattr(evidence, field, list(dict.fromkeys((*getattr(evidence, field), *getattr(more, field)))))
    evidence.intent = evidence.intent or more.intent
    evidence.intent_candidates = evidence.intent_candidates or more.intent_candidates
    evidence.app_insights_result = more.app_insights_result or evidence.app_insights_result
    if more.outcome and (evidence.outcome is None or more.outcome == "moderated"):
        evidence.outcome, evidence.origins["outcome"] = more.outcome, more.origins["outcome"]
    # An author can word an error as an answer. Only its trace has a code; a sign-in card's fault has none.
    fault = reply.fault or (late.fault if late.fault and late.fault.code else None)
    return reply.model_copy(update={"evidence": evidence, "fault": fault})


def _add_retrieved(evidence: Evidence, more: Evidence) -> None:
    if more.retrieved is None or evidence.is_whole("retrieved"):
        return
    seen_only_live = [result for result in evidence.retrieved or () if result not in more.retrieved]
    evidence.retrieved = more.retrieved + seen_only_live
    evidence.partial = [field for field in evidence.partial if field != "retrieved"]
    if not more.is_whole("retrieved"):
        evidence.partial.append("retrieved")
    if origin := more.origins.get("retrieved"):
        evidence.origins["retrieved"] = origin


def _add_steps(evidence: Evidence, more: Evidence) -> None:
    from_telemetry = more.origins.get("topics") == "app_insights"
    if more.steps is None or (from_telemetry and evidence.is_whole("topics")):
        return
    # Telemetry does not tell a triggered topic from one that was passed through, so a transcript replaces it.
    replaced = evidence.origins.get("topics") == "app_insights"
    known = [
        step for step in evidence.steps or () if not (replaced and step.kind == "topic" and step.plan is None)
    ]
    if more.is_whole("tools"):
        known = _not_from_spans(known)  # a span may spell a call's name differently
    shown = {step.schema_name: step.display_name for step in known if step.schema_name}
    late = [
        step.model_copy(update={"display_name": shown.get(step.schema_name or "") or step.display_name})
        for step in more.steps
    ]
    fields = [field for field in ("topics", "tools") if getattr(more, field) is not None]
    whole = [field for field in fields if evidence.is_whole(field) or more.is_whole(field)]
    unseen = evidence.tools is None and more.tools is None
    set_steps(evidence, _joined(known, late) if from_telemetry else _joined(late, known))
    if unseen:
        evidence.tools = None
    evidence.partial = [field for field in dict.fromkeys((*evidence.partial, *fields)) if field not in whole]
    evidence.origins |= {field: more.origins[field] for field in fields}


def _not_from_spans(steps: list[Step]) -> list[Step]:
    return [step for step in steps if not (step.id or "").startswith(SPAN_STEP)]


def _add_calls_of_spans(evidence: Evidence, more: Evidence) -> None:
    """Each look brings all the spans so far, which replace those of the look before."""
    if evidence.is_whole("tools") and evidence.origins.get("tools") != "app_insights":
        return
    known = _not_from_spans(evidence.steps or [])
    calls = [call for call in more.tools or () if isinstance(call, Step)]
    # The same call could be there twice under two names, so spans add nothing to calls that were seen.
    if any(step.kind in ("tool", "agent") and step.outcome != "planned" for step in known):
        return
    if evidence.steps is None and evidence.tools:
        return
    topics = evidence.topics
    set_steps(evidence, known + calls)
    evidence.topics = topics
    evidence.partial = [field for field in evidence.partial if field != "tools"]
    if not more.is_whole("tools"):
        evidence.partial.append("tools")
    evidence.origins["tools"] = "app_insights"


def _joined(steps: list[Step], others: list[Step]) -> list[Step]:
    there = {(step.kind, step.name) for step in steps}
    return steps + [step for step in others if (step.kind, step.name) not in there]
