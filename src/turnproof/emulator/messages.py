"""The shapes of what an agent shows: citations, cards, streams and error texts."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from turnproof.emulator.conversation import Activity, iso, new_id

CONNECTION_NAME = "emulator-connection"
SIGN_IN_RESOURCE = "api://emulator/access_as_user"


class Source(NamedTuple):
    """A document that an answer cites. An uploaded file has no URL."""

    title: str
    url: str | None = None
    text: str = ""


def cited(text: str, sources: Sequence[Source]) -> Activity:
    """Text with its link definitions, and the entity that repeats them."""
    definitions, claims = [], []
    for position, source in enumerate(sources, 1):
        link = source.url or f"cite:{position}"
        definitions.append(f'[{position}]: {link} "{source.title}"')
        document = {"@type": "DigitalDocument", "name": source.title, "abstract": source.title}
        document |= {"text": source.text} | ({"url": source.url} if source.url else {})
        claims.append({"@type": "Claim", "@id": link, "position": position, "appearance": document})
    entity = {"type": "https://schema.org/Message", "@type": "Message", "citation": claims}
    return {"text": text + "\n\n" + "\n".join(definitions), "entities": [entity]}


def suggested(actions: Sequence[str | dict[str, Any]]) -> dict[str, Any]:
    return {
        "to": [],
        "actions": [
            {"type": "imBack", "title": action, "text": action, "value": action}
            if isinstance(action, str)
            else action
            for action in actions
        ],
    }


def attachment(card: dict[str, Any]) -> dict[str, Any]:
    """A whole attachment as it is, or a bare Adaptive Card wrapped as one."""
    if "contentType" in card:
        return card
    content = {"type": "AdaptiveCard", "version": "1.5", **card}
    return {"contentType": "application/vnd.microsoft.card.adaptive", "content": content}


def streamed(activity: Activity, **info: Any) -> Activity:
    """An activity marked as part of a stream, in both places that the platform marks it."""
    entities = [*activity.get("entities", ()), {"type": "streaminfo", **info}]
    return {**activity, "channelData": info, "entities": entities}


def error_text(code: str, conversation_id: str, wording: str) -> str:
    return (
        f"{wording}\nError code: {code}\nConversation Id: {conversation_id}\nTime (UTC): {iso(time.time())}."
    )


def sign_in_card() -> dict[str, Any]:
    return {
        "contentType": "application/vnd.microsoft.card.oauth",
        "content": {
            "text": "To continue, please login",
            "connectionName": CONNECTION_NAME,
            "tokenExchangeResource": {"id": new_id(), "uri": SIGN_IN_RESOURCE},
            "buttons": [{"type": "signin", "title": "Login", "value": "https://login.example.com/sign-in"}],
        },
    }


def consent_card(connector: str) -> dict[str, Any]:
    buttons = [_submit(action, {"action": action}) for action in ("Allow", "Cancel")]
    return _prompt(["Connect to continue", "I'll use your credentials to connect to:", connector], buttons)


def connection_manager_card() -> dict[str, Any]:
    link = "https://copilotstudio.example.com/user-connections"
    text = f"Let's get you connected first. [Open connection manager]({link}) to verify your credentials."
    return _prompt([text], [_submit(action, {"action": action}) for action in ("Retry", "Cancel")])


def _submit(title: str, data: dict[str, Any]) -> dict[str, Any]:
    return {"type": "Action.Submit", "title": title, "data": data}


def _prompt(lines: list[str], buttons: list[dict[str, Any]]) -> dict[str, Any]:
    blocks = [{"type": "TextBlock", "text": line, "wrap": True} for line in lines]
    columns = [{"type": "Column", "items": [{"type": "ActionSet", "actions": [each]}]} for each in buttons]
    return {"body": [*blocks, {"type": "ColumnSet", "columns": columns}]}
