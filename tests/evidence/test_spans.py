"""What spans are taken to show, and what they are not."""

import pytest

from tests.evidence.exports import AGENT, chat, export, span, tool
from turnproof.evidence.otlp import spans_in_json
from turnproof.evidence.span_trees import SpanTree, add_spans
from turnproof.evidence.spans import Span, read_span
from turnproof.model.conversation import Reply
from turnproof.model.evidence import Evidence, ToolCall

ROOT = span(1, None, AGENT)
RETRIEVER = {"openinference.span.kind": "RETRIEVER"}


def read(*spans, reply=None):
    reply, tree = reply or Reply(), SpanTree(spans_in_json(export(*spans)))
    add_spans(reply, tree, None if tree.is_closed() else "Not whole.")
    return reply


def names(reply):
    return [call.name for call in reply.evidence.tools]


def asks_for(name, **more):
    return chat(says=[{"type": "tool_call", "name": name, **more}])


def test_calls_come_in_the_order_they_began_and_a_resent_span_counts_once():
    reply = read(
        span(3, 1, tool("b")), span(2, 1, tool("a")), span(3, 1, tool("b")), span(4, 1, tool("b")), ROOT
    )
    assert names(reply) == ["a", "b", "b"]
    assert reply.evidence.is_whole("tools")


def test_a_call_that_two_libraries_traced_counts_once_but_a_recursive_one_twice():
    outer = span(2, 1, tool("walk", depth=1))
    assert names(read(ROOT, outer, span(3, 2, {}), span(4, 3, tool("walk", depth=1)))) == ["walk"]
    assert names(read(ROOT, outer, span(3, 2, tool("walk", depth=2)))) == ["walk", "walk"]


@pytest.mark.parametrize(
    "spans",
    [
        [span(2, 1, tool("a"))],
        [ROOT, span(3, 2, tool("a"))],
        [ROOT, span(2, 3, tool("a")), span(3, 2, {})],
        [span(1, None, {"http.method": "POST"})],
        [span(1, None, chat(1, 1))],
        [ROOT, span(2, 1, asks_for("delete"))],
        [ROOT, span(2, 1, asks_for("a")), span(3, 1, tool("a")), span(4, 1, asks_for("a"))],
        [ROOT, span(2, 1, chat() | {"gen_ai.response.finish_reasons": ["tool_calls"]})],
        [ROOT, span(2, 1, {}, droppedAttributesCount=3)],
    ],
    ids=["no root", "orphan", "loop", "plain", "model only", "untraced", "one of two", "hinted", "dropped"],
)
def test_calls_may_be_missing(spans):
    evidence = read(*spans).evidence
    assert not evidence.is_whole("tools")
    assert evidence.unavailable["tools"]


@pytest.mark.parametrize("failure", [{"status": {"code": 2}}, {"status": {"code": "STATUS_CODE_ERROR"}}])
def test_a_failed_call(failure):
    assert read(ROOT, span(2, 1, tool("a"), **failure)).evidence.tools[0].outcome == "failed"


@pytest.mark.parametrize("recorded", ['{"amount": 20', "__REDACTED__", "20"])
def test_arguments_that_are_cut_hidden_or_unnamed_were_not_observed(recorded):
    attributes = {"openinference.span.kind": "TOOL", "tool.name": "a", "input.value": recorded}
    assert read(ROOT, span(2, 1, attributes)).evidence.tools[0].arguments is None


def test_arguments_come_from_the_models_request_if_the_call_lacks_them():
    request = span(2, 1, asks_for("a", id="c1", arguments={"n": 1}))
    reply = read(ROOT, request, span(3, 1, tool("a") | {"gen_ai.tool.call.id": "c1"}))
    assert reply.evidence.tools[0].arguments == {"n": 1}


def test_a_call_that_the_reply_leaves_out_is_added_and_none_is_doubled():
    reported = Reply(evidence=Evidence(tools=[ToolCall(name="a")]))
    assert names(read(ROOT, span(2, 1, tool("a")), span(3, 1, tool("b")), reply=reported)) == ["a", "b"]


def test_tokens_count_once_however_many_spans_repeat_them():
    total = span(1, None, AGENT | {"gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 3})
    wrapper = {
        "openinference.span.kind": "LLM",
        "llm.token_count.prompt": 10,
        "llm.token_count.completion": 1,
    }
    calls = [span(2, 1, wrapper), span(3, 2, chat(10, 1)), span(4, 1, chat(20, 2))]
    for root in (total, ROOT):
        assert read(root, *calls).figures == {"input_tokens": 30, "output_tokens": 3}


def test_a_sum_of_tokens_that_lacks_a_part_is_not_given():
    assert read(ROOT, span(2, 1, chat(10, 1)), span(3, 1, chat())).figures == {}
    assert read(span(2, 1, chat(10, 1))).figures == {}


def test_documents_keep_their_rank_past_nine():
    flat = {f"retrieval.documents.{n}.document.metadata": {"title": f"Page {n}"} for n in (10, 2, 0)}
    ranked = read(ROOT, span(2, 1, RETRIEVER | flat)).evidence.ranked()
    assert [(rank, result.title) for rank, result in ranked] == [
        (1, "Page 0"),
        (3, "Page 2"),
        (11, "Page 10"),
    ]


@pytest.mark.parametrize(
    ("attributes", "is_whole"),
    [
        (tool("search"), False),
        (RETRIEVER, False),
        (RETRIEVER | {"output.value": {"documents": []}}, True),
        (
            {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": [{"id": "leave-policy"}]},
            True,
        ),
        ({"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": [{"id": "doc_17"}]}, False),
        (RETRIEVER | {"retrieval.documents.0.document.id": "0b9fe1aa-beef-4c1d-9d3e-1f2a3b4c5d6e"}, False),
    ],
)
def test_a_source_is_known_to_be_absent_only_from_a_list_of_names(attributes, is_whole):
    assert read(ROOT, span(2, 1, attributes)).evidence.is_whole("retrieved") == is_whole


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.operation.name": "invoke_agent", "openinference.span.kind": "TOOL", "tool.name": "Delete"},
        {"traceloop.span.kind": "tool", "traceloop.entity.name": "Delete"},
    ],
)
def test_a_tool_span_in_mixed_or_older_words_is_a_call(attributes):
    assert read_span(Span(trace_id="t", id="s"), "step", attributes).call.name == "Delete"
