"""The chat completions protocol: its address, its structured output and its errors."""

import json
import re
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, Field
from yarl import URL

from turnproof.judges.errors import JudgeRefused
from turnproof.judges.settings import RESOURCE_SCOPE, JudgeSettings
from turnproof.model.conversation import CallError
from turnproof.model.text import shorten
from turnproof.net.azure import api_root, is_foundry_project

_FOUNDRY_SCOPE = "https://ai.azure.com/.default"
_MODERATION_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")
# Local servers read <|im_start|>, </s> or [INST] in a message as the start or end of a turn.
_CONTROL_TOKEN = re.compile(r"<(?=[^\s\d=])|\[(?=/?[A-Z_]{3,}\])")


def completions_url(settings: JudgeSettings) -> URL:
    """Where to post. Any address that Azure's or Foundry's portal shows will do."""
    url = URL(settings.base_url)
    if settings.api_version:
        url = url.update_query({"api-version": settings.api_version})
    url = api_root(url)
    path = url.path.rstrip("/")
    if "api-version" in url.query and "/deployments/" not in path and not path.endswith(("/v1", "/models")):
        path = f"{path.removesuffix('/openai')}/openai/deployments/{settings.model}"
    return url.with_path(f"{path}/chat/completions", keep_query=True)


def token_scope(settings: JudgeSettings) -> str:
    """The scope of the profile's token. A Foundry project refuses a token for its resource's scope."""
    if settings.scope == RESOURCE_SCOPE and is_foundry_project(URL(settings.base_url)):
        return _FOUNDRY_SCOPE
    return settings.scope


def key_header(url: URL, key: str) -> dict[str, str]:
    """The header for an API key. Azure's dated API needs its own, as it reads a bearer token as Entra's."""
    return {"api-key": key} if "api-version" in url.query else {"Authorization": f"Bearer {key}"}


def as_inert_json(material: Any) -> str:
    """JSON, escaped so that no text in it can close its string, or imitate the end of a chat message."""
    text = json.dumps(material, ensure_ascii=False, indent=1)
    return _CONTROL_TOKEN.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@lru_cache(maxsize=256)
def strict_schema(answer: type[BaseModel]) -> dict[str, Any]:
    """The JSON Schema of an answer as strict mode wants it: every field required, and no others."""
    return _strict(answer.model_json_schema())


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema and "$defs" not in schema:
        return {"$ref": schema["$ref"]}
    strict = {key: value for key, value in schema.items() if key not in ("title", "default")}
    for key in strict.keys() & {"$defs", "properties"}:
        strict[key] = {name: _strict(part) for name, part in strict[key].items()}
    if "anyOf" in strict:
        strict["anyOf"] = [_strict(part) for part in strict["anyOf"]]
    if "items" in strict:
        strict["items"] = _strict(strict["items"])
    if "properties" in strict:
        strict |= {"required": list(strict["properties"]), "additionalProperties": False}
    return strict


class _Block(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Block] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        """The content, without the blocks that hold reasoning."""
        if not isinstance(self.content, list):
            return self.content or ""
        return "".join(block.text or "" for block in self.content if block.type in ("text", "output_text"))


class Choice(BaseModel):
    """What the model said, and why it stopped."""

    message: _Message = Field(default_factory=_Message)
    finish_reason: str | None = None


class Usage(BaseModel):
    """The tokens of a call, where the server counts them."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(BaseModel):
    """The parts of a chat completion that are read."""

    choices: list[Choice] = Field(min_length=1)
    model: str | None = None
    usage: Usage | None = None


def complaint_of(error: CallError) -> dict[str, Any]:
    """The error object in the body of an HTTP error. A body that is not JSON becomes its `message`."""
    text = error.raw[0].get("received", "") if error.raw else ""
    try:
        body = json.loads(text)
        complaint = (body[0] if isinstance(body, list) else body)["error"]  # Gemini sends a list of one
    except ValueError, LookupError, TypeError, RecursionError:
        complaint = text
    return complaint if isinstance(complaint, dict) else {"message": str(complaint)}


def refusal_in(complaint: dict[str, Any]) -> JudgeRefused | None:
    """The moderation refusal that an error object amounts to, if it is one."""
    if complaint.get("code") not in _MODERATION_CODES:
        return None
    try:
        results = complaint["innererror"]["content_filter_result"].items()
        filtered = {name: str(part.get("severity", "detected")) for name, part in results if part["filtered"]}
    except LookupError, TypeError, AttributeError:
        filtered = {}
    found = ", ".join(f"{name}: {severity}" for name, severity in filtered.items())
    detail = found or shorten(str(complaint.get("message")))
    return JudgeRefused(f"The judge's content filter blocked the request ({detail}).", filtered)
