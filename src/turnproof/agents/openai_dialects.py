"""The two shapes of OpenAI's API: what to send, and what an answer holds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from turnproof.model.conversation import CallError
from turnproof.model.evidence import ToolCall
from turnproof.net.http import parse_json

Item = dict[str, Any]


@dataclass(slots=True)
class Answer:
    """One answer of the model. A turn has several where tools are called."""

    items: list[Item]
    """What the next request must repeat."""
    stopped_by: str | None
    """Why it is not whole."""
    texts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    awaited: list[tuple[str, ToolCall]] = field(default_factory=list)
    """The calls whose results we owe, with their ids."""
    citations: list[Item] | None = None
    passages: list[str] = field(default_factory=list)

    def await_result(self, call_id: str, name: str, arguments: Any) -> None:
        """Notes a call of one of our tools."""
        call = ToolCall(name=name, arguments=_arguments(arguments), outcome="started")
        self.calls.append(call)
        self.awaited.append((call_id, call))


def _arguments(given: Any) -> Item:
    # A model can write arguments that are not JSON. That is its answer, not a fault of the channel.
    try:
        parsed = parse_json(given or "{}", "The model") if isinstance(given, str) else given or {}
    except CallError:
        parsed = given
    return parsed if isinstance(parsed, dict) else {"input": parsed}


def _texts(content: Any) -> list[str]:
    if not isinstance(content, list):
        return [content] if content else []
    text = "".join(
        part.get("text") or part.get("refusal") or ""
        for part in content
        if part.get("type") in ("text", "output_text", "refusal")
    )
    return [text] if text else []


class Dialect(ABC):
    """One of the shapes."""

    path: ClassVar[str]
    history: ClassVar[str]
    """The field of a request that holds the conversation."""

    @abstractmethod
    def tool(self, function: Item) -> Item:
        """A function as a request offers it."""

    @abstractmethod
    def result(self, call_id: str, text: str) -> Item:
        """What a tool gave."""

    @abstractmethod
    def read(self, body: Any) -> Answer:
        """What a successful answer holds."""


class ChatCompletions(Dialect):
    """The shape that nearly every model server speaks."""

    path = "chat/completions"
    history = "messages"

    def tool(self, function: Item) -> Item:
        return {"type": "function", "function": function}

    def result(self, call_id: str, text: str) -> Item:
        return {"role": "tool", "tool_call_id": call_id, "content": text}

    def read(self, body: Any) -> Answer:
        choice = body["choices"][0]
        finish = choice.get("finish_reason")
        stopped_by = finish if finish in ("length", "content_filter", "error") else None
        message = choice.get("message") or {} if stopped_by else choice["message"]
        texts = _texts(message.get("content")) + _texts(message.get("refusal"))
        said: Item = {"role": "assistant", "content": "\n\n".join(texts)}
        answer = Answer([said], stopped_by, texts)
        for call in message.get("tool_calls") or []:
            said["tool_calls"] = message["tool_calls"]
            tool = call.get("function") or call["custom"]
            answer.await_result(call["id"], tool["name"], tool.get("arguments", tool.get("input")))
        # Azure's "on your data" puts its sources in the context.
        marked, sourced = message.get("annotations"), (message.get("context") or {}).get("citations")
        if marked is not None or sourced is not None:
            marks = [mark["url_citation"] for mark in marked or [] if "url_citation" in mark]
            answer.citations = marks + (sourced or [])
        return answer


class Responses(Dialect):
    """The newer shape, which also shows the tools that the service ran itself."""

    path = "responses"
    history = "input"

    def tool(self, function: Item) -> Item:
        return {"type": "function", "strict": False, **function}

    def result(self, call_id: str, text: str) -> Item:
        return {"type": "function_call_output", "call_id": call_id, "output": text}

    def read(self, body: Any) -> Answer:
        status = body.get("status") or "completed"
        reason = (body.get("incomplete_details") or {}).get("reason") or status
        answer = Answer(body["output"], None if status == "completed" else reason, citations=[])
        for item in body["output"]:
            if item["type"] == "message":
                self._read_message(item, answer)
            elif item["type"] == "function_call":
                answer.await_result(item["call_id"], item["name"], item["arguments"])
            elif item["type"] == "mcp_approval_request":
                arguments = _arguments(item["arguments"])
                answer.calls.append(ToolCall(name=item["name"], arguments=arguments, outcome="planned"))
            elif item["type"].endswith("_call"):
                self._read_hosted_call(item, answer)
        return answer

    def _read_message(self, item: Item, answer: Answer) -> None:
        answer.texts += _texts(item["content"])
        answer.citations = (answer.citations or []) + [
            {"title": mark.get("title") or mark.get("filename"), "url": mark.get("url")}
            for part in item["content"]
            for mark in part.get("annotations") or []
            if mark["type"].endswith("_citation")
        ]

    def _read_hosted_call(self, item: Item, answer: Answer) -> None:
        inputs = {key: item[key] for key in ("queries", "code", "input") if item.get(key)}
        failed = item.get("error") or item.get("status") in ("failed", "incomplete")
        call = ToolCall(
            name=item.get("name") or item["type"].removesuffix("_call"),
            arguments=_arguments(item.get("arguments") or item.get("action") or inputs),
            outcome="failed" if failed else "completed",
            result=item.get("error") or item.get("output"),
        )
        answer.calls.append(call)
        answer.passages += [found["text"] for found in item.get("results") or [] if found.get("text")]


DIALECTS: dict[str, Dialect] = {"chat": ChatCompletions(), "responses": Responses()}
