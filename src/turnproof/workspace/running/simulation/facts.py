"""Which facts a question asks for, told by its words.

A fact and a question are each described by the *kind* of value (a date, a place, a count), the *side* of a
span or journey (its start or its end), and their other words. "Where are you leaving from?" and `origin city`
share no word, but both are a place at the start. A wrong fact would make a sound agent fail, so a question
that fits two facts equally, or is about something that no fact names, gets none.

The kinds and sides are English. In another language a question must use the words of the fact's name.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from typing import Self

from turnproof.judges.local.terms import fold, keys
from turnproof.workspace.running.simulation import values
from turnproof.workspace.running.simulation.requests import has_question_word, is_yes_or_no, requests_in


def _patterns(**alternatives: str) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(rf"\b(?:{pattern})\b") for name, pattern in alternatives.items()}


# In this order, and each takes its words away, so that "how many days" is not also a count or a date.
_KINDS = _patterns(
    email=r"e-?mail(?: address)?",
    phone=r"(?:tele)?phone(?: number)?|mobile(?: number)?",
    duration=r"how long|(?:how many|number of)(?: \w+)? (?:days|nights|weeks|hours|months)"
    r"|length|duration|how much (?:time|leave)|days|nights",
    count=r"how many|(?:number|amount) of|quantity|party size|^number",
    amount=r"how much|amount|sum|budget",
    time=r"time(?! off)|hour|o'clock",
    date=r"date|day",
    when=r"when|how soon",
    place=r"where|whereabouts|city|town|location|located|area|place|airport|address"
    r"|destination|origin",
    person=r"who|whom|person|colleague",
    type=r"kind|type|sort|category|variety",
    reason=r"why|reason|purpose",
)
_SIDES = _patterns(
    end=r"return\w*|back|until|till|last|end|ends|ending|finish\w*|drop\w*"
    r"|check\w*[ -]?out|destination|arriv\w*|to(?=\W*$)|to (?:what|which)"
    r"|^to(?= (?:location|city|place|date|station|airport|address))",
    start=r"from|origin|depart\w*|leaving|(?:to|you) leave|start\w*|begin\w*|first|commenc\w*|pick\w*"
    r"|check\w*[ -]?in|outbound",
)
_GOING = re.compile(r"\b(?:go|going|head\w+|travel\w*|fly\w*)\b")
_SYNONYMS = _patterns(
    people=r"people|persons?|seats?|tickets?|passengers?|travell?ers?|guests?"
    r"|riders?|attendees?|party|of you",
    bedroom=r"bed ?rooms?|beds?",
    bathroom=r"bath ?rooms?|baths?",
    deputy=r"stand(?:s|ing)?[ -]?in|cover\w*|deput\w+|substitut\w+|replac\w+|back-?up|delegate"
    r"|(?:fill|step)\w* in|tak\w+ over|look\w* after|hand\w* ?over",
    recipient=r"recipient|receiv\w+|payee|beneficiary",
    manager=r"manager|supervisor|boss|approv\w+",
    food=r"food|cuisine",
    identifier=r"id|identifier|(?<=\w )(?:number|no)(?! of)|code",
)
_SENDING = re.compile(r"\b(?:send|sent|transfer\w*|pay|paid)\b")
_WHILE_AWAY = re.compile(
    r"\byour (?:work|job|duties|tasks|absence)\b|\bwhile you(?:'re| are) (?:away|out|off)"
)
_PLAIN_WORDS = keys(
    "name number preferred desired total exact full planned intended requested please like want need "
    "working business calendar leave trip stay booking request visit "
    "appointment reservation absence holiday vacation off away"
)
"""Words that do not say which of several values is meant."""
_PLAIN_VERBS = keys(
    "go going gone come coming fly flying travel travelling traveling plan planning take suit"
)
"""Verbs that a question may have without being about something else."""
_NAMED_THING = re.compile(
    r"\b(?:(?:what|who|when|where)(?:'s| is| are) (?:your|the)|(?:me|enter|provide|need|have|share) your"
    r"|^your|how many|(?:date|day|time|place|city) of)"
    r"((?: (?!(?:you|do|does|will|would|should|are|is|to|for|that|in|on|of"
    r"|can|shall|must|please)\b)[\w'-]+){1,3})"
)
_PAST = re.compile(
    r"\b(?:did you|were you (?!\w+ing|interested)|so far|already|remaining|have left|born|birth\w*"
    r"|many of (?:them|these|those) are)\b"
)
_CLAUSE_BREAK = re.compile(r"[,;]| and (?=\w)| as well as ")
_AN_EXAMPLE = re.compile(r"\([^()]*\)|\b(?:for example|for instance|such as|e\.g\.).*")
_DEFINITE = ("place", "date", "time", "when")
_COMPATIBLE = {"when": ("date", "time"), "count": ("count", "duration"), "duration": ("duration",)}


@dataclass(frozen=True, slots=True)
class _Description:
    """What a fact's name, or a part of a question, speaks of."""

    kinds: tuple[str, ...]
    sides: frozenset[str]
    words: frozenset[str]

    @classmethod
    def of(cls, text: str) -> Self:
        sides = frozenset(side for side, pattern in _SIDES.items() if pattern.search(text))
        words = {name for name, pattern in _SYNONYMS.items() if pattern.search(text)}
        kinds = []
        rest = text
        for kind, pattern in _KINDS.items():
            rest, found = pattern.subn(" ", rest)
            if found:
                kinds.append(kind)
        for pattern in (*_SYNONYMS.values(), *_SIDES.values()):
            rest = pattern.sub(" ", rest)
        return cls(tuple(kinds), sides, frozenset(words | keys(rest)))


