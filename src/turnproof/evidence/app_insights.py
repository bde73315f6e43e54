"""An agent's telemetry in Application Insights, as evidence on the turns that we sent.

The agent's own telemetry is events, which give topics and outcomes. The environment's is spans, which give
tool calls. A resource may have either or both.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from turnproof.evidence import studio_spans
from turnproof.evidence.finder import Finder, FoundEvidence, ended_at
from turnproof.evidence.knowledge import outcome_of
from turnproof.evidence.shapes import Activity, at, mapping, objects, text
from turnproof.evidence.sources import AppInsights
from turnproof.evidence.span_trees import SpanTree
from turnproof.evidence.spans import Span
from turnproof.evidence.steps import short_name
from turnproof.evidence.traces import set_steps
from turnproof.evidence.turns import align, cut_into_turns, moment_of
from turnproof.model.advice import advise, joined
from turnproof.model.base import now
from turnproof.model.conversation import CallError, Cause, Conversation, Reply
from turnproof.model.evidence import Evidence, Step
from turnproof.model.testset import Turn
from turnproof.model.text import folded, quote
from turnproof.net.http import parse_json

_QUERY = """customEvents
| where name in ("BotMessageReceived", "BotMessageSend", "TopicStart", "GenerativeAnswers")
| where tostring(customDimensions.conversationId) in ({ids})
| project timestamp, name, customDimensions"""
# Our clock and the platform's may disagree.
_MARGIN = timedelta(hours=1)


@dataclass(slots=True)
class ConversationTelemetry:
    """What has arrived of one conversation."""

    events: list[Activity] = field(default_factory=list)
    """In order, each in the shape of an activity."""
    spans: list[Span] = field(default_factory=list)


class AppInsightsFinder(Finder[AppInsights, ConversationTelemetry]):
    """The client of the query API."""

    batch = 100
    access_advice = advise(
        "Check `app_id`, and that the profile has the role Reader on that resource.", page="agent"
    )
    nothing_found = (
        "Application Insights had no such event by the deadline. Check that the agent is connected to that "
        "resource, and that it logs activities. Tool calls need the environment's own export."
    )

    async def fetch(self, ids: Sequence[str], since: datetime) -> dict[str, ConversationTelemetry]:
        found: defaultdict[str, ConversationTelemetry] = defaultdict(ConversationTelemetry)
        events = map(_event, await self._rows(_QUERY, ids, since))
        for event in sorted(events, key=lambda each: (moment_of(each) or since, each["type"] == "trace")):
            found[text(event["dimensions"].get("conversationId"))].events.append(event)
        for row in await self._rows(studio_spans.QUERY, ids, since):
            span = studio_spans.span_in(row, _dimensions(row))
            found[span.conversation_id].spans.append(span)
        return {identity: found[identity] for identity in ids if identity in found}

    async def _rows(self, template: str, ids: Sequence[str], since: datetime) -> list[dict[str, Any]]:
        query = template.format(ids=", ".join(json.dumps(identity, ensure_ascii=False) for identity in ids))
        span = "/".join(f"{moment:%Y-%m-%dT%H:%M:%SZ}" for moment in (since - _MARGIN, now() + _MARGIN))
        url = f"{self.source.url.rstrip('/')}/v1/apps/{self.source.app_id}/query"
        return _rows_in(await self.call(url, json={"query": query, "timespan": span}))

    def read(
        self, record: ConversationTelemetry, turns: Sequence[Turn], conversation: Conversation
    ) -> FoundEvidence:
        ended = ended_at(conversation)
        settled = ended is None or (now() - ended).total_seconds() >= self.source.settle
        if any(event["type"] == "message" for event in record.events):
            exchanges = align(turns, conversation.replies, cut_into_turns(record.events))
            events = [exchange.answers if exchange else [] for exchange in exchanges]
        else:
            events = _without_questions(record.events, turns[: len(conversation.replies)])
        replies = [Reply(evidence=_evidence(each)) for each in events]
        for each, late, live in zip(events, replies, conversation.replies, strict=True):
            # The topics of a connected agent are in its own telemetry.
            if late.evidence.topics and (not settled or live.evidence.connected_agents):
                late.evidence.partial = ["topics"]
            # An agent may search again after finding nothing, and that event may still be on its way.
            sent = sum(event["name"] == "BotMessageSend" for event in each)
            if late.evidence.outcome == "no_search_results" and not settled and sent < len(live.messages):
                late.evidence.outcome = None
        traces = studio_spans.traces_of_turns(record.spans, turns, conversation.replies)
        for trace, each, late, live in zip(traces, events, replies, conversation.replies, strict=True):
            if trace:
                late.evidence.tools = [*studio_spans.steps_in(trace)]
                late.evidence.origins["tools"] = "app_insights"
                if not (settled and self._shows_every_call(trace, each, live)):
                    late.evidence.partial.append("tools")
        return FoundEvidence(replies, final=settled and (any(events) or any(traces)))

    def _shows_every_call(self, trace: SpanTree, events: Sequence[Activity], live: Reply) -> bool:
        """Spans hold no topics, which count as tools and call others. So it must be known that none ran."""
        names = {event["name"] for event in events}
        if "TopicStart" in names or live.evidence.topics or studio_spans.may_lack_calls(trace, live):
            return False
        return "BotMessageSend" in names or live.evidence.is_whole("topics") or not self.source.has_topics


def _rows_in(answer: Any) -> list[dict[str, Any]]:
    if error := at(answer, "error"):
        raise CallError(Cause.CHANNEL, f"The query gave only part of its result: {quote(str(error))}")
    table = next(iter(objects(at(answer, "tables"))), {})
    if not isinstance(table.get("rows"), list):
        advice = advise("Check `url`.", page="agent")
        raise CallError(Cause.FATAL, joined("The answer is not one of the query API.", advice))
    columns = [text(column.get("name")) for column in objects(table.get("columns"))]
    return [dict(zip(columns, row, strict=False)) for row in table["rows"] if isinstance(row, list)]


def _dimensions(row: dict[str, Any]) -> dict[str, Any]:
    cell = row.get("customDimensions")
    return mapping(parse_json(cell, "Application Insights") if cell and isinstance(cell, str) else cell)


def _event(row: dict[str, Any]) -> Activity:
    dimensions = _dimensions(row)
    event = {"timestamp": row.get("timestamp"), "dimensions": dimensions}
    if row.get("name") != "BotMessageReceived":
        return event | {"type": "trace", "name": row.get("name"), "from": {"role": "bot"}}
    # An event that is logged without its name is taken for a greeting, whose answer belongs to no turn.
    name = dimensions.get("name") or ("startConversation" if dimensions.get("type") == "event" else None)
    kind = dimensions.get("type") or "message"
    return event | {"type": kind, "name": name, "text": dimensions.get("text"), "from": {"role": "user"}}


def _without_questions(record: list[Activity], turns: Sequence[Turn]) -> list[list[Activity]]:
    """Assigns events to turns when the user's messages are not logged.

    An event whose turn is not certain is left out.
    """
    if len(turns) == 1 and not turns[0].greet:
        return [record]
    answers = [event for event in record if event["name"] == "GenerativeAnswers"]
    asks = [folded(turn.ask or turn.said) for turn in turns]
    by_turn: list[list[Activity]] = [[] for _ in asks]
    for answer in answers:
        question = folded(text(at(answer, "dimensions", "Message")))
        if asks.count(question) == 1:
            by_turn[asks.index(question)].append(answer)
    return by_turn


def _evidence(events: Sequence[Activity]) -> Evidence:
    evidence, topics = Evidence(), []
    for event in events:
        values = {key: text(event["dimensions"].get(key)) for key in ("Result", "TopicName", "TopicId")}
        if event["name"] == "GenerativeAnswers" and values["Result"]:
            evidence.app_insights_result, evidence.outcome = values["Result"], outcome_of(values["Result"])
        elif event["name"] == "TopicStart" and (topic := _topic(values["TopicName"], values["TopicId"])):
            topics.append(topic)
    if evidence.outcome:
        evidence.origins["outcome"] = "app_insights"
    if topics:
        set_steps(evidence, topics)
        evidence.tools = None
        evidence.origins["topics"] = "app_insights"
    return evidence


def _topic(name: str, identity: str) -> Step | None:
    schema_name = next((each for each in (identity, name) if ".topic." in each), None)
    shown = None if name == schema_name else name or None
    title = short_name(schema_name) if schema_name else shown
    return Step(kind="topic", name=title, display_name=shown, schema_name=schema_name) if title else None
