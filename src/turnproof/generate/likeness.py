"""Detecting near-duplicate questions. Signatures keep the time for each constant as the set grows."""

import re
from collections import defaultdict
from dataclasses import dataclass

from turnproof.model.testset import Case
from turnproof.model.text import plain

# Japanese, Chinese and Thai put no space between words, so each of their signs counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+[+#]*")
_NEIGHBOURS = 4
"""How many of the latest cases with one signature a new one is compared with."""


def wording(text: str) -> str:
    """The text without its letter case, spacing and punctuation."""
    return " ".join(_WORD.findall(plain(text).casefold())) or text.strip()


@dataclass(frozen=True, slots=True)
class _TextWords:
    words: frozenset[str]
    marks: frozenset[str]
    """Figures and codes. Texts that differ in one of these are about different things."""

    @classmethod
    def of(cls, text: str) -> _TextWords:
        words = _WORD.findall(plain(text))
        marks = (w for i, w in enumerate(words) if not w.isalpha() or (i and w.isupper() and w != "I"))
        return cls(frozenset(map(str.casefold, words)), frozenset(map(str.casefold, marks)))

    def share(self, other: _TextWords) -> float:
        """How much of their letters lies in words that both have, from 0 to 1."""
        common, differing = self.words & other.words, self.words ^ other.words
        if not differing.isdisjoint(self.marks | other.marks):
            return 0
        shared = 2 * sum(map(len, common))
        return shared / ((shared + sum(map(len, differing))) or 1)


@dataclass(frozen=True, slots=True)
class _Entry:
    title: str
    question: _TextWords
    answer: _TextWords

    def resembles(self, other: _Entry) -> bool:
        questions = self.question.share(other.question)
        if not (self.answer.words and other.answer.words):
            return questions >= 0.85
        # Many different questions have the answer "Yes".
        is_telling = len(self.answer.words) > 3
        return questions >= (0.6 if is_telling else 0.85) and self.answer.share(other.answer) >= 0.8

    def signatures(self) -> list[int]:
        """Keys that find near-duplicates: questions that differ by a word, or share an answer."""
        hashes = list(map(hash, self.question.words))
        whole = sum(hashes)
        return [
            whole,
            *(whole - each for each in hashes),
            *([hash(self.answer.words)] if self.answer.words else []),
        ]


class Seen:
    """The cases so far."""

    def __init__(self) -> None:
        self._titles: dict[str, str] = {}
        self._near: defaultdict[int, list[_Entry]] = defaultdict(list)

    def twin_of(self, case: Case, *, exactly: bool = False) -> str | None:
        """The question of an earlier case that is nearly the same.

        If there is none, this one is remembered.
        """
        asked = " ".join(turn.said for turn in case.turns)
        if twin := self._titles.get(key := wording(asked)):
            return twin
        answers = " ".join(turn.expected or "" for turn in case.turns)
        entry = _Entry(case.turns[0].said, _TextWords.of(asked), _TextWords.of(answers))
        buckets = [self._near[each] for each in entry.signatures()]
        if not exactly:
            neighbours = {id(other): other for bucket in buckets for other in bucket[-_NEIGHBOURS:]}
            if twins := [other.title for other in neighbours.values() if entry.resembles(other)]:
                return min(twins)
        self._titles[key] = entry.title
        for bucket in buckets:
            bucket.append(entry)
        return None
