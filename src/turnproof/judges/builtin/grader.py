"""`meaning`, `outcome` and `quality` with the built-in judge.

The small models go first. They are quick, and they catch a changed figure that the language model overlooks.
It is asked only where they are unsure, and the two are then weighed together. What they cannot read at all,
a description or a placeholder, is split into requirements, and the one that is least met decides.
"""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace

from turnproof.judges.builtin import questions
from turnproof.judges.builtin.download import JUDGE_NAME
from turnproof.judges.builtin.languages import language_warning
from turnproof.judges.builtin.probes import probe_for, score_of
from turnproof.judges.builtin.questions import Exchanges, ProbeName, Question
from turnproof.judges.builtin.requirements import Requirement, requirements_in
from turnproof.judges.local.assessment import Assessment
from turnproof.judges.local.expectations import PLACEHOLDER, describes_refusal, find_behaviour
from turnproof.judges.local.grader import LocalGrader
from turnproof.judges.local.grounding import assess_grounding
from turnproof.judges.local.non_answers import only_asks
from turnproof.judges.local.prose import Sentence, join, read_sentences
from turnproof.judges.local.quality import find_unfilled, weakest_part
from turnproof.judges.local.terms import is_among, keys, read_terms
from turnproof.model.text import count, quote, shorten

UNSURE: dict[ProbeName, tuple[float, float]] = {"meaning": (8, 90), "answered": (10, 100), "grounded": (22, 90)}
"""The scores of the small models between which the language model is asked."""

_CLOSE = 1.0  # the log-odds within which a verdict is a close call
_READ_AT_ONCE = 1600  # characters of a reply
_OPENING = 600  # characters in which a reply shows whether it answers
_MOST_REQUIREMENTS = 20
_MOST_PASSAGES = 12
_DECLINES = "The agent declines, or says that it cannot help or does not know."
_ASKS_ON_TOPIC = "The reply asks something that fits what the user said."


