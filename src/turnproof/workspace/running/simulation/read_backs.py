"""Checking what the agent reads back against the facts.

A fact is disputed only where the agent gives another value in its place. One that is left out, or that cannot
be compared, as "next Tuesday" cannot with a date, is not disputed.
"""

import re
from collections.abc import Sequence

from turnproof.judges.local.terms import fold
from turnproof.workspace.running.simulation import values
from turnproof.workspace.running.simulation.facts import Fact, asked_for
from turnproof.workspace.running.simulation.requests import sentences_of

_LABELLED = re.compile(r"^[\W\d]*(?:.*: )?([^:]{1,40})(?:: | is | will be )([^:]{1,60}(?::\d\d.{0,5})?)$")
_PART_BREAK = re.compile(r"[;|]|,(?! \d{4})\s| and ")
_NAME = re.compile(r"(?<=[\w,:] )[^\W\d_a-z][^\W\d_A-Z]+")
_SIDE_REMARK = re.compile(
    r"\b(?:fees?|deposit|balance|deadline|polic(?:y|ies)|questions|contact us"
    r"|(?:you|it) can (?:be )?(?:cancel|change|amend)\w*|we (?:open|close|hold))\b",
    re.IGNORECASE,
)
"""A date, time or amount beside these words is the agent's own, and is not read back."""
_A_STATE = re.compile(r"(?:now |\w+ly )?(?:\w{3,}ed|available|ready|fine|set|valid|ok|okay|on file)")
"""As in "the problem is logged", which gives no value."""
_NO_NAMES = frozenset((*values.MONTHS, *values.WEEKDAYS))
_BEFORE_A_NAME = {("person", None): "with", ("place", "start"): "from", ("place", "end"): "to"}


def is_read_back(fact: Fact, text: str) -> bool:
    """Whether the text gives the fact's value, in any spelling."""
    if days := values.dates_in(fact.value):
        years = [values.years_in(each) for each in (fact.value, text)]
        return bool(days & values.dates_in(text)) and not (all(years) and years[0].isdisjoint(years[1]))
    if figures := _figures(fact, fact.value):
        return figures <= _figures(fact, text)
    return values.holds(text, fact.value)


def _figures(fact: Fact, text: str) -> set[str]:
    if fact.kind == "time":
        return values.figures_in(text, "time")
    if fact.kind == "email":
        return values.figures_in(text, "address")
    return values.figures_in(text, "number") if fact.kind in ("count", "duration", "amount") else set()


def disputed(text: str, facts: Sequence[Fact]) -> list[Fact]:
    """The facts for which the text gives another value."""
    parts = [part.strip(" .?") for sentence in sentences_of(text) for part in _PART_BREAK.split(sentence)]
    labelled: dict[Fact, list[str]] = {}
    for found in filter(None, map(_LABELLED.match, parts)):
        for fact in asked_for([f"What is the {found[1]}?"], facts):
            labelled.setdefault(fact, []).append(found[2])
    wrong = []
    for fact in facts:
        others = [other for other in facts if other is not fact]
        if given := labelled.get(fact):
            is_wrong = not is_read_back(fact, " ; ".join(given)) and _can_compare(fact, given[-1])
        else:
            is_wrong = not is_read_back(fact, text) and any(
                _has_rival(fact, part, others) for part in parts if not _SIDE_REMARK.search(part)
            )
        if is_wrong:
            wrong.append(fact)
    return wrong


def _can_compare(fact: Fact, given: str) -> bool:
    """Whether a text under the fact's label is a value of the same sort, so that a difference is real."""
    if fact.kind == "date":
        return bool(values.dates_in(fact.value) and values.dates_in(given))
    if _figures(fact, fact.value):
        return bool(_figures(fact, given))
    if fact.kind == "yes or no":
        return fold(given) in values.YES | values.NO and not values.is_same(given, fact.value)
    if _A_STATE.fullmatch(given) or _is_abbreviation(given, fact.value):
        return False
    # "Maria" is a fair way to read back "Maria Lopez".
    return not values.holds(fact.value, given) and (len(given.split()) <= 3 and given[:1].isalnum())


def _is_abbreviation(given: str, value: str) -> bool:
    """Whether it differs only in how its words end, as "12 Elm St" does from "12 Elm Street"."""
    short, long = (re.findall(r"\w+", fold(each)) for each in (given, value))
    return len(short) == len(long) and all(
        first == second or (second.isalpha() and second.startswith(first))
        for first, second in zip(short, long, strict=True)
    )


def may_be_reworded(fact: Fact) -> bool:
    """Whether other words may mean the same, as "display damage" does for "cracked screen"."""
    is_plain_words = fact.value.islower() and not any(map(str.isdigit, fact.value))
    return is_plain_words and fact.kind in (None, "type", "reason")


def _has_rival(fact: Fact, part: str, others: Sequence[Fact]) -> bool:
    """Whether a part of a sentence has a value that could be this fact's, and that is no other fact's."""
    of_others = " ; ".join(other.value for other in others)
    if fact.kind == "date":
        if fact.side == "end" and not re.search(r"\b(?:to|until|till|return\w*|back|end\w*)\b", part):
            return False
        is_of_this_side = fact.side == "end" or not re.match(r"(?i)until|till|return|back|end", part)
        rivals = values.dates_in(part) - values.dates_in(of_others)
        return bool(values.dates_in(fact.value) and rivals and is_of_this_side)
    if _figures(fact, fact.value):
        rivals_of_kind = _figures(fact, part) - _figures(fact, of_others)
        return bool(rivals_of_kind) and (fact.kind in ("time", "email") or _is_counted(fact, part, others))
    if not fact.value[:1].isupper():
        return False
    for name in _NAME.finditer(part):
        if fold(name[0]) in _NO_NAMES or values.holds(f"{of_others} {fact.value}", name[0]):
            continue
        before, after = part[: name.start()].split()[-2:], part[name.end() :].split()[:3]
        if fact.is_mentioned_in(" ".join(before + after)):
            return True
        if before[-1] == _BEFORE_A_NAME.get((fact.kind or "", fact.side)):
            return True
    return False


def _is_counted(fact: Fact, part: str, others: Sequence[Fact]) -> bool:
    """Whether a number in the text is followed by this fact's unit, as in "4 days"."""
    if fact.kind == "amount":
        return bool(re.search(r"[$€£]", part))
    words = values.without_dates(part).split()
    if len(words) > 1 and words[-1].isdigit() and fact.is_named_in(" ".join(words[-4:-1])):  # "driver age 43"
        return True
    for place, word in enumerate(words[:-1]):
        if values.figures_in(word, "number"):
            unit = " ".join(words[place + 1 : place + 3])
            is_same_unit = fact.kind != "duration" or _units(unit) <= _units(f"{fact.name} {fact.value}")
            if is_same_unit and fact in asked_for([f"How many {unit}?"], [fact, *others]):
                return True
    return False


def _units(text: str) -> set[str]:
    """ "2 nights" does not dispute 3 days. A length without a unit is taken to be in days."""
    return set(re.findall(r"night|week|hour|month|day", fold(text))) or {"day"}
