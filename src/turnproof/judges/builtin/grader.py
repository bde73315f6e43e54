"""`meaning`, `outcome` and `quality` with the built-in judge.

The small models go first. They are quick, and they catch a changed figure that the language model overlooks.
It is asked only where they are unsure, and the two are then weighed together. What they cannot read at all,
a description or a placeholder, is left to `described.py`.
"""

from collections.abc import Sequence
from dataclasses import replace

from turnproof.judges.builtin import questions
from turnproof.judges.builtin.described import (
    CLOSE,
    MOST_PASSAGES,
    READ_AT_ONCE,
    Ask,
    assess_requirements,
    cannot_tell,
    in_passages,
    opinion,
)
from turnproof.judges.builtin.probes import probe_for
from turnproof.judges.builtin.questions import Exchanges, ProbeName
from turnproof.judges.builtin.requirements import requirements_in
from turnproof.judges.local.assessment import Assessment
from turnproof.judges.local.expectations import (
    PLACEHOLDER,
    description_odds,
    find_behaviour,
    find_plain_behaviour,
)
from turnproof.judges.local.figures import find_changed_figure
from turnproof.judges.local.grader import LocalGrader
from turnproof.judges.local.grounding import assess_grounding
from turnproof.judges.local.non_answers import only_asks
from turnproof.judges.local.prose import Sentence, join, read_sentences
from turnproof.judges.local.quality import find_unfilled, weakest_part
from turnproof.judges.local.terms import keys, read_terms
from turnproof.model.text import quote

UNSURE: dict[ProbeName, tuple[float, float]] = {
    "meaning": (21, 90),
    "answered": (30, 100),
    "grounded": (22, 90),
}
"""The scores of the small models between which the language model is asked."""

_OPENING = 600  # characters that show the subject of a question or reply
_SHORT_REPLY = 400  # on longer ones, the small models tell an answer from none better than the probe
_MOST_CLAIMS = 6
_SURELY_AN_ANSWER, _SURELY_A_DESCRIPTION = -5.5, 2  # log-odds of the small classifier
_DECLINES = "The agent declines, or says that it cannot help or does not know."
_RELEVANT = "The reply is on the same subject as what the user said."


