"""The sources that a turn's messages cite. One message may name each source in four places."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from turnproof.evidence.shapes import Activity, at, objects, text
from turnproof.model.evidence import Citation

_DEFINITION = re.compile(
    r"^ {0,3}\[(\d{1,3})\]:[ \t]*+"
    r'<?(cite:\d++|_:\w++|[a-z][a-z0-9+.-]*+://[^\n">]*+|(?="))>?[ \t]*+(?:"(.*)")?',
    re.M | re.I,
)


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
