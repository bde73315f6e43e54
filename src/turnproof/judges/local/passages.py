"""Finds the few sentences of a long text that bear on a claim."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from turnproof.judges.local.inference import Embedder
from turnproof.judges.local.prose import Sentence, join
from turnproof.judges.local.terms import Term, keys, read_terms

_BUDGET = 450  # characters that the entailment model reads for one claim
_CANDIDATES = 24  # sentences compared by embedding when words do not find the claim


class Passage:
    """A reply or a source, searchable by the terms of its sentences."""

    def __init__(self, sentences: list[Sentence], embedder: Embedder) -> None:
        self.sentences = sentences
        self.text = join(sentences)
        self._embedder = embedder
        self._terms = [read_terms(sentence.text) for sentence in sentences]
        self._keys = [{term.key for term in terms} for terms in self._terms]
        self._counts = Counter(key for found in self._keys for key in found)
        self.keys = set(self._counts)
        self.is_short = sum(len(sentence.text) for sentence in sentences) <= _BUDGET

    def about(self, claim: str, question: str) -> list[Sentence]:
        """The sentences most likely to confirm or contradict a claim, in their own order."""
        if self.is_short:
            return self.sentences
        chosen: list[int] = []
        room = _BUDGET
        for index in self._ranked(claim, question):
            size = len(self.sentences[index].text)
            if index not in chosen and (size <= room or len(chosen) < 2):
                chosen.append(index)
                room -= size
        return [self.sentences[index] for index in sorted(chosen)]

    def rewordings(self, wanted: Sequence[Term], index: int) -> Iterator[list[Term]]:
        """Runs of terms that differ from `wanted` at `index` alone."""
        fixed = [(place, term.key) for place, term in enumerate(wanted) if place != index]
        needed = {key for _, key in fixed}
        for terms, found in zip(self._terms, self._keys, strict=True):
            for start in range(len(terms) - len(wanted) + 1 if needed <= found else 0):
                if all(terms[start + place].key == key for place, key in fixed):
                    yield terms[start : start + len(wanted)]

    def _ranked(self, claim: str, question: str) -> list[int]:
        """Each next sentence adds most of the claim; what is already found, or was asked, counts for less."""
        wanted, asked = keys(claim), keys(question)
        weights = {
            key: (0.2 if key not in wanted else 0.5 if key in asked else 1) / math.log(2 + self._counts[key])
            for key in (wanted | asked) & self.keys
        }

        def gain(index: int) -> float:
            found = self._keys[index]
            return math.fsum(weights[key] for key in found & weights.keys()) / math.pow(len(found) + 10, 0.3)

        candidates = sorted(range(len(self.sentences)), key=gain, reverse=True)[:_CANDIDATES]
        ranked = []
        if len(wanted & self.keys) < 0.6 * len(wanted):
            ranked.append(max(candidates, key=lambda i: self._embedder.cosine(claim, self.sentences[i].text)))
        floor = 0.15 * gain(candidates[0])
        while candidates and len(ranked) < 8 and gain(best := max(candidates, key=gain)) > floor:
            candidates.remove(best)
            ranked.append(best)
            for key in self._keys[best] & weights.keys():
                weights[key] *= 0.25
        return ranked or [0]
