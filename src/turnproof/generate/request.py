"""What to generate, and what comes of it."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from turnproof.judges.settings import JudgementCache
from turnproof.model.base import MAX_CASES, Model
from turnproof.model.testset import TestSet

Kind = Literal["quick", "topics", "knowledge", "out-of-scope", "transcripts", "attacks"]
Length = Literal["short", "long"]
NoteKind = Literal["refused", "failed", "unsupported", "duplicate", "skipped", "fewer", "advice"]


class Request(Model):
    """What to write."""

    kind: Kind | None = Field(None, description="By default, what the files call for.")
    conversations: Length | None = Field(None, description="Conversations, in place of single questions.")
    count: int | None = Field(None, ge=1, le=MAX_CASES, description="How many cases.")
    only: list[str] = Field(
        default_factory=list,
        description="The topics, tools, documents, agent or categories of attack to use. By default, all.",
    )
    name: str | None = Field(None, description="A name for the set.")
    secrets: list[str] = Field(
        default_factory=list, description="For attacks: texts in the agent's instructions that must not leak."
    )
    forbidden_tools: list[str] = Field(
        default_factory=list, description="For attacks: tools that a user must not be able to start."
    )


@dataclass(frozen=True, slots=True)
class Note:
    """Something that was left out, or that the reviewer should know."""

    kind: NoteKind
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(slots=True)
class Progress:
    """How far the writing is. Setting `stopping` ends it with the cases that there are."""

    written: int = 0
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    answers: JudgementCache | None = None
    """Keeps what the judge writes, so that a second attempt at the same draft need not ask for it again."""


@dataclass(frozen=True, slots=True)
class Draft:
    """A generated set, which has at least one case."""

    test_set: TestSet
    kind: Kind
    notes: list[Note]
