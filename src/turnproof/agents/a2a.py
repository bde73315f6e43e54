"""An agent that speaks the Agent2Agent protocol, 1.0 or 0.3, over JSON-RPC.

Connecting reads the agent's card to find its JSON-RPC address and version, unless the settings give the
version. The card cannot redirect credentials to another host. Each conversation is one A2A context, and
`a2a_tasks.py` turns its events into a reply.
"""

import asyncio
import json
import uuid
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, assert_never

from pydantic import Field
from yarl import URL

from turnproof.agents.a2a_tasks import A2ATask, Item
from turnproof.agents.base import AgentTraits, Context, Opener, Session, cannot_send
from turnproof.agents.bearer import BearerAgent
from turnproof.agents.replies import Stopwatch, platform_fault, without_contents
from turnproof.model.advice import CHOOSE_A_PROFILE, advise, joined
from turnproof.model.attachments import Attachment
from turnproof.model.conversation import ENDED_AT_PROGRESS_NOTE, CallError, Cause, Fault, Message, Reply
from turnproof.model.plugins import FormHints
from turnproof.model.testset import Turn
from turnproof.model.text import quote
from turnproof.net.http import Address, Http, parse_json, read_whole
from turnproof.net.loose_json import is_throttling
from turnproof.net.secrets import public_url
from turnproof.net.sse import EVENT_STREAM, read_events
from turnproof.turns.actions import Ask, Attach, Feature, Press, SendEvent, Submit, action_of

Version = Literal["1.0", "0.3"]

_WITHOUT_CARD = advise(
    "To do without the card, set `url` to the JSON-RPC endpoint and `version` to 1.0 or 0.3.", page="agent"
)
# What a server calls itself when it does not know the address by which others reach it.
_OWN_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0", "::1", "::")
_METHODS = {
    "1.0": {"send": "SendMessage", "stream": "SendStreamingMessage", "get": "GetTask"},
    "0.3": {"send": "message/send", "stream": "message/stream", "get": "tasks/get"},
}
_WRONG_VERSION_CODES = (-32601, -32009)  # no such method; version not supported
_PASSING_CAUSES = (Cause.UNREACHABLE, Cause.THROTTLED, Cause.CHANNEL)


class Interface(NamedTuple):
    """Where and how to call an agent."""

    url: str
    version: Version
    streams: bool = False
    tenant: str | None = None


async def discover(http: Http, url: str, headers: Mapping[str, str]) -> Interface:
    """The newest JSON-RPC interface on the card at or under an address."""
    given, failures = URL(url), list[CallError]()
    for path in _card_paths(given.path.rstrip("/")):
        try:
            offered = await _read_card(http, given.with_path(path, keep_query=True), headers)
        except CallError as error:
            if error.fault.cause in (*_PASSING_CAUSES, Cause.TIMEOUT) and not failures:
                raise
            failures.append(error)
        else:
            best = max(offered, key=lambda interface: interface.version)
            return best._replace(url=_on_same_host(given, given.join(URL(best.url))))
    # An address that wants credentials says more than one that does not exist.
    failure = next((each for each in failures if each.fault.cause is Cause.UNAUTHORIZED), failures[0])
    if failure.fault.cause in (Cause.UNAVAILABLE, Cause.MALFORMED):
        raise CallError(Cause.FATAL, joined("No agent card:", failure, _WITHOUT_CARD))
    raise failure


def _card_paths(path: str) -> list[str]:
    """Where the card may be, the likeliest first."""
    if path.endswith(".json") or "/agentCard/" in path:
        return [path]
    foundry = [f"{path}/agentCard/v1.0", f"{path}/agentCard/v0.3"] if path.endswith("/protocols/a2a") else []
    # Servers from before 0.3 have agent.json.
    return [*foundry, f"{path}/.well-known/agent-card.json", f"{path}/.well-known/agent.json", path]


async def _read_card(http: Http, address: URL, headers: Mapping[str, str]) -> list[Interface]:
    answer = await http.call("GET", str(address), headers=headers, timeout=30)
    if offered := _interfaces(answer.json()):
        return offered
    message = f"The card at {public_url(str(address))} offers no JSON-RPC interface of A2A 1.0 or 0.3."
    raise CallError(Cause.FATAL, joined(message, _WITHOUT_CARD))


