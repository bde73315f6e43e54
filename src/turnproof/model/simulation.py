"""A turn in which a simulated user talks to the agent, and the record of why that user stopped."""

from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from turnproof.model.advice import advise
from turnproof.model.base import MAX_TURNS, Model, listed

SIMULATE_CHECK = "simulate"
"""The check named by the grade that says whether a simulated turn reached its end."""
MOST_FACTS = 25
"""A judge chooses among 26 options, and one of them is "none"."""


def _as_said(value: Any) -> Any:
    """Python and JSON may give a fact as a boolean."""
    return str(value).lower() if isinstance(value, bool) else value


_Words = Annotated[str, Field(max_length=10_000)]


class Simulation(Model):
    """A user who answers what the agent asks, in whatever order, until a check holds."""

    facts: dict[str, Annotated[_Words, BeforeValidator(_as_said)]] = Field(
        default_factory=dict,
        max_length=MOST_FACTS,
        description="What the user knows, by name. Each fact is said only when it is asked for.",
    )
    until: Annotated[list[str | dict[str, Any]], BeforeValidator(listed)] = Field(
        default_factory=list, description="The turn passes as soon as these checks hold on one reply."
    )
    goal: _Words | None = Field(None, description="What the user wants. It needs a judge.")
    persona: _Words | None = Field(None, description="How the user writes. It needs a judge.")
    max_turns: int = Field(
        10, ge=1, le=MAX_TURNS, description="The turn fails if the user has sent this many messages in vain."
    )

    @model_validator(mode="after")
    def _can_end(self) -> Self:
        self.goal, self.persona = (
            text if text and text.strip() else None for text in (self.goal, self.persona)
        )
        if not (self.until or self.goal):
            raise ValueError(advise("a simulated user must know when to stop. Give `until` or a `goal`"))
        for name, value in self.facts.items():
            if not (name.strip() and value.strip()):
                raise ValueError(f'the fact "{name}" needs a name and a value, as in "first day: 1 March"')
        return self

    @property
    def needs_judge(self) -> bool:
        """Whether its user cannot be played by rules and the small models."""
        return bool(self.goal or self.persona)

    @property
    def summary(self) -> str:
        """Its goal, or else its facts."""
        return self.goal or ", ".join(f"{name}: {value}" for name, value in self.facts.items())

    @property
    def end_checks(self) -> list[str | dict[str, Any]]:
        """The checks that end it: `until`, or else the judge's word that the goal was met."""
        if self.until:
            return self.until
        instructions = f"The agent has done all that this goal of the user asks for: {self.goal}"
        return [{"judge": {"instructions": instructions, "on": "conversation"}}]


class StopCause(StrEnum):
    """Why a simulated user sent no more."""

    REACHED = "reached"
    """Its end checks held."""
    OUT_OF_TURNS = "out_of_turns"
    NOTHING_ASKED = "nothing_asked"
    """The agent concluded, so there was nothing to answer."""
    LOST = "lost"
    """It could not tell what to say, which is no failure of the agent."""
    NO_JUDGE = "no_judge"
    JUDGE_FAILED = "judge_failed"


class AskedAgain(Model):
    """A fact that the user had to give twice, for no reason that the agent gave."""

    fact: str
    """Its name."""
    is_sure: bool
    """If not, the two questions may have wanted different things."""


class SimulationStop(Model):
    """How a simulated turn ended. The verdict is not stored here, so that it can be graded again."""

    cause: StopCause
    detail: str = ""
    """A sentence of ours on what it lacked. It never quotes the agent, whose words may have to be masked."""
    asked_again: AskedAgain | None = None

    @property
    def is_ours(self) -> bool:
        """Whether the cause lies on our side, so that the agent had no chance to finish."""
        return self.cause in (StopCause.LOST, StopCause.NO_JUDGE, StopCause.JUDGE_FAILED)
