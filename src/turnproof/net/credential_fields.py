"""Masking the credentials in traffic that are known only by their field's name, such as `access_token`.

An agent may hand out a token that is in no setting. It is masked in the traffic, and in the results of tools,
which are copied from the traffic. The agent's messages are left alone.
"""

import re
from typing import Any

from turnproof.model.conversation import Reply
from turnproof.model.evidence import ToolCall
from turnproof.net.escapes import SHORTEST

MASK = "[secret]"

_WORDS = ("token", "secret", "password", "passwd", "authorization", "cookie", "credential", "credentials")
_KEY_KINDS = (
    "api",
    "access",
    "account",
    "auth",
    "function",
    "functions",
    "private",
    "secret",
    "subscription",
)
_NAME = rf"(?:{'|'.join(_WORDS)}|(?:{'|'.join(_KEY_KINDS)})[_-]?key|connection_?string|\bsig)"
_IS_NAME = re.compile(rf"{_NAME}$", re.I)
# In a text: a member of JSON, whose quotes may be escaped and whose end may be cut off; or a parameter.
_IN_TEXT = re.compile(
    rf"""({_NAME}\\{{0,3}}["']\s{{0,3}}:\s{{0,3}}\\{{0,3}}["'])(?:[^"'\\…]|\\{{1,3}}[/u]){{{SHORTEST},}}+"""
    rf"""|({_NAME}=)[^\s"'&;<>…]{{{SHORTEST},}}+""",
    re.I,
)
_ENDS_A_NAME = {
    word: re.compile(rf"""{word}[\\"'=]""") for word in (*_WORDS, "key", "connectionstring", "_string", "sig")
}


def may_hold_credentials(document: str) -> bool:
    """A quick look at a text or a JSON document, so that most are spared a closer one."""
    lower = document.lower()
    return any(word in lower and pattern.search(lower) for word, pattern in _ENDS_A_NAME.items())


def mask_fields_in_text(text: str) -> str:
    """A text that quotes traffic, with its credentials masked."""
    if not may_hold_credentials(text):
        return text
    return _IN_TEXT.sub(lambda found: (found[1] or found[2]) + MASK, text)


def mask_fields(data: Any, *, is_credential: bool = False) -> Any:
    """JSON data with its credentials masked."""
    if isinstance(data, str):
        return MASK if is_credential and len(data) >= SHORTEST else mask_fields_in_text(data)
    if isinstance(data, list):
        return [mask_fields(item, is_credential=is_credential) for item in data]
    if isinstance(data, dict):
        # A header or a variable is often written as {"name": "Authorization", "value": ...}.
        labels = [str(value) for name, value in data.items() if str(name).lower() in ("name", "key")]
        holds_credential = is_credential or any(map(_IS_NAME.search, labels))
        masked = {}
        for name, value in data.items():
            is_its_value = holds_credential and str(name).lower() in ("value", "values")
            masked[name] = mask_fields(value, is_credential=is_its_value or bool(_IS_NAME.search(str(name))))
        return masked
    return data


def mask_traffic(reply: Reply) -> Reply:
    """A reply with the credentials masked in its traffic, and in the error and tool results that quote it."""
    fault = reply.fault and reply.fault.model_copy(
        update={"message": mask_fields_in_text(reply.fault.message)}
    )
    calls = {"tools": _mask_results(reply.evidence.tools), "steps": _mask_results(reply.evidence.steps)}
    evidence = reply.evidence.model_copy(update=calls)
    return reply.model_copy(update={"raw": mask_fields(reply.raw), "fault": fault, "evidence": evidence})


def _mask_results[Call: ToolCall](calls: list[Call] | None) -> list[Call] | None:
    if calls is None:
        return None
    return [call.model_copy(update={"result": mask_fields(call.result)}) for call in calls]
