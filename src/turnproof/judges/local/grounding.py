"""Checks that the sources support what a reply states.

The entailment model reads each statement beside the sentences of the sources that bear on it, and the least
supported statement decides. Figures are also compared by rule, because the model overlooks a changed one
and cannot add.
"""

import math
import re
from collections.abc import Sequence
from itertools import combinations

from turnproof.judges.local import phrases
from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.local.claims import Models, Setting, Statement
from turnproof.judges.local.passages import Passage
from turnproof.judges.local.prose import Sentence, join, read_sentences
from turnproof.judges.local.refusals import after_turn, declines, is_courtesy, is_referral, new_facts
from turnproof.judges.local.terms import Term, fold, is_among, keys, read_terms
from turnproof.judges.local.units import in_units_of
from turnproof.model.text import count, quote, shorten

_MAX_STATEMENTS = 20
_MAX_SOURCE_CHARACTERS = 500_000
_MAX_OPERANDS = 8  # among more figures, some would add up to almost anything
_ENTAILED = 0.6  # the probability of entailment that scores 50
# The model is lenient with a statement that adds to its source, so one with many new words needs more.
_ENTAILED_IF_REWORDED = 0.97
_REWORDED = 0.4
_COMPUTED = 60.0

# A search tool may list the files that it found, and leave their text for the agent to open.
_RESULT_COUNT = re.compile(r"^\[\d+ results?\]\s*$", re.MULTILINE)
_UNOPENED = re.compile(r"^\[File downloaded .*$", re.MULTILINE)
_FILE = r"(?:[^\s:,;]+\.(?:docx?|pdf|txt|md|xlsx?|pptx?|csv|html?|aspx)|https?://[^\s,;]+)"
_LISTING_LINE = re.compile(
    rf"^(?:(?:title|url|referenceid|file|path): .*|[-* ]*+(?:{_FILE}[,; ]++)*+{_FILE}?)\r?$",
    re.MULTILINE | re.IGNORECASE,
)


def assess_grounding(
    question: str, reply: list[Sentence], sources: Sequence[str], models: Models
) -> Assessment | None:
    """Whether the sources support what the reply states; None if there is nothing to compare."""
    if sum(map(len, sources)) > _MAX_SOURCE_CHARACTERS:
        return needs_judge(f"The sources are longer than {_MAX_SOURCE_CHARACTERS:,} characters.")
    sentences = [sentence for source in sources for sentence in _read_source(source)]
    statements = _statements(question, reply)
    if not sentences or not statements:
        return None
    passage = Passage(sentences, models.embedder)
    available = passage.keys | keys(question)
    statements.sort(key=lambda text: len(keys(text) - available), reverse=True)
    read, unread = statements[:_MAX_STATEMENTS], statements[_MAX_STATEMENTS:]
    found = [_assess_statement(text, question, passage, models) for text in read]
    found += [_lacks_a_figure(text) for text in unread if _foreign_figures(text, available)]
    weakest = min(found, key=lambda part: part.rank)
    if not weakest.passes:
        is_partial = any(_UNOPENED.search(source) for source in sources)
        return needs_judge(f"{weakest.reason} The agent also read files.") if is_partial else weakest
    reason = f"The sources support {count(len(read), 'statement')}"
    if unread:
        reason += f" (those, of {len(statements)}, with most words that the sources lack)"
    return Assessment(weakest.score, f"{reason}.")


def _read_source(source: str) -> list[Sentence]:
    """The sentences of a source; none if it only names files."""
    text = _UNOPENED.sub("", _RESULT_COUNT.split(source, maxsplit=1)[-1])
    return read_sentences(text) if keys(_LISTING_LINE.sub("", text)) else []


