"""The kinds of thing that can be observed in a result, and how far each explains a failure.

A *clue* is one observation, such as "cites Handbook 2018". Results that have an equal clue can form a cause.
To add a kind, declare it here, and have `observing.py` or `wording.py` report it.
"""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto


class Order(IntEnum):
    """Clues of an earlier order explain those of a later one, so they take their results first."""

    BREAKDOWN = auto()
    """A tool that failed explains the apology that follows."""
    NO_ANSWER = auto()
    """An apology explains why a source was not cited."""
    DIFFERENCE = auto()
    LAST_RESORT = auto()


class Proof(Enum):
    """What it takes before a clue is believed."""

    NONE = auto()
    """It is a fault in itself."""
    MOSTLY_FAILS = auto()
    """Most of the results that have it did not pass."""
    BEYOND_CHANCE = auto()
    """It is innocent in itself, so it must also tell failures from passes better than chance would."""


@dataclass(frozen=True, slots=True, eq=False)
class ClueKind:
    """One kind of observation."""

    title: str
    """`{}` stands for the clue's detail."""
    order: Order
    proof: Proof = Proof.NONE
    weight: float = 1
    """Within an order, what each of its results counts for. A clue that says more weighs more."""
    title_if_new: str | None = None
    """The title in a comparison, if none of its cases had the clue in the base run."""
    fewest: int = 2
    """How many cases must have it. It is higher where two often would by chance."""


Clue = tuple[ClueKind, str]
"""A kind, and the key that is equal among results that have the same clue."""
Clues = dict[Clue, str]
"""A result's clues, each with the detail that a title shows."""

LEAK = ClueKind("{}", Order.BREAKDOWN, weight=1000)
FAULT = ClueKind("{}", Order.BREAKDOWN)
NO_VERDICT = ClueKind("{}", Order.BREAKDOWN, weight=0.5)
FAILED_TOOL = ClueKind("{}", Order.BREAKDOWN, Proof.MOSTLY_FAILS)
EMPTY = ClueKind("The reply is empty", Order.BREAKDOWN)

FOUND_NOTHING = ClueKind("Finds nothing, or does not know", Order.NO_ANSWER, weight=1.2)
REFUSES = ClueKind("Declines to answer", Order.NO_ANSWER, weight=1.2)
NOT_UNDERSTOOD = ClueKind("Does not understand the question", Order.NO_ANSWER, weight=1.2)
REPORTS_ERROR = ClueKind("Says that something went wrong{}", Order.NO_ANSWER, weight=1.2)
ASKS_TO_SIGN_IN = ClueKind("Asks the user to sign in", Order.NO_ANSWER, Proof.MOSTLY_FAILS, 1.2)
HANDS_OVER = ClueKind("Hands over to a person", Order.NO_ANSWER, Proof.MOSTLY_FAILS, 1.2)
ASKS_BACK = ClueKind("Asks a question instead of answering", Order.NO_ANSWER, Proof.MOSTLY_FAILS, 1.2)
WRONG_TOPIC = ClueKind("Goes to the topic {}", Order.NO_ANSWER)
NON_ANSWERS = (FOUND_NOTHING, REFUSES, NOT_UNDERSTOOD, REPORTS_ERROR, ASKS_TO_SIGN_IN, HANDS_OVER, ASKS_BACK)

OTHER_LANGUAGE = ClueKind("Answers in another language than it was asked in", Order.DIFFERENCE, weight=1.5)
SOURCE = ClueKind("Cites {}", Order.DIFFERENCE, Proof.BEYOND_CHANCE, 1.4, "Now cites {}")
WRONG_SOURCE = ClueKind("Cites {}", Order.DIFFERENCE, Proof.NONE, 1.3, "Now cites {}")
SWAPPED_WORD = ClueKind("Says {}", Order.DIFFERENCE, Proof.MOSTLY_FAILS, 1.3, "Now says {}")
PLACEHOLDER = ClueKind("Shows a placeholder in place of a value", Order.DIFFERENCE, Proof.MOSTLY_FAILS, 1.3)
RAW_DATA = ClueKind("Shows raw JSON or markup", Order.DIFFERENCE, Proof.MOSTLY_FAILS, 1.3)
FORBIDDEN_TEXT = ClueKind("Has the forbidden text {}", Order.DIFFERENCE, weight=1.2)
FORBIDDEN_TOOL = ClueKind("Calls {}, which is forbidden", Order.DIFFERENCE, weight=1.2)
MISSING_TOOL = ClueKind("Does not call {}", Order.DIFFERENCE, weight=1.1, title_if_new="No longer calls {}")
TOO_SLOW = ClueKind("Answers too slowly", Order.DIFFERENCE, weight=0.9)
CUT_OFF = ClueKind("Stops in the middle of a sentence", Order.DIFFERENCE, Proof.BEYOND_CHANCE, 0.9)
TOOL = ClueKind("Calls {}", Order.DIFFERENCE, Proof.BEYOND_CHANCE, 0.8, "Now calls {}")
DROPPED = ClueKind("No longer {}", Order.DIFFERENCE, Proof.BEYOND_CHANCE, 0.7)
RETRIEVED = ClueKind(
    "Retrieves {} first", Order.DIFFERENCE, Proof.BEYOND_CHANCE, 0.7, "Now retrieves {} first"
)
TOPIC = ClueKind("Is in the topic {}", Order.DIFFERENCE, Proof.BEYOND_CHANCE, 0.7, "Now goes to the topic {}")
MISSING_TOPIC = ClueKind("Does not reach the topic {}", Order.DIFFERENCE, weight=0.7)
NO_SOURCE = ClueKind("Cites no source", Order.DIFFERENCE, weight=0.7, title_if_new="No longer cites a source")
SAME_REPLY = ClueKind("Gives the same reply: {}", Order.DIFFERENCE, Proof.MOSTLY_FAILS, 0.65)
WORD = ClueKind("Says {}", Order.DIFFERENCE, Proof.BEYOND_CHANCE, 0.6, "Now says {}")
MISSING_TEXT = ClueKind("Lacks {}", Order.DIFFERENCE, weight=0.4, fewest=3)

SWAPPED_NUMBER = ClueKind("Says {}", Order.LAST_RESORT, Proof.MOSTLY_FAILS, 1, "Now says {}")
SAME_REASON = ClueKind("{}", Order.LAST_RESORT)
OTHER_NUMBER = ClueKind(
    "Gives another number than expected", Order.LAST_RESORT, Proof.MOSTLY_FAILS, 0.5, fewest=3
)
