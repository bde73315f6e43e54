"""The platform's own cards (sign-in, connection manager, consent), known by structure and not by wording."""

import re
from typing import Any

from turnproof.evidence.shapes import Activity, at, mapping, nested_objects, objects, text
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import Cause, Fault
from turnproof.net.secrets import public_url, without_queries

ALLOW = {"action": "Allow", "id": "submit", "shouldAwaitUserInput": True}
"""The `value` of the message that answers a consent card with Allow. It is sent as a `postBack`."""

SIGN_IN_ANSWERS = ("signin/tokenExchange", "signin/verifyState", "tokens/response")
"""The names of the activities that answer a sign-in card. Their value is a credential."""

_SIGN_IN_TYPES = ("application/vnd.microsoft.card.oauth", "application/vnd.microsoft.card.signin")
_LINK = re.compile(r"https?://[^\s\"'<>()]+")
_CONNECTIONS_PAGE = re.compile(r"https://copilotstudio\.[^/]+/(?:.*/)?user-connections\b")


def oauth_card(activity: Activity) -> dict[str, Any] | None:
    """The content of the activity's sign-in card, which holds `tokenExchangeResource` where SSO is on."""
    for attachment in objects(activity.get("attachments")):
        if text(attachment.get("contentType")).lower() in _SIGN_IN_TYPES:
            return mapping(attachment.get("content"))
    return None


def is_consent_card(activity: Activity) -> bool:
    """Whether the activity asks for the user's consent to use a connector."""
    if activity.get("name") == "connectors/consentCard":
        return True
    # An author's own card may offer Allow too, and must never be pressed in the user's name.
    parts = list(nested_objects(activity.get("attachments")))
    return any(at(part, "data", "action") == "Allow" for part in parts) and any(
        part.get("text") == "Connect to continue" for part in parts
    )


def is_connection_manager_card(activity: Activity) -> bool:
    """Whether the activity sends the user to the connection manager, which takes a person."""
    if activity.get("name") == "connectors/connectionManagerCard":
        return True
    return any(map(_CONNECTIONS_PAGE.match, _links(activity))) and not is_consent_card(activity)


def sign_in_fault(activity: Activity) -> Fault | None:
    """What to tell the user if the activity is a card that bars the way to an answer."""
    if not activity.get("attachments"):
        return None
    if (card := oauth_card(activity)) is not None:
        link = next((text(button.get("value")) for button in objects(card.get("buttons"))), "")
        message = joined(
            "The agent asks the user to sign in.",
            advise(
                "Add a profile for single sign-on, sign it in, and test as that profile.",
                command="`turnproof login`, then --profile",
                page="profiles",
            ),
        )
    elif is_connection_manager_card(activity):
        link = next(iter(_links(activity)), "")
        message = (
            "The agent needs a connection that only a person can make. Open the connection manager as the "
            "user you test as, connect, and run again."
        )
    else:
        return None
    return Fault(cause=Cause.SIGN_IN, message=joined(message, link and f"Link: {public_url(link)}"))


def without_sign_in_secrets(activity: Activity) -> Activity:
    """The activity in a form that may be stored: the queries of a sign-in card's links are credentials."""
    if sign_in_fault(activity) is None:
        return activity
    return activity | {"attachments": _masked(activity["attachments"])}


def _masked(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _masked(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_masked(item) for item in data]
    return without_queries(data) if isinstance(data, str) else data


def _links(activity: Activity) -> list[str]:
    links: list[str] = []
    for part in nested_objects(activity.get("attachments")):
        if part.get("type") != "Image":
            for key in ("text", "url"):
                links += _LINK.findall(text(part.get(key)))
    return links