def _statements(question: str, reply: list[Sentence]) -> list[str]:
    """What the reply states, without its questions, lead-ins and small talk."""
    texts = []
    for sentence in reply:
        text = after_turn(sentence.text) if declines(sentence.text) else sentence.text
        if sentence.is_heading or not text or text.endswith(("?", ":")) or declines(text):
            continue
        terms = read_terms(text)
        has_figure = any(term.kind for term in terms)
        if is_courtesy(text):
            is_small_talk = len(terms) < 5 or phrases.WAIT.match(fold(text)) or is_referral(text)
        else:
            is_terse = len(terms) < 3 and len(reply) > 1 and not sentence.is_item
            is_small_talk = is_referral(text) or (is_terse and not new_facts(question, text))
            if phrases.OF_ITSELF.search(fold(text)):
                is_small_talk = is_referral(text)
        if has_figure or not is_small_talk:
            texts.append(text)
    return list(dict.fromkeys(texts))


def _assess_statement(text: str, question: str, passage: Passage, models: Models) -> Assessment:
    claim = in_units_of(passage.text, phrases.ATTRIBUTION.sub("", text) or text)
    evidence = join(passage.about(claim, question))
    available = passage.keys | keys(question)
    foreign = _foreign_figures(claim, available)
    if foreign and all(_is_computed(figure, claim, question, evidence) for figure in foreign):
        words = {term.key for term in read_terms(phrases.TOTAL.sub("", fold(claim))) if not term.kind}
        if 3 * len(words - available) <= len(words):
            return Assessment(_COMPUTED, f"{quote(text)} follows from figures in the sources.")
    setting = Setting(question, passage, keys(question) | keys(claim))
    if changed := Statement(claim, setting, models).changed_figure:
        change = f"{quote(changed[1])} in place of {quote(changed[0])}"
        return Assessment(10, f"Not grounded: {quote(text)}; the sources say {change}.")
    if foreign:
        return _lacks_a_figure(text)
    entails = models.entailer.infer(evidence, claim).entails
    if entails < _ENTAILED and question and not phrases.OF_ITSELF.search(fold(claim)):
        # The question says who "you" and "it" are, and gives a terse answer its subject.
        lead = shorten(question, 300)
        is_from_sources = 4 * len(keys(claim) - available) <= len(keys(claim))
        if is_from_sources:
            entails = max(entails, models.entailer.infer(f"{lead} {evidence}", f"{lead} {claim}").entails)
    terms = read_terms(claim)
    is_reworded = sum(not is_among(term, available) for term in terms) > _REWORDED * len(terms)
    needed = _ENTAILED_IF_REWORDED if is_reworded else _ENTAILED
    score = round(100 * entails ** math.log(0.5, needed), 1)
    return Assessment(score, f"Not grounded: the sources do not say {quote(text)}." if score < 50 else "")


def _foreign_figures(text: str, available: set[str]) -> list[Term]:
    return [term for term in read_terms(text) if term.kind and not is_among(term, available)]


def _lacks_a_figure(text: str) -> Assessment:
    return Assessment(20, f"Not grounded: the sources lack a figure of {quote(text)}.")


def _is_computed(figure: Term, claim: str, question: str, evidence: str) -> bool:
    """Whether a figure is a sum, difference or product of given ones, as the claim or question calls for."""
    given, wanted = _numbers(f"{evidence} {question}"), _numbers(figure.written)
    if not wanted or len(given) > _MAX_OPERANDS:
        return False
    wording = fold(f"{question} {claim}")
    results = []
    if phrases.TOTAL.search(wording):
        results += [sum(some) for size in (2, 3, 4) for some in combinations(given, size)]
    if phrases.REMAINDER.search(wording):
        results += [abs(first - second) for first, second in combinations(given, 2)]
    # "What do 3 tickets cost?"
    results += [times * price for times in _numbers(question) for price in _numbers(evidence)]
    return any(math.isclose(result, wanted[0]) for result in results)


def _numbers(text: str) -> list[float]:
    found = (term.key for term in read_terms(text) if term.kind == "number")
    return [float(key) for key in found if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", key)]
