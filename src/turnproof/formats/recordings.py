"""Recorded conversations: the test pane's, Dataverse's, the engine's responses, and the new runtime's."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from turnproof.evidence.activities import is_message, read_turn
from turnproof.evidence.cards import without_sign_in_secrets
from turnproof.evidence.platform_errors import fault_in, sounds_like_holding
from turnproof.evidence.shapes import Activity, at, mapping, objects, text
from turnproof.evidence.transcripts import transcripts_in
from turnproof.evidence.turns import RecordedTurn, cut_into_turns, is_transcript, moment_of, was_delivered
from turnproof.formats.files import refusal
from turnproof.model.base import MAX_CASES, MAX_MESSAGE_CHARACTERS, MAX_REPLY_BYTES, MAX_TURNS, as_data
from turnproof.model.conversation import CallError, Cause, Conversation, Fault, Message, Recorded, Reply
from turnproof.model.evidence import Citation, Origin
from turnproof.model.reading.citation_marks import without_citation_marks
from turnproof.model.testset import Case, Event, TestSet, Turn

NOT_RECORDED = "(not recorded)"
"""What a turn asks where the recording does not say."""

_MARK = re.compile(r"(?<!\n)\[([1-9]\d{0,2})\](?!\()")

Recording = tuple[list[Turn], Conversation]


def read_recordings(name: str, data: Any) -> Recorded | None:
    """A case and a conversation for each recording in a file's JSON data. None if it holds no recording."""
    if not (isinstance(data, list) or mapping(data).keys() & {"activities", "content", "value"}):
        return None
    try:
        recordings = _conversations(as_data(data))
        return None if recordings is None else as_recorded(name, recordings)
    except (ValueError, CallError) as error:
        raise refusal(name, f"{str(error).rstrip('.')}.") from None


def as_recorded(name: str, recordings: Sequence[Recording]) -> Recorded:
    """The recordings of a file as a test set with its conversations. Raises `ValueError` past a limit."""
    _check_limits(recordings)
    title = PurePath(name).stem or name
    # Exports are full of visits that ended at the greeting. A file of nothing else gives one skipped case.
    recordings = [(turns, conversation) for turns, conversation in recordings if turns]
    if not recordings:
        recordings = [([Turn(ask=NOT_RECORDED)], Conversation())]
    cases = [
        Case(name=title if len(recordings) == 1 else conversation.id or f"{title} {number}", turns=turns)
        for number, (turns, conversation) in enumerate(recordings, 1)
    ]
    conversations = [conversation for _, conversation in recordings]
    moments = (reply.sent_at for each in conversations for reply in each.replies)
    held_at = min(filter(None, moments), default=None)
    return Recorded(test_set=TestSet(name=title, cases=cases), conversations=conversations, held_at=held_at)


def _check_limits(recordings: Sequence[Recording]) -> None:
    if len(recordings) > MAX_CASES:
        raise ValueError(
            f"it holds {len(recordings):,} conversations, and the limit is {MAX_CASES:,}. Split the file"
        )
    if (longest := max((len(turns) for turns, _ in recordings), default=0)) > MAX_TURNS:
        raise ValueError(f"a conversation has {longest:,} turns, and the limit is {MAX_TURNS}. Split it")


def _conversations(data: Any) -> list[Recording] | None:
    items = objects(at(data, "value") or [data] if isinstance(data, dict) else data)
    if not items:
        return None
    if all(isinstance(item.get("activities"), list) for item in items):
        if all("action" in item for item in items):
            return [_from_responses(items)]
        return [recording_of(item["activities"]) for item in items]
    if all('"activities"' in text(item.get("content")) for item in items):
        return [recording_of(each.activities, each.conversation_id) for each in transcripts_in(items)]
    if all("type" in item for item in items) and any("from" in item for item in items):
        return [recording_of(items)]
    if all(item.get("role") in ("bot", "user") and "content" not in item for item in items):
        return [_from_messages(items)]
    return None


def recording_of(recorded: list[Any], identity: str | None = None) -> Recording:
    """The turns and replies in one conversation's activities. Raises `ValueError` past a limit."""
    activities = objects(recorded)
    ids = (text(at(activity, "conversation", "id")) for activity in activities)
    origin: Origin = "transcript" if is_transcript(activities) else "live"
    return _recording(cut_into_turns(activities), origin, identity or next(filter(None, ids), None))


def _from_responses(responses: Sequence[dict[str, Any]]) -> Recording:
    """The engine's JSON answers, without the requests. The first is the one that opened the conversation."""
    exchanges = [RecordedTurn(None)]
    for response in responses:
        exchanges[-1].answers += objects(response["activities"])
        if response["action"] != "continue":
            exchanges.append(RecordedTurn({}))
    if len(exchanges) > 1 and not exchanges[-1].answers:
        exchanges.pop()
    return _recording(exchanges, "live", None)


