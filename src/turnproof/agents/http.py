"""An agent behind any HTTP endpoint.

The settings describe the request as a template (`http_templates.py`), and the answer as JMESPath expressions.
Each turn is one call. Its answer is JSON, plain text, or a stream (`http_streams.py`).
"""

import time
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import quote

import aiohttp
import jmespath
from jmespath.visitor import TreeInterpreter
from pydantic import Field, model_validator

from turnproof.agents.base import Agent, AgentTraits, Context, Opener, Session
from turnproof.agents.http_templates import filler, placeholders, text_filler
from turnproof.agents.replies import (
    PARTS,
    Stopwatch,
    action_values,
    build_reply,
    history_note,
    history_of,
    new_conversation_id,
    plain_text_of,
    without_history,
)
from turnproof.model.advice import CHOOSE_A_PROFILE, advise, joined
from turnproof.model.base import Json, Model
from turnproof.model.conversation import CallError, Cause, Reply
from turnproof.model.json_path import JmesPath
from turnproof.model.plugins import FormHints
from turnproof.model.testset import Turn
from turnproof.model.text import shorten
from turnproof.net.http import Address, Response, read_whole
from turnproof.net.loose_json import ended_naturally, finish_reason_in, is_error, is_throttling
from turnproof.net.secrets import recordable
from turnproof.net.sse import EVENT_STREAM
from turnproof.turns.actions import Feature

if TYPE_CHECKING:
    from turnproof.agents.http_streams import Stream

_JSON_LINES = ("ndjson", "jsonl", "jsonlines", "json-seq", "stream+json")


class StreamSettings(Model):
    """How to read an answer that comes in pieces."""

    text: JmesPath | None = Field(None, description="JMESPath to an event's piece of text, such as delta.")
    done: JmesPath | None = Field(None, description="JMESPath that is true of the last event only.")
    marks_end: Literal["always", "never"] | None = Field(
        None, description="Whether a whole answer has a last event. By default, the answers decide."
    )
    format: Literal["sse", "lines"] | None = Field(
        None, description="Server-sent events or JSON lines. By default, the content type decides."
    )


class HttpAgent(Agent):
    """Any HTTP endpoint that answers in JSON, in plain text or with a stream."""

    safe_to_enter = True
    traits = AgentTraits(
        title="HTTP",
        icon="globe",
        position=30,
        form=FormHints(
            common=("url", "body", "reply", "headers", "description"),
            labels={"body": "Request body", "reply": "Where the reply is"},
            advice={
                "url": "Where each message is sent, such as https://example.com/chat.",
                "reply": "The field of the JSON answer that holds the text, such as data.answer (JMESPath).",
            },
        ),
        addresses=("url",),
        not_addresses=(
            "method",
            "body",
            "reply",
            "stream",
            "attachments",
            "suggested_actions",
            "topics",
            "tools",
            "citations",
            "retrieved",
            "usage",
            "conversation_id",
        ),
    )

    url: Address
    method: Literal["POST", "PUT", "GET"] = "POST"
    headers: dict[str, str] = Field(default_factory=dict)
    body: Json = Field(
        {"message": "{{ask}}", "session": "{{conversation_id}}"},
        description="The JSON to send, with placeholders such as {{ask}} and {{conversation_id}}.",
    )
    reply: JmesPath = Field("reply", description="JMESPath to the text, or to a list of texts.")
    stream: StreamSettings | None = None
    attachments: JmesPath | None = Field(None, description="JMESPath to the attachments.")
    suggested_actions: JmesPath | None = Field(None, description="JMESPath to the suggested actions.")
    topics: JmesPath | None = Field(None, description="JMESPath to the topics.")
    tools: JmesPath | None = Field(None, description="JMESPath to the tool calls.")
    citations: JmesPath | None = Field(None, description="JMESPath to the citations.")
    retrieved: JmesPath | None = Field(None, description="JMESPath to what it retrieved, the best first.")
    usage: JmesPath | None = Field(None, description="JMESPath to input_tokens, output_tokens and cost.")
    conversation_id: JmesPath | None = Field(None, description="JMESPath to an id that the agent assigns.")
    error: JmesPath = Field("error", description="JMESPath to what marks an answer as failed or unfinished.")

    @model_validator(mode="after")
    def _sends_the_question(self) -> Self:
        if not self.placeholders & {"ask", "messages"}:
            raise ValueError('the question is never sent. Put "{{ask}}" or "{{messages}}" in the body')
        return self

    @cached_property
    def placeholders(self) -> set[str]:
        """The names that its templates use."""
        return placeholders([self.url, self.headers, self.body if self.method != "GET" else None])

    def features(self) -> set[Feature]:
        needs: dict[Feature, str] = {
            "variables": "variables",
            "submit": "submit",
            "event": "event",
            "profile": "token",
        }
        features = {feature for feature, name in needs.items() if name in self.placeholders}
        return features if self.placeholders.isdisjoint(("files", "file")) else features | {"attach"}

    async def connect(self, context: Context) -> Opener:
        if "token" in self.placeholders and not context.token:
            raise CallError(Cause.FATAL, joined("its settings use {{token}}.", CHOOSE_A_PROFILE))
        endpoint = HttpSettings(self, context)
        return lambda _gate: HttpSession(endpoint)


