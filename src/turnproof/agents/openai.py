"""A model or agent behind an OpenAI-compatible endpoint.

Every request carries the whole conversation. A turn takes several requests when the model calls tools: no
tool is run, and the model is given the result from the settings. `openai_dialects.py` hides the differences
between chat completions and responses.
"""

import json
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self, assert_never

from pydantic import Field, model_validator
from yarl import URL

from turnproof.agents.base import AgentTraits, Context, Opener, SendGate, Session, cannot_send
from turnproof.agents.bearer import BearerAgent
from turnproof.agents.openai_dialects import CONSENT_REQUEST, DIALECTS, Dialect, Item, ModelOutput
from turnproof.agents.replies import Stopwatch, build_reply, without_contents
from turnproof.evidence.knowledge import set_retrieved
from turnproof.model.advice import advice_in, advise, joined
from turnproof.model.base import Json, JsonObject, Model, now
from turnproof.model.conversation import ENDED_AT_TOOL_CALL, CallError, Cause, Fault, Reply
from turnproof.model.figures import INPUT_TOKENS
from turnproof.model.plugins import FormHints
from turnproof.model.testset import Turn
from turnproof.model.text import quote
from turnproof.model.usage import usage_figures
from turnproof.net.azure import api_root
from turnproof.net.http import Address, Response, read_whole
from turnproof.net.loose_json import error_in, is_throttling
from turnproof.turns.actions import Ask, Attach, Feature, Press, SendEvent, Submit, action_of

_MOST_ANSWERS_A_TURN = 20
_NO_RESULT = "No result is available."
_FILTERED = Fault(
    cause=Cause.MODERATED, message="The content filter stopped the answer.", code="content_filter"
)
_NEEDS_CONSENT = Fault(
    cause=Cause.SIGN_IN,
    message="The agent asks for the user's consent to a connection. Give it once outside Turnproof.",
    code=CONSENT_REQUEST,
)
_NEEDS_APPROVAL = joined(
    "The agent stopped to ask for approval of a call.",
    advise("To count that call, turn on the check's `planned`."),
)


