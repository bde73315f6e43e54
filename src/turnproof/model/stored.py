"""A test set as the store knows it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Origin = Literal["file", "import", "edit", "generated"]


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
