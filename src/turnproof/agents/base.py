"""The interface that every kind of agent implements, and the kinds by name.

An `Agent` is a settings object. Its `connect` is called once a run, and returns a function that opens a
`Session` for each conversation. A session sends turns and records replies; it never grades them. All that
other code needs to know about a kind is in its `AgentTraits`, so a new kind is one module and one entry point
in pyproject.toml.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol

from pydantic import Field

from turnproof.model.base import Model, Texts
from turnproof.model.conversation import CallError, Cause, Reply
from turnproof.model.plugins import FormHints, Registry
from turnproof.model.rate import Rate
from turnproof.model.testset import Turn
from turnproof.model.text import quote
from turnproof.model.usage import Prices
from turnproof.net.http import Http
from turnproof.net.secrets import Secrets
from turnproof.turns.actions import Feature


@dataclass(frozen=True, slots=True)
class Context:
    """What `Agent.connect` is given. It lasts for the whole run.

    Attributes:
        name: The agent's name.
        http: The client for its calls. It applies the proxy, the allowed hosts and the limit on size.

    Example:
        >>> async def fetch_answer(context: turnproof.Context, question: str):
        ...     return await context.http.call("POST", "https://example.com/chat", json={"ask": question})
    """

    name: str
    http: Http
    secrets: Secrets
    """Add any token that lasts the run, and it is masked in all that is stored."""
    folder: Path
    """Where relative paths in the settings start."""
    token: Callable[[str | None], Awaitable[str]] | None = None
    """Where a profile was chosen: its current access token for a scope, or for its own scope given None."""


class SendGate(Protocol):
    """Applies the run's rate limit and concurrency to one conversation. The runner paces each turn itself."""

    async def pace(self) -> None:
        """Waits until the rate limit allows one more message within the turn, such as a consent."""

    def release(self) -> None:
        """Frees this conversation's slot while it only listens, so that another can start."""


class Session(ABC):
    """One conversation with an agent. A subclass must define `send`.

    The other methods are for channels on which a message can arrive after the reply seemed whole.

    Example:
        >>> class ParrotSession(turnproof.Session):
        ...     async def send(self, turn):
        ...         return turnproof.Reply(messages=[turnproof.Message(text=turn.said)])
    """

    id: str | None = None
    hears_late = False
    """Whether a reply can grow after it has settled. A run then calls `look_again` before it ends."""

    @abstractmethod
    async def send(self, turn: Turn) -> Reply:
        """Sends a turn, after its variables and greeting, and records what comes back.

        A press has already become an ask or a submit, unless its button is to come from the turn's greeting.
        A failure is either a `CallError` or a reply with a fault. After `UNREACHABLE` or `THROTTLED` the
        same turn is sent again, so those two causes promise that it was not delivered.
        """

    @property
    def settled(self) -> bool:
        """Whether the replies so far are known to be whole."""
        return True

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether the replies may stand if `look_again` is never called."""
        return not self.hears_late

    def so_far(self) -> Sequence[Reply]:
        """The replies as they stand now, including the one under way. It does not wait."""
        return ()

    async def settle(self) -> None:  # noqa: B027
        """Listens until the replies are known to be whole, and updates them in place."""

    async def close(self) -> None:  # noqa: B027
        """Releases the conversation's resources, such as a socket."""

    async def stay_reachable(self, on_look: Callable[[bool], Awaitable[object]]) -> None:  # noqa: B027
        """After `close`, keeps `look_again` possible until it is cancelled, as by renewing a token.

        It may take a look of its own meanwhile, and then tells `on_look` whether that found something.
        """

    async def look_again(self, give_up: float) -> bool:
        """After `close`, asks whether more has come, and says so. `settle` then amends the replies.

        It sends nothing. An outage is waited out until `give_up`, a time of the monotonic clock.
        """
        return False


