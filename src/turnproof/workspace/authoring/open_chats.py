"""The test chats that a server holds between requests.

A chat connects once, with the settings of that moment. So each request compares them with the current ones,
and ends the chat if they differ: an address or a secret that was replaced must not be used again.
"""

import asyncio
import time
from dataclasses import dataclass, field
from secrets import token_urlsafe

from turnproof.model.errors import NotFound, TurnproofError
from turnproof.net.secrets import Secrets
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.chat import Chat
from turnproof.workspace.connections import choose_agent, named_agent, named_profile
from turnproof.workspace.workspace import Workspace

_SETTINGS_CHANGED = (
    "This chat has ended, because the settings of its agent or profile were changed. "
    "What was said can still be saved. Start a new chat to use the new settings."
)


@dataclass(slots=True)
class _OpenChat:
    chat: Chat
    profile: str | None
    settings: object = field(repr=False)
    used_at: float = field(default_factory=time.monotonic)


def _connection_settings(workspace: Workspace, agent: str, profile: str | None) -> object:
    """What a chat connects with, secrets included. None if that can no longer be read. It blocks."""
    try:
        of_agent = named_agent(workspace, agent).agent.model_dump(exclude={"description", "capabilities"})
        return of_agent, named_profile(workspace, profile, Secrets()).model_dump() if profile else None
    except TurnproofError:
        return None


class OpenChats:
    """Only whoever opened a chat can find it."""

    def __init__(self, *, idle_seconds: float = 1800, most_a_person: int = 5) -> None:
        self._idle_seconds, self._most_a_person = idle_seconds, most_a_person
        self._chats: dict[tuple[str, str], _OpenChat] = {}  # the least recently used first

    async def open(self, workspace: Workspace, agent: str | None = None, profile: str | None = None) -> str:
        """Opens a chat and returns its id. Idle chats, and the person's oldest, are closed to make room."""
        key = workspace.actor.id, token_urlsafe(12)
        name = await asyncio.to_thread(choose_agent, workspace, agent)
        # Read before connecting, so that a change in between ends the chat rather than going unseen.
        settings = await asyncio.to_thread(_connection_settings, workspace, name, profile)
        self._chats[key] = _OpenChat(await Chat.open(workspace, name, profile), profile, settings)
        theirs = [each for each in self._chats if each[0] == key[0]]
        idle_since = time.monotonic() - self._idle_seconds
        idle = [each for each, held in self._chats.items() if held.used_at < idle_since]
        await self._close({*idle, *theirs[: -self._most_a_person]} - {key})
        return key[1]

    async def get(self, workspace: Workspace, chat_id: str) -> Chat:
        """The actor's chat, if they may still talk to its agent. It ends if its settings were changed."""
        key = workspace.actor.id, chat_id
        if key not in self._chats:
            raise NotFound("This chat has ended. Start a new one.")
        held = self._chats[key] = self._chats.pop(key)
        held.used_at = time.monotonic()
        workspace.access.require(Action.RUN, held.chat.agent)
        current = await asyncio.to_thread(_connection_settings, workspace, held.chat.agent, held.profile)
        if current != held.settings:
            await held.chat.close(_SETTINGS_CHANGED)
        return held.chat

    async def end(self, workspace: Workspace, chat_id: str) -> None:
        """Closes the actor's chat, if it is open."""
        await self._close({(workspace.actor.id, chat_id)} & self._chats.keys())

    async def close(self) -> None:
        """Closes them all, as the server stops."""
        await self._close(set(self._chats))

    async def _close(self, keys: set[tuple[str, str]]) -> None:
        await asyncio.gather(*[self._chats.pop(key).chat.close() for key in keys])