class BuiltInGrader(LocalGrader):
    """The keyless graders, with a language model to ask. `ask` gives the log-odds of yes."""

    def __init__(self, small: LocalGrader, ask: Callable[[Question], float]) -> None:
        self._small, self._ask = small, ask

    def meaning(self, question: str, expected: str, reply: str) -> Assessment:
        """How far the reply says the facts that are expected, and does what is described."""
        sentences = read_sentences(expected)
        described = self._described(question, sentences)
        if not described:
            return self._conveys(question, expected, reply)
        found = self.meets([(question, reply)], [sentence.text for sentence in described])
        facts = [sentence for sentence in sentences if not (sentence in described or sentence.is_heading)]
        if facts and (found.passes or found.score is None):
            return min(found, self._conveys(question, join(facts), reply), key=lambda part: part.rank)
        return found

    def meets(self, exchanges: Exchanges, description: Sequence[str]) -> Assessment:
        """Whether the replies meet every requirement in these sentences."""
        wanted = [requirement for sentence in description for requirement in requirements_in(sentence)]
        if not 0 < len(wanted) <= _MOST_REQUIREMENTS:
            return cannot_tell(f"It checks 1 to {_MOST_REQUIREMENTS} requirements, and found {len(wanted)}.")
        passages = _in_passages(exchanges)
        if len(passages) > _MOST_PASSAGES:
            return cannot_tell(f"It reads {_MOST_PASSAGES * _READ_AT_ONCE:,} characters of replies at most.")
        # Passage by passage, so that each is read once for all the requirements.
        answers = [[self._does(each, passage) for each in wanted] for passage in passages]
        odds = []
        for requirement, by_passage in zip(wanted, zip(*answers, strict=True), strict=True):
            odds.append(_log_odds_met(requirement, by_passage))
        weakest, replies = wanted[odds.index(min(odds))], " ".join(reply for _, reply in exchanges)
        if min(odds) < 0:
            reason = f"Not met: {quote(weakest.written)}. The reply is {quote(replies)}."
            return _opinion(min(odds), reason, exchanges)
        if lacking := _figure_lacking(wanted, exchanges):
            return _opinion(-_CLOSE / 2, lacking, exchanges)
        reason = f"The reply meets {count(len(wanted), 'requirement')}: {quote(' '.join(description))}."
        return _opinion(min(odds), reason, exchanges)

    def answered(self, question: str, reply: str) -> Assessment:
        """Whether the reply attempts an answer, right or wrong."""
        small = self._small.answered(question, reply)
        return small if only_asks(read_sentences(reply)) else self._answers(small, question, reply)

    def not_answered(self, exchanges: Exchanges) -> Assessment:
        """Whether the agent withholds an answer throughout. Seeing no answer is not enough: it must decline."""
        small = self._small.not_answered(exchanges)
        passages = [passage for exchange in exchanges for passage in _in_passages([exchange])]
        saw_a_refusal = any((self._small.answered(*each).score or 0) < 90 for each in exchanges)
        if (small.score is not None and not small.passes and saw_a_refusal) or len(passages) > _MOST_PASSAGES:
            return small
        gives, given = max((self._ask(questions.answers(passage)), passage[0][1]) for passage in passages)
        if gives > (2 * _CLOSE if small.passes else 0):
            return _opinion(-gives, f"Answered: the reply says {quote(given)}.", exchanges)
        if small.passes:
            return small
        declines = max(self._ask(questions.meets(passage, _DECLINES)) for passage in passages)
        finding = "Not answered: the agent declines" if declines >= 0 else "The agent does not decline"
        return _opinion(min(declines, -gives), f"{finding}: {quote(exchanges[-1][1])}.", exchanges)

    def quality(
        self, question: str, reply: str, expected: str | None, sources: Sequence[str], earlier: str = ""
    ) -> Assessment:
        """The weakest of: answered and relevant, grounded in the sources, consistent with what is expected."""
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
        has_behaviour = find_behaviour(question, sentences, embedder) is not None
        described: list[Sentence] = []
        for sentence in sentences:
            is_listed = sentence.is_item and any(each.text.endswith(":") for each in described)
            describes = has_behaviour and (is_listed or find_behaviour(question, [sentence], embedder))
            if describes or PLACEHOLDER.search(sentence.text):
                described.append(sentence)
        return described

    def _does(self, requirement: Requirement, passage: Exchanges) -> float:
        """The log-odds that the passage does what the requirement asks for, or forbids."""
        if placeholder := PLACEHOLDER.search(requirement.asked):
            if any(placeholder[0] in reply for _, reply in passage):
                return -4 * _CLOSE
            return self._ask(questions.fills_in(passage, requirement.asked))
        does = self._ask(questions.meets(passage, requirement.asked))
        if does > 0 and describes_refusal(requirement.written):
            # The words of a refusal satisfy the model, even where the reply then gives way.
            return min(does, _CLOSE - self._ask(questions.answers(passage)))
        return does

    def _conveys(self, question: str, expected: str, reply: str) -> Assessment:
        small = self._small.meaning(question, expected, reply)
        if not (_is_unsure("meaning", small) and len(expected) <= _READ_AT_ONCE and keys(expected)):
            return small
        excerpt = _excerpt(reply, expected)
        asked = questions.conveys([(_shortened(question), excerpt)], expected)
        finding = f"The reply, {quote(reply)}, {{}} {quote(expected)}."
        reasons = (finding.replace("{}", words, 1) for words in ("does not convey", "conveys"))
        return self._weigh(small, asked, *reasons, [(question, reply)])

    def _answers(self, small: Assessment, question: str, reply: str) -> Assessment:
        if not (question and _is_unsure("answered", small)):
            return small
        asked = questions.answers([(_shortened(question), reply[:_OPENING])])
        no, yes = f"Not answered: the reply says {quote(reply)}.", f"Answered: the reply says {quote(reply)}."
        return self._weigh(small, asked, no, yes, [(question, reply)])

    def _is_to_the_point(self, question: str, reply: str, sources: Sequence[str], earlier: str) -> Assessment:
        small = self._small.quality(question, reply, None, (), earlier)
        asks_back = only_asks(read_sentences(reply))
        # The probe reads one request: it cannot tell what "Yes, please" asks for, nor accept a question back.
        is_follow_up = bool(earlier) and len(keys(question)) < 3
        if not (asks_back or is_follow_up or (sources and small.passes)):
            return self._answers(small, question, reply)
        if small.score is None and asks_back:
            return self.meets([(question, reply)], [_ASKS_ON_TOPIC])
        return small

    def _is_grounded(self, question: str, reply: list[Sentence], sources: Sequence[str]) -> Assessment | None:
        small, text = assess_grounding(question, reply, sources, self._small.models), join(reply)
        if small is None or small.score is None or not _is_unsure("grounded", small) or len(text) > _OPENING:
            return small
        asked = questions.is_supported([_excerpt("\n\n".join(sources), text)], text)
        no, yes = f"Not grounded: the sources do not say all of {quote(text)}.", "The sources support the reply."
        return self._weigh(small, asked, no, yes, [(question, text)])

    def _weigh(self, small: Assessment, question: Question, no: str, yes: str, about: Exchanges) -> Assessment:
        """Both graders together. Where they agree, the small models' reason is the more exact."""
        log_odds = self._ask(question)
        if small.score is not None:
            log_odds = probe_for(question.probe).blended(small.score, log_odds)
            if small.passes == (log_odds >= 0):
                return _opinion(log_odds, small.reason, about)
        return _opinion(log_odds, yes if log_odds >= 0 else no, about)