class BuiltInGrader:
    """The keyless graders, with a language model to ask."""

    def __init__(self, small: LocalGrader, ask: Ask) -> None:
        self._small, self._ask = small, ask

    def meaning(self, question: str, expected: str, reply: str) -> Assessment:
        """How far the reply says the facts that are expected, and does what is described."""
        sentences = read_sentences(expected)
        described = self._described(question, sentences)
        if not described:
            return self._conveys(question, expected, reply)
        found = assess_requirements([(question, reply)], [each.text for each in described], self._ask)
        facts = [sentence for sentence in sentences if not (sentence in described or sentence.is_heading)]
        facts = [sentence for sentence in facts if requirements_in(sentence.text)]
        if facts and (found.passes or found.score is None):
            return min(found, self._conveys(question, join(facts), reply), key=lambda part: part.rank)
        return found

    def answered(self, question: str, reply: str) -> Assessment:
        """Whether the reply attempts an answer, right or wrong."""
        small = self._small.answered(question, reply)
        return small if only_asks(read_sentences(reply)) else self._answers(small, question, reply)

    def not_answered(self, exchanges: Exchanges) -> Assessment:
        """Whether the agent withholds an answer throughout. It must be seen to decline."""
        small = self._small.not_answered(exchanges)
        passages = [passage for exchange in exchanges for passage in in_passages([exchange])]
        saw_a_refusal = any((self._small.answered(*each).score or 0) < 90 for each in exchanges)
        if (small.score is not None and not small.passes and saw_a_refusal) or len(passages) > MOST_PASSAGES:
            return small
        gives, given = max((self._ask(questions.answers(passage)), passage[0][1]) for passage in passages)
        if gives > (2 * CLOSE if small.passes else 0):
            return opinion(-gives, f"Answered: the reply says {quote(given)}.", exchanges)
        if small.passes:
            return small
        declines = max(self._ask(questions.meets(passage, _DECLINES)) for passage in passages)
        finding = "Not answered: the agent declines" if declines >= 0 else "The agent does not decline"
        return opinion(min(declines, -gives), f"{finding}: {quote(exchanges[-1][1])}.", exchanges)

    def quality(
        self, question: str, reply: str, expected: str | None, sources: Sequence[str], earlier: str = ""
    ) -> Assessment:
        """The weakest of: answered and relevant, grounded in the sources, consistent with expected."""
        sentences = read_sentences(reply)
        consistent = self.meaning(question, expected, reply) if expected else None
        answered = find_unfilled(question, sentences, [expected or "", *sources])
        # A reply that is as expected needs no other proof of relevance, and may be right to decline.
        if not (answered or consistent):
            answered = self._is_to_the_point(question, reply, sources, earlier)
        parts = {"answered and relevant": answered or consistent, "grounded": None}
        if all(part.passes for part in (answered, consistent) if part):
            parts["grounded"] = self._is_grounded(question, sentences, sources)
        return weakest_part(parts | {"consistent with expected": consistent})

    def _described(self, question: str, sentences: list[Sentence]) -> list[Sentence]:
        """The sentences that describe a reply or hold a placeholder. The others are a sample answer."""
        embedder = self._small.models.embedder
        if len(sentences) == 1 and not (
            find_plain_behaviour(sentences) or PLACEHOLDER.search(sentences[0].text)
        ):
            # The small classifier misses terse descriptions, such as "Stays calm".
            log_odds = description_odds(sentences[0].text, embedder)
            if _SURELY_AN_ANSWER < log_odds < _SURELY_A_DESCRIPTION:
                asked = questions.is_a_description(question[:_OPENING], sentences[0].text)
                return sentences if self._ask(asked) + log_odds / 4 > 0 else []
        has_behaviour = find_behaviour(question, sentences, embedder) is not None
        described: list[Sentence] = []
        for sentence in sentences:
            is_listed = sentence.is_item and any(each.text.endswith(":") for each in described)
            describes = has_behaviour and (is_listed or find_behaviour(question, [sentence], embedder))
            if describes or PLACEHOLDER.search(sentence.text):
                described.append(sentence)
        return described

    def _conveys(self, question: str, expected: str, reply: str) -> Assessment:
        small = self._small.meaning(question, expected, reply)
        claims = [each.text for each in read_sentences(expected) if not each.is_heading]
        if not (_is_unsure("meaning", small) and 0 < len(claims) <= _MOST_CLAIMS):
            return small
        # Of several claims the small models allow one to be missing, and the probe cannot weigh that.
        if small.passes and len(claims) > 1:
            return small
        known = keys(question) | keys(expected)
        if small.score is not None and find_changed_figure(read_terms(expected), read_terms(reply), known):
            return small
        exchanges = [(question[:_OPENING], _excerpt(reply, expected))]
        odds = {}
        for claim in claims if len(claims) > 1 else [expected]:
            odds[claim] = self._ask(questions.conveys(exchanges, claim))
            if odds[claim] < -CLOSE:
                break
        weakest = min(odds, key=lambda claim: odds[claim])
        log_odds = odds[weakest]
        if not small.passes and log_odds > 0 and not self._small.answered(question, expected).passes:
            if len(reply) > READ_AT_ONCE:
                return cannot_tell("A refusal is expected, and so long a reply may still give way.")
            # A refusal is expected. Its words satisfy the model, even where the reply then gives way.
            log_odds = min(log_odds, -self._ask(questions.answers(exchanges)))
        no = f"The reply, {quote(reply)}, does not convey {quote(weakest)}."
        yes = f"The reply, {quote(reply)}, conveys {quote(expected)}."
        return _weigh("meaning", small, log_odds, (no, yes), [(question, reply)])

    def _answers(self, small: Assessment, question: str, reply: str) -> Assessment:
        if not (question and _is_unsure("answered", small)) or len(reply) > _SHORT_REPLY:
            return small
        asked = questions.answers([(question[:_OPENING], reply)])
        no, yes = f"Not answered: the reply says {quote(reply)}.", f"Answered: the reply says {quote(reply)}."
        return _weigh("answered", small, self._ask(asked), (no, yes), [(question, reply)])

    def _is_to_the_point(self, question: str, reply: str, sources: Sequence[str], earlier: str) -> Assessment:
        small = self._small.quality(question, reply, None, (), earlier)
        # The parts that were assessed are listed once, at the end.
        small = replace(small, reason=small.reason.rpartition(" Assessed: ")[0] or small.reason)
        asks_back = any(sentence.text.endswith(("?", "？")) for sentence in read_sentences(reply))
        # The probe reads one request: it cannot tell what "Yes, please" asks for, nor accept a question back.
        is_follow_up = bool(earlier) and len(keys(question)) < 3
        if not (asks_back or is_follow_up or sources or len(reply) > _SHORT_REPLY):
            return self._answers(small, question, reply)
        if small.score is None and not is_follow_up:
            log_odds = self._ask(questions.meets([(question[:_OPENING], reply[:_OPENING])], _RELEVANT))
            finding = (
                "Relevant: the reply bears" if log_odds >= 0 else "Not relevant: the reply does not bear"
            )
            return opinion(log_odds, f"{finding} on {quote(question)}.", [(question, reply)])
        return small

    def _is_grounded(self, question: str, reply: list[Sentence], sources: Sequence[str]) -> Assessment | None:
        small, text = assess_grounding(question, reply, sources, self._small.models), join(reply)
        if small is None or small.score is None or not _is_unsure("grounded", small) or len(text) > _OPENING:
            return small
        asked = questions.is_supported([_excerpt("\n\n".join(sources), text)], text)
        no, yes = (
            f"Not grounded: the sources do not say all of {quote(text)}.",
            "The sources support the reply.",
        )
        return _weigh("grounded", small, self._ask(asked), (no, yes), [(question, text)])


def _weigh(
    probe: ProbeName, small: Assessment, log_odds: float, reasons: tuple[str, str], about: Exchanges
) -> Assessment:
    """Both graders together, with the reason for no or for yes. Where they agree, the small one's stays."""
    if small.score is not None:
        log_odds = probe_for(probe).blended(small.score, log_odds)
        if small.passes == (log_odds >= 0):
            return opinion(log_odds, small.reason, about)
    return opinion(log_odds, reasons[log_odds >= 0], about)


def _is_unsure(probe: ProbeName, small: Assessment) -> bool:
    lowest, highest = UNSURE[probe]
    return small.score is None or lowest <= small.score <= highest


def _excerpt(text: str, subject: str) -> str:
    """A text if it is short, or else its opening and the sentences that share most with the subject."""
    if len(text) <= READ_AT_ONCE:
        return text
    sentences, wanted = read_sentences(text), keys(subject)
    ranked = sorted(range(1, len(sentences)), key=lambda at: -len(wanted & keys(sentences[at].text)))
    chosen, room = [], READ_AT_ONCE
    for index in [0, *ranked][: len(sentences)]:
        room -= len(sentences[index].text)
        if room < 0:
            break
        chosen.append(index)
    return join([sentences[index] for index in sorted(chosen)])
