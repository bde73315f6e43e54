"""Rows of Dataverse's `conversationtranscripts`, joined into whole transcripts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from turnproof.evidence.cards import SIGN_IN_ANSWERS, without_sign_in_secrets
from turnproof.evidence.shapes import Activity, at, objects, text
from turnproof.net.http import parse_json
from turnproof.net.secrets import MASK, WEB_TOKEN


@dataclass(frozen=True, slots=True)
class Transcript:
    """One agent's record of one conversation."""

    conversation_id: str
    agent: str
    """The agent's schema name."""
    activities: list[Activity]
    rows: int


def transcripts_in(rows: Iterable[dict[str, Any]]) -> list[Transcript]:
    """Joins rows into transcripts. A long or resumed conversation has several rows, in any order."""
    parts: defaultdict[str, list[tuple[str, int, Any, Any]]] = defaultdict(list)
    for number, row in enumerate(rows):
        metadata = parse_json(text(row.get("metadata")) or "{}", "Dataverse")
        batch = str(at(metadata, "BatchId"))
        parts[text(row.get("name")) or f"_{number}"].append(
            (
                text(row.get("conversationstarttime")),
                int(batch) if batch.isdecimal() and len(batch) < 10 else 0,
                at(metadata, "BotName"),
                _activities_in(text(row.get("content"))),
            )
        )
    transcripts = []
    for name, found in parts.items():
        in_order = sorted(found, key=lambda row: row[:2])  # by start time, then batch number
        transcript = Transcript(
            # The name is {conversation}_{agent}, and a conversation's id may hold "_" too.
            conversation_id=name.rsplit("_", 1)[0],
            agent=text(found[0][2]),
            rows=len(found),
            activities=[activity for *_, part in in_order for activity in part],
        )
        transcripts.append(transcript)
    return transcripts


def _activities_in(content: str) -> list[Activity]:
    # A transcript logs every variable that a topic sets, the user's access token included.
    activities = objects(at(parse_json(WEB_TOKEN.sub(MASK, content) or "{}", "Dataverse"), "activities"))
    return [
        each | {"value": MASK} if each.get("name") in SIGN_IN_ANSWERS else without_sign_in_secrets(each)
        for each in activities
    ]