class HttpSettings:
    """An agent's templates and paths, compiled once for the run."""

    def __init__(self, agent: HttpAgent, context: Context) -> None:
        self.agent = agent
        self.context = context
        self.url = text_filler(agent.url, partial(quote, safe=""))
        body = None if agent.method == "GET" else agent.body
        self.body = filler(body)
        self.recorded_body = filler(recordable(body))
        self.hides_values = recordable(body) != body
        self.headers = [(name, text_filler(value)) for name, value in agent.headers.items()]
        self.remembers = bool(agent.placeholders & {"history", "messages"})
        written = {part: getattr(agent, part) for part in (*PARTS, "conversation_id", "error")}
        self._paths = [(part, jmespath.compile(path).parsed) for part, path in written.items() if path]
        self._has_marked_an_end = False
        self.takes_plain_text = written == dict.fromkeys(written) | {"reply": "reply", "error": "error"}
        stream = agent.stream or StreamSettings()
        in_events = written | {"reply": None, "text": stream.text or agent.reply, "done": stream.done}
        self._event_paths = [
            (part, jmespath.compile(path).parsed) for part, path in in_events.items() if path
        ]
        # `search` makes an interpreter each time, which only the garbage collector can free.
        self._search = TreeInterpreter().visit

    def _find(self, paths: list[tuple[str, Any]], data: Any, raw: list[Any] | None = None) -> dict[str, Any]:
        try:
            return {part: self._search(path, data) for part, path in paths}
        except (ValueError, TypeError) as error:
            message = f"The answer does not fit a JMESPath: {error}"
            raise CallError(Cause.MALFORMED, message, raw=raw) from None

    async def read(self, sent_at: float, answer: aiohttp.ClientResponse) -> Response:
        """Reads an answer whole, or as a stream if its content type or the settings say that it is one."""
        settings, content_type = self.agent.stream, answer.headers.get("Content-Type", "").lower()
        is_stream = (
            settings or EVENT_STREAM in content_type or any(map(content_type.__contains__, _JSON_LINES))
        )
        if not is_stream or answer.status >= 300:
            return await read_whole(answer)
        from turnproof.agents.http_streams import Stream

        settings = settings or StreamSettings()
        stream = Stream(partial(self._find, self._event_paths), sent_at, has_text_path=bool(settings.text))
        as_events = settings.format == "sse" if settings.format else EVENT_STREAM in content_type
        await stream.read(answer, as_events=as_events)
        self._has_marked_an_end |= stream.has_ended
        stream.check_the_end(answer, settings.marks_end or ("always" if self._has_marked_an_end else None))
        return _Streamed(answer.url, answer.status, answer.headers, answer.cookies, b"", stream)

    def parts_of(self, answer: Any, raw: list[Any]) -> dict[str, Any]:
        """What the paths find in an answer."""
        parts = self._find(self._paths, answer, raw)
        failure = parts.pop("error")
        if is_error(failure):
            parts["error"] = failure
        others = ("attachments", "suggested_actions", "tools", "error")
        is_cut_short = not ended_naturally(finish_reason_in(answer) or "stop")
        if parts["reply"] is None and not is_cut_short and not any(map(parts.get, others)):
            found = shorten(", ".join(answer) if isinstance(answer, dict) else type(answer).__name__)
            message = f'The answer has nothing at "{self.agent.reply}" (it has: {found}).'
            raise CallError(Cause.MALFORMED, joined(message, advise("Check `reply`.", page="agent")), raw=raw)
        return parts


