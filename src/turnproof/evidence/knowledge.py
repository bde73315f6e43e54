"""Knowledge searches: what was searched, what was found, and what became of the generative answer."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from turnproof.evidence.shapes import Activity, at, objects, text, texts, trace_name
from turnproof.model.evidence import Outcome, Step

_OUTCOMES: dict[str, Outcome] = {
    "answered": "answered",
    "nosearchresults": "no_search_results",
    "answernotfoundinsearchresults": "no_search_results",
}


def outcome_of(state: str) -> Outcome | None:
    """The outcome that the platform's wording means, however it is spaced."""
    words = re.sub(r"[^a-z]", "", state.lower())
    return "moderated" if "filtered" in words else _OUTCOMES.get(words)


def outcome_in(activities: Sequence[Activity]) -> Outcome | None:
    """What became of the last generative answer. An agent may try again after one that finds nothing."""
    stated: Outcome | None = None
    implied: Outcome | None = None
    for activity in activities:
        value, name = activity.get("value"), trace_name(activity)
        feedback = at(activity, "channelData", "pva:gpt-feedback")
        stated = outcome_of(text(at(value, "gptAnswerState") or at(feedback, "gptAnswerState"))) or stated
        if name == "KnowledgeTraceData":
            implied = outcome_of(text(at(value, "completionState"))) or implied
        elif name == "UnknownIntent" and implied == "answered":
            implied = None  # transcripts say "Answered" even of a search that led to the fallback
    return stated or implied


def sources_in(activities: Sequence[Activity], trace: str, key: str) -> list[str]:
    """The knowledge sources that one kind of trace lists."""
    values = (activity.get("value") for activity in activities if trace_name(activity) == trace)
    return list(dict.fromkeys(source for value in values for source in texts(at(value, key))))


def passages_in(activities: Sequence[Activity], steps: Sequence[Step]) -> Iterator[str]:
    """The text that searches returned."""
    for step in steps:
        if step.kind == "knowledge":
            yield text(step.result)
            yield from _found(at(step.result, "search_result", "search_results"), "text")
    for activity in activities:
        if trace_name(activity) == "GenerativeAnswersSupportData":
            value = activity.get("value")
            yield from _found(at(value, "verifiedSearchResults") or at(value, "searchResults"), "snippet")


def _found(results: Any, key: str) -> list[str]:
    return [text(at(result, key)) for result in objects(results)]
