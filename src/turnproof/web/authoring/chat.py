"""The test chat, and the cases that it becomes. A cookie holds each agent's latest chat."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Request, Response

from turnproof.agents.buttons import Button, buttons_by_title, buttons_of, which_of
from turnproof.api.dependencies import Chats, CurrentWorkspace
from turnproof.api.responses import download
from turnproof.model.attachments import MAX_ATTACHMENTS
from turnproof.model.base import MAX_MESSAGE_CHARACTERS
from turnproof.model.conversation import Message
from turnproof.model.errors import NotFound, TurnproofError
from turnproof.model.testset import Turn
from turnproof.web.authoring.pages import Posted, Submission, agent_to, page
from turnproof.web.rendering import redirect, url
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.chat import Chat, ChatTurn
from turnproof.workspace.setup.setups import list_setups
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
        chat = await chats.get(workspace, chat_id)
        # One that ended with nothing said, as after a wrong address was corrected, makes way for a new one.
        if chat.agent == name and (chat.turns() or not chat.ended):
            return Latest(chat, chat_id, profile)
    return Latest(profile=profile)


LatestChat = Annotated[Latest, Depends(_latest)]


def _remembered(response: Response, name: str, chat_id: str, profile: str) -> Response:
    value = quote(f"{chat_id} {profile}", safe="")
    response.set_cookie(_COOKIE, value, path=url("agents", name), httponly=True, samesite="strict")
    return response


def _live_buttons(turns: Sequence[ChatTurn]) -> dict[str, tuple[Button, str | None]]:
    """The buttons that a press can reach, each with its `which`, by what the page posts for them.

    That is a button's place in the chat, so that a page that is out of date cannot press a newer one.
    """
    which: dict[int, str | None] = {}
    for namesakes in buttons_by_title([each.reply for each in turns]).values():
        which.update(zip([id(button.source) for button in namesakes], which_of(namesakes), strict=True))
    live = {}
    for index, each in enumerate(turns):
        for number, message in enumerate([*each.reply.greeting, *each.reply.messages]):
            for place, button in enumerate(buttons_of(message)):
                if id(button.source) in which:
                    live[f"{index}.{number}.{place}"] = button, which[id(button.source)]
    return live


async def _chat_page(
    request: Request, workspace: Workspace, name: str, latest: Latest, error: TurnproofError | None = None
) -> Response:
    turns = latest.chat.turns() if latest.chat else []
    listening = bool(latest.chat and latest.chat.listening)
    live = {id(button.source): key for key, (button, _) in _live_buttons(turns).items()}

    def has_live_button(message: Message) -> bool:
        return any(id(button.source) in live for button in buttons_of(message))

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
            live=live,
            has_live_button=has_live_button,
            profiles=[setup.name for setup in list_setups(workspace, "profiles")],
        )
    )


@router.get("")
async def show_chat(request: Request, workspace: CurrentWorkspace, name: str, latest: LatestChat) -> Response:
    """The chat so far. The page reloads itself while more messages may arrive."""
    return await _chat_page(request, workspace, name, latest)


def _press(chat: Chat, posted: Submission) -> Turn:
    found = _live_buttons(chat.turns()).get(posted["button"])
    if found is None:
        raise TurnproofError("That button is no longer offered, so nothing was sent.")
    button, which = found
    filled_in = {}
    for each in button.inputs:
        if (values := posted.values.get(_INPUT + each.id)) is not None:
            value = ",".join(filter(None, values))
            if value or each.default:  # an empty value clears the default
                filled_in[each.id] = value
    if missing := [each.label for each in button.inputs if each.is_missing(filled_in)]:
        raise TurnproofError(f"Nothing was sent. Fill in what the card requires: {', '.join(missing)}.")
    return Turn(press=button.title, which=which, submit=filled_in or None)


def _turn(chat: Chat, posted: Submission) -> Turn:
    if posted["button"]:
        return _press(chat, posted)
    ask = posted["ask"].replace("\r\n", "\n").strip()
    files = posted.attachments("attach")
    if len(files) > MAX_ATTACHMENTS:
        raise TurnproofError(f"A message takes at most {MAX_ATTACHMENTS} files.")
    if not (ask or files) or len(ask) > MAX_MESSAGE_CHARACTERS:
        raise TurnproofError(f"A message needs 1 to {MAX_MESSAGE_CHARACTERS:,} characters.")
    return Turn(ask=ask or None, attach=files)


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
            latest = Latest(await chats.get(workspace, chat_id), chat_id, latest.profile)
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
    """Ends the chat. The next one uses the profile that is chosen."""
    await chats.end(workspace, latest.id)
    return _remembered(redirect(url("agents", name, "chat")), name, "", posted["profile"])


@router.get("/recording")
async def recording(latest: LatestChat) -> Response:
    """The chat's traffic, without secrets."""
    return download("chat.json", [latest.required().as_recording()])
