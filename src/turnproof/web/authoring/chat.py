"""The test chat, and the cases that it becomes. A cookie holds each agent's latest chat."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Request, Response

from turnproof.agents.buttons import Button, buttons_of
from turnproof.api.answers import download
from turnproof.api.dependencies import Chats, CurrentWorkspace
from turnproof.model.errors import NotFound, TurnproofError
from turnproof.model.limits import MAX_MESSAGE_CHARACTERS
from turnproof.model.testset import Turn
from turnproof.web.authoring.pages import Posted, Submission, agent_to, page
from turnproof.web.rendering import redirect, url
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.chat import Chat, ChatTurn
from turnproof.workspace.setup.agents import list_setups
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/agents/{name:path}/chat")
_COOKIE = "turnproof_chat"
_INPUT = "input."


@dataclass(frozen=True, slots=True)
class Latest:
    """This browser's latest chat with an agent, if it is still open."""

    chat: Chat | None = None
    id: str = ""
    profile: str = ""

    def required(self) -> Chat:
        """The chat."""
        if self.chat is None:
            raise NotFound("This chat has ended. Start a new one.")
        return self.chat


async def _latest(request: Request, workspace: CurrentWorkspace, chats: Chats, name: str) -> Latest:
    chat_id, _, profile = unquote(request.cookies.get(_COOKIE, "")).partition(" ")
    with suppress(NotFound):
        if (chat := chats.get(workspace, chat_id)).agent == name:
            return Latest(chat, chat_id, profile)
    return Latest(profile=profile)


LatestChat = Annotated[Latest, Depends(_latest)]


def _remembered(response: Response, name: str, chat_id: str, profile: str) -> Response:
    value = quote(f"{chat_id} {profile}", safe="")
    response.set_cookie(_COOKIE, value, path=url("agents", name), httponly=True, samesite="strict")
    return response


def _buttons(turns: Sequence[ChatTurn]) -> dict[str, tuple[int, Button]]:
    """By title, the button that a press would reach, with the index of its turn."""
    return {
        button.title: (index, button)
        for index, each in enumerate(turns)
        for message in each.reply.messages
        for button in buttons_of(message)
    }


async def _chat_page(
    request: Request, workspace: Workspace, name: str, latest: Latest, error: TurnproofError | None = None
) -> Response:
    turns = latest.chat.turns() if latest.chat else []
    listening = bool(latest.chat and latest.chat.listening)
    return await asyncio.to_thread(
        lambda: page(
            request,
            workspace,
            "chat",
            error,
            agent=agent_to(workspace, Action.RUN, name),
            latest=latest,
            turns=turns,
            listening=listening,
            pressable={title: index for title, (index, _) in _buttons(turns).items()},
            profiles=[setup.name for setup in list_setups(workspace, "profiles")],
        )
    )


@router.get("")
async def show_chat(request: Request, workspace: CurrentWorkspace, name: str, latest: LatestChat) -> Response:
    """The chat so far. The page asks for itself again while more may come."""
    return await _chat_page(request, workspace, name, latest)


def _turn(chat: Chat, posted: Submission) -> Turn:
    if title := posted["press"]:
        _, button = _buttons(chat.turns()).get(title, (0, Button(title, "")))
        inputs = {
            k.removeprefix(_INPUT): ",".join(v) for k, v in posted.values.items() if k.startswith(_INPUT)
        }
        return Turn(press=title, submit=inputs if inputs and isinstance(button.sends, dict) else None)
    ask = posted["ask"].replace("\r\n", "\n").strip()
    if not 0 < len(ask) <= MAX_MESSAGE_CHARACTERS:
        raise TurnproofError(f"A message needs 1 to {MAX_MESSAGE_CHARACTERS:,} characters.")
    return Turn(ask=ask)


@router.post("")
async def say(
    request: Request, workspace: CurrentWorkspace, chats: Chats, name: str, latest: LatestChat, posted: Posted
) -> Response:
    """Asks, presses a button or calls for the greeting, in a new chat if there is none."""
    problem = None
    try:
        if posted["chat"] not in ("", latest.id):
            raise NotFound("That chat has ended, so nothing was sent. Send it again to say it in this one.")
        if latest.chat is None:
            chat_id = await chats.open(workspace, name, latest.profile or None)
            latest = Latest(chats.get(workspace, chat_id), chat_id, latest.profile)
        chat = latest.required()
        await (chat.greet() if posted["greet"] else chat.send(_turn(chat, posted)))
    except TurnproofError as error:
        problem = error
    response = await _chat_page(request, workspace, name, latest, problem)
    return _remembered(response, name, latest.id, latest.profile)


@router.post("/new")
async def start_again(
    workspace: CurrentWorkspace, chats: Chats, name: str, latest: LatestChat, posted: Posted
) -> Response:
    """Ends the chat. The next is held as the profile that is chosen."""
    await chats.end(workspace, latest.id)
    return _remembered(redirect(url("agents", name, "chat")), name, "", posted["profile"])


@router.get("/recording")
async def recording(latest: LatestChat) -> Response:
    """The chat's traffic, without secrets."""
    return download("chat.json", [latest.required().as_recording()])
