"""The ways to a new test set, and the two simplest of them: from the chat, and by hand."""

import asyncio
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.model.errors import TurnproofError
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, check_name
from turnproof.model.text import count, shorten
from turnproof.web.authoring.chat import LatestChat
from turnproof.web.authoring.pages import Posted, Submission, after_saving, agent_to, page
from turnproof.workspace.access import Action
from turnproof.workspace.authoring import editing
from turnproof.workspace.authoring.chat import Chat
from turnproof.workspace.authoring.generate_set import has_judge
from turnproof.workspace.sets import list_sets
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/agents/{name:path}/sets/new")
Way = Literal["file", "generate", "chat", "hand"]


def new_set_page(
    request: Request,
    workspace: Workspace,
    name: str,
    way: Way,
    posted: Submission,
    error: TurnproofError | None = None,
    **more: Any,
) -> Response:
    """One of the ways, with what was typed in it."""
    agent = agent_to(workspace, Action.EDIT_SETS, name)
    sets = [each for each in list_sets(workspace, name) if workspace.access.may(Action.EDIT_SETS, each.agent)]
    context = {"agent": agent, "way": way, "posted": posted, "sets": sets, "preview": None}
    return page(request, workspace, f"new_{way}", error, has_judge=has_judge(workspace), **context | more)


@router.get("")
async def choose_way(
    request: Request,
    workspace: CurrentWorkspace,
    name: str,
    latest: LatestChat,
    way: Way = "file",
    target: str = "",
) -> Response:
    """The form for one way to make a set. `target` is a set to update instead of making a new one."""
    turns, posted = latest.chat.turns() if latest.chat else [], Submission({"target": [target]})
    return await asyncio.to_thread(new_set_page, request, workspace, name, way, posted, turns=turns)


@router.post("/hand")
def by_hand(request: Request, workspace: CurrentWorkspace, name: str, posted: Posted) -> Response:
    """Makes a set with a case for each line that was typed."""
    cases = [{"ask": line.strip()} for line in posted["questions"].split("\n") if line.strip()]
    try:
        stored = editing.create_set(workspace, name, {"name": posted["name"]}, cases)
    except TurnproofError as error:
        return new_set_page(request, workspace, name, "hand", posted, error)
    return after_saving(stored, posted, f"Created {stored.name}.", new=not cases and 1)


def _chat_cases(chat: Chat, posted: Submission) -> list[Case]:
    chosen = None
    if posted["form"]:
        ticked = set(posted.values.get("check", ()))
        chosen = {}
        for index, turn in enumerate(chat.turns()):
            if posted["form"] != "questions" or str(index) in posted.values.get("turn", ()):
                chosen[index] = [
                    spec for spec in turn.offered_checks if f"{index}:{check_name(spec)}" in ticked
                ]
    return (
        chat.as_questions(chosen) if posted["form"] == "questions" else [chat.as_conversation(None, chosen)]
    )


def _keep(workspace: Workspace, agent: str, posted: Submission, cases: list[Case], profile: str) -> StoredSet:
    if posted["target"]:
        stored = editing.get_set(workspace, posted["target"])
        return editing.add_cases(workspace, stored.id, cases, based_on=stored.number)[0]
    name = posted["name"].strip() or f"Chat: {shorten(cases[0].title, 60)}"
    return editing.create_set(workspace, agent, {"name": name, "profile": profile}, cases)


@router.post("/from-chat")
async def from_chat(
    request: Request, workspace: CurrentWorkspace, name: str, latest: LatestChat, posted: Posted
) -> Response:
    """Saves the chat as chosen or, with no choices, as one conversation with every check on offer."""
    try:
        await latest.required().settle()
        cases = _chat_cases(latest.required(), posted)
        stored = await asyncio.to_thread(_keep, workspace, name, posted, cases, latest.profile)
    except TurnproofError as error:
        turns = latest.chat.turns() if latest.chat else []
        return await asyncio.to_thread(
            new_set_page, request, workspace, name, "chat", posted, error, turns=turns
        )
    return after_saving(stored, posted, f"Added {count(len(cases), 'case')} from the chat.")
