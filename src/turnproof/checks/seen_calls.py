"""What the evidence says of an agent's calls: which of them failed, and where others may be hidden."""

import re
from contextlib import suppress
from typing import Any

from turnproof.checks.base import Subject
from turnproof.model.conversation import CallError
from turnproof.model.evidence import Evidence, Step, ToolCall
from turnproof.net.http import parse_json
from turnproof.net.loose_json import reports_failure

_ERROR_TEXT = re.compile(r"\s*error(:| executing tool)", re.I)
_WRAPPERS = ("result", "content", "structuredContent")


def is_a_call(call: ToolCall) -> bool:
    """Whether the agent chose to call it. A search of knowledge, or a topic that words triggered, is not."""
    if not isinstance(call, Step):
        return True
    return call.kind != "knowledge" and (call.kind != "topic" or call.plan is not None)


def by_its_result(call: ToolCall) -> ToolCall:
    """The call, as failed if its result says so. Most runtimes call it completed as soon as it returns."""
    if call.outcome == "completed" and _says_it_failed(call.result):
        return call.model_copy(update={"outcome": "failed"})
    return call


def _says_it_failed(result: Any) -> bool:
    """Whether a result reports a failure, by itself or inside the wrappers of MCP and JSON-RPC."""
    if isinstance(result, str):
        with suppress(CallError):
            result = parse_json(result, "The tool")
    match result:
        case str():
            return _ERROR_TEXT.match(result) is not None
        case [{"type": "text", "text": text}]:
            return _says_it_failed(text)
        case dict():
            wrapped = [result.get(key) for key in _WRAPPERS]
            inner = [each for each in wrapped if isinstance(each, dict | list)]
            return reports_failure(result) or any(map(_says_it_failed, inner))
    return False


def planned_steps(evidence: Evidence) -> list[Step]:
    """The steps that an orchestrator chose."""
    return [step for step in evidence.steps or () if step.plan is not None]


def topics_at_work(subject: Subject) -> list[str]:
    """The topics that ran in these turns, and earlier ones that were not seen to finish."""

    def topics(evidence: Evidence) -> list[Step]:
        steps = evidence.steps or ()
        return [step for step in steps if step.kind in ("topic", "subtopic") and step.outcome != "planned"]

    earlier = {step.name: step for _, reply in subject.earlier for step in topics(reply.evidence)}
    steps = [step for step in earlier.values() if step.plan is None or step.outcome == "started"]
    evidence = [reply.evidence for reply in subject.replies]
    names = [step.display_name or step.name for step in (*steps, *(s for e in evidence for s in topics(e)))]
    # Without an orchestrator, words that match no single topic go to a system topic.
    names += [each.intent for each in evidence if each.intent and not planned_steps(each)]
    return list(dict.fromkeys(names))


def searched_live(evidence: Evidence) -> bool:
    """Whether a search was seen live, which does not show the sources that the answer used."""
    searched = any(step.kind == "knowledge" for step in planned_steps(evidence))
    return searched and evidence.origins.get("tools") == "live"