def _cited_numbers(text: str) -> Counter[str]:
    """The numbers in brackets that are citation marks, unlike the one in "The answer is [42]."."""
    return Counter(_MARK.findall(text)) - Counter(_MARK.findall(without_citation_marks(text)))


def _from_messages(messages: Sequence[dict[str, Any]]) -> Recording:
    """The new runtime's export, which marks citations but does not say what they cite."""
    turns, conversation = _recording(cut_into_turns([*map(_activity_of, messages)]), "transcript", None)
    for reply in conversation.replies:
        marks = {mark for message in reply.messages for mark in _cited_numbers(message.text)}
        if marks and not reply.evidence.citations:
            reply.evidence.citations = [Citation() for _ in marks]
            reply.evidence.partial = [field for field in reply.evidence.partial if field != "citations"]
    return turns, conversation


def _activity_of(message: dict[str, Any]) -> Activity:
    thoughts = [
        {"type": "thought", "text": thought.get("text") or thought.get("description")}
        for thought in objects(message.get("thoughts"))
    ]
    calls = [
        {
            "type": "toolCall",
            "toolCallId": call.get("id"),
            "toolName": call.get("name"),
            "toolDisplayName": call.get("displayName"),
            "status": call.get("status"),
            "filledParameters": call.get("params") or {},
            "result": call.get("result"),
        }
        for call in objects(message.get("toolCalls"))
    ]
    return {
        "type": "message",
        "from": {"role": message["role"]},
        "text": message.get("text"),
        "attachments": message.get("fileAttachments"),
        "entities": thoughts + calls,
    }


def _recording(exchanges: Sequence[RecordedTurn], origin: Origin, identity: str | None) -> Recording:
    greeting, *rest = exchanges
    replies = [_reply(exchange, origin) for exchange in rest]
    if replies:
        replies[0].greeting = read_turn(greeting.answers).messages
        last = replies[-1]
        if last.messages and sounds_like_holding(last.messages[-1]):
            last.doubt = "But the recording ends on a message that sounds as if more was to come."
    return [_turn(exchange.asked or {}) for exchange in rest], Conversation(id=identity, replies=replies)


def question_turn(question: str) -> Turn:
    """The turn that asked a recorded question. Raises `ValueError` if that is too long."""
    return _turn({"text": question})


def _turn(asked: Activity) -> Turn:
    if asked.get("type") == "event":
        return Turn(event=Event(name=text(asked.get("name")), value=asked.get("value")))
    if len(said := text(asked.get("text"))) > MAX_MESSAGE_CHARACTERS:
        raise ValueError(
            f"a question has {len(said):,} characters, and the limit is {MAX_MESSAGE_CHARACTERS:,}"
        )
    if not said.strip() and isinstance(asked.get("value"), dict):
        return Turn(submit=asked["value"])
    # A message that never reached the agent says nothing about it.
    return Turn(ask=said if said.strip() else NOT_RECORDED, critical=was_delivered(asked))


def _reply(exchange: RecordedTurn, origin: Origin) -> Reply:
    asked = exchange.asked or {}
    if not was_delivered(asked):
        return Reply(fault=Fault(cause=Cause.CHANNEL, message="The test pane failed to send this message."))
    reply = read_turn(exchange.answers, origin=origin)
    reply.raw = [*filter(None, [asked]), *map(without_sign_in_secrets, exchange.answers)]
    reply.ended_by = "recording"
    if not (reply.fault or reply.messages):
        reply.fault = Fault(cause=Cause.INTERRUPTED, message="The recording holds no reply to this turn.")
    messages = [activity for activity in exchange.answers if is_message(activity)]
    reply.sent_at, reply.received_at = moment_of(asked), moment_of(messages[-1]) if messages else None
    # The browser stamps the question and the service the answer, and their clocks may disagree.
    if reply.sent_at and reply.received_at and reply.sent_at <= reply.received_at:
        reply.latency_ms = round((reply.received_at - reply.sent_at).total_seconds() * 1000, 1)
    return reply


def recorded_reply(text: str | None) -> Reply:
    """The reply in a cell. A platform's error text is no answer, and nor is an empty cell."""
    if not text:
        return Reply(fault=Fault(cause=Cause.AGENT, message="The file holds no reply to this question."))
    if len(text.encode()) > MAX_REPLY_BYTES:
        from turnproof.net.http import too_large

        return Reply(fault=too_large().fault)
    return Reply(messages=[Message(text=text)], fault=fault_in(text))
