"""Who decides what to say next.

The case runner goes through a case's turns in order. Within each it asks the user for an action, sends it and
records the reply, until the user has nothing more to do in that turn. Pacing, retries and ending a failed
conversation are the runner's business, and grades and reports read only the record. So a user who reacts to
the agent, and needs several exchanges for one turn, is one more class, as the one in
`workspace/running/simulation/` is.
"""

from typing import Protocol

from turnproof.model.conversation import Conversation
from turnproof.model.testset import Case, Turn


class User(Protocol):
    """The user's side of one conversation."""

    async def next_action(self, index: int, so_far: Conversation) -> Turn | None:
        """What to send next for the case's turn at `index`, or None once that turn is over."""


class CannotGoOn(Exception):
    """The conversation ends here: a value was not captured, or a simulated user is lost."""


def with_captured(case: Case, index: int, turn: Turn, so_far: Conversation) -> Turn:
    """A turn of the case, with the captured values in what it sends. Raises `CannotGoOn`."""
    from turnproof.model.placeholders import GRADING_FIELDS, filled_turn, names_sent

    values = case.late_values | so_far.usable_values(case.turns, before=index)
    if not values.keys() >= names_sent(turn) & case.captured_names:
        raise CannotGoOn
    fields = filled_turn(
        turn.model_dump(exclude_defaults=True, exclude=GRADING_FIELDS | {"attach"}), values, ()
    )
    try:
        return Turn.model_validate(turn.__dict__ | fields)
    except ValueError:  # such as a message that has grown past the limit
        raise CannotGoOn from None


class ScriptedUser:
    """Sends each turn of a case once, as it is written but for what was captured."""

    def __init__(self, case: Case) -> None:
        self._case, self._script = case, case.script()
        self._captures = any(turn.capture for turn in case.turns)

    async def next_action(self, index: int, so_far: Conversation) -> Turn | None:
        """The turn itself, unless it has been sent."""
        if so_far.sent and so_far.sent[-1].turn == index:
            return None
        turn = self._script[index]
        return with_captured(self._case, index, turn, so_far) if self._captures else turn
