"""Catches a changed figure, which the entailment model tends to overlook in a long text."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from turnproof.judges.local.terms import Term, fold, is_among
from turnproof.judges.local.vocabulary import CONTRARIES, MINUTES_IN, NUMBER_WORDS, ONE, UNITS

_UNIT_KEYS = frozenset(UNITS.values())
# Not the end of a longer figure, such as "1.5 days" or "twenty-five days".
_TWO_WORDS = re.compile(r"(?<![\w.,-])(?=((\w+) (\w+)))")


def find_changed_figure(claim: list[Term], evidence: list[Term], known: set[str]) -> tuple[str, str] | None:
    """A figure of the claim and the one that stands in its place; `known` ones belong to the case itself."""
    stated = list(_figures(evidence))
    stated_keys = {term.key for term in evidence}
    for figure, before, after in _figures(claim):
        unit = _unit(before, after)
        same = [_unit(b, a) for other, b, a in stated if is_among(figure, {other.key})]
        if unit and same and all(other and other.key != unit.key for other in same):
            return f"{figure.written} {unit.written}", f"{figure.written} {same[0] and same[0].written}"
        if is_among(figure, stated_keys):
            continue
        for other, other_before, other_after in stated:
            if other.kind != figure.kind or is_among(other, known):
                continue
            other_unit = _unit(other_before, other_after)
            if unit and other_unit and unit.key != other_unit.key:  # "2 weeks" may be "14 days"
                continue
            is_beside_same = _alike(before, other_before) or _alike(after, other_after)
            if is_beside_same or figure.kind == "address" or (len(claim) <= 2 and not unit):
                return figure.written, other.written
    return None


def find_contrary_figure(claim: list[Term], evidence: list[Term]) -> tuple[str, str] | None:
    """A figure's qualifier in the claim, such as "working" days, and the evidence's contrary one."""
    for figure in (term for term in claim if term.kind):
        for contraries in CONTRARIES:
            ours, theirs = (_qualifiers(terms, figure, contraries) for terms in (claim, evidence))
            if len(ours) == len(theirs) == 1 and ours.keys() != theirs.keys():
                return ours.popitem()[1], theirs.popitem()[1]
    return None


def find_changed_span(claim: str, sentence: str) -> tuple[str, str] | None:
    """The claim's only span of time, and a sentence's only one, where that is another."""
    ours, theirs = _spans(claim), _spans(sentence)
    if len(ours) == len(theirs) == 1 and not _is_as_long(*ours.values(), *theirs.values()):
        return ours.popitem()[0], theirs.popitem()[0]
    return None


def in_units_of(text: str, claim: str) -> str:
    """The claim, with each span of time as a text writes it: "two weeks" for "14 days"."""
    ours = _spans(claim)
    theirs = _spans(text) if ours else {}
    for written, minutes in ours.items():
        same = [other for other, length in theirs.items() if _is_as_long(minutes, length)]
        if same and minutes[0] not in (theirs[other][0] for other in same):
            claim = re.sub(rf"(?<![\w.,-]){written}\b", same[0], claim)
    return claim


def find_swapped_figure(claim: list[list[Term]], evidence: list[list[Term]]) -> tuple[str, str] | None:
    """The figure of one clause of the claim, and another clause's that the evidence puts in its place."""
    counts = Counter(key for clause in claim for key in {term.key for term in clause})
    figures = {term.key for clause in claim for term in clause if term.kind}
    for clause in claim:
        own = [term for term in clause if term.kind]
        labels = {term.key for term in clause if not term.kind and counts[term.key] == 1}
        if len(own) != 1 or not labels:
            continue
        labelled = [other for other in evidence if labels <= {term.key for term in other}]
        given = [term for other in labelled for term in other if term.key in figures]
        if given and all(term.key != own[0].key and term.kind == own[0].kind for term in given):
            return own[0].written, given[0].written
    return None


def is_pinned_down(term: Term, run: Sequence[Term]) -> bool:
    """Whether a term is a figure that its neighbours identify: "17 November 2014", not "2 working days"."""
    return bool(term.kind) and _UNIT_KEYS.isdisjoint(other.key for other in run)


def _figures(terms: list[Term]) -> Iterator[tuple[Term, Term | None, Term | None]]:
    padded = [None, *terms, None]
    return ((term, padded[index], padded[index + 2]) for index, term in enumerate(terms) if term.kind)


def _unit(before: Term | None, after: Term | None) -> Term | None:
    if before and before.written in "$€£":
        return before
    return after if after and after.key in _UNIT_KEYS else None


def _alike(first: Term | None, second: Term | None) -> bool:
    return first is not None and second is not None and first.key == second.key


def _qualifiers(terms: list[Term], figure: Term, contraries: Sequence[tuple[str, ...]]) -> dict[int, str]:
    """Which of the contraries stand beside a figure, and in what word."""
    places = (index for index, term in enumerate(terms) if term.key == figure.key)
    near = [term.written for index in places for term in terms[max(index - 1, 0) : index + 3]]
    return {side: word for side, starts in enumerate(contraries) for word in near if word.startswith(starts)}


def _spans(text: str) -> dict[str, tuple[str, int]]:
    """Each span of time as it is written, with its unit and its length in minutes."""
    spans = {}
    for written, number, word in _TWO_WORDS.findall(text):
        if (unit := UNITS.get(fold(word), "")) in MINUTES_IN:
            is_small = number.isdecimal() and len(number) < 4
            amount = int(number) if is_small else 1 if fold(number) in ONE else NUMBER_WORDS.get(fold(number))
            if amount:
                spans[written] = unit, amount * MINUTES_IN[unit]
    return spans


def _is_as_long(first: tuple[str, int], second: tuple[str, int]) -> bool:
    return math.isclose(first[1], second[1], rel_tol=0 if first[0] == second[0] else 0.015)
