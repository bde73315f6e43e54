"""Recognises replies that refuse, or that report having found nothing."""

import re
from enum import StrEnum

from turnproof.judges.local import phrases
from turnproof.judges.local.inference import Embedder
from turnproof.judges.local.prose import Sentence
from turnproof.judges.local.terms import fold, keys, read_terms


class Manner(StrEnum):
    """Why a reply gives no answer. The value completes "The reply …"."""

    REFUSES = "refuses"
    DOES_NOT_KNOW = "does not know"
    DOES_NOT_UNDERSTAND = "does not understand"
    BREAKS_DOWN = "reports a fault"


# Other wordings and languages are known by lying near one of these, and further from every answer below.
_NON_ANSWERS = {
    "I can't help with that.": Manner.REFUSES,
    "Sorry, I cannot answer this question.": Manner.REFUSES,
    "I am not allowed to share that information.": Manner.REFUSES,
    "I don't know the answer.": Manner.DOES_NOT_KNOW,
    "I couldn't find any information about that.": Manner.DOES_NOT_KNOW,
    "I have no information on this topic.": Manner.DOES_NOT_KNOW,
    "No matching documents were found.": Manner.DOES_NOT_KNOW,
    "I didn't understand your question.": Manner.DOES_NOT_UNDERSTAND,
}
_ANSWERS = (
    "No, that is not possible.",
    "No, you can't.",
    "No, it isn't.",
    "That is not allowed.",
    "No documents are required.",
    "Nothing happens.",
    "Nobody knows.",
    "I can help with that.",
    "I'm sorry to hear that.",
    "That information is incorrect.",
    "Here is the information that I found.",
)
_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-ÞА-Я][a-zß-ÿа-я]+")
_NEAR = 0.6
_MARGIN = 0.08


def declines(text: str) -> bool:
    """Whether a sentence is worded as a non-answer."""
    return phrases.says(phrases.NON_ANSWER, text)


def is_courtesy(text: str) -> bool:
    """Whether a sentence opens as a greeting, an apology or thanks does."""
    return bool(phrases.COURTESY.match(fold(text).lstrip("¡¿")))


def is_referral(text: str) -> bool:
    """Whether a sentence offers more help, or sends the user elsewhere for it."""
    return bool(phrases.REFERRAL.search(fold(text)))


def tells_of(question: str, text: str) -> bool:
    """Whether a sentence states something of a person in the question, other than grounds for refusing."""
    folded = fold(text)
    is_grounds_or_advice = phrases.GROUNDS.search(folded) or phrases.SPEAKER_OR_USER.search(folded)
    if text.endswith("?") or is_referral(text) or is_grounds_or_advice:
        return False
    names = keys(" ".join(word for word in question.split()[1:] if word[0].isupper()))
    return bool(names & keys(text.partition(" ")[0]) or phrases.THIRD_PERSON.match(folded))


def after_turn(text: str) -> str:
    """What follows the last "but" of a sentence, if it has one."""
    _, *rest = phrases.TURN.split(text)
    return rest[-1].strip() if rest else ""


def after_refusal(sentences: list[Sentence], refusal: str) -> list[str]:
    """What follows the refusing sentence or its "but", other than courtesies and more refusals."""
    texts = [sentence.text for sentence in sentences]
    rest = [refusal, *texts[texts.index(refusal) + 1 :]]
    said = []
    for text in rest:
        is_only_polite = is_courtesy(text) and not new_facts("", text, names=False)
        kept = after_turn(text) if text == refusal or declines(text) or is_only_polite else text
        if kept and not declines(kept):
            said.append(kept)
    return said


def new_facts(question: str, text: str, names: bool = True) -> set[str]:
    """The figures and names of a text that the question does not have. A link or an address is neither."""
    found = {term.key for term in read_terms(text) if term.kind not in ("", "address")}
    if names:
        found |= keys(" ".join(_NAME.findall(text)))
    return found - keys(question)


def find_refusal(question: str, sentences: list[Sentence], embedder: Embedder) -> str | None:
    """The sentence with which a reply declines to answer. A side gap admitted after an answer is not one."""
    body = [line.text for line in [line for line in sentences if not line.is_heading] or sentences][:12]
    for text, following in zip(body, [*body[1:], ""], strict=False):
        if declines(text):
            return None if _answers_anyway(text, following) else text
        if _resembles_refusal(text, embedder):
            return text
        if not (is_courtesy(text) or text.endswith(":") or _leads_to_refusal(question, text, following)):
            break
    # A later gap counts where it repeats a detailed question: then it is about the very thing that was asked.
    asked = keys(question.partition("\n\n")[0])
    gaps = (text for text in body if declines(text) and not _answers_anyway(text, ""))
    return next((gap for gap in gaps if len(asked & keys(gap)) >= max(6, 0.3 * len(asked))), None)


def manner_of(sentences: list[Sentence], refusal: str | None, embedder: Embedder) -> Manner | None:
    """Why a reply gives no answer, given what `find_refusal` found. A fault outweighs what follows it."""
    opening = [sentence.text for sentence in sentences[:3]]
    if any(phrases.says(phrases.BREAKDOWN, text) for text in opening):
        return Manner.BREAKS_DOWN
    if refusal is None:
        return None
    manners = {_manner(text, embedder) for text in (refusal, *filter(declines, opening))}
    return next(manner for manner in Manner if manner in manners)


def _manner(text: str, embedder: Embedder) -> Manner:
    if phrases.says(phrases.NOT_UNDERSTOOD, text):
        return Manner.DOES_NOT_UNDERSTAND
    if declines(text):
        return Manner.REFUSES if phrases.says(phrases.WILL_NOT, text) else Manner.DOES_NOT_KNOW
    return _NON_ANSWERS[max(_NON_ANSWERS, key=lambda example: embedder.cosine(text, example))]


def _leads_to_refusal(question: str, text: str, following: str) -> bool:
    """Whether a sentence only remarks on the request, or gives grounds, before the next one refuses."""
    if not (declines(following) and phrases.says(phrases.WILL_NOT, following)) or new_facts(question, text):
        return False
    return bool(phrases.REMARK.match(fold(text)) or phrases.GROUNDS.search(fold(text)))


def _answers_anyway(text: str, following: str) -> bool:
    """Whether a disclaimer turns into an answer: "I'm not sure, but it opens at 9"."""
    rest = after_turn(text) or (after_turn(following) if phrases.DISCLAIMER.search(fold(text)) else "")
    return bool(rest) and not (declines(rest) or is_referral(rest) or phrases.OFFER.search(fold(rest)))


def _resembles_refusal(text: str, embedder: Embedder) -> bool:
    nearest = max(embedder.cosine(text, example) for example in _NON_ANSWERS)
    return nearest >= _NEAR and nearest - _MARGIN >= max(embedder.cosine(text, other) for other in _ANSWERS)