@dataclass(slots=True)
class _Streamed(Response):
    """An answer whose body was read as a stream."""

    stream: Stream


class HttpSession(Session):
    """One request a turn."""

    def __init__(self, endpoint: HttpSettings) -> None:
        self._endpoint = endpoint
        self._history: list[dict[str, str]] = []
        self._variables: dict[str, Any] = {}
        self._cookies: dict[str, str] = {}
        self.id = None if endpoint.agent.conversation_id else new_conversation_id()

    async def send(self, turn: Turn) -> Reply:
        endpoint = self._endpoint
        agent, context = endpoint.agent, endpoint.context
        # A press can turn into a submit, which the check before the run cannot foresee.
        if turn.submit is not None and agent.placeholders.isdisjoint(("submit", "messages")):
            raise CallError(
                Cause.CHANNEL, 'The button submits a card. Put "{{submit}}" in the body to send it.'
            )
        if len(turn.attach or ()) > 1 and "files" not in agent.placeholders:
            raise CallError(Cause.CHANNEL, 'The turn attaches several files. Put "{{files}}" in the body.')
        values = self._values(turn, context.token and await context.token(None))
        url, headers, body = endpoint.url(values), self._headers(values), endpoint.body(values)
        raw: list[Any] = [{"sent": self._recorded(body, values)}]
        stopwatch, read = Stopwatch(), partial(endpoint.read, time.perf_counter())
        try:
            response = await context.http.call(
                agent.method, url, headers=headers, json=body, timeout=agent.seconds_for(turn), read=read
            )
            timing = stopwatch.stop()
            response.raise_unless_final()
            text = plain_text_of(response) if endpoint.takes_plain_text and not agent.stream else None
            answer = None if text or isinstance(response, _Streamed) else response.json()
        except CallError as error:
            error.raw[:0] = raw
            raise
        for name, cookie in response.cookies.items():
            self._cookies[name] = cookie.coded_value
        if isinstance(response, _Streamed):
            raw.append({"status": response.status, "events without text": response.stream.other_events})
            parts, reply = response.stream.parts, response.stream.reply(raw, timing)
        else:
            raw.append(
                {"status": response.status, "received": text or without_history(answer, self._history)}
            )
            parts = {"reply": text} if text else endpoint.parts_of(answer, raw)
            reply = build_reply(parts, raw, timing, finish_reason_in(answer))
        if parts.get("conversation_id") is not None:
            self.id = str(parts["conversation_id"])
        # Where the agent has said or done something, the message was delivered and must not be sent again.
        if reply.fault and is_throttling(parts.get("error")) and not (reply.text or reply.evidence.tools):
            wait = response.retry_after
            raise CallError(Cause.THROTTLED, reply.fault.message, code="429", retry_after=wait, raw=raw)
        if endpoint.remembers:
            self._history = self._history + history_of(turn, reply)
        return reply

    def _values(self, turn: Turn, token: str | None) -> dict[str, Any]:
        self._variables = self._variables | turn.variables
        action = action_values(turn)
        files = [
            {"name": file.name, "media_type": file.media_type, "data": file.base64}
            for file in turn.attach or ()
        ]
        content = action["ask"] if turn.attach else turn.said
        return {
            **action,
            "files": files,
            "file": files[0] if files else None,
            "conversation_id": self.id,
            "history": self._history,
            "messages": self._endpoint.remembers and [*self._history, {"role": "user", "content": content}],
            "variables": self._variables,
            "token": token,
        }

    def _recorded(self, body: Any, values: dict[str, Any]) -> Any:
        """The body as it is stored: without values from the environment, earlier turns or files' contents."""
        if values["files"]:
            files = [file | {"data": f"[the content of {file['name']}]"} for file in values["files"]]
            values = values | {"files": files, "file": files[0]}
        if self._history:
            note = history_note(self._history)
            values = values | {"history": [note], "messages": [note, values["messages"][-1]]}
        elif not (self._endpoint.hides_values or values["files"]):
            return body
        return self._endpoint.recorded_body(values)

    def _headers(self, values: dict[str, Any]) -> dict[str, str]:
        headers = {}
        for name, fill in self._endpoint.headers:
            headers[name] = value = fill(values)
            if "\n" in value or "\r" in value:
                raise CallError(Cause.CHANNEL, f"The header {name} cannot hold a line break. Use the body.")
        if self._cookies and "Cookie" not in headers:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self._cookies.items())
        return headers
