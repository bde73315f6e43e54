"""Live chats with an agent, and the cases that they can become."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from turnproof.api.dependencies import AsWritten, Chats, CurrentWorkspace
from turnproof.api.responses import A_FILE, download
from turnproof.model.base import Model
from turnproof.model.conversation import Reply
from turnproof.model.testset import Case, CheckSpec, Turn
from turnproof.workspace.authoring.chat import Chat, ChatTurn

router = APIRouter(prefix="/chats", tags=["Chats"], route_class=AsWritten)


class NewChat(Model):
    """Whom to talk to."""

    agent: str | None = Field(None, description="Needed where there are several.")
    profile: str | None = Field(None, description="The identity to talk as.")


class Greeting(Model):
    """How a conversation opens."""

    variables: dict[str, Any] = Field(default_factory=dict)


class ChatExchange(Model):
    """A turn and its reply so far."""

    turn: Turn
    reply: Reply
    text: str = Field(description="What the user would read.")
    under_way: bool
    offered_checks: list[CheckSpec] = Field(description="Checks that would hold the agent to this reply.")


class ChatState(Model):
    """A chat as it stands."""

    id: str
    agent: str
    features: list[str] = Field(description="What the agent can honour beyond a question.")
    listening: bool = Field(description="Whether more of a reply may still come.")
    turns: list[ChatExchange]


class Conversion(Model):
    """What to make of a chat."""

    form: Literal["conversation", "questions"] = "conversation"
    name: str | None = Field(None, description="The name of the conversation's case.")
    checks: dict[int, list[CheckSpec]] | None = Field(
        None,
        description="By the index of their turn. By default, those offered. Only these become questions.",
    )


class Cases(Model):
    """Cases to give to `POST /sets` or `POST /sets/{set_id}/cases`."""

    cases: list[Case]


def _exchange(each: ChatTurn) -> ChatExchange:
    return ChatExchange(
        turn=each.turn,
        reply=each.reply,
        text=each.reply.text,
        under_way=each.under_way,
        offered_checks=each.offered_checks,
    )


def _state(chat_id: str, chat: Chat, first: int = 0) -> ChatState:
    turns = list(map(_exchange, chat.turns(first)))
    return ChatState(
        id=chat_id, agent=chat.agent, features=sorted(chat.features), listening=chat.listening, turns=turns
    )


@router.post("", status_code=201)
async def open_chat(workspace: CurrentWorkspace, chats: Chats, asked: NewChat | None = None) -> ChatState:
    """Connects to an agent, and says nothing yet. A chat is kept in memory, and is not stored."""
    chat_id = await chats.open(workspace, **dict(asked or NewChat()))
    return _state(chat_id, await chats.get(workspace, chat_id))


@router.get("/{chat_id}")
async def get_chat(
    workspace: CurrentWorkspace,
    chats: Chats,
    chat_id: str,
    first: Annotated[int, Query(ge=0, description="The index of the first turn to give.")] = 0,
) -> ChatState:
    """The turns so far, with any late messages."""
    return _state(chat_id, await chats.get(workspace, chat_id), first)


@router.post("/{chat_id}/greeting")
async def greet(
    workspace: CurrentWorkspace, chats: Chats, chat_id: str, asked: Greeting | None = None
) -> ChatExchange:
    """Asks for the agent's greeting."""
    chat = await chats.get(workspace, chat_id)
    return _exchange(await chat.greet(asked.variables if asked else None))


@router.post("/{chat_id}/turns")
async def send_turn(workspace: CurrentWorkspace, chats: Chats, chat_id: str, turn: Turn) -> ChatExchange:
    """Asks, presses a button, submits a card or sends an event, and waits for the reply."""
    chat = await chats.get(workspace, chat_id)
    return _exchange(await chat.send(turn))


@router.post("/{chat_id}/cases", response_model_exclude_defaults=True)
async def chat_as_cases(
    workspace: CurrentWorkspace, chats: Chats, chat_id: str, asked: Conversion | None = None
) -> Cases:
    """The chat as one conversation or as questions, each expecting what was replied. Nothing is saved."""
    chat, how = await chats.get(workspace, chat_id), asked or Conversion()
    await chat.settle()
    if how.form == "questions":
        return Cases(cases=chat.as_questions(how.checks))
    return Cases(cases=[chat.as_conversation(how.name, how.checks)])


@router.get("/{chat_id}/recording", **A_FILE)
async def get_recording(workspace: CurrentWorkspace, chats: Chats, chat_id: str) -> Response:
    """The chat's traffic without secrets, as a file that `turnproof grade` reads."""
    chat = await chats.get(workspace, chat_id)
    return download("chat.json", [chat.as_recording()])


@router.delete("/{chat_id}", status_code=204)
async def end_chat(workspace: CurrentWorkspace, chats: Chats, chat_id: str) -> None:
    """Ends the conversation."""
    await chats.end(workspace, chat_id)
