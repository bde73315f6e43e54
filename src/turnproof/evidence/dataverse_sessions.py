"""One agent's recent sessions in Dataverse, to take a sample of.

A session is the rows that share a name and a start time. In Teams one conversation lasts for months, and each
visit is a session of it. Sessions are listed without their content, so only the chosen ones are fetched.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from turnproof.evidence.dataverse import DataverseFinder, starts_with
from turnproof.evidence.shapes import at, text, trace_name
from turnproof.evidence.transcripts import Transcript, transcripts_in
from turnproof.model.conversation import CallError
from turnproof.net.http import parse_json

_TABLE = "conversationtranscripts"
_LISTED_AT_ONCE = 5000


class ListedSession(NamedTuple):
    """What identifies a session."""

    name: str
    start: str

    @property
    def conversation_id(self) -> str:
        """The name is {conversation}_{agent}."""
        return self.name.rsplit("_", 1)[0]


class DataverseSessions(DataverseFinder):
    """Lists sessions, and fetches their transcripts."""

    async def written_since(self, moment: datetime, schema_name: str) -> list[ListedSession]:
        """The agent's sessions whose transcripts were written since then.

        A transcript is written some time after its session. Going by the start of a session would miss
        those that were under way at each day's look.
        """
        condition = f"createdon ge {_literal(moment)}"
        rows = await self.rows(_TABLE, "name,metadata,conversationstarttime", condition, _LISTED_AT_ONCE)
        found = set()
        for row in rows:
            with suppress(CallError):  # damaged metadata does not say whose the row is
                agent = text(at(parse_json(text(row.get("metadata")) or "{}", "Dataverse"), "BotName"))
                if agent.casefold() == schema_name.casefold():
                    found.add(ListedSession(text(row.get("name")), text(row.get("conversationstarttime"))))
        return sorted(found)

    async def transcripts_of(self, sessions: Sequence[ListedSession]) -> list[Transcript | None]:
        """The transcript of each of at most `batch` sessions. None where it is gone or damaged."""
        condition = " or ".join(starts_with("name", session.name) for session in sessions)
        with suppress(ValueError):
            earliest = min(datetime.fromisoformat(session.start) for session in sessions)
            condition = f"({condition}) and conversationstarttime ge {_literal(earliest)}"
        rows = await self.rows(_TABLE, "name,content,metadata,conversationstarttime", condition)
        found: list[Transcript | None] = []
        for session in sessions:
            own = [r for r in rows if (r.get("name"), text(r.get("conversationstarttime"))) == session]
            try:
                found.append(transcripts_in(own)[0] if own else None)
            except CallError:
                found.append(None)
        return found


def is_from_test_pane(transcript: Transcript) -> bool:
    """Whether a maker held the conversation in Copilot Studio."""
    return any(
        trace_name(activity) == "ConversationInfo" and at(activity, "value", "isDesignMode") is True
        for activity in transcript.activities
    )


def _literal(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
