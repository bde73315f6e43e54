"""Replies of agents that answer each turn with one piece of data."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, assert_never

from turnproof.agents.base import cannot_send
from turnproof.evidence.activities import suggested_action
from turnproof.evidence.platform_errors import fault_in
from turnproof.evidence.shapes import title_and_address
from turnproof.model.attachments import Attachment
from turnproof.model.base import listed, now
from turnproof.model.conversation import ENDED_AT_TOOL_CALL, CallError, Cause, Fault, Message, Reply
from turnproof.model.evidence import Citation, Evidence, Progress, SearchResult, ToolCall, Topic
from turnproof.model.testset import Turn
from turnproof.model.text import quote, shorten
from turnproof.model.usage import usage_figures
from turnproof.net.http import Response, parse_json
from turnproof.net.loose_json import ended_at_call, ended_naturally, is_error, reports_failure
from turnproof.net.secrets import replace_texts
from turnproof.turns.actions import Ask, Attach, Press, SendEvent, Submit, action_of

PARTS = ("reply", "attachments", "suggested_actions", "topics", "tools", "citations", "retrieved", "usage")
_FINISHED_CALL = ("completed", "complete", "succeeded", "success", "successful", "ok", "done", "finished")
_FAILED_CALL = ("failed", "failure", "error")
_LONGEST_TITLE = 200
_UNREADABLE_RESULTS = "What the agent gave as retrieved is not a list of {title, url, text}."

_TAG = re.compile(r"<[a-zA-Z!]")
_NOT_WORDS = re.compile(
    r'\s*+(?:\{|\[\s*+(?:[{"\]]|$)|<!doctype|<html|(?:data|event):|null\s*+$|$)', re.IGNORECASE
)

_RANDOM = Random()


def new_conversation_id() -> str:
    """A version 4 UUID. It is not a secret, so a fast random source will do."""
    digits = _RANDOM.randbytes(15).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-a{digits[15:18]}-{digits[18:]}"


class Stopwatch:
    """Times a turn. Make it just before sending, and call `stop` when the reply has arrived.

    Example:
        >>> stopwatch = turnproof.Stopwatch()
        >>> reply = turnproof.Reply(messages=[turnproof.Message(text="Hi")], **stopwatch.stop())
        >>> reply.latency_ms >= 0
        True
    """

    def __init__(self) -> None:
        self._sent_at = now()
        self._start = time.perf_counter()

    def stop(self) -> dict[str, Any]:
        """The timing fields of a reply that has just arrived."""
        elapsed = round((time.perf_counter() - self._start) * 1000, 1)
        return {"sent_at": self._sent_at, "received_at": now(), "latency_ms": elapsed}


def action_values(turn: Turn) -> dict[str, Any]:
    """A turn's action, under the names that an `http` agent's templates and a Python agent's function use."""
    unused = {"ask": None, "submit": None, "event": None}
    match action := action_of(turn):
        case Ask(text):
            return unused | {"ask": text}
        case Attach(_, text):
            return unused | {"ask": text or ""}
        case Submit(data):
            return unused | {"submit": data}
        case SendEvent(name, value):
            return unused | {"event": {"name": name, "value": value}}
        case Press():
            raise cannot_send(turn)
        case _:
            assert_never(action)


def without_contents[T](traffic: T, files: Sequence[Attachment]) -> T:
    """Traffic to record, with a note in place of each file's content. The store has the file already."""
    notes = {file.base64: f"[the content of {file.name}]" for file in files if file.data}

    def noted(text: str) -> str:
        head, comma, content = text.partition(",") if text.startswith("data:") else ("", "", text)
        return head + comma + notes[content] if content in notes else text

    return replace_texts(traffic, noted) if notes else traffic


def without_history(data: Any, history: list[dict[str, str]]) -> Any:
    """JSON data to record, with a note in place of the history in any list that begins with it.

    The earlier turns have those messages already. Keeping them at every turn would make the record grow with
    the square of the conversation's length.
    """
    if not history:
        return data
    if isinstance(data, dict):
        return {key: without_history(value, history) for key, value in data.items()}
    if not isinstance(data, list):
        return data
    if data[: len(history)] == history:
        return [history_note(history), *data[len(history) :]]
    return [without_history(item, history) for item in data]


def history_note(history: list[dict[str, str]]) -> str:
    """What stands for the history in recorded traffic."""
    return f"[the {len(history)} messages of the earlier turns]"


def history_of(turn: Turn, reply: Reply) -> list[dict[str, str]]:
    """A turn and its reply as chat messages, to remind a stateless agent."""
    answer = "\n\n".join(message.text for message in reply.messages)
    return [{"role": "user", "content": turn.said}, {"role": "assistant", "content": answer}]


def plain_text_of(response: Response) -> str | None:
    """The body, if it is words. Broken JSON, a web page or a mislabelled stream is no reply."""
    content_type = response.headers.get("Content-Type", "").lower()
    if not content_type.startswith(("text/plain", "text/markdown", "text/html")):
        return None
    try:
        text = response.text()
    except (LookupError, ValueError) as error:
        raise CallError(
            Cause.MALFORMED, f"The answer is not text in the charset it names: {error}."
        ) from None
    # Flask and Express call any text HTML.
    is_page = content_type.startswith("text/html") and _TAG.search(text)
    return None if is_page or _NOT_WORDS.match(text) else text