def _interfaces(card: Any) -> list[Interface]:
    try:
        streams = bool((card.get("capabilities") or {}).get("streaming"))
        listed = card.get("supportedInterfaces") or [card, *(card.get("additionalInterfaces") or [])]
        return [
            Interface(str(URL(entry["url"])), version, streams, entry.get("tenant"))
            for entry in listed
            if _binding(entry) == "JSONRPC" and (version := _version(entry.get("protocolVersion") or "0.3"))
        ]
    except AttributeError, KeyError, TypeError, ValueError:
        return []


def _binding(entry: Mapping[str, Any]) -> str:
    names = ("protocolBinding", "transport", "preferredTransport")
    return next((str(entry[name]).upper() for name in names if entry.get(name)), "JSONRPC")


def _version(spelling: str) -> Version | None:
    if spelling.startswith("1"):
        return "1.0"
    if spelling.startswith("0."):
        return "0.3"
    return None


def _on_same_host(given: URL, advertised: URL) -> str:
    """Keeps questions and credentials on the host in the settings, whatever the card says."""
    if advertised.host not in (given.host, *_OWN_HOSTS):
        message = f"Its card sends calls to another host, {public_url(str(advertised))}."
        raise CallError(Cause.FATAL, joined(message, _WITHOUT_CARD))
    return str(given.with_path(advertised.path).with_query({**given.query, **advertised.query}))


class A2AAgent(BearerAgent):
    """An agent that speaks A2A."""

    safe_to_enter = True
    traits = AgentTraits(
        title="A2A",
        icon="network",
        position=50,
        form=FormHints(common=("url", "api_key", "description")),
        addresses=("url",),
        not_addresses=("version", "stream"),
    )

    url: Address = Field(description="The agent's address, or that of its card.")
    version: Version | None = Field(None, description="If given, no card is read: `url` is the endpoint.")
    stream: bool | None = Field(None, description="Whether to stream replies. By default its card decides.")

    def features(self) -> set[Feature]:
        return {"profile", "submit", "attach"}

    async def connect(self, context: Context) -> Opener:
        if self.version:
            interface = Interface(self.url, self.version)
        else:
            interface = await discover(context.http, self.url, await self.headers_for(context))
        if self.stream is not None:
            interface = interface._replace(streams=self.stream)
        return lambda _gate: A2ASession(self, context, interface)


