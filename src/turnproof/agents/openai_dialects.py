"""The two shapes of OpenAI's API: what to send, and what an answer holds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from turnproof.agents.replies import tool_arguments
from turnproof.model.attachments import Attachment
from turnproof.model.evidence import Progress, SearchResult, ToolCall
from turnproof.model.text import readable
from turnproof.net.loose_json import ended_naturally

Item = dict[str, Any]

CONSENT_REQUEST = "oauth_consent_request"
# Items that say nothing about whether the model has finished.
_BOOKKEEPING = ("reasoning", "compaction", "mcp_list_tools", "workflow_action")
_PROGRESS: dict[str, Progress] = {"completed": "completed", "failed": "failed", "incomplete": "failed"}


@dataclass(slots=True)
class ModelOutput:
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
    searches: list[list[SearchResult] | None] = field(default_factory=list)
    """The results of each search that the service ran. None where it did not include them."""
    usage: Any = None
    ends_at_call: bool = False
    """Whether a call has no answer after it, or is one that only the client can run or approve."""

    @property
    def has_text(self) -> bool:
        """Whether the user would see any words of it."""
        return any(readable(str(text)) for text in self.texts)

    def await_result(self, call_id: str, name: str, arguments: Any) -> None:
        """Notes a call of one of our tools."""
        call = ToolCall(name=name, arguments=tool_arguments(arguments), outcome="started")
        self.calls.append(call)
        self.awaited.append((call_id, call))
        self.ends_at_call = True


def _texts(content: Any) -> list[str]:
    if not isinstance(content, list):
        return [content] if content else []
    text = "".join(
        part.get("text") or part.get("refusal") or ""
        for part in content
        if part.get("type") in ("text", "output_text", "refusal")
    )
    return [text] if text else []


def _search_results(results: list[Item] | None) -> list[SearchResult] | None:
    if results is None:
        return None
    return [
        SearchResult(
            rank=rank,
            title=found.get("filename") or found.get("title"),
            url=found.get("url"),
            text=found.get("text"),
        )
        for rank, found in enumerate(results, 1)
    ]


class Dialect(ABC):
    """One of the shapes."""

    path: ClassVar[str]
    history: ClassVar[str]
    """The field of a request that holds the conversation."""

    def message(self, role: str, content: str | list[Item]) -> Item:
        """What the user or the system says."""
        return {"role": role, "content": content}

    @abstractmethod
    def tool(self, function: Item) -> Item:
        """A function as a request offers it."""

    @abstractmethod
    def text_part(self, text: str) -> Item:
        """The words of a message that has files too."""

    @abstractmethod
    def file_part(self, file: Attachment) -> Item:
        """An image or another file in the user's message."""

    @abstractmethod
    def result(self, call_id: str, text: str) -> Item:
        """What a tool gave."""

    @abstractmethod
    def read(self, body: Any) -> ModelOutput:
        """What a successful answer holds."""


