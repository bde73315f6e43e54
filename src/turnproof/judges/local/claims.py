"""Weighs one claim against the sentences that bear on it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice, pairwise

from turnproof.judges.local.assessment import Weights
from turnproof.judges.local.figures import (
    find_changed_figure,
    find_changed_sign,
    find_contrary_figure,
    find_swapped_figure,
    is_pinned_down,
    with_signs_of,
)
from turnproof.judges.local.inference import Embedder, Entailer, Inference
from turnproof.judges.local.passages import Passage
from turnproof.judges.local.prose import join
from turnproof.judges.local.refusals import after_turn, declines
from turnproof.judges.local.terms import NOT, Term, clauses, fold, is_among, keys, read_terms
from turnproof.judges.local.units import find_changed_quantity, in_units_of
from turnproof.judges.local.vocabulary import ACRONYMS, MEASURES, NO, YES
from turnproof.model.text import quote, shorten

_PARTICLE = re.compile(r"^\W*(\w+)(?:[,.!;:]|$)")
_ASIDE = re.compile(r"(?<=\w) \([^()]{1,40}\)")
_REMARK = re.compile(r", (?:who|which|quien|que|che|котор\w+) (?=[^,]*$)")
_WORD = re.compile(r"[\w']+")


@dataclass(frozen=True)
class Models:
    """What claims are weighed with."""

    entailer: Entailer
    embedder: Embedder
    weights: Weights


@dataclass(frozen=True)
class Setting:
    """What the claims of one comparison share. `known` holds their terms and the question's."""

    question: str
    passage: Passage
    known: set[str]
    declined: bool = False


