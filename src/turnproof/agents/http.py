"""An agent behind any HTTP endpoint that answers in JSON."""

import uuid
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

import jmespath
from jmespath.parser import ParsedResult
from pydantic import AfterValidator, Field, model_validator

from turnproof.agents.base import Agent, Context, Feature, Opener, Session
from turnproof.agents.replies import PARTS, Stopwatch, build_reply, history_of
from turnproof.agents.templates import fill, fill_text, placeholders
from turnproof.model.base import Json
from turnproof.model.conversation import CallError, Cause, Reply
from turnproof.model.testset import Turn
from turnproof.model.text import shorten
from turnproof.net.http import Address


def _compiles(expression: str) -> str:
    try:
        jmespath.compile(expression)
    except ValueError:
        raise ValueError(f'"{expression}" is not a JMESPath expression, such as choices[0].text') from None
    return expression


JmesPath = Annotated[str, AfterValidator(_compiles)]


class HttpAgent(Agent):
    """Any HTTP endpoint that answers in JSON."""

    url: Address
    method: Literal["POST", "PUT", "GET"] = "POST"
    headers: dict[str, str] = Field(default_factory=dict)
    body: Json = Field(
        {"message": "{{ask}}", "session": "{{conversation_id}}"},
        description="The JSON to send, with placeholders such as {{ask}} and {{conversation_id}}.",
    )
    reply: JmesPath = Field("reply", description="JMESPath to the text, or to a list of texts.")
    attachments: JmesPath | None = Field(None, description="JMESPath to the attachments.")
    suggested_actions: JmesPath | None = Field(None, description="JMESPath to the suggested actions.")
    topics: JmesPath | None = Field(None, description="JMESPath to the topics.")
    tools: JmesPath | None = Field(None, description="JMESPath to the tool calls.")
    citations: JmesPath | None = Field(None, description="JMESPath to the citations.")
    conversation_id: JmesPath | None = Field(None, description="JMESPath to an id that the agent assigns.")

    @model_validator(mode="after")
    def _sends_the_question(self) -> Self:
        if not self.placeholders & {"ask", "messages"}:
            raise ValueError('the question is never sent. Put "{{ask}}" or "{{messages}}" in the body')
        return self

    @cached_property
    def placeholders(self) -> set[str]:
        """The names that its templates use."""
        return placeholders([self.url, self.headers, self.body if self.method != "GET" else None])

    @cached_property
    def paths(self) -> dict[str, ParsedResult]:
        """Where each part of an answer is."""
        parts = (*PARTS, "conversation_id")
        return {part: jmespath.compile(getattr(self, part)) for part in parts if getattr(self, part)}

    def features(self) -> set[Feature]:
        needs: dict[Feature, str] = {
            "variables": "variables",
            "submit": "submit",
            "event": "event",
            "profile": "token",
        }
        return {feature for feature, name in needs.items() if name in self.placeholders}

    async def connect(self, context: Context) -> Opener:
        if "token" in self.placeholders and not context.token:
            raise CallError(Cause.FATAL, "its settings use {{token}}. Choose a profile with --profile.")
        return lambda _floor: HttpSession(self, context)


class HttpSession(Session):
    """One request a turn."""

    def __init__(self, agent: HttpAgent, context: Context) -> None:
        self._agent = agent
        self._context = context
        self._history: list[dict[str, str]] = []
        self._variables: dict[str, Any] = {}
        self._cookies: dict[str, str] = {}
        self.id = None if agent.conversation_id else str(uuid.uuid4())

    async def send(self, turn: Turn) -> Reply:
        agent, values = self._agent, await self._values(turn)
        body = None if agent.method == "GET" else fill(agent.body, values)
        url = fill_text(agent.url, values, partial(quote, safe=""))
        raw: list[Any] = [{"sent": body}]
        stopwatch = Stopwatch()
        try:
            response = await self._context.http.call(
                agent.method, url, headers=self._headers(values), json=body, timeout=agent.seconds_for(turn)
            )
            timing = stopwatch.stop()
            answer = response.json()
        except CallError as error:
            error.raw[:0] = raw
            raise
        raw.append({"status": response.status, "received": answer})
        self._cookies.update({name: cookie.coded_value for name, cookie in response.cookies.items()})
        reply = build_reply(self._parts(answer, raw), raw, timing)
        self._history = self._history + history_of(turn, reply)
        return reply

    async def _values(self, turn: Turn) -> dict[str, Any]:
        self._variables = self._variables | turn.variables
        return {
            "ask": turn.ask,
            "conversation_id": self.id,
            "history": self._history,
            "messages": [*self._history, {"role": "user", "content": turn.said}],
            "variables": self._variables,
            "submit": turn.submit,
            "event": turn.event and turn.event.model_dump(),
            "token": self._context.token and await self._context.token(None),
        }

    def _headers(self, values: dict[str, Any]) -> dict[str, str]:
        headers = {name: fill_text(value, values) for name, value in self._agent.headers.items()}
        for name, value in headers.items():
            if "\n" in value or "\r" in value:
                raise CallError(Cause.CHANNEL, f"The header {name} cannot hold a line break. Use the body.")
        if self._cookies and "Cookie" not in headers:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self._cookies.items())
        return headers

    def _parts(self, answer: Any, raw: list[Any]) -> dict[str, Any]:
        try:
            parts = {part: path.search(answer) for part, path in self._agent.paths.items()}
        except ValueError as error:
            raise CallError(
                Cause.MALFORMED, f"The answer does not fit a JMESPath: {error}", raw=raw
            ) from None
        if parts["reply"] is None and not (parts.get("attachments") or parts.get("suggested_actions")):
            found = ", ".join(answer) if isinstance(answer, dict) else type(answer).__name__
            message = (
                f'The answer has nothing at "{self._agent.reply}" (it has: {shorten(found)}). Check `reply`.'
            )
            raise CallError(Cause.MALFORMED, message, raw=raw)
        if parts.get("conversation_id") is not None:
            self.id = str(parts["conversation_id"])
        return parts
