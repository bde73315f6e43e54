"""Catches a changed figure, which the entailment model tends to overlook in a long text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from turnproof.judges.local.phrases import DECREASE
from turnproof.judges.local.terms import Term, fold, is_among, read_terms
from turnproof.judges.local.vocabulary import CONTRARIES, UNITS

_UNIT_KEYS = frozenset(UNITS.values())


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


def find_changed_sign(claim: str, evidence: str) -> tuple[str, str] | None:
    """A number of the claim that the evidence has only with the other sign."""
    ours, theirs = ({t.key: t.written for t in read_terms(text) if t.kind} for text in (claim, evidence))
    for key, written in ours.items():
        if key not in theirs and _opposite(key) in theirs and _opposite(key) not in ours:
            return written, theirs[_opposite(key)]
    return None


def with_signs_of(text: str, claim: str) -> str:
    """The claim without its minus sign, where a text has the sign in words: "fell by 4%" for "-4%"."""
    changed = find_changed_sign(claim, text) if "-" in claim else None
    if not changed or not changed[0].startswith("-"):
        return claim
    before = fold(text).partition(changed[1])[0][-25:]
    return claim.replace(changed[0], changed[0][1:]) if DECREASE.search(before) else claim


def _opposite(key: str) -> str:
    return key[1:] if key.startswith("-") else f"-{key}"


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