class Tool(Model):
    """A function that the model may call. Nothing is run: the model is given `result`."""

    name: str
    description: str | None = None
    parameters: JsonObject = Field({"type": "object", "properties": {}}, description="A JSON Schema.")
    strict: bool | None = None
    result: Json = Field(None, description="What the model is told. Without it the turn ends at the call.")

    @model_validator(mode="before")
    @classmethod
    def _as_openai_spells_it(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("type") != "function":
            return given
        rest = {key: value for key, value in given.items() if key != "type"}
        return rest.pop("function") | rest if isinstance(rest.get("function"), dict) else rest


class OpenAIAgent(BearerAgent):
    """A model or agent behind an OpenAI-compatible endpoint."""

    safe_to_enter = True
    traits = AgentTraits(
        title="OpenAI-compatible",
        icon="sparkles",
        position=40,
        form=FormHints(common=("base_url", "model", "api_key", "instructions", "description")),
        addresses=("base_url",),
        not_addresses=("model", "api", "tools", "options"),
    )

    base_url: Address = Field(description="The address before /chat/completions or /responses.")
    model: str | None = Field(None, description="The model or deployment, if the endpoint has several.")
    api: Literal["chat", "responses"] = Field("chat", description="Chat completions, or responses.")
    instructions: str | None = Field(None, description="Sent as the system message.")
    tools: list[Tool] = Field(default_factory=list, description="Functions that the model may call.")
    options: JsonObject = Field(default_factory=dict, description="More request fields, such as temperature.")

    @model_validator(mode="after")
    def _options_leave_the_conversation_alone(self) -> Self:
        for name in ("messages", "input", "previous_response_id", "conversation", "stream", "background"):
            if self.options.get(name):
                raise ValueError(f"options cannot set {name}: each case is sent and read whole. Remove it")
        if not isinstance(self.options.get("tools", []), list):
            raise ValueError("tools in options must be a list")
        return self

    @cached_property
    def dialect(self) -> Dialect:
        """The shape of its requests and answers. A whole address of the Responses API needs no `api`."""
        if URL(self.base_url).path.rstrip("/").endswith("/responses"):
            return DIALECTS["responses"]
        return DIALECTS[self.api]

    @cached_property
    def endpoint(self) -> str:
        """Where requests go. The query is kept, since Azure's api-version is there."""
        root = api_root(URL(self.base_url))
        return str(root.with_path(f"{root.path.rstrip('/')}/{self.dialect.path}", keep_query=True))

    @cached_property
    def request(self) -> Item:
        """What every request holds."""
        functions = [tool.model_dump(exclude={"result"}, exclude_none=True) for tool in self.tools]
        tools = [*map(self.dialect.tool, functions), *self.options.get("tools", [])]
        return self.options | {
            key: value for key, value in (("model", self.model), ("tools", tools)) if value
        }

    @cached_property
    def results(self) -> dict[str, Any]:
        """What each tool gives."""
        return {tool.name: tool.result for tool in self.tools if tool.result is not None}

    def features(self) -> set[Feature]:
        return super().features() | {"attach"}

    async def connect(self, context: Context) -> Opener:
        return lambda gate: OpenAISession(self, context, gate)


@dataclass(slots=True)
class _Exchange:
    """The requests of a turn so far. It is kept after a refusal, so that a retry repeats none of them."""

    turn: Turn
    items: list[Item]
    answers: list[ModelOutput] = field(default_factory=list)
    raw: list[Any] = field(default_factory=list)
    sent_at: datetime = field(default_factory=now)
    latency_ms: float = 0


class OpenAISession(Session):
    """One conversation. Each request carries all of it, since not every server keeps it."""

    def __init__(self, agent: OpenAIAgent, context: Context, gate: SendGate) -> None:
        self._agent = agent
        self._context = context
        self._gate = gate
        self._history: list[Item] = []
        self._unfinished: _Exchange | None = None
        if agent.instructions:
            self._history.append(agent.dialect.message("system", agent.instructions))

    async def send(self, turn: Turn) -> Reply:
        exchange, self._unfinished = self._unfinished, None
        if not exchange or exchange.turn is not turn:
            exchange = _Exchange(
                turn, [self._agent.dialect.message("user", _content_of(turn, self._agent.dialect))]
            )
        try:
            while self._give_results(await self._ask(exchange), exchange):
                await self._gate.pace()
        except CallError as error:
            if exchange.answers and error.fault.cause in (Cause.THROTTLED, Cause.UNREACHABLE):
                self._unfinished = exchange
            error.raw[:0] = exchange.raw
            raise
        reply = self._reply(exchange)
        if not reply.fault:
            self._history += exchange.items
        return reply

    async def _ask(self, exchange: _Exchange) -> ModelOutput:
        agent, headers = self._agent, await self._agent.headers_for(self._context)
        body = agent.request | {agent.dialect.history: self._history + exchange.items}
        seconds = round(max(agent.seconds_for(exchange.turn) - exchange.latency_ms / 1000, 0.1), 1)
        exchange.raw.append({"sent": without_contents(list(exchange.items), exchange.turn.attach or ())})
        stopwatch = Stopwatch()
        async with self._context.http.stream(
            "POST", agent.endpoint, headers=headers, json=body, timeout=seconds
        ) as streamed:
            response = await read_whole(streamed)
        latency_ms = stopwatch.stop()["latency_ms"]
        answer = self._read(response, exchange.raw)
        exchange.latency_ms += latency_ms
        exchange.answers.append(answer)
        exchange.items += answer.items
        return answer

    def _read(self, response: Response, raw: list[Any]) -> ModelOutput:
        code = None if response.status == 200 else _error_code(response)
        if response.status == 400 and code == "content_filter":
            raw.append({"status": response.status, "received": response.json()})
            return ModelOutput([], stopped_by="content_filter")
        if response.status == 429 and code == "insufficient_quota":
            raise CallError(Cause.FATAL, "The account's quota is spent. Add credit, then resume the run.")
        body = response.raise_unless_final().json()
        raw.append({"status": response.status, "received": body})
        if error := error_in(body):
            # The service may have run tools of its own for the output so far, and would run them again.
            cause = Cause.THROTTLED if is_throttling(error) and not body.get("output") else Cause.AGENT
            message = f"The model failed: {quote(json.dumps(error), 400)}"
            raise CallError(cause, message, retry_after=response.retry_after)
        try:
            answer = self._agent.dialect.read(body)
        except LookupError, TypeError, AttributeError, ValueError:
            message = f"This is no answer of {self._agent.dialect.path}: {quote(json.dumps(body))}."
            advice = advise("Check `base_url` and `api`.", page="agent")
            raise CallError(Cause.MALFORMED, joined(message, advice)) from None
        # No request is empty, so a server that reports no input does not count tokens.
        if usage_figures(body.get("usage")).get(INPUT_TOKENS.name):
            answer.usage = body["usage"]
        return answer

    def _give_results(self, answer: ModelOutput, exchange: _Exchange) -> bool:
        """Answers every call, as the API demands before any later turn, and says whether this one goes on."""
        results = self._agent.results
        for call_id, call in answer.awaited:
            result = results.get(call.name, _NO_RESULT)
            text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
            exchange.items.append(self._agent.dialect.result(call_id, text))
            if call.name in results:
                call.outcome, call.result = "completed", result
        if answer.stopped_by or not answer.awaited or any(c.name not in results for _, c in answer.awaited):
            return False
        if len(exchange.answers) >= _MOST_ANSWERS_A_TURN:
            raise CallError(
                Cause.AGENT, f"The model was still calling tools after {_MOST_ANSWERS_A_TURN} rounds."
            )
        return True

    def _reply(self, exchange: _Exchange) -> Reply:
        answers, last = exchange.answers, exchange.answers[-1]
        cited = [answer.citations for answer in answers if answer.citations is not None]
        parts = {
            "reply": [text for answer in answers for text in answer.texts] or "",
            "citations": [citation for citations in cited for citation in citations] if cited else None,
            "usage": [answer.usage for answer in answers],
        }
        timing = {
            "sent_at": exchange.sent_at,
            "received_at": now(),
            "latency_ms": round(exchange.latency_ms, 1),
        }
        reply = build_reply(parts, exchange.raw, timing)
        calls = [call for answer in answers for call in answer.calls]
        # An agent that was offered no tools may still have run its own, unseen.
        reply.evidence.tools = calls if calls or "tools" in self._agent.request else None
        set_retrieved(reply.evidence, [search for answer in answers for search in answer.searches])
        if last.ends_at_call or (calls and not last.has_text):
            reply.ended_by = ENDED_AT_TOOL_CALL
        if any(call.outcome == "planned" for call in calls):
            reply.evidence.partial.append("tools")
            reply.evidence.unavailable["tools"] = _NEEDS_APPROVAL
            reply.evidence.advice = advice_in(_NEEDS_APPROVAL)
        if last.stopped_by == "content_filter":
            reply.fault, reply.evidence.outcome = _FILTERED, "moderated"
        elif last.stopped_by == CONSENT_REQUEST:
            reply.fault = _NEEDS_CONSENT
        elif last.stopped_by:
            at_limit = last.stopped_by in ("length", "max_output_tokens")
            advice = advise("Raise the limit on tokens in `options`.", page="agent") if at_limit else ""
            message = joined(f"The answer was cut short ({last.stopped_by}).", advice)
            reply.fault = Fault(cause=Cause.AGENT, message=message, code=last.stopped_by)
        return reply


def _content_of(turn: Turn, dialect: Dialect) -> str | list[Item]:
    match action := action_of(turn):
        case Ask(text):
            return text
        case Attach(files, text):
            return [*([dialect.text_part(text)] if text else []), *map(dialect.file_part, files)]
        case Press() | Submit() | SendEvent():
            raise cannot_send(turn)
        case _:
            assert_never(action)


def _error_code(response: Response) -> Any:
    try:
        return response.json()["error"]["code"]
    except CallError, LookupError, TypeError:
        return None
