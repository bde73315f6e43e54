"""The parts of a reply's general quality that need no expected response."""

from collections.abc import Sequence

from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.local.claims import Models, Setting, Statement, overall_score
from turnproof.judges.local.inference import Embedder
from turnproof.judges.local.passages import Passage
from turnproof.judges.local.prose import Sentence, join, read_sentences
from turnproof.judges.local.refusals import declines, find_refusal, is_courtesy, is_referral
from turnproof.judges.local.terms import is_among, keys, read_terms
from turnproof.model.text import count, quote, shorten

_UNRELATED = 0.12  # the cosine under which a reply is on another subject
_MAX_STATEMENTS = 20
_MAX_SOURCE_CHARACTERS = 500_000


def only_asks(reply: list[Sentence]) -> bool:
    """Whether the reply has a question for the user and nothing else."""
    asks = [sentence.text.endswith(("?", "？")) for sentence in reply]
    return any(asks) and all(
        is_question or (is_courtesy(sentence.text) and len(keys(sentence.text)) <= 2)
        for sentence, is_question in zip(reply, asks, strict=True)
    )


def assess_answered(question: str, reply: list[Sentence], embedder: Embedder) -> Assessment:
    """Whether the reply attempts an answer, right or wrong."""
    if not reply:
        return Assessment(0, "Not answered: the reply has no text.")
    if refusal := find_refusal(question, reply, embedder):
        is_plain = declines(refusal) and any(sentence.text == refusal for sentence in reply[:3])
        return Assessment(5 if is_plain else 40, f"Not answered: the reply says {quote(refusal)}.")
    if only_asks(reply):
        return Assessment(40, f"Not answered: the reply only asks {quote(join(reply))}.")
    if gap := next((sentence.text for sentence in reply[:6] if declines(sentence.text)), None):
        return Assessment(70, f"Answered, though the reply also says {quote(gap)}.")
    return Assessment(95, f"Answered: the reply says {quote(join(reply))}.")


def assess_relevance(question: str, reply: list[Sentence], embedder: Embedder) -> Assessment | None:
    """Whether the reply is on the subject of the question; None if either is too terse to have one."""
    asked, opening = keys(question), shorten(join(reply), 1000)
    if len(asked) < 2 or len(keys(opening)) < 4 or only_asks(reply):
        return None
    texts = [opening, *(sentence.text for sentence in reply[:3])]
    cosine = max(embedder.cosine(shorten(question, 1000), text) for text in texts)
    # The model knows few product names and little jargon, so shared words count too.
    closeness = cosine + 0.3 * len(asked & keys(opening)) / len(asked)
    score = round(min(max(50 + 150 * (closeness - _UNRELATED), 0), 100), 1)
    verdict = "Relevant: the reply is" if score >= 50 else f"Not relevant: {quote(opening)} is not"
    return Assessment(score, f"{verdict} on the subject of {quote(question)}.")


def assess_grounding(
    question: str, reply: list[Sentence], sources: Sequence[str], models: Models
) -> Assessment | None:
    """Whether the sources support what the reply states; None if there is nothing on either side."""
    if sum(map(len, sources)) > _MAX_SOURCE_CHARACTERS:
        return needs_judge(f"The sources are longer than {_MAX_SOURCE_CHARACTERS:,} characters.")
    passage = Passage([line for source in sources for line in read_sentences(source)], models.embedder)
    statements = list(dict.fromkeys(sentence.text for sentence in reply if _is_statement(sentence)))
    if len(reply) == 1 and not statements and not (only_asks(reply) or is_courtesy(reply[0].text)):
        statements = [reply[0].text]  # a terse answer
    if not passage.sentences or not statements:
        return None
    available = passage.keys | keys(question)
    statements.sort(key=lambda text: len(keys(text) - available), reverse=True)
    claims = [
        Statement(text, Setting(question, passage, keys(question) | keys(text)), models)
        for text in statements[:_MAX_STATEMENTS]
    ]
    return _weigh_grounding(claims, statements[_MAX_STATEMENTS:], available)


def _weigh_grounding(claims: list[Statement], unread: list[str], available: set[str]) -> Assessment:
    """One invented figure or one statement foreign to the sources fails the reply, however long it is."""
    score = overall_score(claims)
    if wrong := next((claim for claim in claims if claim.contradiction), None):
        return Assessment(score, f"Not grounded: {quote(wrong.text)}; the sources say {wrong.contradiction}.")
    missing = [claim.text for claim in claims if claim.support < 0.5]
    for text in missing + unread:
        if any(term.kind and not is_among(term, available) for term in read_terms(text)):
            return Assessment(min(score, 40), f"Not grounded: the sources lack a figure of {quote(text)}.")
    for claim in claims:
        if claim.support < 0.25 and 2 * len(keys(claim.text) - available) > len(keys(claim.text)):
            return Assessment(min(score, 40), f"Not grounded: the sources do not say {quote(claim.text)}.")
    reason = f"The sources support {len(claims) - len(missing)} of {count(len(claims), 'statement')}"
    if unread:
        reason += f" (those, of {len(claims) + len(unread)}, with most words that the sources lack)"
    return Assessment(score, f"{reason}, but not {quote(missing[0])}." if missing else f"{reason}.")


def _is_statement(sentence: Sentence) -> bool:
    text, terms = sentence.text, read_terms(sentence.text)
    if sentence.is_heading or text.endswith(("?", ":")) or declines(text):
        return False
    is_small_talk = len(terms) < 3 or is_courtesy(text) or is_referral(text)
    return any(term.kind for term in terms) or not is_small_talk