class ChatCompletions(Dialect):
    """The shape that nearly every model server speaks."""

    path = "chat/completions"
    history = "messages"

    def tool(self, function: Item) -> Item:
        return {"type": "function", "function": function}

    def text_part(self, text: str) -> Item:
        return {"type": "text", "text": text}

    def file_part(self, file: Attachment) -> Item:
        if file.media_type.startswith("image/"):
            return {"type": "image_url", "image_url": {"url": file.data_url}}
        return {"type": "file", "file": {"filename": file.name, "file_data": file.data_url}}

    def result(self, call_id: str, text: str) -> Item:
        return {"role": "tool", "tool_call_id": call_id, "content": text}

    def read(self, body: Any) -> ModelOutput:
        choice = body["choices"][0]
        # Small servers leave the field out, whereas null means that the answer is still in progress.
        finish = choice.get("finish_reason", "stop")
        stopped_by = None if ended_naturally(finish) else str(finish or "no finish_reason")
        message = choice.get("message") or {} if stopped_by else choice["message"]
        texts = _texts(message.get("content")) + _texts(message.get("refusal"))
        said: Item = {"role": "assistant", "content": "\n\n".join(texts)}
        answer = ModelOutput([said], stopped_by, texts)
        for call in message.get("tool_calls") or []:
            said["tool_calls"] = message["tool_calls"]
            tool = call.get("function") or call["custom"]
            answer.await_result(call["id"], tool["name"], tool.get("arguments", tool.get("input")))
        if finish in ("tool_calls", "tool_use") and not answer.calls:
            answer.stopped_by = "a tool call that is missing"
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

    def message(self, role: str, content: str | list[Item]) -> Item:
        # OpenAI infers the type, but a Foundry project refuses an item without it.
        return {"type": "message", **super().message(role, content)}

    def tool(self, function: Item) -> Item:
        return {"type": "function", "strict": False, **function}

    def text_part(self, text: str) -> Item:
        return {"type": "input_text", "text": text}

    def file_part(self, file: Attachment) -> Item:
        if file.media_type.startswith("image/"):
            return {"type": "input_image", "image_url": file.data_url, "detail": "auto"}
        return {"type": "input_file", "filename": file.name, "file_data": file.data_url}

    def result(self, call_id: str, text: str) -> Item:
        return {"type": "function_call_output", "call_id": call_id, "output": text}

    def read(self, body: Any) -> ModelOutput:
        status = body.get("status") or "completed"
        reason = (body.get("incomplete_details") or {}).get("reason") or status
        output = body["output"]
        answer = ModelOutput(list(output), None if status == "completed" else reason, citations=[])
        results = {item.get("call_id"): item for item in output if item["type"].endswith("_output")}
        for item in output:
            kind = item["type"]
            if kind == "message":
                self._read_message(item, answer)
            elif kind == "function_call" and item["call_id"] not in results:
                answer.await_result(item["call_id"], item["name"], item["arguments"])
            elif kind == "mcp_approval_request":
                self._decline(item, answer)
            elif kind.endswith("_call"):
                self._read_hosted_call(item, results, answer)
            elif kind.endswith("_request"):
                answer.stopped_by = kind
        if not (answer.stopped_by or answer.ends_at_call):
            self._read_ending(output, answer)
        return answer

    def _read_ending(self, output: list[Item], answer: ModelOutput) -> None:
        """A whole answer ends with a finished message."""
        items = [item for item in output if item["type"] not in _BOOKKEEPING]
        if not items:
            return
        kind = items[-1]["type"]
        if kind.endswith(("_call", "_output")):
            answer.ends_at_call = True
        elif kind != "message":
            answer.stopped_by = kind
        elif items[-1].get("phase") == "commentary":
            answer.stopped_by = "commentary with no final answer"

    def _decline(self, request: Item, answer: ModelOutput) -> None:
        """Declines a request for approval. The service refuses later turns until it has an answer."""
        arguments = tool_arguments(request.get("arguments"))
        answer.calls.append(ToolCall(name=request["name"], arguments=arguments, outcome="planned"))
        answer.items.append(
            {"type": "mcp_approval_response", "approval_request_id": request.get("id"), "approve": False}
        )
        answer.ends_at_call = True

    def _read_message(self, item: Item, answer: ModelOutput) -> None:
        answer.texts += _texts(item["content"])
        if item.get("status") not in (None, "completed"):
            answer.stopped_by = answer.stopped_by or str(item["status"])
        answer.citations = (answer.citations or []) + [
            {"title": mark.get("title") or mark.get("filename"), "url": mark.get("url")}
            for part in item["content"]
            for mark in part.get("annotations") or []
            if mark["type"].endswith("_citation")
        ]

    def _read_hosted_call(self, item: Item, results: dict[Any, Item], answer: ModelOutput) -> None:
        inputs = {key: item[key] for key in ("queries", "code", "input") if item.get(key)}
        result = results.get(item.get("call_id"), {})
        outcome = _PROGRESS.get(result.get("status") or item.get("status") or "completed", "started")
        # A call that has a call_id and no result waits for the client, as a computer or shell call does.
        if item.get("call_id") and not (result or item.get("output")):
            outcome, answer.ends_at_call = "started", True
        call = ToolCall(
            name=item.get("name") or item["type"].removesuffix("_call"),
            arguments=tool_arguments(item.get("arguments") or item.get("action") or inputs),
            outcome="failed" if item.get("error") else outcome,
            result=item.get("error") or item.get("output") or result.get("output"),
        )
        answer.calls.append(call)
        if "results" in item or item["type"].endswith("_search_call"):
            answer.searches.append(_search_results(item.get("results")))


DIALECTS: dict[str, Dialect] = {"chat": ChatCompletions(), "responses": Responses()}
