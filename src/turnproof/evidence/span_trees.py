"""The evidence in the spans of one turn, with a judgement of whether they show all that happened.

A span is sent when it ends, so children come before their parents, in batches. A tree is *closed* once every
span's parent is there. Even a whole trace shows only what was instrumented. So the absence of a tool call
counts only where tools are known to be traced, and a turn without a retrieval span has not been seen to
retrieve nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from turnproof.evidence.spans import Span
from turnproof.model.advice import advice_in, advise, joined
from turnproof.model.conversation import Reply
from turnproof.model.evidence import Evidence, ToolCall
from turnproof.model.figures import COST, INPUT_TOKENS, OUTPUT_TOKENS, FigureValues
from turnproof.model.text import quote

# Pydantic AI has a model return structured output by asking for this tool, which nothing runs.
_OUTPUT_TOOL = "final_result"
_NO_CONVENTIONS = joined(
    "The agent's spans follow neither the GenAI conventions nor OpenInference.",
    advise("Switch on its framework's instrumentation."),
)
_ONLY_MODELS = joined(
    "The agent's spans show no agent or tool, so a call could have gone unseen.",
    advise("Instrument its framework as well as its model's client."),
)
_NO_ARGUMENTS = joined(
    "A tool's span lacks its arguments.", advise("Switch on the recording of content in the agent.")
)
_NO_SEARCH = "The agent's spans show no retrieval, which may only mean that its search is not traced."
_NO_DOCUMENTS = joined(
    "A retrieval span does not list and name all its documents.",
    advise("Switch on the recording of content in the agent, and give each document a title or an address."),
)
_NO_USAGE = "The agent's spans do not give this for every call of a model."


class SpanTree:
    """The spans of one trace. A span that was sent twice counts once."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._by_id = {span.id: span for span in spans}
        self.spans = sorted(self._by_id.values(), key=lambda span: (span.start_ns, span.end_ns))
        self._children: defaultdict[str, list[Span]] = defaultdict(list)
        for span in self.spans:
            self._children[span.parent_id].append(span)
        self.tops = [span for span in self.spans if span.parent_id not in self._by_id]
        self.top_down = list(self.tops)
        self._above: dict[str, Span | None] = {}
        """For each span, its nearest ancestor that has a role."""
        for span in self.top_down:
            for child in self._children[span.id]:
                self._above[child.id] = span if span.role else self._above.get(span.id)
                self.top_down.append(child)

    def is_closed(self, parent_id: str | None = None) -> bool:
        """Whether all spans hang under this parent, or by default under one request to the agent."""
        parents = {span.parent_id for span in self.tops}
        if len(parents) != 1 or len(self.top_down) != len(self.spans):
            return False
        if parent_id is not None:
            return parents == {parent_id}
        return parents == {""} or all(span.is_entry for span in self.tops)

    def having(self, role: str) -> list[Span]:
        """The spans of one role, in the order in which they began."""
        return [span for span in self.spans if span.role == role]

    def calls(self) -> list[ToolCall]:
        """The tool calls. One that two libraries traced, as MCP's client and server do, counts once."""
        requested = [call for span in self.spans for call in span.requested]
        arguments = {(call.name, call.id): call.arguments for call in requested if call.id}
        calls = []
        for span in self.spans:
            if span.call and not self._repeats_its_parent(span):
                call = span.call.model_copy()
                if call.arguments is None:
                    call.arguments = arguments.get((call.name, span.call_id))
                calls.append(call)
        return calls

    def _repeats_its_parent(self, span: Span) -> bool:
        outer = self._above.get(span.id)
        if not (span.call and outer and outer.call and outer.call.name == span.call.name):
            return False
        other_id = span.call_id and outer.call_id and span.call_id != outer.call_id
        return not other_id and span.call.arguments in (None, outer.call.arguments)

    def untraced_calls(self) -> list[str]:
        """The names of the tools that a model asked for, and that have no span. A name may be blank."""
        requested: Counter[str] = Counter()
        for span in self.outermost("model"):
            requested.update(call.name for call in span.requested if not call.name.startswith(_OUTPUT_TOOL))
        made = Counter(span.call.name for span in self.spans if span.call)
        unnamed = requested.pop("", 0)
        return [*(requested - made), *([""] if unnamed > made.total() else [])]

    def is_inside_a_step(self, span: Span) -> bool:
        """Whether it ran within a span that has a role, as an agent does that another calls as a tool."""
        return self._above.get(span.id) is not None

    def outermost(self, role: str) -> list[Span]:
        """The spans of one role, less those that another wraps. A retriever may filter what it wraps."""
        pairs = ((span, self._above.get(span.id)) for span in self.having(role))
        return [span for span, outer in pairs if not (outer and outer.role == role)]

    def usage(self) -> FigureValues:
        """The figures that every call of a model reports. A parent's total includes its children's."""
        figures = {}
        for name in (INPUT_TOKENS.name, OUTPUT_TOKENS.name, COST.name):
            # For each span, the amounts of the calls at or below it. None is one that was not reported.
            amounts: dict[str, list[float | None]] = {}
            for span in reversed(self.top_down):
                below = [amount for child in self._children[span.id] for amount in amounts.pop(child.id)]
                if name in span.usage:
                    below = [max(span.usage[name], sum(filter(None, below)))]
                elif span.role == "model" and not below:
                    below = [None]
                amounts[span.id] = below
            found = [amount for span in self.tops for amount in amounts[span.id]]
            if found and None not in found:
                figures[name] = round(sum(filter(None, found)), 12)
        return figures