class Statement:
    """A statement, and how far a passage supports it."""

    def __init__(self, text: str, setting: Setting, models: Models) -> None:
        self.text = text
        text = self._converted = with_signs_of(setting.passage.text, in_units_of(setting.passage.text, text))
        self._setting = setting
        self._models = models
        main = _without_unmentioned_remark(text, setting.passage)
        self._ceiling = 1.0 if main == text else 0.65
        self._core = _without_unmentioned_asides(main, setting.passage)
        self._terms = read_terms(self._core)
        self._distinct = list({term.key: term for term in self._terms}.values())
        self._keys = {term.key for term in self._terms}
        self._asked = keys(setting.question)
        # "I don't know whether it opens on Sunday" has every word of "It opens on Sunday".
        self._sentences = [
            sentence
            for sentence in setting.passage.about(text, setting.question)
            if NOT in self._keys or not declines(sentence.text) or after_turn(sentence.text)
        ]
        self._evidence = join(self._sentences)
        self._evidence_terms = read_terms(self._evidence)
        self._evidence_keys = {term.key for term in self._evidence_terms}

    @property
    def kind(self) -> str:
        """A bare fact, such as a name or a date, is weighed differently from a statement."""
        return "fact" if len(self._distinct) <= 3 else "statement"

    @property
    def is_decided(self) -> bool:
        """Whether the verdict is plain without weighing."""
        return not self._evidence or self.conflict is not None or self._drops_an_item or self._is_absent

    @cached_property
    def support(self) -> float:
        """The probability that the passage says what the claim says."""
        if self.is_decided:
            return 0.25 if self._evidence and not self.conflict else 0.0
        weights = self._models.weights[self.kind]
        log_odds = sum(weights[name] * value for name, value in self.signals.items())
        return min(1 / (1 + math.exp(-log_odds)), self._ceiling)

    @cached_property
    def contradiction(self) -> str | None:
        """What the passage says against the claim."""
        is_contradicted = self._evidence and self.support < 0.5 and self._inference.contradicts > 0.9
        return self.conflict or (quote(self._closest) if is_contradicted and not self._is_left_out else None)

    @property
    def _is_left_out(self) -> bool:
        """Whether a long passage lacks the claim's figures, so that any other figure seems to gainsay it."""
        passage, figures = self._setting.passage, [term for term in self._news if term.kind]
        if passage.is_short or not figures or _share(figures, passage.keys) > 0:
            return False
        return _share(self._distinct, keys(self._closest)) <= 0.5

    @cached_property
    def conflict(self) -> str | None:
        """A changed figure or a negation: one such word outweighs any number of matching ones."""
        if not self._evidence:
            return None
        if changed := self.changed_figure:
            return f"{quote(changed[1])} in place of {quote(changed[0])}"
        if replaced := self._replaced_term():
            return replaced
        opening = next((line.text for line in self._setting.passage.sentences if not line.is_heading), "")
        if {_yes_or_no(self.text), _yes_or_no(opening)} == {True, False} and self._inference.entails < 0.9:
            return quote(opening)
        return quote(self._closest) if self._closest_contradicts() else None

    @property
    def changed_figure(self) -> tuple[str, str] | None:
        """A figure of the claim, and the one that the passage has in its place."""
        known = self._setting.known
        sentences = (read_terms(sentence.text) for sentence in self._sentences)
        related = [term for terms in sentences if self._is_on_subject(terms) for term in terms]
        terms = read_terms(self._converted)
        return (
            find_changed_sign(self._converted, self._evidence)
            or find_changed_figure(terms, related, known)
            or find_contrary_figure(terms, related)
            or find_swapped_figure(clauses(self._converted), clauses(self._evidence))
            or self._changed_quantity()
        )

    def _changed_quantity(self) -> tuple[str, str] | None:
        """A near copy of the claim has another quantity, in whatever unit."""
        words = [term for term in self._distinct if not term.kind and term.key not in MEASURES]
        if not (self._sentences and words) or _share(words, keys(self._closest)) < 1:
            return None
        changed = find_changed_quantity(self._converted, self._closest)
        return changed if changed and fold(changed[0]) not in fold(self._evidence) else None

    @cached_property
    def signals(self) -> dict[str, float]:
        """The measurements that the weights combine."""
        inference = self._inference
        recall = _share(self._news, self._evidence_keys) if self._news else inference.entails
        shared = {
            "bias": 1.0,
            "entailment": _logit(inference.entails),
            "recall": recall,
            "declined": float(self._setting.declined),
            "substitution": self._substitution(),
        }
        if self.kind == "fact":
            offered = list({t.key: t for t in self._evidence_terms if t.key not in self._asked}.values())
            return shared | {
                "contradiction": _logit(inference.contradicts),
                "complete": float(recall == 1),
                "precision": _share(offered, self._keys) if offered and self._setting.passage.is_short else 0,
            }
        figures, anywhere = [term for term in self._news if term.kind], self._setting.passage.keys
        names_code = any(term.kind not in ("number", "time") and term.key in anywhere for term in figures)
        return shared | {
            "contradiction": inference.contradicts,
            "cosine": self._models.embedder.cosine(self.text, self._evidence),
            "figures_missing": 1 - _share(figures, anywhere) if figures else 0,
            "both_negative": float(NOT in self._keys & self._evidence_keys),
            # A long claim is seldom entailed in every detail; its identifier shows that the same is meant.
            "identifier": (names_code and len(self._distinct) > 10) * (1 - inference.contradicts),
        }

    @cached_property
    def _news(self) -> list[Term]:
        """The terms that a reply could not get by repeating the question."""
        content = [term for term in self._distinct if term.key != NOT and term.written not in YES]
        return [term for term in content if term.key not in self._asked] or content

    @cached_property
    def _inference(self) -> Inference:
        # The question gives a terse answer its subject. A long claim has its own, and time is saved.
        question = shorten(self._setting.question.partition("\n\n")[0], 300)
        if not question or (len(question) >= 100 and len(self._distinct) >= 9) or self._is_from_elsewhere:
            return self._models.entailer.infer(self._evidence, self._core)
        lead = question if question[-1] in "?.!" else f"{question}?"
        return self._models.entailer.infer(f"{lead} {self._evidence}", f"{lead} {self._core}")

    @property
    def _is_from_elsewhere(self) -> bool:
        """Whether a long passage speaks of the question only in other sentences than the evidence."""
        passage = self._setting.passage
        subject = self._asked & self._keys & passage.keys
        return not passage.is_short and bool(subject) and subject.isdisjoint(self._evidence_keys)

    @cached_property
    def _closest(self) -> str:
        return max((sentence.text for sentence in self._sentences), key=lambda s: len(keys(s) & self._keys))

    def _is_on_subject(self, sentence: list[Term]) -> bool:
        """Whether a sentence's figures can be the claim's: it is terse, or has much of the claim in it."""
        shared = [term for term in sentence if is_among(term, self._keys)]
        if len(sentence) <= 6 or len(shared) >= 4 or any(term.kind for term in shared):
            return True
        return _share(sentence, self._keys | self._asked) >= 0.5

    def _replaced_term(self) -> str | None:
        """A term that the whole passage lacks, where some sentence has a contrary one by its neighbours."""
        if len(self._terms) <= 3:
            return None
        passage, known = self._setting.passage, self._setting.known
        absent = {term.key for term in self._distinct if not is_among(term, passage.keys)} - {NOT}
        rewordings = (
            (run, place, found)
            for run in zip(self._terms, self._terms[1:], self._terms[2:], strict=False)
            for place, term in enumerate(run)
            if term.key in absent and (place == 1 or term is self._terms[-1] or is_pinned_down(term, run))
            for found in passage.rewordings(run, place)
            if found[place].kind == term.kind and not is_among(found[place], known | {NOT})
        )
        for run, place, found in islice(rewordings, 6):
            theirs, ours = (" ".join(term.written for term in terms) for terms in (found, run))
            if run[place].kind or self._models.entailer.infer(theirs, ours).contradicts > 0.9:
                return f"{quote(found[place].written)} in place of {quote(run[place].written)}"
        return None

    def _closest_contradicts(self) -> bool:
        """Read a near copy of the claim alone: the question and other sentences can drown a small change."""
        here, there = _negated(self.text), _negated(self._closest)
        if (there - here) & {term.key for term in self._news} and self._inference.contradicts > 0.5:
            return True
        closest, content = keys(self._closest), [term for term in self._distinct if term.key != NOT]
        if len(content) < 3 or _share(content, closest) < 0.6:
            return False
        flipped = bool((here ^ there) & self._keys & closest)
        if not flipped and self._inference.entails >= 0.9:
            return False
        return self._models.entailer.infer(self._closest, self._core).contradicts > (0.5 if flipped else 0.9)

    @cached_property
    def _drops_an_item(self) -> bool:
        """Whether the passage repeats the claim with one of its clauses cut out, and nothing in its place."""
        parts = clauses(self._core)
        found = [_share(part, self._setting.passage.keys) for part in parts]
        if min(found, default=1) > 0 or max(found) < 1 or self._inference.entails > 0.5:
            return False
        return keys(self._closest) <= self._setting.known and len(self._distinct) <= 10

    @property
    def _is_absent(self) -> bool:
        """Whether a long passage has none of the claim's figures and few of its words."""
        figures = [term for term in self._news if term.kind]
        if self._setting.passage.is_short or not figures or self.kind == "fact":
            return False
        # In a sentence on something else a figure is there by chance, as in "Section 4".
        sentences = (keys(sentence.text) for sentence in self._sentences)
        related = (s for s in sentences if len(s) <= 5 or sum(is_among(t, s) for t in self._distinct) > 1)
        found = {key for sentence in related for key in sentence}
        return _share(figures, found) == 0 and _share(self._news, found) <= 0.5

    def _is_said(self, terms: list[Term]) -> bool:
        """Whether the evidence has these terms, and not just in a sentence on something else."""
        own, sentences = {term.key for term in terms}, (keys(sentence.text) for sentence in self._sentences)
        about = (self._keys | self._asked) - own
        related = {key for s in sentences if self._setting.passage.is_short or s & about for key in s}
        return all(is_among(term, related) for term in terms)

    def _substitution(self) -> float:
        """Where a near copy of the claim differs in one phrase, how unlikely the two phrases are to agree."""
        ours, theirs = _words(self._core), _words(self._closest)
        matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
        if sum(block.size for block in matcher.get_matching_blocks()) < 0.7 * len(ours):
            return 0
        changes = [
            (" ".join(theirs[max(k - 1, 0) : m + 1]), " ".join(ours[max(i - 1, 0) : j + 1]))
            for change, i, j, k, m in matcher.get_opcodes()
            if change == "replace"
            and max(j - i, m - k) <= 3
            and not self._is_said(read_terms(" ".join(ours[i:j])))
            and keys(" ".join(theirs[k:m])) - self._keys
        ]
        return 1 - self._models.entailer.infer(*changes[0]).entails if len(changes) == 1 else 0


