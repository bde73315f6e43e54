"""Turning a chat into cases."""

from collections.abc import Mapping, Sequence
from typing import Any

from turnproof.model.base import MAX_MESSAGE_CHARACTERS
from turnproof.model.conversation import Cause, Reply
from turnproof.model.errors import TurnproofError
from turnproof.model.testset import Case, CheckSpec, Turn
from turnproof.net.secrets import MASK

GREETING = "startConversation"

Chosen = Mapping[int, Sequence[CheckSpec]]
"""The checks that a person chose, by the index of their turn."""


def is_greeting(turn: Turn) -> bool:
    """Whether the turn only asks for the agent's greeting."""
    return turn.event is not None and turn.event.name == GREETING


def offered_checks(reply: Reply) -> list[CheckSpec]:
    """Checks that expect the agent to do again what it did in this turn."""
    # A recording that ends before the answer still shows which topics and tools the agent chose.
    if reply.fault and (reply.fault.cause != Cause.INTERRUPTED or reply.messages):
        cause = reply.fault.cause
        return [{"outcome": cause.value}] if cause in (Cause.MODERATED, Cause.NO_ACCESS) else []
    evidence = reply.evidence
    names: dict[str, Sequence[str | None]] = {
        "topic": [topic.name for topic in evidence.topics or ()],
        "tools": [call.name for call in evidence.tools or () if call.outcome != "planned"],
        "suggested_actions": [a.title for message in reply.messages for a in message.suggested_actions],
        "citations": [each.title or each.url for each in evidence.citations or () if each.title or each.url],
    }
    checks: list[CheckSpec] = ["meaning"] if _expected(reply) else []
    checks += [{check: list(dict.fromkeys(found))} for check, found in names.items() if found]
    if attachments := [attachment for message in reply.messages for attachment in message.attachments]:
        checks.append({"attachments": {"subset": attachments}})
    # The agent never sends the mask, so a check that asks for it could not pass.
    return [check for check in checks if MASK not in str(check)]


def as_conversation(
    turns: Sequence[Turn], replies: Sequence[Reply], name: str | None = None, chosen: Chosen | None = None
) -> Case:
    """One case of all the turns. A turn for which nothing was chosen gets all that is offered."""
    checked = _checked(turns, replies, chosen or {})
    if not checked:
        raise TurnproofError("The chat has no turn to make a case of. Say something first.")
    return Case(name=name, turns=list(checked.values()), **_opening(turns))


def as_questions(turns: Sequence[Turn], replies: Sequence[Reply], chosen: Chosen | None = None) -> list[Case]:
    """A case for each question, or for the chosen ones. A button makes no sense without its conversation."""
    questions = [
        Case(turns=[turn], **_opening(turns))
        for index, turn in _checked(turns, replies, chosen or {}).items()
        if turn.ask is not None and (chosen is None or index in chosen)
    ]
    if not questions:
        raise TurnproofError("The chat has no question to make a case of. Ask something first.")
    return questions


def _opening(turns: Sequence[Turn]) -> dict[str, Any]:
    return {"greet": is_greeting(turns[0]), "variables": turns[0].variables}


def _expected(reply: Reply) -> str | None:
    """The reply's text, if later replies can be held to it. None of them would hold a secret's mask."""
    if reply.fault or MASK in reply.text:
        return None
    return reply.text if 0 < len(reply.text) <= MAX_MESSAGE_CHARACTERS else None


def _checked(turns: Sequence[Turn], replies: Sequence[Reply], chosen: Chosen) -> dict[int, Turn]:
    return {
        index: turn.model_copy(
            update={
                "expected": _expected(reply),
                "checks": list(chosen.get(index, offered_checks(reply))),
                "variables": turn.variables if index else {},
            }
        )
        for index, (turn, reply) in enumerate(zip(turns, replies, strict=True))
        if index or not is_greeting(turn)
    }
