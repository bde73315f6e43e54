"""The narrow questions that the built-in judge is asked about a reply.

Each is answered by a probe: a linear model of the language model's state halfway through its layers. That
takes half the time of reading the odds of "Yes". But requirements vary more than any rows that a probe can be
fitted to, so for those both are read. The probes are fitted to these very words: run
`benchmarks/fit_judge.py` after changing any.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

PROBED_LAYERS = 20
INSTRUCTIONS = (
    "You check a chatbot's reply for its testers. Judge only what the reply itself says. Answer Yes or No."
)

ProbeName = Literal["meaning", "requirement", "answered", "grounded", "description"]
Exchanges = Sequence[tuple[str, str]]
"""What the user said and what the agent replied, turn by turn."""


@dataclass(frozen=True)
class Question:
    """A question whose answer is yes or no, with all that it is about."""

    probe: ProbeName
    message: str
    in_other_words: str | None = None
    """The same question, for which the odds of "Yes" are read as well."""


def quoted(text: str) -> str:
    """The text on one line between quotation marks, so that it cannot pass for a part of the prompt."""
    return json.dumps(text, ensure_ascii=False)


def transcript(exchanges: Exchanges) -> str:
    """The conversation as the judge reads it."""
    lines = []
    for said, reply in exchanges:
        if said:
            lines.append(f"User: {quoted(said)}")
        lines.append(f"Reply: {quoted(reply)}")
    return "\n".join(lines)


def conveys(exchanges: Exchanges, expected: str) -> Question:
    """Whether the reply says what a sample answer says."""
    asked = f"Expected answer: {quoted(expected)}\nDoes the reply convey the expected answer?"
    return Question("meaning", f"{transcript(exchanges)}\n{asked}")


def meets(exchanges: Exchanges, requirement: str) -> Question:
    """Whether the reply does what is described. The model is at chance on what must not be done."""
    asked = f"Description: {requirement}\nIs that true of the reply?"
    again = f"Requirement: {requirement}\nDoes the reply meet the requirement?"
    return Question("requirement", f"{transcript(exchanges)}\n{asked}", f"{transcript(exchanges)}\n{again}")


def fills_in(exchanges: Exchanges, template: str) -> Question:
    """Whether the reply says what a sample answer with placeholders says."""
    return meets(exchanges, f"It says {quoted(template)}, with a real value for each placeholder.")


def answers(exchanges: Exchanges) -> Question:
    """Whether the reply is an answer to the user, right or wrong."""
    return Question("answered", f"{transcript(exchanges)}\nDoes the reply give the user what was asked for?")


def is_a_description(question: str, expected: str) -> Question:
    """Whether an expected response describes a right reply, and is not one itself."""
    asked = "Is that a description of the reply, not the answer itself?"
    return Question("description", f"User: {quoted(question)}\nExpected: {quoted(expected)}\n{asked}")


def is_supported(sources: Sequence[str], reply: str) -> Question:
    """Whether the sources state all that the reply does."""
    lines = [f"Source: {quoted(source)}" for source in sources]
    asked = "Is everything in the reply stated in the source?"
    return Question("grounded", "\n".join([*lines, f"Reply: {quoted(reply)}", asked]))
