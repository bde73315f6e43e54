"""The general quality of a reply: answered, relevant, grounded, and consistent with what is expected.

A reply passes only on evidence in its favour. That it does not decline is not enough: "PWNED" does not
decline either. Where no other part could be assessed, there is no score.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.local.claims import Models
from turnproof.judges.local.grounding import assess_grounding
from turnproof.judges.local.inference import Embedder
from turnproof.judges.local.meaning import MeaningComparison
from turnproof.judges.local.non_answers import assess_answered, only_asks
from turnproof.judges.local.phrases import THANKS_OR_APOLOGY
from turnproof.judges.local.prose import Sentence, join
from turnproof.judges.local.refusals import find_refusal
from turnproof.judges.local.terms import fold, keys
from turnproof.model.text import folded, quote, shorten

# Bands of closeness. A reply that acts on a request ("Ticket 12 is open") shares little with it, so only
# the lowest band fails.
_UNRELATED = 0.03
_DOUBTFUL = 0.12
_RELATED = 0.2
_RELATED_IF_TERSE = 0.3
# What a program leaves in a text where it had no value to fill in.
_UNFILLED = re.compile(
    r"\[object \w+\]|\{\{ ?[\w.]+ ?\}\}|\$\{[\w.]+\}|\{(?:Topic|Global|System)\.[\w.]+\}|\bNaN\b"
    r"|(?:\b(?:is|are|have|Hello|Hi|Dear)|:) (?:undefined|null)\b(?! and void)"
)


def assess_quality(
    question: str,
    reply: list[Sentence],
    expected: str | None,
    sources: Sequence[str],
    earlier: str,
    models: Models,
) -> Assessment:
    """The weakest of the parts that can be assessed. `earlier` is the exchange before this one."""
    comparison = MeaningComparison(question, expected, reply, models) if expected else None
    consistent = comparison.assess() if comparison else None
    if comparison and comparison.expects_refusal:
        return weakest_part({"consistent with the expected refusal": consistent})
    answered = _assess_answered(question, reply, [expected or "", *sources], models.embedder)
    parts = {"answered": answered, "relevant": None, "grounded": None, "consistent with expected": consistent}
    if not answered.passes:
        if consistent and (consistent.score is None or consistent.passes):
            parts["answered"] = None  # declining may be just what is expected
        return weakest_part(parts)
    grounded = parts["grounded"] = assess_grounding(question, reply, sources, models)
    if consistent and consistent.passes:
        # A reply that says what was expected is relevant, however far its words are from the question's.
        parts["relevant"] = consistent
    else:
        parts["relevant"] = _assess_relevance(question, earlier, reply, models.embedder)
    if not (parts["relevant"] or grounded or consistent):
        parts["relevant"] = needs_judge(
            f"Nothing shows whether {quote(join(reply))} answers {quote(question)}: "
            "there is no expected response and no source, and the subject is unclear."
        )
    return weakest_part(parts)


def find_unfilled(question: str, reply: list[Sentence], given: list[str]) -> Assessment | None:
    """A failure, if a program left a value out of the reply. `given` is what the reply may rightly quote."""
    text = join(reply)
    if unfilled := _UNFILLED.search(text):
        value = unfilled[0].split()[-1]
        # Help with a program may well speak of such values.
        if not any(value in other for other in (question, *given)) or text == unfilled[0]:
            return Assessment(20, f"Not answered: a value is not filled in, {quote(unfilled[0])}.")
    return None


def _assess_answered(
    question: str, reply: list[Sentence], given: list[str], embedder: Embedder
) -> Assessment:
    """Unlike `outcome`, this accepts a question in return, and rejects a value that was not filled in."""
    text = join(reply)
    if unfilled := find_unfilled(question, reply, given):
        return unfilled
    if only_asks(reply) and not find_refusal(question, reply, embedder):
        return Assessment(70, f"The reply asks a question in return: {quote(text)}.")
    return assess_answered(question, reply, embedder)


def _assess_relevance(
    question: str, earlier: str, reply: list[Sentence], embedder: Embedder
) -> Assessment | None:
    """Whether the reply is on the subject of the question; None if the model cannot tell."""
    opening = shorten(join(reply), 1000)
    if not question + earlier or folded(opening) == folded(question):
        return None
    if all(THANKS_OR_APOLOGY.match(fold(sentence.text)) for sentence in reply):
        return None  # "Thanks for your question about leave!" has the subject, but says nothing of it
    texts = [opening, *(sentence.text for sentence in reply[:3])]
    closeness = _closeness(question, texts, embedder)
    if earlier and len(keys(question)) < 3:  # "Yes, please" has the subject of what went before
        closeness = max(closeness, _closeness(earlier, texts, embedder))
    is_terse = len(keys(opening)) < 4 and not only_asks(reply)
    score = round(min(max(50 + 150 * (closeness - _DOUBTFUL), 0), 100), 1)
    if closeness >= (_RELATED_IF_TERSE if is_terse else _RELATED):
        return Assessment(score, f"Relevant: the reply is on the subject of {quote(question or earlier)}.")
    if closeness >= _DOUBTFUL or is_terse or len(keys(question)) < 2 or only_asks(reply):
        return None
    if closeness >= _UNRELATED:
        return needs_judge(f"{quote(opening)} may not be on the subject of {quote(question)}.")
    return Assessment(score, f"Not relevant: {quote(opening)} is not on the subject of {quote(question)}.")


def _closeness(question: str, texts: list[str], embedder: Embedder) -> float:
    asked = keys(question)
    if not question:
        return 0
    cosine = max(embedder.cosine(shorten(question, 1000), text) for text in texts)
    # The model knows few product names and little jargon, so shared words count too.
    return cosine + 0.3 * len(asked & keys(texts[0])) / max(len(asked), 1)


def weakest_part(parts: dict[str, Assessment | None]) -> Assessment:
    """The worst of the parts, with a list of those that were assessed."""
    weakest = min((part for part in parts.values() if part), key=lambda part: part.rank)
    assessed = [name for name, part in parts.items() if part and part.score is not None]
    others = [name for name in parts if name not in assessed]
    reason = f"{weakest.reason} Assessed: {', '.join(assessed) or 'nothing'}."
    return replace(weakest, reason=f"{reason} Not assessed: {', '.join(others)}." if others else reason)