def add_spans(reply: Reply, tree: SpanTree, gap: str | None) -> None:
    """Adds what the spans show to a reply. `gap` says why the trace is not whole, if it is not."""
    evidence = reply.evidence
    if not gap and not any(span.role for span in tree.spans):
        gap = _NO_CONVENTIONS
    _add_calls(evidence, tree, gap or _why_calls_may_be_missing(tree))
    _add_documents(evidence, tree.outermost("retrieval"), gap)
    usage = {} if gap else tree.usage()
    reply.figures = usage | reply.figures
    if not reply.figures.keys() >= {INPUT_TOKENS.name, OUTPUT_TOKENS.name}:
        _explain(evidence, "usage", gap or _NO_USAGE)


def _why_calls_may_be_missing(tree: SpanTree) -> str | None:
    if untraced := tree.untraced_calls():
        return f"The model asked for {quote(untraced[0]) if untraced[0] else 'a tool'}, which has no span."
    if any(span.lost_attributes and not span.role for span in tree.spans):
        return "A span lost some of its attributes, and may have been a tool's."
    return None if tree.having("agent") or tree.having("tool") else _ONLY_MODELS


def _add_calls(evidence: Evidence, tree: SpanTree, gap: str | None) -> None:
    calls, reported = tree.calls(), evidence.tools or []
    was_whole = evidence.is_whole("tools")
    if _beyond(calls, reported) or not (was_whole or gap):
        evidence.tools = calls + _beyond(reported, calls)
        evidence.origins["tools"] = "spans"
        _mark(evidence, "tools", gap)
    elif gap and not was_whole:
        _explain(evidence, "tools", gap)
    if not gap and any(call.arguments is None for call in calls):
        _explain(evidence, "tools", _NO_ARGUMENTS)


def _beyond(calls: Sequence[ToolCall], others: Sequence[ToolCall]) -> list[ToolCall]:
    """The calls that are left when each of the others has accounted for one of its name."""
    left, extra = Counter(call.name for call in others), []
    for call in calls:
        left[call.name] -= 1
        if left[call.name] < 0:
            extra.append(call)
    return extra


def _add_documents(evidence: Evidence, searches: Sequence[Span], gap: str | None) -> None:
    if evidence.retrieved:
        return  # the agent's own list names its sources as its owner wants
    if any(each.documents is None or each.lost_attributes or each.has_unnamed_documents for each in searches):
        gap = gap or _NO_DOCUMENTS
    if searches:
        evidence.retrieved = [document for span in searches for document in span.documents or ()]
        evidence.origins["retrieved"] = "spans"
        _mark(evidence, "retrieved", gap)
    elif evidence.retrieved is None:
        _explain(evidence, "retrieved", gap or _NO_SEARCH)


def _mark(evidence: Evidence, field: str, gap: str | None) -> None:
    if gap:
        evidence.partial.append(field)
        _explain(evidence, field, gap)


def _explain(evidence: Evidence, field: str, reason: str) -> None:
    evidence.unavailable[field] = reason
    evidence.advice = tuple(dict.fromkeys((*evidence.advice, *advice_in(reason))))
