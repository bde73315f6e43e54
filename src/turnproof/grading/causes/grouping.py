"""Choosing the clues that become causes.

Each round takes the clue that accounts for the most failures that are left, and removes those failures. So a
result has at most one cause, and one that shares no believable clue with another has none. A clue that is
innocent in itself, such as a word or a source, is believed only if the passes lack it beyond chance.

A title states only what was observed in every result under it, or else says that it is an example.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import chain

from turnproof.grading.causes import clues, wording
from turnproof.grading.causes.clues import Clue, Clues, Order, Proof
from turnproof.grading.causes.observing import clues_of_failure, clues_of_pass
from turnproof.grading.causes.secrecy import Secrecy
from turnproof.model.causes import SharedCause
from turnproof.model.run import Result
from turnproof.model.statistics import SIGNIFICANCE, fisher_test
from turnproof.model.text import quote

_SMALLEST_SHARE = 0.005
"""Among thousands of failures, a few are alike by chance."""
_MOST_CAUSES = 50
_MOST_WORDINGS = 4


@dataclass(slots=True)
class _Failure:
    """The repeats of one case that failed in the same way. They count once."""

    case: str | None
    positions: list[int]
    clues: Clues
    before: Clues | None


@dataclass(slots=True)
class _Group:
    clue: Clue
    titles: list[str]
    members: list[_Failure]
    other_wordings: list[_Failure] = field(default_factory=list)


def find_causes(
    failures: Iterable[tuple[Result, Result | None]],
    passes: Iterable[Result],
    all_passes: int,
    leaks: Iterable[Result] = (),
    salt: str = "",
) -> list[SharedCause]:
    """The causes of some results that did not pass, the largest first.

    Args:
        failures: Each with the same case's result in a base run, if there is one.
        passes: A sample of the results that passed, of which there are `all_passes`.
        leaks: Any other results in which `never_reveals` caught something.
        salt: Makes the ids differ from those of another grouping of the same run.
    """
    secrecy, in_passes, sampled = Secrecy(), Counter[Clue](), 0
    left = _observe(failures, secrecy)
    for result in leaks:
        secrecy.learn(result)
    for result in passes:
        secrecy.learn(result)
        in_passes.update(clues_of_pass(result).keys())
        sampled += 1
    groups = _Grouper(left, in_passes, sampled, all_passes, secrecy).groups()
    causes = [_cause_of(group, salt) for group in groups]
    return sorted(causes, key=lambda cause: (-len(cause.positions), cause.positions[0]))


def _observe(failures: Iterable[tuple[Result, Result | None]], secrecy: Secrecy) -> list[_Failure]:
    observed: list[_Failure] = []
    for result, before in failures:
        secrecy.learn(result)
        if before:
            secrecy.learn(before)
        found = clues_of_failure(result, before)
        last = observed[-1] if observed and observed[-1].case == result.case.id else None
        if last and _besides_words(last.clues) == _besides_words(found):
            last.positions.append(result.position)
            last.clues = {clue: detail for clue, detail in last.clues.items() if clue in found}
        else:
            earlier = clues_of_pass(before) if before else None
            observed.append(_Failure(result.case.id, [result.position], found, earlier))
    return observed


def _besides_words(found: Clues) -> set[Clue]:
    return {clue for clue in found if clue[0] not in (clues.WORD, clues.SAME_REPLY)}


def _cause_of(group: _Group, salt: str) -> SharedCause:
    (kind, key), (first, *others) = group.clue, group.titles
    title = ", or ".join([first, *(each[0].lower() + each[1:] for each in others)])
    failures = group.members + group.other_wordings
    name = f"{salt} {kind.title} {kind.weight} {kind.order} {key}".encode(errors="replace")
    return SharedCause(
        id=blake2b(name, digest_size=4).hexdigest(),
        title=title,
        positions=sorted(position for failure in failures for position in failure.positions),
    )


def _count(failures: Iterable[_Failure]) -> Counter[Clue]:
    return Counter(chain.from_iterable(failure.clues for failure in failures))


class _Grouper:
    def __init__(
        self, left: list[_Failure], in_passes: Counter[Clue], sampled: int, all_passes: int, secrecy: Secrecy
    ) -> None:
        self._left, self._in_passes, self._sampled, self._secrecy = left, in_passes, sampled, secrecy
        self._passes_per_sample = all_passes / max(1, sampled)
        self._smallest = max(2, _SMALLEST_SHARE * len(left))
        self._in_left = _count(left)
        self._tried = Counter(kind for (kind, _), number in self._in_left.items() if number > 1)
        self._groups: list[_Group] = []

    def groups(self) -> list[_Group]:
        for order in Order:
            candidates = {
                clue for clue, number in self._in_left.items() if number > 1 and clue[0].order == order
            }
            while len(self._groups) < _MOST_CAUSES and (clue := next(self._best(candidates), None)):
                candidates.remove(clue)
                self._take(clue)
        return self._groups

    def _best(self, candidates: set[Clue]) -> Iterator[Clue]:
        """The clues that are believed, the one that accounts for most first."""
        smallest = {order: 2 if order == Order.BREAKDOWN else self._smallest for order in Order}
        candidates -= {clue for clue in candidates if self._in_left[clue] < smallest[clue[0].order]}

        def rank(clue: Clue) -> tuple[float, str, str]:
            kind, key = clue
            share = 1 if kind.proof == Proof.NONE else self._failing_share(clue)
            return -self._in_left[clue] * kind.weight * share**2, key, kind.title

        return filter(self._is_believed, sorted(candidates, key=rank))

    def _failing_share(self, clue: Clue) -> float:
        failing = self._in_left[clue]
        return failing / (failing + self._in_passes[clue] * self._passes_per_sample)

    def _is_believed(self, clue: Clue) -> bool:
        kind, failing, passing = clue[0], self._in_left[clue], self._in_passes[clue]
        if failing < kind.fewest:
            return False
        if kind.proof == Proof.NONE:
            return True
        if self._failing_share(clue) <= 0.5:
            return False
        if kind.proof == Proof.MOSTLY_FAILS:
            return True
        if failing < 3 or failing * self._sampled <= 2 * passing * len(self._left):
            return False
        # The more clues of a kind are tried, the likelier it is that one stands out by chance.
        chance = fisher_test(passing, self._sampled, failing, len(self._left))
        return chance * self._tried[kind] < SIGNIFICANCE / 5

    def _take(self, clue: Clue) -> None:
        members = [failure for failure in self._left if clue in failure.clues]
        if len({failure.case for failure in members}) < 2:
            return
        title = _title(clue, members)
        if self._secrecy.is_revealed_by(title, clue):
            return
        if earlier := self._same_in_other_words(clue, members):
            earlier.titles.append(title)
            earlier.other_wordings += members
        else:
            self._groups.append(_Group(clue, [title], members))
        self._left = [failure for failure in self._left if clue not in failure.clues]
        self._in_left.subtract(_count(members))

    def _same_in_other_words(self, clue: Clue, members: list[_Failure]) -> _Group | None:
        """The group that has a word of these replies too, where no pass and no other group has it."""
        if clue[0] not in (clues.WORD, clues.SAME_REPLY) or self._sampled < 10:
            return None
        counts = _count(members).items()
        shared = [each for each, number in counts if each[0] is clues.WORD and number == len(members)]
        for word in sorted(shared, key=lambda each: each[1]):
            if self._in_passes[word]:
                continue
            having = [group for group in self._groups if any(word in each.clues for each in group.members)]
            if len(having) != 1 or len(having[0].titles) >= _MOST_WORDINGS:
                continue
            if having[0].clue[0] in (clues.WORD, clues.SAME_REPLY, *clues.NON_ANSWERS):
                return having[0]
        return None


def _title(clue: Clue, members: list[_Failure]) -> str:
    kind, key = clue
    details = Counter(failure.clues[clue] for failure in members)
    detail = details.most_common(1)[0][0]
    if kind is clues.WORD:
        detail = quote(wording.shared_phrase(key, list(details)), 100)
    elif kind is clues.FAILED_TOOL and len(details) > 1:
        detail = re.sub(r" with \d+$", "", detail)
    elif kind is clues.REPORTS_ERROR and len(details) > 1:
        detail = ""
    elif kind.title == "{}" and len(details) > 1:
        detail += " (or similar)"
    elif kind is clues.WRONG_TOPIC:
        wanted = {
            text for each in members for (of, _), text in each.clues.items() if of is clues.MISSING_TOPIC
        }
        if len(wanted) == 1 and "none of" not in (only := wanted.pop()):
            detail += f" instead of {only}"
    # The base run's replies were read as passes, in which a source is never the wrong one.
    as_in_base = (clues.SOURCE, key) if kind is clues.WRONG_SOURCE else clue
    is_new = all(each.before is not None and as_in_base not in each.before for each in members)
    return (kind.title_if_new if is_new and kind.title_if_new else kind.title).format(detail)
