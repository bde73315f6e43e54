"""Conversations whose evidence comes from the agent's OpenTelemetry spans.

Each turn begins a trace, which reaches the agent as a `traceparent` header, or as the current context of a
Python function. After the reply the turn gives up its slot and waits until the trace is whole: every span's
parent has come, and nothing new has for `settle` seconds. No span says that it is the last, and another
service of the agent may export later than the first, so the run's last look also reads any that came since.
"""

import asyncio
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from opentelemetry import context as otel_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from turnproof.agents.base import Agent, Opener, SendGate, Session
from turnproof.evidence.sources import Otlp
from turnproof.evidence.span_trees import SpanTree, add_spans
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import Reply
from turnproof.model.errors import TurnproofError
from turnproof.model.testset import Turn
from turnproof.net.http import TRACEPARENT, Http
from turnproof.store.store import Store
from turnproof.workspace.running.case_runner import AgentConnection
from turnproof.workspace.running.span_receiver import MAX_SPANS, IncomingTrace, SpanReceiver

_POLL_SECONDS = 0.05
_LOST = f"Some spans were lost: an export could not be read, or the turn had over {MAX_SPANS:,}."
_NOT_WHOLE = joined(
    "The trace was not whole by the deadline: a span's parent was missing, or spans were still coming.",
    advise("Export the spans of every service, or raise `deadline` under `otlp`.", page="agent"),
)
_NOT_CONTINUED = joined(
    "Spans came, but none of this turn's trace.",
    advise("Have the agent continue the trace in the request's traceparent header."),
)


async def with_spans(
    connection: AgentConnection, settings: Otlp, store: Store, http: Http
) -> AgentConnection:
    """The connection, with spans as evidence. They are received until `http` closes."""
    if connection.agent.listens:
        advice = advise("Remove `otlp`, and use `app_insights` or `dataverse`.", page="agent")
        raise TurnproofError(joined("This channel does not pass a trace on to the agent.", advice))
    receiver = SpanReceiver(settings, store.relayed_spans)
    http.close_with(receiver.close)
    await receiver.start()

    def traced(opener: Opener) -> Opener:
        return lambda gate: TracedSession(opener(gate), gate, connection.agent, receiver)

    open_as = {profile: traced(opener) for profile, opener in connection.open_as.items()}
    return replace(connection, open=traced(connection.open), open_as=open_as, awaits_spans=True)


@contextmanager
def _as_child_of(traceparent: str) -> Iterator[None]:
    token = TRACEPARENT.set(traceparent)
    attached = otel_context.attach(TraceContextTextMapPropagator().extract({"traceparent": traceparent}))
    try:
        yield
    finally:
        otel_context.detach(attached)
        TRACEPARENT.reset(token)


@dataclass(slots=True)
class _TracedTurn:
    trace: IncomingTrace
    span_id: str
    """The parent that the agent was given."""
    reply: Reply
    as_received: Reply
    """The reply without what spans added to it."""
    spans_read: int = -1

    @property
    def has_news(self) -> bool:
        return len(self.trace.spans) != self.spans_read


class TracedSession(Session):
    """Another session, whose replies get the evidence in their spans."""

    hears_late = True

    def __init__(self, inner: Session, gate: SendGate, agent: Agent, receiver: SpanReceiver) -> None:
        self._inner, self._gate, self._agent, self._receiver = inner, gate, agent, receiver
        self._turns: list[_TracedTurn] = []
        self.id = inner.id

    async def send(self, turn: Turn) -> Reply:
        trace, span_id = self._receiver.expect(), os.urandom(8).hex()
        try:
            with _as_child_of(f"00-{trace.id}-{span_id}-01"):
                reply = await self._inner.send(turn)
        finally:
            self.id = self._inner.id
        reply.evidence.trace_id = trace.id
        if not reply.fault:
            self._gate.release()
            await self._inner.settle()
            self._turns.append(traced := _TracedTurn(trace, span_id, reply, reply.model_copy(deep=True)))
            await self._read_when_whole(traced, time.monotonic())
        return reply

    async def _read_when_whole(self, turn: _TracedTurn, began: float) -> None:
        settings, trace = self._receiver.settings, turn.trace
        while True:
            moment = time.monotonic()
            is_quiet = moment - max(began, trace.last_arrival) >= settings.settle
            is_overdue = moment - began >= settings.deadline
            if is_overdue or (is_quiet and turn.has_news):
                spans = list(trace.spans)
                turn.spans_read, tree = len(spans), SpanTree(spans)
                is_whole = is_quiet and tree.is_closed(turn.span_id)
                if is_whole or is_overdue:
                    break
            await asyncio.sleep(_POLL_SECONDS)
        reply = turn.reply
        reply.evidence, reply.figures = (
            turn.as_received.evidence.model_copy(deep=True),
            turn.as_received.figures,
        )
        add_spans(reply, tree, self._gap(trace, is_whole=is_whole))
        self._agent.priced(reply)

    def _gap(self, trace: IncomingTrace, *, is_whole: bool) -> str | None:
        if trace.has_lost_spans:
            return _LOST
        if trace.spans:
            return None if is_whole else _NOT_WHOLE
        if self._receiver.strangers:
            return _NOT_CONTINUED
        return joined(
            f"No span of this turn came in {self._receiver.settings.deadline:g} s.",
            advise(f"Have the agent export OTLP over HTTP to {self._receiver.url}.", page="agent"),
        )

    @property
    def settled(self) -> bool:
        return self._inner.settled and not any(turn.has_news for turn in self._turns)

    @property
    def is_beyond_doubt(self) -> bool:
        return self._inner.is_beyond_doubt

    def so_far(self) -> Sequence[Reply]:
        return self._inner.so_far()

    async def settle(self) -> None:
        await self._inner.settle()
        for turn in self._turns:
            if turn.has_news:
                await self._read_when_whole(turn, turn.trace.last_arrival)

    async def close(self) -> None:
        await self._inner.close()

    async def look_again(self, give_up: float) -> bool:
        has_news = any(turn.has_news for turn in self._turns)
        if has_news:
            await self.settle()  # a run that is being stopped grades again without settling
        return await self._inner.look_again(give_up) or has_news
