"""Files of OpenTelemetry spans, as recorded conversations.

A trace is a turn, and traces that name the same conversation are one case.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from turnproof.evidence import otlp
from turnproof.evidence.span_trees import SpanTree, add_spans
from turnproof.evidence.spans import Span
from turnproof.formats.files import refusal
from turnproof.formats.imported import Detected, RawFile
from turnproof.formats.json_files import JsonFile
from turnproof.formats.recordings import NOT_RECORDED, Recording, as_recorded, question_turn, recorded_reply
from turnproof.model.conversation import Cause, Conversation, Fault, Reply

_NOT_WHOLE = "The file holds only a part of this trace: a span's parent is missing."
_NO_REPLY = "The spans do not hold the reply. Switch on the recording of content in the agent."


def read_json(parsed: JsonFile) -> None:
    """Reads one export, or one on each line, as the Collector's file exporter writes them."""
    _read(parsed.file, lambda: [span for _, export in parsed.records for span in otlp.spans_in_json(export)])


def read_protobuf(file: RawFile) -> None:
    """Reads one export, as it is posted."""
    _read(file, lambda: otlp.spans_in_protobuf(file.data))


def _read(file: RawFile, decode: Callable[[], list[Span]]) -> None:
    try:
        recorded = as_recorded(file.name, _recordings(decode()))
    except ValueError as error:
        raise refusal(file.name, f"{str(error).rstrip('.')}.") from None
    file.imported.recorded.append(recorded)
    file.imported.detected.append(Detected("recording"))


def _recordings(spans: Iterable[Span]) -> list[Recording]:
    by_trace: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_trace[span.trace_id].append(span)
    # A service also traces its health checks and other requests, which are no turns.
    trees = [SpanTree(trace) for trace in by_trace.values() if any(span.role for span in trace)]
    if not trees:
        raise ValueError("none of its spans follows the GenAI conventions or OpenInference")
    conversations: defaultdict[str, list[SpanTree]] = defaultdict(list)
    for tree in sorted(trees, key=lambda tree: tree.spans[0].start_ns):
        named = _first(span.conversation_id for span in tree.top_down)
        conversations[named or tree.spans[0].trace_id].append(tree)
    return [
        (
            [question_turn(_first(span.question for span in tree.spans) or NOT_RECORDED) for tree in turns],
            Conversation(id=identity, replies=list(map(_reply, turns))),
        )
        for identity, turns in conversations.items()
    ]


def _first(texts: Iterable[str]) -> str:
    return next(filter(None, texts), "")


def _answer(tree: SpanTree) -> str:
    """What the outermost agent said, or else the last call of a model. An earlier call is only a step."""
    agents = [span for span in tree.outermost("agent") if not tree.is_inside_a_step(span)]
    if agents and agents[-1].answer:
        return agents[-1].answer
    steps = [span for span in tree.spans if span.role not in (None, "agent")]
    last = max(steps, key=lambda span: span.end_ns, default=None)
    return last.answer if last and not last.requested else ""


def _reply(tree: SpanTree) -> Reply:
    is_whole, answer = tree.is_closed(), _answer(tree)
    reply = recorded_reply(answer) if answer else Reply()
    add_spans(reply, tree, None if is_whole else _NOT_WHOLE)
    reply.evidence.trace_id, reply.ended_by = tree.spans[0].trace_id, "recording"
    if is_whole and tree.tops[-1].failed:
        reply.fault = Fault(cause=Cause.AGENT, message="The agent's span ended with an error.")
    elif not (answer or reply.evidence.tools):
        reply.fault = Fault(cause=Cause.INTERRUPTED, message=_NO_REPLY)
    elif not (is_whole or any(span.role == "agent" and span.answer == answer for span in tree.tops)):
        reply.doubt = "But the file holds only a part of this trace, so the agent may have said more."
    start, end = tree.spans[0].start_ns, max(span.end_ns for span in tree.spans)
    if start:
        reply.sent_at = datetime.fromtimestamp(start / 1e9, UTC)
    if is_whole and 0 < start <= end:
        reply.received_at = datetime.fromtimestamp(end / 1e9, UTC)
        reply.latency_ms = round((end - start) / 1e6, 1)
    return reply
