"""Noticing that the agent asks again for a fact that it was given.

An agent that forgets an answer fails, even if it gets there in the end. But it may have cause to ask again,
and two questions that got the same fact may have wanted different things. That would be our mistake, so the
agent is blamed only where both plainly ask for the fact.
"""

import re
from dataclasses import dataclass

from turnproof.judges.local.terms import fold
from turnproof.model.simulation import AskedAgain
from turnproof.workspace.running.simulation.facts import Fact, ask_the_same

_REFUSES_A_VALUE = re.compile(
    r"\b(?:invalid|unavailable|full|fully booked|must be|too \w+|in the past|expired|(?:wrong|in the) format"
    r"|(?:not|\w+n't) (?:\w+ ){0,3}"
    r"(?:valid|available|possible|allowed|accept|find|found|match|recogni[sz]ed?))\b(?! name)"
)
_DID_NOT_UNDERSTAND = re.compile(r"\b(?:not|\w+n't) (?:\w+ )?(?:understand|catch|get|read)\b")
_WANTS_IT_TWICE = re.compile(
    r"\b(?:confirm\w*|verif\w+|double-check|re-?enter|re-?type|(?:enter|type) .{1,40} again"
    r"|another|other|different|second|third|the next)\b"
)


@dataclass(frozen=True, slots=True)
class FactQuestion:
    """A request or a card's label, and the fact that answers it."""

    text: str
    fact: Fact


class RepeatedQuestions:
    """Which questions one simulated user has answered."""

    def __init__(self) -> None:
        self._answered: dict[Fact, list[str]] = {}
        self._last: list[Fact] = []
        self.found: AskedAgain | None = None
        """The first fact that was surely asked for again, or else the first that may have been."""

    def note(self, reply: str, questions: list[FactQuestion]) -> None:
        """Takes in the questions of a reply that are being answered."""
        reply = fold(reply).replace("’", "'")
        is_misheard = _DID_NOT_UNDERSTAND.search(reply) and any(each.fact in self._last for each in questions)
        has_reason = is_misheard or _REFUSES_A_VALUE.search(reply)
        for each in questions:
            earlier = self._answered.setdefault(each.fact, [])
            if earlier and not (has_reason or _WANTS_IT_TWICE.search(fold(each.text))):
                is_sure = any(ask_the_same(before, each.text, each.fact) for before in earlier)
                if self.found is None or (is_sure and not self.found.is_sure):
                    self.found = AskedAgain(fact=each.fact.name, is_sure=is_sure)
            earlier.append(each.text)
        self._last = [each.fact for each in questions]

    def start_over(self) -> None:
        """After the user has disagreed or changed course, the agent may ask for everything again."""
        self._answered.clear()
