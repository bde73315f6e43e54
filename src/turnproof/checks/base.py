"""What a check is, and what it is given to read.

A check is a frozen settings object with one required method, `grade`. It reads a recorded conversation and
never talks to the agent, so the same check serves live runs, regrading and imported transcripts. Its other
methods tell the grader what it can say about a faulty or unfinished reply. All else that other code needs to
know is in its `CheckTraits`, so a new check is one class and one entry point in pyproject.toml.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import ConfigDict, Field

from turnproof.model.attachments import Attachment
from turnproof.model.base import Model
from turnproof.model.conversation import Cause, Message, Reply
from turnproof.model.grades import Status, Verdict
from turnproof.model.plugins import FormHints
from turnproof.model.reading.messages import Reading
from turnproof.model.testset import Rubric, Turn
from turnproof.model.text import count

if TYPE_CHECKING:
    from turnproof.judges.judges import Judges

Scope = Literal["conversation", "each turn", "each expected"]
Sought = Literal["presence", "absence", "both"]
KitPosition = Annotated[str, Field(pattern=r"^\d{1,3} counting the greeting$")]


class Gap(Enum):
    """A way in which a turn that has no fault can still lack a whole answer."""

    EMPTY = auto()
    """The reply has nothing in it. A check that reads it can fail, but never pass."""
    TOOL_CALL = auto()
    """The turn ended at a tool call."""
    EXPECTED_CALL = auto()
    """The turn ended at a tool call, and another check tests the call, so the call is the answer."""
    DOUBT = auto()
    """The channel cannot be sure that the reply is whole."""


@dataclass(frozen=True, slots=True)
class Grading:
    """What checks can draw on, besides the conversation."""

    judges: Judges
    rubrics: Mapping[str, Rubric] = field(default_factory=dict)
    awaited: frozenset[str] = frozenset()
    """The kinds of evidence, named as `Evidence` names them, that may still arrive."""
    text_of_file: Callable[[Attachment], str | None] = lambda _file: None
    """The text in an attached file, or None if it cannot be read, as a photo cannot. It blocks."""


@dataclass(slots=True)
class Subject:
    """What a check reads: one turn or the whole conversation, with the replies.

    Attributes:
        turns: What the user did.
        replies: The reply to each of those turns.
        grading: The run's judges and rubrics.

    Example:
        >>> def grade(self, subject: turnproof.Subject) -> turnproof.Verdict:
        ...     is_echo = subject.text == subject.question
        ...     return turnproof.Verdict.of(not is_echo, f"The reply is {subject.text!r}.")
    """

    turns: Sequence[Turn]
    replies: Sequence[Reply]
    grading: Grading
    earlier: Sequence[tuple[Turn, Reply]] = ()
    """What was said before, as context for a judge."""
    _reading: Reading | None = field(default=None, init=False, repr=False)

    @property
    def question(self) -> str:
        """What the user said."""
        return "\n\n".join(turn.said for turn in self.turns)

    @property
    def expected(self) -> str | None:
        """The expected response, where this is one turn and it has one."""
        expected = self.turns[0].expected if len(self.turns) == 1 else None
        return expected if expected and not expected.isspace() else None

    @property
    def text(self) -> str:
        """The Markdown of the messages and their cards, without reasoning and citation marks."""
        return self.reading.written

    @property
    def reading(self) -> Reading:
        """The messages as written, as shown and as sent."""
        if self._reading is None:
            cited = [citation for reply in self.replies for citation in reply.evidence.citations or ()]
            sources = [name for citation in cited for name in (citation.title, citation.url) if name]
            self._reading = Reading(self.messages, sources)
        return self._reading

    @property
    def messages(self) -> list[Message]:
        """Every message, in order."""
        return [message for reply in self.replies for message in reply.messages]


class WantedSource(NamedTuple):
    """A source that an answer should come from, and how high a search should rank it."""

    name: str
    top: int | None = None


class Undecidable(Exception):
    """Ends a check early with its verdict."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.verdict = Verdict.explained(status, reason)


class CheckGroup(Enum):
    """The headings under which the browser offers checks, in order."""

    MEANING = "What the reply means"
    JUDGED = "Decided by the judge"
    WANTED_WORDS = "Words in the reply"
    FORBIDDEN_WORDS = "Words not in the reply"
    ACTIONS = "What the agent does"
    PLUGINS = "From plugins"


ReplyPart = Literal[
    "messages", "greeting", "unplaced", "events", "citations", "cited_knowledge_sources", "retrieved",
    "topics", "intent_candidates", "call names", "call arguments",
]  # fmt: skip


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckTraits:
    """What the rest of the product needs to know about a check. Each default is safe for any check."""

    group: CheckGroup | None = CheckGroup.PLUGINS
    """Where the browser offers it. With None it is not offered."""
    studio_name: str | None = None
    """Its name in Copilot Studio or the Kit."""
    form: FormHints = field(default_factory=FormHints)
    needs_judge: bool = False
    """Whether it cannot be graded by the local models."""
    reads: tuple[ReplyPart, ...] | None = None
    """The parts of a reply that its verdict depends on. None stands for all, in earlier turns too.

    When a stored reply is graded again, a masked secret in one of these parts makes the verdict `unknown`.
    """
    verdict_when_found: Status | None = None
    """For a plain search: the verdict that finding its text gives, whatever else the reply holds."""
    forbids_text: bool = False
    """Whether it fails on a text that it finds, even in an unfinished turn."""
    may_read_expected: bool = True
    """Whether it can use the expected response even where its `scope` is not "each expected"."""
    compares_whole_reply: Literal["exactly", "by meaning"] | None = None
    """How it compares the whole reply with a text, if it does. Reports then show the two side by side."""
    defers_to_studio: bool = False
    """Whether Studio's imported verdict stays, even an invalid one, when this check cannot decide."""