Opener = Callable[[SendGate], Session]


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentTraits:
    """What the rest of the product needs to know about a kind of agent. Each default is safe for any kind."""

    title: str | None = None
    """What the browser calls it. By default, its name."""
    icon: str = "plug"
    position: int = 100
    """Its place in the browser's list of kinds, from the lowest."""
    form: FormHints = field(default_factory=FormHints)
    addresses: tuple[str, ...] = ("url", "base_url", "token_endpoint", "connection_string", "host")
    """The attributes that hold the addresses it calls. A profile's `lend_to` is compared with these."""
    not_addresses: tuple[str, ...] = ()
    """Its own settings that have no say in where its secrets are sent.

    Whoever changes any other setting in the browser must type the secrets again. So a setting that is
    missing here cannot be used to send a stored secret elsewhere.
    """
    signs_in: bool = False
    """Whether it can have a sign-in of its own (`Agent.own_profile`), which its page then shows."""
    greets: bool = False
    """Whether the chat page offers to start with its greeting."""
    has_draft: bool = False
    """Whether its page offers Copilot Studio's evaluation of the draft."""
    suggested_name: str | None = None
    sample_questions: tuple[str, ...] = ()
    """What an empty chat page offers to ask."""
    has_sample_set: bool = False
    """Whether the demo's test set fits it."""


class Agent(Model, ABC):
    """A kind of agent. Its fields are its settings in turnproof.yaml, and it must define `connect`.

    Pass an instance to `run`, or register the class under the entry-point group `turnproof.agents`.

    Example:
        >>> class Parrot(turnproof.Agent):
        ...     prefix: str = ""
        ...
        ...     async def connect(self, context):
        ...         return lambda gate: ParrotSession(self.prefix)
        >>> Parrot(prefix="You said: ", timeout=30).timeout
        30.0
    """

    traits: ClassVar[AgentTraits] = AgentTraits()
    """These are not inherited, because they describe one kind."""
    safe_to_enter: ClassVar[bool] = False
    """Whether it may be set up in the browser or through the API: no setting can run code or read a file.

    This is not inherited either, because a subclass may add such a setting.
    """
    listens: ClassVar[bool] = False
    """Whether its conversations stay open for late messages, so that many more are open than speak."""

    timeout: float = Field(120, gt=0, description="Seconds to wait for a turn.")
    rate: Rate = Field(default_factory=list, description="Such as 50/minute, a list of such limits, or none.")
    concurrency: int = Field(8, ge=1, le=1000, description="How many conversations speak at once.")
    safe_to_repeat: bool = Field(False, description="Whether a conversation may be run again unasked.")
    prices: Prices | None = Field(None, description="What a million tokens cost, to work out a reply's cost.")
    description: str | None = Field(None, description="What the agent is for, to generate test sets from.")
    instructions: str | None = Field(None, description="Its instructions, to generate test sets from.")
    capabilities: Texts = Field(
        default_factory=list, description="What it can do, to generate test sets from."
    )

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "traits" not in vars(cls):
            cls.traits = Agent.traits
        if "safe_to_enter" not in vars(cls):
            cls.safe_to_enter = False

    @abstractmethod
    async def connect(self, context: Context) -> Opener:
        """Does the work that is needed once a run, and returns a function that opens a `Session`."""

    def features(self) -> set[Feature]:
        """What it supports besides questions. A set that needs more is refused before the run."""
        return set()

    def own_profile(self) -> dict[str, Any] | None:
        """The settings of the profile that it signs in with when none is chosen."""
        return None

    def priced(self, reply: Reply) -> Reply:
        """The same reply, now with the cost of its tokens if the agent has prices."""
        if self.prices:
            reply.figures = self.prices.applied_to(reply.figures)
        return reply

    def seconds_for(self, turn: Turn) -> float:
        """The time-out of a turn."""
        return max(self.timeout, turn.wait or 0)


def cannot_send(turn: Turn) -> CallError:
    """The error for an action that a kind of agent has no way to deliver."""
    return CallError(Cause.CHANNEL, f"This kind of agent cannot be sent {quote(turn.said)}.")


AGENT_KINDS = Registry[Agent]("turnproof.agents", "kind of agent")


def traits_of_kind(name: object) -> AgentTraits:
    """The traits of the kind that some settings name. An unknown or missing kind gets the defaults."""
    return (AGENT_KINDS.get(str(name)) or Agent).traits
