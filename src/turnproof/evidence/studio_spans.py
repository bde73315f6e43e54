"""Copilot Studio's own spans, which an environment exports to Application Insights' `dependencies` table.

Each turn is a trace, with an `InvokeAgent` span and an `ExecuteTool` span for each call. The platform begins
these traces itself, so they are matched with the turns that we sent by their order and their questions.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from turnproof.evidence.shapes import number, text
from turnproof.evidence.span_trees import SpanTree
from turnproof.evidence.spans import Span, read_span
from turnproof.evidence.steps import short_name
from turnproof.evidence.turns import RecordedTurn, align, moment_of
from turnproof.model.conversation import Reply
from turnproof.model.evidence import Step
from turnproof.model.testset import Turn

QUERY = """dependencies
| where name in ("InvokeAgent", "ExecuteTool")
| where tostring(customDimensions["gen_ai.conversation.id"]) in ({ids})
| project timestamp, id, operation_Id, operation_ParentId, name, success, itemCount, customDimensions"""
SPAN_STEP = "span "
"""How the id of a step that was read from a span begins."""
_OPERATIONS = {"InvokeAgent": "invoke_agent", "ExecuteTool": "execute_tool"}


def span_in(row: Mapping[str, Any], dimensions: Mapping[str, Any]) -> Span:
    """The span in a row of the query."""
    began = moment_of({"timestamp": row.get("timestamp")})
    span = Span(
        trace_id=text(row.get("operation_Id")),
        id=text(row.get("id")),
        parent_id=text(row.get("operation_ParentId")),
        start_ns=int(began.timestamp() * 1e9) if began else 0,
        failed=str(row.get("success")).lower() == "false",
        is_sampled=(number(row.get("itemCount")) or 1) > 1,
    )
    name = text(row.get("name"))
    return read_span(span, name, {**dimensions, "gen_ai.operation.name": _OPERATIONS.get(name)})


def traces_of_turns(
    spans: Sequence[Span], turns: Sequence[Turn], replies: Sequence[Reply]
) -> list[SpanTree | None]:
    """The trace of each turn that has a reply, or None where it is not certain which one that is."""
    by_trace: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_trace[span.trace_id].append(span)
    trees = sorted(map(SpanTree, by_trace.values()), key=lambda tree: tree.spans[0].start_ns)
    if not all(tree.having("agent") for tree in trees):
        return [None] * len(replies)  # a turn's first span is still on its way
    if trees and turns[0].greet and not trees[0].having("agent")[0].question:
        trees = trees[1:]
    recorded = [
        RecordedTurn({"type": "message", "text": tree.having("agent")[0].question}, [{"tree": tree}])
        for tree in trees
    ]
    # A turn that asked for consent has a second trace, in which the call is made.
    return [
        SpanTree(span for answer in each.answers for span in answer["tree"].spans) if each else None
        for each in align(turns, replies, recorded)
    ]


def steps_in(tree: SpanTree) -> list[Step]:
    """The calls of a turn, in order."""
    steps = []
    for span in tree.having("tool"):
        assert span.call
        step = Step(kind="tool", id=SPAN_STEP + span.id, **dict(span.call))
        if "knowledge" in span.tool_type:
            step.kind = "knowledge"
        if ".action." in step.name:
            step.schema_name, step.name = step.name, short_name(step.name)
        steps.append(step)
    return steps


def may_lack_calls(tree: SpanTree, live: Reply) -> bool:
    """Whether the turn may have made calls that will never be among these spans."""
    hands_over = any("agent" in span.tool_type for span in tree.spans) or live.evidence.connected_agents
    return bool(hands_over) or any(span.is_sampled for span in tree.spans)
