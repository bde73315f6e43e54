"""The activities that a chat client sends."""

from typing import Any

from turnproof.evidence.shapes import Activity
from turnproof.model.testset import Turn

TOKEN_EXCHANGE = "signin/tokenExchange"


def event(name: str, value: Any = None) -> Activity:
    """An event."""
    return {"type": "event", "name": name} | ({} if value is None else {"value": value})


def submission(data: dict[str, Any]) -> Activity:
    """What a card sends."""
    return {"type": "message", "value": data, "channelData": {"postBack": True}}


def activity_of(turn: Turn) -> Activity:
    """What a turn sends."""
    if turn.event:
        return event(turn.event.name, turn.event.value)
    if turn.submit is not None:
        return submission(turn.submit)
    return {"type": "message", "text": turn.ask}


def token_exchange(card: dict[str, Any], token: str) -> Activity:
    """Single sign-on: the answer to the content of an OAuth card."""
    resource, connection = card["tokenExchangeResource"], card.get("connectionName")
    value = {"id": resource.get("id"), "connectionName": connection, "token": token}
    return {"type": "invoke", "name": TOKEN_EXCHANGE, "value": value}
