"""A test set as the store knows it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, Self

Origin = Literal["file", "import", "edit", "generated"]
LOCAL_ID, LOCAL_NAME = "local", "You"
"""Whoever works without an account: on the command line, or in a one-person workspace."""
COMMAND_LINE = "Command line"
"""What the members of a team call them."""


@dataclass(frozen=True, slots=True)
class StoredSet:
    """One version of a stored test set, without its cases."""

    id: str
    name: str
    path: str | None
    """The file that it was run from, relative to the workspace."""
    agent: str | None
    current: int
    """The number of the set's current version."""
    number: int
    snapshot: str
    cases: int
    draft: bool
    origin: Origin
    author: str
    saved_at: datetime
    author_id: str | None = None
    """The account that saved it. Turnproof 0.1.0 recorded only the name."""

    def seen_by(self, viewer_id: str) -> Self:
        """The version as someone is shown it. On a team, a save without an account is not by "You"."""
        had_no_account = self.author_id in (LOCAL_ID, None) and self.author == LOCAL_NAME
        return replace(self, author=COMMAND_LINE) if had_no_account and viewer_id != LOCAL_ID else self
