"""What one OpenTelemetry span says, in either vocabulary: the GenAI conventions or OpenInference.

Content, such as a tool's arguments, is recorded only if the agent's owner switched that on, and exporters cut
long values short. Whatever is missing or unreadable is None here, which means "not observed".
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field

from turnproof.evidence.shapes import at, mapping, objects, text, title_and_address
from turnproof.model.base import Model, listed
from turnproof.model.conversation import CallError
from turnproof.model.evidence import SearchResult, ToolCall
from turnproof.model.figures import FigureValues
from turnproof.model.usage import usage_figures
from turnproof.net.http import parse_json

Attributes = Mapping[str, Any]
Role = Literal["agent", "model", "tool", "retrieval"]

_ROLES: dict[str, Role] = {
    # gen_ai.operation.name
    "invoke_agent": "agent",
    "invoke_workflow": "agent",
    "chat": "model",
    "generate_content": "model",
    "text_completion": "model",
    "execute_tool": "tool",
    "retrieval": "retrieval",
    # openinference.span.kind
    "agent": "agent",
    "chain": "agent",
    "llm": "model",
    "tool": "tool",
    "retriever": "retrieval",
}
_USAGE = {
    "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "cost": ("llm.cost.total",),
}
_HIDDEN = "__REDACTED__"
_ASKS_FOR_TOOLS = {"tool_call", "tool_calls", "tool-calls", "tool_use", "function_call"}
_WORD = re.compile(r"\b[^\W\d_]{3,}\b")
_NOT_A_NAME = re.compile(r"[a-f]+|doc|docs|document|chunk|node|file|item|row|vec", re.I)


class RequestedCall(Model):
    """A call of a tool that a model asked for."""

    name: str
    id: str = ""
    arguments: dict[str, Any] | None = None


class Span(Model):
    """A span, reduced to what checks can use."""

    trace_id: str
    id: str
    parent_id: str = ""
    start_ns: int = 0
    end_ns: int = 0
    is_entry: bool = False
    """Whether its parent is in another service."""
    failed: bool = False
    lost_attributes: bool = False
    is_sampled: bool = False
    """Whether it stands for others that were thrown away."""

    role: Role | None = None
    conversation_id: str = ""
    question: str = ""
    answer: str = ""
    usage: FigureValues = Field(default_factory=dict)
    requested: list[RequestedCall] = Field(default_factory=list)
    """A call without a name is one that the span only hints at."""
    call: ToolCall | None = None
    call_id: str = ""
    tool_type: str = ""
    documents: list[SearchResult] | None = None
    has_unnamed_documents: bool = False


def read_span(span: Span, name: str, attributes: Attributes) -> Span:
    """The span, filled in from its attributes."""
    attributes = {key: value for key, value in attributes.items() if value != _HIDDEN}
    span.role = _role(attributes)
    span.failed = span.failed or bool(attributes.get("error.type"))
    span.conversation_id = text(_first(attributes, "gen_ai.conversation.id", "session.id"))
    if span.role == "tool":
        _read_tool(span, name, attributes)
    elif span.role == "retrieval":
        _read_documents(span, attributes)
    elif span.role:
        span.usage = usage_figures({figure: _first(attributes, *keys) for figure, keys in _USAGE.items()})
        _read_messages(span, attributes)
    return span


def _role(attributes: Attributes) -> Role | None:
    kinds = [
        text(attributes.get(key)).lower() for key in ("gen_ai.operation.name", "openinference.span.kind")
    ]
    roles = [_ROLES.get(kind) for kind in kinds]
    # A call must not go unseen because its span is also something else, or is in OpenLLMetry's older words.
    if "tool" in roles or attributes.get("traceloop.span.kind") == "tool":
        return "tool"
    if any(kinds):
        return roles[0] or roles[1]
    # Older emitters name no operation.
    if "gen_ai.tool.name" in attributes:
        return "tool"
    return "model" if _first(attributes, *_USAGE["output_tokens"]) is not None else None


def _first(attributes: Attributes, *keys: str) -> Any:
    return next((attributes[key] for key in keys if attributes.get(key) is not None), None)


def _data(value: Any) -> Any:
    """Structured values travel as JSON text in most SDKs."""
    if isinstance(value, str):
        with suppress(CallError):
            return parse_json(value, "A span")
    return value


def _arguments(value: Any) -> dict[str, Any] | None:
    data = _data(value)
    return data if isinstance(data, dict) else None


def _numbered(attributes: Attributes, prefix: str) -> dict[int, dict[str, Any]]:
    """A list that OpenInference flattened into keys such as `prefix.0.name`, by index and in order."""
    items: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    for key, value in attributes.items():
        if key.startswith(f"{prefix}."):
            index, _, rest = key.removeprefix(f"{prefix}.").partition(".")
            if index.isdecimal() and len(index) < 10:
                items[int(index)][rest] = value
    return dict(sorted(items.items()))


def _read_tool(span: Span, name: str, attributes: Attributes) -> None:
    span.call_id = text(_first(attributes, "gen_ai.tool.call.id", "tool.id"))
    span.tool_type = text(attributes.get("gen_ai.tool.type")).lower()
    result = _data(_first(attributes, "gen_ai.tool.call.result", "output.value"))
    if at(result, "type") == "tool" and (message := mapping(at(result, "data"))):
        # LangChain wraps a result in a message.
        span.call_id = span.call_id or text(message.get("tool_call_id"))
        span.failed = span.failed or message.get("status") == "error"
        result = _data(message.get("content"))
    span.call = ToolCall(
        name=text(_first(attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name"))
        or name.removeprefix("execute_tool "),
        arguments=_arguments(
            _first(attributes, "gen_ai.tool.call.arguments", "gen_ai.tool.arguments", "input.value")
        ),
        outcome="failed" if span.failed else "completed",
        result=result,
    )


def _read_documents(span: Span, attributes: Attributes) -> None:
    documents = {
        index: {key.removeprefix("document."): value for key, value in flat.items()}
        for index, flat in _numbered(attributes, "retrieval.documents").items()
    }
    whole_list = _data(attributes.get("gen_ai.retrieval.documents"))
    if not documents and isinstance(whole_list, list):
        documents = {index: mapping(_data(item)) for index, item in enumerate(whole_list)}
    elif not documents and _data(attributes.get("output.value")) not in ([], {"documents": []}):
        return  # an empty list leaves no numbered keys, and nor does one that was not recorded
    span.documents = []
    for index, document in documents.items():
        fields = mapping(_data(document.get("metadata"))) | document
        title, url = title_and_address(fields)
        if not (title or url):
            title = str(fields.get("id", ""))
            span.has_unnamed_documents |= not _reads_as_a_name(title)
        content = text(_first(fields, "content", "text"))
        span.documents.append(
            SearchResult(title=title or None, url=url or None, text=content or None, rank=index + 1)
        )


def _reads_as_a_name(identity: str) -> bool:
    """Whether an id says what its document is, as `leave-policy` does and `doc_17` or a UUID does not."""
    return any(not _NOT_A_NAME.fullmatch(word) for word in _WORD.findall(identity.replace("_", " ")))


def _read_messages(span: Span, attributes: Attributes) -> None:
    asked = [each for each in _messages(attributes, "input") if each.get("role") in ("user", "human")]
    answered = _messages(attributes, "output")
    span.question = next(filter(None, map(_words, reversed(asked))), "")
    span.answer = "\n\n".join(filter(None, map(_words, answered)))
    if span.role == "agent":
        span.question = span.question or _plain(attributes, "input")
        span.answer = span.answer or _plain(attributes, "output")
        return
    for part in (part for message in answered for part in objects(message.get("parts"))):
        if part.get("type") in ("tool_call", "server_tool_call"):
            name, arguments = text(part.get("name")), _arguments(part.get("arguments"))
            span.requested.append(RequestedCall(name=name, id=text(part.get("id")), arguments=arguments))
    reasons = listed(_data(_first(attributes, "gen_ai.response.finish_reasons", "llm.finish_reason"))) or ()
    if not span.requested and _ASKS_FOR_TOOLS.intersection(map(text, reasons)):
        span.requested.append(RequestedCall(name=""))


def _plain(attributes: Attributes, direction: str) -> str:
    """OpenInference's input or output of a step, if it is text rather than a framework's state."""
    is_json = attributes.get(f"{direction}.mime_type") == "application/json"
    return "" if is_json else text(attributes.get(f"{direction}.value"))


def _words(message: dict[str, Any]) -> str:
    parts = [part for part in objects(message.get("parts")) if part.get("type") == "text"]
    return "".join(text(part.get("content")) for part in parts) or text(message.get("content"))


def _messages(attributes: Attributes, direction: str) -> list[dict[str, Any]]:
    """The input or output messages, in the shape of the GenAI conventions."""
    if messages := objects(_data(attributes.get(f"gen_ai.{direction}.messages"))):
        return messages
    for flat in _numbered(attributes, f"llm.{direction}_messages").values():
        parts = [
            {"type": "text", "content": content.get("message_content.text")}
            for content in _numbered(flat, "message.contents").values()
            if content.get("message_content.type", "text") == "text"
        ]
        for call in _numbered(flat, "message.tool_calls").values():
            function = {key: call.get(f"tool_call.function.{key}") for key in ("name", "arguments")}
            parts.append({"type": "tool_call", "id": call.get("tool_call.id"), **function})
        messages.append(
            {"role": flat.get("message.role"), "content": flat.get("message.content"), "parts": parts}
        )
    return messages