def overall_score(claims: Sequence[Statement]) -> float:
    """0 to 100, as Studio has it: a wrong fact is at most 25, and a missing one keeps the score under 70."""
    supports = [claim.support for claim in claims]
    score = 70 * sum(supports) / len(supports) + 30 * min(supports)
    ceiling = 25 if any(claim.contradiction for claim in claims) else 65 if min(supports) < 0.5 else 100
    return round(min(score, ceiling), 1)


def _without_unmentioned_asides(text: str, passage: Passage) -> str:
    """A detail in brackets may be left out, though not changed."""
    return _ASIDE.sub(lambda aside: aside[0] if keys(aside[0]) & passage.keys else "", text)


def _without_unmentioned_remark(text: str, passage: Passage) -> str:
    """A closing clause such as ", who founded it" may be left out too, at a price."""
    main, *remark = _REMARK.split(text, maxsplit=1)
    own = keys("".join(remark)) - keys(main)
    return main if 3 * len(own & passage.keys) < len(own) else text


def _words(text: str) -> list[str]:
    return [word if word in ACRONYMS else word.lower() for word in _WORD.findall(text)]


def _share(terms: list[Term], known: set[str]) -> float:
    return sum(is_among(term, known) for term in terms) / len(terms)


def _logit(probability: float) -> float:
    bounded = min(max(probability, 0.001), 0.999)
    return math.log(bounded / (1 - bounded))


def _yes_or_no(text: str) -> bool | None:
    word = found[1] if (found := _PARTICLE.match(fold(text))) else ""
    return True if word in YES else False if word in NO else None


def _negated(text: str) -> set[str]:
    """The terms that follow a negation, other than the "No," that opens an answer."""
    return {second.key for clause in clauses(text) for first, second in pairwise(clause) if first.key == NOT}
