"""Reads a turn's use of knowledge from its activities.

Traces show which sources were searched, which passages were found, and what became of the generative answer.
Messages show the citations, in several forms, which are joined into one citation for each source.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from turnproof.evidence.shapes import Activity, at, objects, text, texts, trace_name
from turnproof.model.evidence import Citation, Evidence, Outcome, SearchResult, Step

_OUTCOMES: dict[str, Outcome] = {
    "answered": "answered",
    "nosearchresults": "no_search_results",
    "answernotfoundinsearchresults": "no_search_results",
}
_RESULT_COUNT = re.compile(r"^\[(\d{1,4}) results?\]", re.M)
_LISTED_RESULT = re.compile(r"^Title:(.*)\n(?:URL:(.*)\n)?ReferenceId:", re.M)
_DEFINITION = re.compile(
    r"^ {0,3}\[(\d{1,3})\]:[ \t]*+"
    r'<?(cite:\d++|_:\w++|[a-z][a-z0-9+.-]*+://[^\n">]*+|(?="))>?[ \t]*+(?:"(.*)")?',
    re.M | re.I,
)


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


def searches_in(
    activities: Sequence[Activity], steps: Sequence[Step], evidence: Evidence
) -> list[list[SearchResult] | None]:
    """The results of each search of a turn, or None for a search whose results are not shown."""
    found = [
        at(step.result, "search_result", "search_results")
        if isinstance(step.result, dict)
        else _listed_in(text(step.result))
        for step in steps
        if step.kind == "knowledge" and step.outcome != "planned"
    ]
    for activity in activities:
        if trace_name(activity) == "GenerativeAnswersSupportData":
            value = activity.get("value")
            found.append(at(value, "verifiedSearchResults") or at(value, "searchResults"))
    # The platform also sends an empty list where it withholds the results, so its outcome must agree.
    found_nothing = evidence.outcome == "no_search_results"
    titles = {citation.url: citation.title for citation in evidence.citations or () if citation.url}
    return [
        _search_results(results, titles) if objects(results) or (results == [] and found_nothing) else None
        for results in found
    ]


def _listed_in(result: str) -> list[dict[str, str]] | None:
    """The new runtime lists its results as text. The list is trusted only if it has as many as it says."""
    stated = _RESULT_COUNT.search(result)
    listed = [{"name": name.strip(), "url": url.strip()} for name, url in _LISTED_RESULT.findall(result)]
    return listed if stated and int(stated[1]) == len(listed) else None


def _search_results(results: Any, titles: dict[str, str | None]) -> list[SearchResult]:
    """A generative answer's results have only addresses, so those that were cited take their titles."""
    read = []
    for rank, result in enumerate(objects(results), 1):
        url, passage = text(at(result, "url")), text(at(result, "text") or at(result, "snippet"))
        title = text(at(result, "name")) or titles.get(url)
        read.append(SearchResult(rank=rank, title=title, url=url or None, text=passage or None))
    return read


def set_retrieved(evidence: Evidence, searches: Sequence[list[SearchResult] | None]) -> None:
    """Records a turn's searches. None stands for one whose results were not reported."""
    shown = [results for results in searches if results is not None]
    if shown:
        evidence.retrieved = [result for results in shown for result in results]
        if len(shown) < len(searches):
            evidence.partial.append("retrieved")


def _found(results: Any, key: str) -> list[str]:
    return [text(at(result, key)) for result in objects(results)]


def citations_in(messages: Sequence[Activity]) -> list[Citation]:
    """Each numbered source once, even where the answer is sent twice."""
    found: dict[tuple[str, str | None], Citation] = {}
    for message in messages:
        for position, citation in _of_message(message).items():
            found.setdefault((position, citation.url or citation.title), citation)
    return list(found.values())


def _of_message(message: Activity) -> dict[str, Citation]:
    cited: dict[str, Citation] = {}
    for position, title, link, passage in _mentions(message):
        citation = cited.setdefault(str(position), Citation())
        citation.title = citation.title or text(title) or None
        if "://" in text(link):
            citation.url = citation.url or link.strip()
            # The definition in the text comes last, and is what the user's click follows.
            citation.link = None if link.strip() == citation.url else link.strip()
        citation.text = citation.text or text(passage) or None
    return cited


def _mentions(message: Activity) -> Iterator[tuple[Any, Any, Any, Any]]:
    """The position, title, link and passage of every mention, the fullest forms first."""
    entities = objects(message.get("entities"))
    for entity in entities:
        for number, claim in enumerate(objects(entity.get("citation")), 1):
            source = claim.get("appearance")
            link = at(source, "url") or claim.get("@id")
            yield claim.get("position") or number, at(source, "name"), link, at(source, "text")
    claims = [entity for entity in entities if entity.get("type") == "https://schema.org/Claim"]
    for number, claim in enumerate(claims, 1):
        link = text(claim.get("@id"))
        position = link.removeprefix("cite:") if link.startswith("cite:") else claim.get("position") or number
        yield position, claim.get("name"), claim.get("url") or link, claim.get("text")
    summary = at(message, "channelData", "pva:gpt-feedback", "summarizationOpenAIResponse", "result")
    for number, source in enumerate(objects(at(summary, "textCitations")), 1):
        yield at(source, "position") or number, at(source, "title"), at(source, "url"), at(source, "text")
    for position, link, title in _DEFINITION.findall(text(message.get("text"))):
        yield position, title, link, None