class Check(Model, ABC):
    """A check on a reply. Its fields are its options in a test set, and it must define `grade`.

    Register it with the `check` decorator, or under the entry-point group `turnproof.checks`.

    Example:
        >>> class AtMostWords(turnproof.Check):
        ...     main = "words"
        ...     words: int
        ...
        ...     def grade(self, subject):
        ...         used = len(subject.text.split())
        ...         return turnproof.Verdict.of(used <= self.words, f"The reply has {used} words.")
    """

    model_config = ConfigDict(frozen=True)

    main: ClassVar[str | None] = None
    """The option that `name: value` sets."""
    on_content: ClassVar[bool] = True
    """Whether it tests what the reply says. A case with no such check gets a default one."""
    traits: ClassVar[CheckTraits] = CheckTraits()
    """These are not inherited, because a subclass may read more of a reply than its parent does."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "traits" not in vars(cls):
            cls.traits = Check.traits

    @abstractmethod
    def grade(self, subject: Subject) -> Verdict | Awaitable[Verdict]:
        """Returns the verdict on the subject. It may be `async`."""

    async def prepare(self, grading: Grading, turns: Sequence[Turn]) -> None:
        """Fetches or verifies what it needs to grade these turns, before the agent is called."""

    def scope(self) -> Scope:
        """What it reads when it is the check of a case or a set."""
        return "conversation"

    def reads_fault(self, cause: Cause) -> bool:
        """Whether it can judge a turn that ended in this way. For other checks the turn is an error."""
        return False

    def reads_gap(self, gap: Gap) -> bool:
        """Whether it can judge a turn that is unfinished in this way."""
        return False

    def looks_for(self) -> Sought:
        """What it needs in order to pass, which decides what it can say of a part of a conversation.

        With "presence" it passes on something that it found, so a pass stands. With "absence" it fails on
        something that it found, so a failure stands. With "both" it needs the whole conversation.
        """
        return "both"

    def found_forbidden(self, failure: Verdict) -> bool:
        """Whether it may have failed on something that the agent must never do. No retry forgives that."""
        return self.traits.forbids_text

    def why_ungradable(self, rubrics: Collection[str]) -> str | None:
        """Why it cannot be graded whatever the agent replies, given the names of the rubrics that exist."""
        return None

    def wanted_sources(self) -> list[WantedSource]:
        """The sources that it wants. The reason of a failed answer says whether they were retrieved."""
        return []

    def label(self) -> str | None:
        """The user's own name for it, under which it is counted."""
        return None

    @classmethod
    def options_from(cls, value: Any) -> dict[str, Any]:
        """Turns the value in `name: value` into the check's options."""
        if isinstance(value, dict):
            return value
        if cls.main is None:
            raise ValueError(f"it takes no value, only options: {', '.join(cls.model_fields) or 'none'}")
        return {cls.main: value}


def sought(*, wants: object, forbids: object) -> Sought:
    """What a check looks for, given its options that want something and those that forbid something."""
    if not forbids:
        return "presence"
    return "both" if wants else "absence"


class MessageCheck(Check):
    """A check that reads all the messages, or the one that `message` picks."""

    message: Annotated[int, Field(ge=0)] | Literal["last", "any"] | KitPosition | None = Field(
        None,
        description="Read one message only: its number from 0, last, any (each on its own), "
        'or "2 counting the greeting", as the Kit numbers them.',
    )

    def groups(self, subject: Subject) -> list[list[Message]]:
        """The groups of messages to read. What is looked for may be in any one group."""
        messages = subject.messages
        if self.message is None or (self.message == "any" and not messages):
            return [messages]
        if self.message == "any":
            return [[message] for message in messages]
        if isinstance(self.message, str) and self.message != "last":
            messages = [*subject.replies[0].greeting, *messages]
        index = len(messages) - 1 if self.message == "last" else int(str(self.message).split()[0])
        if not 0 <= index < len(messages):
            sent = count(len(messages), "message")
            raise Undecidable(
                Status.FAILED, f"There is no message {self.message} (from 0): the agent sent {sent}."
            )
        return [[messages[index]]]

    def readings(self, subject: Subject, *, to_forbid: bool = False) -> list[Reading]:
        """A `Reading` of each group. A forbidden text is also looked for across the messages."""
        if self.message is None:
            return [subject.reading]
        readings = [Reading(group) for group in self.groups(subject)]
        return [*readings, subject.reading] if to_forbid and self.message == "any" else readings