def build_reply(
    parts: Mapping[str, Any], raw: list[Any], timing: Mapping[str, Any], finish_reason: str | None = None
) -> Reply:
    """A reply from loosely shaped parts, named as in `PARTS`. Evidence that is None was not observed."""
    try:
        messages, evidence = _messages(parts), _evidence(parts)
        fault = platform_fault(messages) or _reported_fault(parts.get("error"))
        if finish_reason and not fault and not ended_naturally(finish_reason):
            fault = Fault(cause=Cause.AGENT, message=f"The answer was cut short ({shorten(finish_reason)}).")
        ended_by = ENDED_AT_TOOL_CALL if ended_at_call(finish_reason) else "response"
        if not (messages or fault or evidence.tools):
            raise ValueError("it holds no message")
        reply = Reply(messages=messages, evidence=evidence, fault=fault, ended_by=ended_by, raw=raw, **timing)
        if usage := parts.get("usage"):
            reply.figures |= usage_figures(usage)
        return reply
    except (ValueError, TypeError, AttributeError) as error:
        message = f"The agent's answer has an unexpected shape: {shorten(str(error))}"
        raise CallError(Cause.MALFORMED, message, raw=raw) from None


def platform_fault(messages: list[Message]) -> Fault | None:
    """The error of Copilot Studio that a flow or a relay in front of it passed on as a reply, if any."""
    for message in messages:
        if fault := fault_in(message.text):
            return fault
    return None


def _reported_fault(error: Any) -> Fault | None:
    if not is_error(error):
        return None
    said = error if isinstance(error, str) else json.dumps(error, ensure_ascii=False)
    return Fault(cause=Cause.AGENT, message=f"The agent reported an error: {quote(said, 400)}.")


def tool_arguments(given: Any) -> dict[str, Any]:
    """A tool call's arguments. Text that is not JSON is kept under `input`, and is not a fault."""
    try:
        parsed = parse_json(given or "{}", "The model") if isinstance(given, str) else given or {}
    except CallError:
        parsed = given
    return parsed if isinstance(parsed, dict) else {"input": parsed}


def _messages(parts: Mapping[str, Any]) -> list[Message]:
    given = parts.get("reply")
    texts = [_spelled_object(given)] if isinstance(given, dict) else listed(given) or []
    messages = [Message(text=text if isinstance(text, str) else _spelled(text)) for text in texts]
    attachments, actions = parts.get("attachments"), parts.get("suggested_actions")
    if attachments or actions:
        text = messages.pop().text if messages else ""
        suggested = [suggested_action(action) for action in listed(actions or [])]
        messages.append(
            Message(text=text, attachments=listed(attachments or []), suggested_actions=suggested)
        )
    return messages


def _spelled_object(reply: dict[str, Any]) -> str:
    """A JSON object as a message. One that holds nothing, or only an error, is no answer."""
    if all(value in (None, "") for value in reply.values()):
        raise ValueError("the reply is an empty object")
    if list(reply) == ["error"]:
        raise ValueError(f"the reply is only an error: {reply['error']}")
    return json.dumps(reply, ensure_ascii=False)


def _spelled(value: Any) -> str:
    if not isinstance(value, int | float):
        raise TypeError(f"the reply must be a text, a list of texts or an object, not {value!r}")
    return str(value).lower()


def _evidence(parts: Mapping[str, Any]) -> Evidence:
    if len(parts) == 1:
        return Evidence()
    found: dict[str, Any] = {}
    for part, read in (("topics", _topic), ("tools", _tool_call), ("citations", _citation)):
        if parts.get(part) is not None:
            found[part] = [read(item) for item in listed(parts[part]) if item not in ("", {})]
    passages = [citation.text for citation in found.get("citations", ()) if citation.text]
    if parts.get("retrieved") is not None:
        try:
            found["retrieved"] = [_search_result(item) for item in listed(parts["retrieved"])]
        except ValueError, AttributeError:
            # The answer itself is sound, so only the checks on retrieval are left undecided.
            found["unavailable"] = {"retrieved": _UNREADABLE_RESULTS}
    return Evidence(**found, passages=passages)


def _topic(item: Any) -> Topic:
    if isinstance(item, str):
        return Topic(name=item)
    return Topic(name=item.get("name"), id=item.get("id"), score=item.get("score"))


def _tool_call(item: Any) -> ToolCall:
    if isinstance(item, str):
        return ToolCall(name=item)
    call = item.get("function") or item
    arguments = call.get("arguments", call.get("args", call.get("input")))
    return ToolCall(
        name=call.get("name"),
        arguments=None if arguments is None else tool_arguments(arguments),
        outcome=_progress(item),
        result=item.get("result", item.get("output")),
    )


def _progress(call: dict[str, Any]) -> Progress:
    """How far a call got. A status that is not known to mean success counts only as a beginning."""
    statuses = [str(call[key]).lower() for key in ("outcome", "status") if call.get(key) is not None]
    if reports_failure(call) or any(status in _FAILED_CALL for status in statuses):
        return "failed"
    return "completed" if all(status in (*_FINISHED_CALL, "200") for status in statuses) else "started"


def _search_result(item: Any) -> SearchResult:
    if isinstance(item, str):
        is_passage = len(item) > _LONGEST_TITLE or item.rstrip().endswith((".", "!", "。"))
        item = {"text": item} if is_passage else item
    source = _citation(item)
    return SearchResult(title=source.title, url=source.url, text=source.text)


def _citation(item: Any) -> Citation:
    if isinstance(item, str):
        return Citation(url=item) if "://" in item else Citation(title=item)
    if isinstance(item.get("metadata"), dict):
        # LangChain's documents keep their text in `page_content`, and their names in `metadata`.
        item = item["metadata"] | {"content": item.get("page_content")} | item
    title, url = title_and_address(item)
    return Citation(title=title, url=url, text=item.get("text") or item.get("content"))
