"""How a service says, inside an answer with HTTP 200, that the answer is none or is not whole."""

from typing import Any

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
