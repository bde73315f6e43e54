"""Who decides what to say next.

The case runner goes through a case's turns in order. Within each it asks the user for an action, sends it and
records the reply, until the user has nothing more to do in that turn. Pacing, retries and ending a failed
conversation are the runner's business, and grades and reports read only the record. So a user who reacts to
the agent, and needs several exchanges for one turn, is one more class, chosen in `user_for`.
"""

from typing import Protocol

from turnproof.model.conversation import Conversation
from turnproof.model.testset import Case, Turn


class User(Protocol):
    """The user's side of one conversation."""

    async def next_action(self, index: int, so_far: Conversation) -> Turn | None:
        """What to send next for the case's turn at `index`, or None once that turn is over."""


class ScriptedUser:
    """Sends each turn of a case once, as it is written."""

    def __init__(self, case: Case) -> None:
        self._script = case.script()

    async def next_action(self, index: int, so_far: Conversation) -> Turn | None:
        """The turn itself, unless it has been sent."""
        if so_far.sent and so_far.sent[-1].turn == index:
            return None
        return self._script[index]


def user_for(case: Case) -> User:
    """A new user, for one attempt at a case."""
    return ScriptedUser(case)
