"""`grade` of a file of spans."""

import json

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from tests.evidence.exports import AGENT, chat, export, span, tool

NO_DELETE = ("--check", "tools: {none: delete}", "--json")


def turn(trace, question, answer, *tools, conversation="c-1", first=1):
    trace = f"{trace:032x}"
    asked = {"gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": question}]}]}
    return [
        span(first, None, AGENT | asked | {"gen_ai.conversation.id": conversation}, trace),
        *(span(first + 1 + n, first, tool(name), trace) for n, name in enumerate(tools)),
        span(first + 8, first, chat(10, 2, [{"type": "text", "content": answer}]), trace),
    ]


def test_traces_become_the_turns_of_their_conversations_in_any_order_of_lines(project):
    spans = [
        *turn(1, "Hello", "Hi."),
        *turn(2, "Remove it", "Done.", "delete", first=10),
        *turn(3, "Find it", "Here.", "find", conversation="c-2", first=20),
        span(30, None, {"http.route": "/health"}, f"{4:032x}"),
    ]
    project.write("spans.jsonl", "\n".join(json.dumps(export(each)) for each in reversed(spans)))
    outcome = project("grade", "spans.jsonl", *NO_DELETE)
    assert outcome.statuses == ["failed", "passed"]
    assert outcome.json["summary"]["figures"]["input_tokens"]["total"] == 30
    assert outcome.out.index("Hello") < outcome.out.index("Remove it")


def test_protobuf_from_the_sdk_whose_trace_began_in_another_service(project):
    provider, kept = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(kept))
    tracer = provider.get_tracer("test")
    caller = TraceContextTextMapPropagator().extract({"traceparent": f"00-{7:032x}-{7:016x}-01"})
    chain = {"openinference.span.kind": "CHAIN", "input.value": "Find it", "output.value": "Here."}
    with tracer.start_as_current_span("agent", caller, attributes=chain):
        tracer.start_span("find", attributes={"openinference.span.kind": "TOOL"}).end()
    (project.folder / "spans.pb").write_bytes(encode_spans(kept.get_finished_spans()).SerializeToString())
    checks = ("--check", "tools: {exactly: [find]}", "--check", "equals: Here.")
    assert project("grade", "spans.pb", *checks, "--json").statuses == ["passed"]


def test_a_trace_without_its_root_does_not_pass(project):
    project.write("spans.json", export(*turn(1, "Find it", "Here.", "find")[1:]))
    assert project("grade", "spans.json", *NO_DELETE).statuses == ["unknown"]
    assert project("grade", "spans.json", "--check", "not_contains: sorry", "--json").statuses == ["error"]


def test_without_content_a_call_is_still_seen_but_no_words_pass(project):
    project.write("spans.json", export(span(1, None, AGENT), span(2, 1, tool("delete"))))
    assert project("grade", "spans.json", *NO_DELETE).statuses == ["failed"]
    assert project("grade", "spans.json", "--check", "not_contains: sorry", "--json").statuses == ["error"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", {"resourceSpans": 7}, "not an OTLP export"),
        ("a.json", export({"name": "x"}), "no trace id"),
        ("a.json", export(span(1, None, {})), "none of its spans follows"),
        ("a.pb", "not protobuf", "not an OTLP export"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(project, name, content, cause):
    outcome = project("grade", project.write(name, content), *NO_DELETE)
    assert outcome.code == 2
    assert cause in outcome.err
