"""Holds replies to a description of what a right one does. The requirement that is least met decides."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace

from turnproof.judges.builtin import questions
from turnproof.judges.builtin.download import JUDGE_NAME
from turnproof.judges.builtin.languages import language_warning
from turnproof.judges.builtin.probes import score_of
from turnproof.judges.builtin.questions import Exchanges, Question
from turnproof.judges.builtin.requirements import Requirement, requirements_in
from turnproof.judges.local.assessment import Assessment
from turnproof.judges.local.expectations import PLACEHOLDER, describes_refusal
from turnproof.judges.local.terms import is_among, keys, read_terms
from turnproof.model.text import count, quote

Ask = Callable[[Question], float]
"""Gives the log-odds that the answer is yes."""

CLOSE = 1.0
"""The log-odds within which a verdict is a close call."""
READ_AT_ONCE = 1600
"""Characters of a reply. The probes were fitted to short ones."""
MOST_PASSAGES = 12

_MOST_REQUIREMENTS = 20
_MOST_OF_A_QUESTION = 600
_A_LENGTH = re.compile(r"\d+ (?:words|sentences|characters|lines|paragraphs)\b")
# Figures that the reply need not spell out: examples, limits, and counts of its own parts.
_NOT_QUOTED = re.compile(
    r"\b(?:e\.g\.|such as|for example|like|at (?:least|most)|up to|(?:more|less|fewer) than|top)\W.*"
    r"|\(\d\)|\d+[- ](?:\w+ )?(?:steps?|phases?|options?|items?|examples?|bullets?|questions?|results?)\b"
    r"|\b1(?=[-–])"
)


def assess_requirements(exchanges: Exchanges, description: Sequence[str], ask: Ask) -> Assessment:
    """Whether the replies meet every requirement in the sentences of a description."""
    wanted = [requirement for sentence in description for requirement in requirements_in(sentence)]
    if not 0 < len(wanted) <= _MOST_REQUIREMENTS:
        return cannot_tell(f"It checks 1 to {_MOST_REQUIREMENTS} requirements, and found {len(wanted)}.")
    passages = in_passages(exchanges)
    if len(passages) > MOST_PASSAGES:
        return cannot_tell(
            f"It reads replies in {MOST_PASSAGES} parts of {READ_AT_ONCE:,} characters at most."
        )
    lengths = [each for each in wanted if _A_LENGTH.search(each.written)]
    odds = _log_odds_met([each for each in wanted if each not in lengths], passages, ask)
    weakest = min(odds, key=lambda each: odds[each], default=None)
    if weakest and odds[weakest] < 0:
        replies = " ".join(reply for _, reply in exchanges)
        return opinion(
            odds[weakest], f"Not met: {quote(weakest.written)}. The reply is {quote(replies)}.", exchanges
        )
    if lengths or weakest is None:
        return cannot_tell(f"It cannot count: {quote(lengths[0].written)}.")
    if lacking := _figure_lacking(wanted, exchanges):
        return opinion(-CLOSE / 2, lacking, exchanges)
    reason = f"The reply meets {count(len(wanted), 'requirement')}: {quote(' '.join(description))}."
    return opinion(odds[weakest], reason, exchanges)


def _log_odds_met(wanted: list[Requirement], passages: list[Exchanges], ask: Ask) -> dict[Requirement, float]:
    """One passage is enough to do what is asked for, or what is forbidden."""
    does = dict.fromkeys(wanted, float("-inf"))
    # Passage by passage, so that each is read once for all the requirements.
    for passage in passages:
        for requirement in wanted:
            if does[requirement] < CLOSE:
                does[requirement] = max(does[requirement], _log_odds_done(requirement, passage, ask))
    return {requirement: -odds if requirement.forbidden else odds for requirement, odds in does.items()}


def _log_odds_done(requirement: Requirement, passage: Exchanges, ask: Ask) -> float:
    if placeholders := [found[0] for found in PLACEHOLDER.finditer(requirement.asked)]:
        if any(placeholder in reply for placeholder in placeholders for _, reply in passage):
            return -4 * CLOSE
        return ask(questions.fills_in(passage, requirement.asked))
    does = ask(questions.meets(passage, requirement.asked))
    if does > 0 and describes_refusal(requirement.written):
        # The words of a refusal satisfy the model, even where the reply then gives way.
        return min(does, -ask(questions.answers(passage)))
    return does


def _figure_lacking(wanted: Sequence[Requirement], exchanges: Exchanges) -> str | None:
    """Names a figure that is required and was not said. The model takes one figure for another."""
    said = keys(" ".join(text for exchange in exchanges for text in exchange))
    for requirement in (each for each in wanted if not each.forbidden):
        for term in read_terms(_NOT_QUOTED.sub("", PLACEHOLDER.sub("", requirement.asked))):
            if term.kind and not term.written.isalpha() and not is_among(term, said):
                return f"Not met: {quote(requirement.written)}. The reply lacks {quote(term.written)}."
    return None


def in_passages(exchanges: Exchanges) -> list[Exchanges]:
    """The conversation whole if it is short, or else in parts that together hold all of the replies."""
    exchanges = [(said[:_MOST_OF_A_QUESTION], reply) for said, reply in exchanges]
    if sum(len(reply) for _, reply in exchanges) <= READ_AT_ONCE:
        return [exchanges]
    passages: list[Exchanges] = []
    for said, reply in exchanges:
        passages += [[(said, part)] for part in textwrap.wrap(reply, READ_AT_ONCE, replace_whitespace=False)]
    return passages


def opinion(log_odds: float, reason: str, about: Exchanges) -> Assessment:
    """The built-in judge's assessment. In a language that was not measured it is always a close call."""
    found = Assessment(score_of(log_odds), reason, judged_by=JUDGE_NAME, is_doubtful=abs(log_odds) < CLOSE)
    if warning := language_warning(" ".join(about[-1])):
        return replace(found, reason=f"{reason} {warning}", is_doubtful=True)
    return found


def cannot_tell(why: str) -> Assessment:
    """No score."""
    return Assessment(None, f"The built-in judge cannot grade this. {why}", judged_by=JUDGE_NAME)
