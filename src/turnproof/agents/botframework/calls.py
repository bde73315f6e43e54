"""What Direct Line and Copilot Studio share: the meaning of a failed call, and the activities to send.

The agent may act on a message, so a call is tried again only when it certainly was not delivered. The first
functions tell those failures from the others. The last ones build the activities that a chat client would
send.
"""

import asyncio
import random
from typing import Any, assert_never

from turnproof.agents.base import Agent, cannot_send
from turnproof.evidence.shapes import Activity
from turnproof.model.advice import joined
from turnproof.model.conversation import CallError, Cause
from turnproof.model.testset import Turn
from turnproof.net.http import Response
from turnproof.net.secrets import public_url
from turnproof.turns.actions import Ask, Attach, Press, SendEvent, Submit, action_of

NOT_DELIVERED = (Cause.UNREACHABLE, Cause.THROTTLED)

_LONGEST_CALL_SECONDS = 30
_LONGEST_BACK_OFF_SECONDS = 60
TOKEN_EXCHANGE = "signin/tokenExchange"


def bearer(token: str | None) -> dict[str, str]:
    """The header that presents a token."""
    return {"Authorization": f"Bearer {token}"} if token else {}


def call_seconds(agent: Agent) -> float:
    """The time-out of a call that does not wait for an answer from the agent."""
    return min(agent.timeout, _LONGEST_CALL_SECONDS)


def field_of(response: Response, *path: str) -> str:
    """Reads a text from an answer. The answer may hold a token, so errors never quote it."""
    source = public_url(str(response.url))
    try:
        value = response.json()
    except CallError:
        sent = (
            "an HTML page, perhaps a sign-in page," if response.body.lstrip()[:1] == b"<" else "broken data"
        )
        raise CallError(Cause.MALFORMED, f"{source} sent {sent} where JSON was due.") from None
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    if not (value and isinstance(value, str) and value.isprintable()):
        raise CallError(Cause.MALFORMED, f'{source} answered without "{".".join(path)}".')
    return value


def restated(error: CallError, advice: str = "", cause: Cause | None = None) -> CallError:
    """The same failure, with the way out or with another cause."""
    message = joined(error, advice)
    code = error.fault.code
    return CallError(
        cause or error.fault.cause, message, code=code, retry_after=error.retry_after, raw=error.raw
    )


def was_refused(error: CallError) -> bool:
    """Whether a call surely did nothing. After any other failure, the agent may have acted."""
    return error.fault.cause in NOT_DELIVERED or (error.fault.code or "").startswith(("3", "4"))


def before_delivery(error: CallError) -> CallError:
    """The error for a conversation that failed to start.

    Nothing was delivered, so a temporary failure can be retried.
    """
    lasting = was_refused(error) or error.fault.cause is Cause.FATAL
    return error if lasting else restated(error, cause=Cause.UNREACHABLE)


async def back_off(attempt: int, error: CallError) -> None:
    """Waits before another attempt: as long as the service asks, or else longer each time."""
    doubled = 0.1 * 2 ** min(attempt, 6) * random.uniform(0.75, 1)
    await asyncio.sleep(min(error.retry_after or doubled, _LONGEST_BACK_OFF_SECONDS))


def event(name: str, value: Any = None) -> Activity:
    """An event."""
    return {"type": "event", "name": name} | ({} if value is None else {"value": value})


def submission(data: dict[str, Any]) -> Activity:
    """What a card sends."""
    return {"type": "message", "value": data, "channelData": {"postBack": True}}


def activity_of(turn: Turn) -> Activity:
    """What a turn sends. Each channel adds the contents of its files in its own way."""
    match action := action_of(turn):
        case Ask(text):
            return {"type": "message", "text": text}
        case Attach(files, text):
            listed = [{"contentType": file.media_type, "name": file.name} for file in files]
            return {"type": "message", "attachments": listed} | ({"text": text} if text else {})
        case Submit(data):
            return submission(data)
        case SendEvent(name, value):
            return event(name, value)
        case Press():
            raise cannot_send(turn)
        case _:
            assert_never(action)


def token_exchange(card: dict[str, Any], token: str) -> Activity:
    """Single sign-on: the answer to the content of an OAuth card."""
    resource, connection = card["tokenExchangeResource"], card.get("connectionName")
    value = {"id": resource.get("id"), "connectionName": connection, "token": token}
    return {"type": "invoke", "name": TOKEN_EXCHANGE, "value": value}
