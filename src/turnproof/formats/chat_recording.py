"""A chat as a recording without private details, which `recordings` reads back."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from turnproof.agents.botframework.calls import activity_of
from turnproof.evidence.shapes import Activity, at, mapping
from turnproof.model.conversation import Reply
from turnproof.model.testset import Turn
from turnproof.net.secrets import MASK, WEB_TOKEN, Secrets, without_queries

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+")
_GUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_SECRET_KEY = re.compile(r"(secret|password|token|api.?key|authorization|cookie)$", re.I)
_PARTIES = ("from", "recipient")
_USER, _AGENT = {"id": "user", "role": "user"}, {"id": "agent", "role": "bot"}


def write_recording(
    turns: Sequence[Turn], replies: Sequence[Reply], secrets: Secrets, *, in_activities: bool
) -> bytes:
    """The scrubbed recording. An agent that does not speak in activities has its own traffic beside them."""
    read = _as_sent if in_activities else _as_understood
    activities = [each for turn, reply in zip(turns, replies, strict=True) for each in read(turn, reply)]
    traffic = {} if in_activities else {"traffic": [reply.raw for reply in replies]}
    document = _Scrubber().scrub(secrets.scrub({"activities": activities, **traffic}))
    return (json.dumps(document, ensure_ascii=False, indent=2, default=str) + "\n").encode(errors="replace")


def _as_sent(turn: Turn, reply: Reply) -> Iterator[Activity]:
    asked = False
    for entry in reply.raw:
        sent, received = mapping(at(entry, "sent", "activity") or at(entry, "sent")), at(entry, "received")
        if "type" in sent:
            asked = True
            yield sent | _stamp(reply.sent_at) | {"from": _USER}
        elif at(received, "type"):
            yield received | {"from": _AGENT | {"role": at(received, "from", "role") or "bot"}}
    if not asked:
        yield activity_of(turn) | {"from": _USER}
    yield from _failure(reply)


def _as_understood(turn: Turn, reply: Reply) -> Iterator[Activity]:
    yield activity_of(turn) | _stamp(reply.sent_at) | {"from": _USER}
    cited = [
        {"appearance": {"name": citation.title, "url": citation.url, "text": citation.text}}
        for citation in reply.evidence.citations or ()
    ]
    for message in reply.messages:
        yield _stamp(reply.received_at) | {
            "type": "message",
            "from": _AGENT,
            "text": message.text,
            "attachments": message.attachments,
            "suggestedActions": {"actions": [action.model_dump() for action in message.suggested_actions]},
            "entities": [{"type": "https://schema.org/Message", "citation": cited}] if cited else [],
        }
    yield from _failure(reply)


def _failure(reply: Reply) -> Iterator[Activity]:
    """Records why a turn failed. A time-out leaves no activity, and would read back as an empty answer."""
    if fault := reply.fault:
        error = {"errorCode": fault.code or fault.cause.value, "errorMessage": fault.message}
        yield {"type": "trace", "from": _AGENT, "valueType": "ErrorTraceData", "value": error}


def _stamp(moment: datetime | None) -> dict[str, str]:
    return {"timestamp": moment.isoformat()} if moment else {}


class _Scrubber:
    """Replaces each id and address with the same placeholder throughout, so that references still match."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def scrub(self, data: Any, key: str = "") -> Any:
        if isinstance(data, list):
            return [self.scrub(item, key) for item in data]
        if isinstance(data, dict) and key in _PARTIES and "id" in data:
            return data if data in (_USER, _AGENT) else {"role": data.get("role")}
        if isinstance(data, dict):
            return {self.scrub(name): self.scrub(value, str(name)) for name, value in data.items()}
        if not isinstance(data, str):
            return data
        if _SECRET_KEY.search(key):
            return MASK
        text = WEB_TOKEN.sub(MASK, without_queries(data))
        text = _EMAIL.sub(lambda found: f"person{self._number(found)}@example.com", text)
        return _GUID.sub(lambda found: str(uuid.UUID(int=self._number(found))), text)

    def _number(self, found: re.Match[str]) -> int:
        return self._numbers.setdefault(found[0].lower(), len(self._numbers) + 1)