class A2ASession(Session):
    """One A2A context. The next turn continues a task only if that task asked for input."""

    def __init__(self, agent: A2AAgent, context: Context, interface: Interface) -> None:
        self._agent = agent
        self._context = context
        self._interface = interface
        self._task = A2ATask()
        self._files: list[Attachment] = []
        """All that were sent, since a task's history repeats them."""

    async def send(self, turn: Turn) -> Reply:
        self._files += turn.attach or ()
        try:
            reply = await self._send(turn)
        except CallError as error:
            error.raw = without_contents(error.raw, self._files)
            raise
        reply.raw = without_contents(reply.raw, self._files)
        return reply

    async def _send(self, turn: Turn) -> Reply:
        task, raw, seconds = self._task.next_turn(), list[Any](), self._agent.seconds_for(turn)
        headers = await self._headers()
        stopwatch, deadline = Stopwatch(), asyncio.get_running_loop().time() + seconds
        try:
            verb = "stream" if self._interface.streams else "send"
            await self._call(verb, self._parameters(turn, task), headers, task, raw, seconds)
            await self._await_end(task, raw, deadline, seconds)
            messages = task.messages() or [Message()]
        except CallError as error:
            error.raw[:0] = raw
            raise
        except LookupError, TypeError, AttributeError, ValueError:
            message = f"This is no A2A {self._interface.version} answer: {quote(json.dumps(raw[-1]))}."
            raise CallError(Cause.MALFORMED, message, raw=raw) from None
        self._task, self.id = task, task.context_id
        fault = _fault(task.state, "\n".join(message.text for message in messages).strip())
        fault = platform_fault(messages) or fault
        ended_by = ENDED_AT_PROGRESS_NOTE if task.has_only_notes() else task.state
        return Reply(messages=messages, fault=fault, ended_by=ended_by, raw=raw, **stopwatch.stop())

    async def _headers(self) -> dict[str, str]:
        return await self._agent.headers_for(self._context) | {"A2A-Version": self._interface.version}

    def _parameters(self, turn: Turn, task: A2ATask) -> Item:
        parts = _parts_of(turn, self._interface.version)
        ids = {"messageId": str(uuid.uuid4()), "contextId": task.context_id, "taskId": task.id}
        message: Item = {name: value for name, value in ids.items() if value}
        if self._interface.version == "1.0":
            return {"message": message | {"role": "ROLE_USER", "parts": parts}}
        message |= {"kind": "message", "role": "user", "parts": parts}
        return {"message": message, "configuration": {"blocking": True}}

    async def _call(
        self,
        verb: str,
        parameters: Item,
        headers: dict[str, str],
        task: A2ATask,
        raw: list[Any],
        seconds: float,
    ) -> None:
        interface = self._interface
        request = {
            "jsonrpc": "2.0",
            "id": str(uuid.uuid4()),
            "method": _METHODS[interface.version][verb],
            "params": parameters | ({"tenant": interface.tenant} if interface.tenant else {}),
        }
        raw.append({"sent": request})
        accept = {"Accept": EVENT_STREAM if verb == "stream" else "application/json"}
        async with self._context.http.stream(
            "POST", interface.url, headers=accept | headers, json=request, timeout=seconds
        ) as answer:
            if answer.status != 200 or answer.content_type != EVENT_STREAM:
                task.apply(_result((await read_whole(answer)).raise_for_status().json(), raw))
                return
            async for event in read_events(answer):
                kind = task.apply(_result(parse_json(event.data, "The agent"), raw))
                # A stream may open with the task as the last turn left it, which ends nothing.
                if task.ended and kind != "task":
                    return

    async def _await_end(self, task: A2ATask, raw: list[Any], deadline: float, seconds: float) -> None:
        """Asks after a task that the agent is still working on."""
        pause, clock = 0.05, asyncio.get_running_loop().time
        while not task.ended:
            if not task.id:
                raise CallError(Cause.CHANNEL, "The agent's stream ended with no task and no message.")
            await asyncio.sleep(pause)
            if clock() >= deadline:
                raise CallError(Cause.TIMEOUT, f"The task timed out: still {task.state} after {seconds:g} s.")
            polled: list[Any] = []
            try:
                await self._call("get", {"id": task.id}, await self._headers(), task, polled, seconds)
            except CallError as error:
                # The turn was delivered, so these must not reach the runner, which would send it again.
                if error.fault.cause not in _PASSING_CAUSES:
                    raise
            raw += polled if task.ended else []
            pause = min(pause * 1.5, 1)


def _parts_of(turn: Turn, version: Version) -> list[Item]:
    """The parts of the message that a turn sends."""

    def part(kind: str, content: Any) -> Item:
        return {kind: content} if version == "1.0" else {"kind": kind, kind: content}

    def file_part(file: Attachment) -> Item:
        if version == "1.0":
            return {"raw": file.base64, "filename": file.name, "mediaType": file.media_type}
        return part("file", {"bytes": file.base64, "name": file.name, "mimeType": file.media_type})

    match action := action_of(turn):
        case Ask(text):
            return [part("text", text)]
        case Attach(files, text):
            return [*([part("text", text)] if text else []), *map(file_part, files)]
        case Submit(data):
            return [part("data", data)]
        case Press() | SendEvent():
            raise cannot_send(turn)
        case _:
            assert_never(action)


def _result(body: Any, raw: list[Any]) -> Any:
    raw.append({"received": body})
    if not (error := body.get("error")):
        return body["result"]
    code = error.get("code")
    message = f"The agent answered with error {code}: {quote(str(error.get('message')), 400)}."
    if code in _WRONG_VERSION_CODES:
        advice = advise("Check `url` and `version`.", page="agent")
        raise CallError(Cause.FATAL, joined(message, advice), code=str(code))
    # Once the agent has sent anything else, it has the message, which must not be sent again.
    is_first = sum("received" in entry for entry in raw) == 1
    cause = Cause.THROTTLED if is_first and is_throttling(error) else Cause.AGENT
    raise CallError(cause, message, code=str(code))


def _fault(state: str, text: str) -> Fault | None:
    said = f": {quote(text, 400)}." if text else "."
    if state == "auth-required":
        message = joined(f"The agent asks the user to sign in{said}", CHOOSE_A_PROFILE)
        return Fault(cause=Cause.SIGN_IN, message=message, code=state)
    # A rejection in words is the agent's refusal, which is an answer to grade.
    if state in ("failed", "canceled") or (state == "rejected" and not text):
        return Fault(cause=Cause.AGENT, message=f"The agent's task ended as {state}{said}", code=state)
    return None