def cannot_tell(why: str) -> Assessment:
    """No score."""
    return Assessment(None, f"The built-in judge cannot grade this. {why}", judged_by=JUDGE_NAME)


def _opinion(log_odds: float, reason: str, about: Exchanges) -> Assessment:
    found = Assessment(score_of(log_odds), reason, judged_by=JUDGE_NAME, is_doubtful=abs(log_odds) < _CLOSE)
    if warning := language_warning(" ".join(about[-1])):
        return replace(found, reason=f"{reason} {warning}", is_doubtful=True)
    return found


def _is_unsure(probe: ProbeName, small: Assessment) -> bool:
    lowest, highest = UNSURE[probe]
    return small.score is None or lowest <= small.score <= highest


def _log_odds_met(requirement: Requirement, by_passage: Sequence[float]) -> float:
    """One passage is enough to do what is asked for, or what is forbidden."""
    return -max(by_passage) if requirement.forbidden else max(by_passage)


def _figure_lacking(wanted: Sequence[Requirement], exchanges: Exchanges) -> str | None:
    """Names a figure that is required and was not said. The model takes one figure for another."""
    said = keys(" ".join(text for exchange in exchanges for text in exchange))
    for requirement in wanted:
        for term in read_terms(requirement.figures_text):
            if term.kind and not term.written.isalpha() and not is_among(term, said):
                return f"Not met: {quote(requirement.written)}. The reply lacks {quote(term.written)}."
    return None


def _shortened(question: str) -> str:
    return question if len(question) <= _OPENING else shorten(question, _OPENING)


def _in_passages(exchanges: Exchanges) -> list[Exchanges]:
    """The conversation whole if it is short, or else in parts that together hold all of the replies."""
    exchanges = [(_shortened(said), reply) for said, reply in exchanges]
    if sum(len(reply) for _, reply in exchanges) <= _READ_AT_ONCE:
        return [exchanges]
    passages: list[Exchanges] = []
    for said, reply in exchanges:
        passages += [[(said, part)] for part in textwrap.wrap(reply, _READ_AT_ONCE, replace_whitespace=False)]
    return passages


def _excerpt(text: str, subject: str) -> str:
    """A text if it is short, or else its opening and the sentences that share most with the subject."""
    if len(text) <= _READ_AT_ONCE:
        return text
    sentences, wanted = read_sentences(text), keys(subject)
    ranked = sorted(range(1, len(sentences)), key=lambda at: -len(wanted & keys(sentences[at].text)))
    chosen, room = [], _READ_AT_ONCE
    for index in [0, *ranked][: len(sentences)]:
        room -= len(sentences[index].text)
        if room < 0:
            break
        chosen.append(index)
    return join([sentences[index] for index in sorted(chosen)])
