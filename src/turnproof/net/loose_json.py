"""JSON as services really send it, and the errors that they report inside an HTTP 200."""

import codecs
import json
import re
from typing import Any

_CUT_EMOJI = re.compile(rb"\xf0\x9f[\x80-\xbf]?(?![\x80-\xbf])")
# OpenAI's own, then those of Together, Hugging Face's server, Anthropic, Cohere and hand-made endpoints.
_CALL_ENDS = ("tool_calls", "tool_use")
_NATURAL_ENDS = (
    "stop",
    "eos",
    "eos_token",
    "stop_sequence",
    "end_turn",
    "complete",
    "completed",
    *_CALL_ENDS,
)
# The same field in OpenAI's, Anthropic's and Ollama's answers.
_REASON_FIELDS = ("finish_reason", "stop_reason", "done_reason")
_THROTTLING = ("429", "rate_limit_exceeded", "rate_limit_error", "too_many_requests", "resource_exhausted")


def whole_characters(text: str) -> str:
    """The text with U+FFFD for each half of an emoji, which no file or database can hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_strict_json(data: bytes, charset: str | None) -> bytes:
    """An object or a list as standard JSON in UTF-8, with null for NaN and the infinities.

    Raises `ValueError` for anything else. Nothing is made up, so a cut document stays an error.
    """
    try:
        parsed = json.loads(decoded(data, charset).removeprefix("\ufeff"), parse_constant=lambda _: None)
        text = json.dumps(parsed, ensure_ascii=False)
    except (LookupError, RecursionError) as error:
        raise ValueError(str(error)) from None
    if not isinstance(parsed, dict | list):
        raise ValueError("it is neither an object nor a list")
    return whole_characters(text).encode()


def decoded(data: bytes, charset: str | None) -> str:
    """The text of a body. Raises `ValueError` or `LookupError` if it is not in that charset."""
    codec = codecs.lookup(charset or "utf-8").name
    if codec == "utf-8":
        # Other stray bytes stay an error: they may be letters of a word that a check forbids.
        return _CUT_EMOJI.sub("\ufffd".encode(), data).decode(codec, "surrogatepass")
    if codec.startswith("utf-16"):
        return data.decode(codec, "surrogatepass")
    # On the web, Latin-1 means Windows-1252.
    return data.decode("cp1252" if codec == "iso8859-1" else codec)


def ended_naturally(finish_reason: Any) -> bool:
    """Whether a model's `finish_reason` is known to mean that it said all it had to say."""
    return str(finish_reason).lower() in _NATURAL_ENDS


def ended_at_call(finish_reason: Any) -> bool:
    """Whether a model's `finish_reason` means that it waits for the result of a tool."""
    return str(finish_reason).lower() in _CALL_ENDS


def finish_reason_in(answer: Any) -> str | None:
    """Why a model stopped, where an endpoint or a function passes that on."""
    match answer:
        case {"choices": [{"finish_reason": str(reason)}, *_]}:
            return reason
        case dict():
            for field in _REASON_FIELDS:
                if isinstance(answer.get(field), str):
                    return str(answer[field])
    return None


def is_error(field: Any) -> bool:
    """Whether the content of an `error` field reports one. Some services send `{"code": 0}` for success."""
    if isinstance(field, dict):
        return any(field.values()) and field.get("code") not in (0, "0", 200, "200")
    return bool(field)


def error_in(body: Any) -> Any:
    """The error in an answer of an OpenAI-compatible service: at the top, or in its first choice."""
    match body:
        case {"error": error} if is_error(error):
            return error
        case {"choices": [{"error": error}, *_]} if is_error(error):
            return error
    return None


def is_throttling(error: Any) -> bool:
    """Whether an error object says what HTTP 429 would: that the request was turned away for now."""
    if not isinstance(error, dict) or error.get("code") == "insufficient_quota":
        return False
    return any(str(error.get(key)).lower() in _THROTTLING for key in ("code", "type", "status", "statusCode"))


def reports_failure(result: Any) -> bool:
    """Whether a tool's call or result says that it failed, in the words of MCP, GraphQL or a plain API."""
    if not isinstance(result, dict):
        return False
    if any(is_error(result.get(key)) for key in ("error", "Error", "errors", "isError", "is_error")):
        return True
    return result.get("success") is False or result.get("ok") is False or result.get("status") == "error"