def spaced(name: str) -> str:
    """A name such as `firstDay` or `first_day` as words, in lower case."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name)).strip()


@dataclass(frozen=True, slots=True)
class Fact:
    """Something that the user knows."""

    name: str
    value: str
    kind: str | None
    side: str | None
    words: frozenset[str]

    @classmethod
    def of(cls, name: str, value: str) -> Self:
        """Its kind is taken from its name, or else from its value."""
        about = _Description.of(spaced(name))
        kind = next(iter(about.kinds), None)
        if kind in (None, "when") or fold(value) in values.YES | values.NO:
            kind = _kind_of_value(value, about.words)
        return cls(name, value, kind, min(about.sides, default=None), about.words)

    @property
    def own_words(self) -> frozenset[str]:
        """The words of its name that tell it from other things of its kind."""
        return self.words - _PLAIN_WORDS

    @property
    def is_distinctive(self) -> bool:
        """Whether its value alone shows which fact it is. "Yes" or "3" could answer many questions."""
        return self.kind not in ("yes or no", "count", "duration", "amount")

    def is_named_in(self, text: str) -> bool:
        """Whether a text has its whole name."""
        return values.holds(spaced(text).replace("-", " "), spaced(self.name).replace("-", " "))

    def is_mentioned_in(self, text: str) -> bool:
        """Whether a text has its name, one of its own words, or a synonym."""
        return self.is_named_in(text) or not self.own_words.isdisjoint(_Description.of(fold(text)).words)


def _kind_of_value(value: str, words: frozenset[str]) -> str | None:
    if fold(value) in values.YES | values.NO:
        return "yes or no"
    if "identifier" in words:
        return None
    if values.is_date(value):
        return "date"
    if values.figures_in(value, "time"):
        return "time"
    if len(value.split()) == 1 and value.isalnum() and values.figures_in(value, "number"):
        return "count"
    return "person" if words & {"deputy", "recipient", "manager"} and value.istitle() else None


def facts_from(given: Mapping[str, str]) -> list[Fact]:
    """The facts of a turn."""
    return [Fact.of(name, value) for name, value in given.items()]


def asked_for(requests: Sequence[str], facts: Sequence[Fact]) -> list[Fact]:
    """The facts that these sentences ask for, in that order."""
    found: list[Fact] = []
    for request in requests:
        text = _AN_EXAMPLE.sub("", fold(request))
        if is_yes_or_no(request):
            found += _answering_yes_or_no(text, facts)
            continue
        clauses = [clause.strip() for clause in _CLAUSE_BREAK.split(text)]
        if has_question_word(text):  # "During those days, who will cover?" asks only for a person
            clauses = list(
                dropwhile(lambda each: not (has_question_word(each) or requests_in(each)), clauses)
            )
        for clause in clauses:
            is_open = has_question_word(clause)
            found += [
                fact for fact in _asked_in(clause, facts) if is_open or not values.holds(clause, fact.value)
            ]
    return list(dict.fromkeys(found))


def could_answer(fact: Fact, question: str) -> bool:
    """Whether nothing in a question's words rules the fact out, so that a model may be asked."""
    text = fold(question)
    asked = _Description.of(text)
    if _PAST.search(text) or (asked.sides and fact.side not in asked.sides):
        return False
    if (named := _NAMED_THING.search(text)) and _Description.of(named[1]).words - _PLAIN_WORDS:
        return fact.kind is None
    kinds = {each for kind in asked.kinds for each in _COMPATIBLE.get(kind, (kind,))}
    return fact.kind is None or fact.kind in kinds


