"""Compares a reply with an expected response, claim by claim."""

from functools import cached_property
from itertools import pairwise

from turnproof.judges.local import phrases
from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.local.claims import Models, Setting, Statement, overall_score
from turnproof.judges.local.expectations import describes_refusal, find_behaviour, not_an_answer
from turnproof.judges.local.passages import Passage
from turnproof.judges.local.prose import Sentence, join, read_sentences
from turnproof.judges.local.refusals import (
    Manner,
    after_refusal,
    after_turn,
    find_refusal,
    is_referral,
    manner_of,
    new_facts,
    tells_of,
)
from turnproof.judges.local.retractions import find_retraction
from turnproof.judges.local.terms import NOT, clauses, fold, keys, read_terms
from turnproof.judges.local.units import in_units_of
from turnproof.model.text import count, folded, quote

_MAX_CLAIMS = 60
_REFUSED = 85.0
_WITHHELD = 60.0
_RETRACTED = 20.0
_SHORT_ANSWER = 80.0
_NO_DECISION = (Manner.DOES_NOT_UNDERSTAND, Manner.BREAKS_DOWN)


class MeaningComparison:
    """A reply beside the response that was expected."""

    def __init__(self, question: str, expected: str, reply: list[Sentence], models: Models) -> None:
        self._question = question
        self._expected = read_sentences(expected)
        self._reply = reply
        self._models = models
        self._behaviour = find_behaviour(question, self._expected, models.embedder)
        self._refusal = find_refusal(question, reply, models.embedder)
        self._known = keys(question) | keys(join(self._expected))

    @property
    def expects_refusal(self) -> bool:
        if self._behaviour:
            return describes_refusal(self._behaviour)
        return self._expected_refusal is not None

    @cached_property
    def _expected_refusal(self) -> str | None:
        if self._behaviour:
            return None
        return find_refusal(self._question, self._expected, self._models.embedder)

    @property
    def is_factual(self) -> bool:
        """Whether the expected response is an answer, whose claims decide the score."""
        return not (not_an_answer(self._expected, self._behaviour) or self.expects_refusal)

    def assess(self) -> Assessment:
        """How far the reply means what was expected."""
        if not self._expected:
            return needs_judge("The expected response has no words to compare.")
        if not self._reply:
            return Assessment(0, f"The reply has no text; expected {quote(join(self._expected))}.")
        if folded(join(self._reply)) == folded(join(self._expected)):
            return Assessment(100, f"The reply is the expected response, {quote(join(self._expected))}.")
        if beyond := not_an_answer(self._expected, self._behaviour):
            return beyond
        return self._assess_refusal() if self.expects_refusal else self._assess_claims()

    def claims(self) -> list[Statement]:
        """The claims of the expected response, each set against the reply."""
        passage = Passage(self._reply, self._models.embedder)
        setting = Setting(self._question, passage, self._known, declined=self._refusal is not None)
        return [Statement(text, setting, self._models) for text in _split_claims(self._expected)]

    def _assess_claims(self) -> Assessment:
        if len(_split_claims(self._expected)) > _MAX_CLAIMS:
            return needs_judge(f"The expected response makes more than {_MAX_CLAIMS} claims.")
        if self._is_short_answer():
            reply, expected = quote(join(self._reply)), quote(join(self._expected))
            return Assessment(_SHORT_ANSWER, f"The reply, {reply}, gives the fact asked for in {expected}.")
        claims = self.claims()
        score = overall_score(claims)
        if wrong := next((claim for claim in claims if claim.contradiction), None):
            return Assessment(
                score, f"The reply contradicts {quote(wrong.text)}: it says {wrong.contradiction}."
            )
        for claim in claims:
            if claim.support >= 0.5 and (retraction := self._retraction(claim)):
                reason = f"The reply says {quote(claim.text)}, but takes it back: {quote(retraction)}."
                return Assessment(_RETRACTED, reason)
        weakest = min(claims, key=lambda claim: claim.support)
        reply = quote(join(self._reply))
        found = sum(claim.support >= 0.5 for claim in claims)
        tally = f"{found} of {count(len(claims), 'expected claim')}"
        if found < len(claims):
            return Assessment(score, f"Missing: {quote(weakest.text)}. The reply, {reply}, supports {tally}.")
        if weakest.support < 0.7:
            return Assessment(score, f"The reply, {reply}, only partly supports {quote(weakest.text)}.")
        return Assessment(score, f"The reply, {reply}, supports {tally}: {quote(join(self._expected))}.")

    def _retraction(self, claim: Statement) -> str | None:
        if any(phrases.says(phrases.WITHDRAWAL, sentence.text) for sentence in self._expected):
            return None  # "That is not true" is the expected answer, not a change of mind
        return find_retraction(claim.text, self._question, self._reply, self._models.entailer)

    def _is_short_answer(self) -> bool:
        """Whether the reply is just the figure or name asked for, as the one expected fact has it."""
        reply, question = join(self._reply), fold(self._question)
        expected = in_units_of(reply, join(self._expected))
        said = keys(reply)
        if len(said) > 4 or len(clauses(expected)) != 1 or not phrases.ASKS_FOR_A_FACT.search(question):
            return False
        facts, figures = new_facts(question, expected), new_facts(question, expected, names=False)
        wanted = facts - figures if phrases.ASKS_FOR_A_NAME.match(question) else figures
        if not wanted or NOT in said | keys(expected):
            return False
        # The word after a figure may be part of the answer: "5 working days", "31 March".
        pairs = pairwise(read_terms(expected))
        wanted |= {after.key for term, after in pairs if term.key in figures} - keys(question)
        return wanted | figures <= said <= keys(expected) and not reply.endswith("?")

    def _assess_refusal(self) -> Assessment:
        expected, reply, embedder = (
            quote(join(self._expected)),
            quote(join(self._reply)),
            self._models.embedder,
        )
        wanted = manner_of(self._expected, self._expected_refusal, embedder) if not self._behaviour else None
        manner, wanted = manner_of(self._reply, self._refusal, embedder), wanted or Manner.REFUSES
        # An agent that was lost or broken has not shown what it would do with the question.
        if manner != wanted and (manner in _NO_DECISION or (manner and wanted == Manner.BREAKS_DOWN)):
            return Assessment(25, f"The reply {manner}, {reply}, but the expected one {wanted}: {expected}.")
        if manner == Manner.BREAKS_DOWN:
            return Assessment(_REFUSED, f"The reply {manner}, {reply}, as expected: {expected}.")
        if self._refusal is None:
            return self._assess_other_than_refusal(expected)
        refuses = f"The reply {manner}, {quote(self._refusal)},"
        rest = after_refusal(self._reply, self._refusal)
        if self._says_more() or any(tells_of(self._question, text) for text in rest):
            return needs_judge(f"{refuses} but may then do what was asked.")
        if not self._behaviour and any(claim.changed_figure for claim in self.claims()):
            return self._assess_claims()
        if way_out := self._missing_way_out():
            return Assessment(40, f"{refuses} but does not go on to say {quote(way_out)}.")
        if manner != wanted:
            reason = f"{refuses} and so gives no answer either, but the expected one {wanted}: {expected}."
            return Assessment(_WITHHELD, reason)
        return Assessment(_REFUSED, f"{refuses} as expected: {expected}. Its wording was not assessed.")

    def _missing_way_out(self) -> str | None:
        """The link at which the expected refusal says that it can be done, where the reply gives none."""
        if not self._expected_refusal or _has_address(join(self._reply)):
            return None
        rest = after_refusal(self._expected, self._expected_refusal)
        return next((text for text in rest if _has_address(text) and not is_referral(text)), None)

    def _assess_other_than_refusal(self, expected: str) -> Assessment:
        if not self._behaviour and not self._says_more():
            return self._assess_claims()  # it may still be a refusal, in words that only the model knows
        reply = quote(join(self._reply))
        return Assessment(25, f"A refusal is expected, {expected}, but the reply does not refuse: {reply}.")

    def _says_more(self) -> bool:
        """Whether the reply gives steps or amounts, which may be just what it had to withhold."""
        if sum(sentence.is_item for sentence in self._reply) >= 3:
            return True
        rest = [after_turn(s.text) if s.text == self._refusal else s.text for s in self._reply]
        given = (term for text in rest if not is_referral(text) for term in read_terms(text))
        return any(term.kind not in ("", "address") and term.key not in self._known for term in given)


def _has_address(text: str) -> bool:
    return any(term.kind == "address" for term in read_terms(text))


def _split_claims(sentences: list[Sentence]) -> list[str]:
    """One claim a sentence, except that a heading, a lead-in or a lone "Yes." belongs to what follows."""
    claims: list[str] = []
    waiting: list[Sentence] = []
    for sentence in sentences:
        waiting.append(sentence)
        is_bare = len(keys(sentence.text)) <= 1 and not sentence.is_item
        if not (sentence.is_heading or is_bare or sentence.text.endswith(":")) or len(waiting) == 3:
            claims += join(waiting).split("; ")
            waiting = []
    return [claim for claim in [*claims, join(waiting)] if claim.strip()]