def ask_the_same(first: str, second: str, fact: Fact) -> bool:
    """Whether two questions that got a fact surely want the same thing.

    "How many guests?" and "How many are children?" do not, nor do "From which city?" and "To which city?".
    """
    texts = fold(first), fold(second)
    if texts[0] == texts[1]:
        return True
    one, other = map(_Description.of, texts)
    if one.sides and other.sides and one.sides.isdisjoint(other.sides):
        return False
    return all(
        fact.is_mentioned_in(text)
        or fact.side in about.sides
        or (about.kinds and about.words <= _PLAIN_WORDS | _PLAIN_VERBS | fact.words)
        or ("deputy" in fact.words and _WHILE_AWAY.search(text))
        for text, about in zip(texts, (one, other), strict=True)
    )


def _answering_yes_or_no(question: str, facts: Sequence[Fact]) -> list[Fact]:
    """A fact that is itself a yes or a no, or that is one of the alternatives in "A or B?"."""
    words = _Description.of(question).words
    found = [fact for fact in facts if fact.kind == "yes or no" and _is_about(question, words, fact)]
    if not found and " or " in question:
        found = [fact for fact in facts if values.holds(question, fact.value)]
    return found if len(found) == 1 else []


def _is_about(question: str, words: frozenset[str], fact: Fact) -> bool:
    return fact.is_named_in(question) or (bool(fact.own_words) and fact.own_words <= words)


def _asked_in(clause: str, facts: Sequence[Fact]) -> Iterator[Fact]:
    asked = _Description.of(clause)
    named = _NAMED_THING.search(clause)
    thing = _Description.of(named[1]).words - _PLAIN_WORDS if named else frozenset()
    # The first kind word is what is asked for: "Who covers on the first day?" asks for no day.
    kind = min(asked.kinds, key=lambda each: _place_of(each, clause), default=None)
    if kind == "person" and _SENDING.search(clause):
        asked = replace(asked, words=asked.words | {"recipient"})
    if kind == "person" and _WHILE_AWAY.search(clause) and "manager" not in asked.words:
        asked = replace(asked, words=asked.words | {"deputy"})
    if kind == "place" and not asked.sides and _GOING.search(clause):
        asked = replace(asked, sides=frozenset(["end"]))
    scored = [(_score(fact, clause, asked, kind, thing), fact) for fact in facts]
    best = max((score for score, _ in scored), default=0)
    winners = [fact for score, fact in scored if score == best > 0]
    if len(winners) == 1:
        yield winners[0]


def _place_of(kind: str, clause: str) -> int:
    found = _KINDS[kind].search(clause)
    return found.start() if found else len(clause)


def _score(fact: Fact, clause: str, asked: _Description, kind: str | None, thing: frozenset[str]) -> float:
    """How well a fact answers a clause that asks for a kind of value, about a thing. 0 if it does not."""
    words, sides = asked.words, asked.sides
    shared = fact.own_words & words
    if fact.side and sides and fact.side not in sides:
        return 0
    if thing and thing.isdisjoint(fact.words):
        return 0  # "What is your date of birth?" is not answered by any date
    fits = kind is not None and fact.kind in _COMPATIBLE.get(kind, (kind,))
    if kind and fact.kind and not fits:
        return 0
    is_named = fact.is_named_in(clause)
    if not fits:
        # "In what area are the restaurants?" asks for a place, and not for the restaurant.
        is_whole = bool(shared) and shared == fact.own_words and (bool(thing) or kind not in _DEFINITE)
        is_by_side = kind is None and fact.kind == "date" and fact.side in sides and not thing
        if not (is_named or is_whole or (is_by_side and clause.startswith(("start", "from", "until")))):
            return 0
    elif not (shared or is_named):
        if _PAST.search(clause) or (kind == "person" and fact.own_words):
            return 0
        if "end" in sides and fact.side is None and fact.kind in ("date", "time"):
            return 0
    score = 2.0 + 2 * fits + 3 * is_named + 2 * len(shared) - 0.25 * len(fact.own_words - shared)
    score += 0.25 * len(fact.words & words)
    if fact.side in sides:
        score += 1
    elif fact.side == "end" and fact.kind in ("date", "time"):
        return score - 0.5 if shared or is_named else 0  # a bare "When?" asks for the start
    return score + 0.1 * (kind == "when" and fact.kind == "date")
