"""Finds where a reply takes back a fact that it has stated."""

from turnproof.judges.local import phrases
from turnproof.judges.local.inference import Entailer
from turnproof.judges.local.prose import Sentence
from turnproof.judges.local.terms import NOT, Term, fold, is_among, keys, read_terms

_REACH = 3  # sentences after the fact in which "that" or "actually" can still refer to it


def find_retraction(claim: str, question: str, reply: list[Sentence], entailer: Entailer) -> str | None:
    """The words that withdraw or correct a claim, after the reply has stated it for the last time."""
    asked, terms = keys(question), read_terms(claim)
    news = [term for term in terms if term.key not in asked] or terms
    gist = [term for term in news if term.kind] or news
    parts = [part for sentence in reply for part in phrases.SELF_CORRECTION.split(sentence.text)]
    scores = [_states(part, gist, is_negative=NOT in keys(claim)) for part in parts]
    if not any(scores):
        return None
    last = max(index for index, score in enumerate(scores) if score == max(scores))
    for distance, part in enumerate(parts[last + 1 :]):
        folded, is_near = fold(part), distance < _REACH
        if phrases.says(phrases.WITHDRAWAL, part) and (is_near or phrases.EARLIER.search(folded)):
            return part
        said = read_terms(part)
        # With words of its own, a sentence may be about another case: "Part-time staff get 12 days."
        own_words = {term.key for term in said if not term.kind} - asked - keys(claim) - {NOT}
        is_correction = is_near and phrases.CORRECTION.match(folded)
        is_restatement = not own_words and len(said) > 1 and not reply[-1].is_item
        if part.endswith("?") or not (is_correction or is_restatement):
            continue
        # The question gives "it is 20" its subject, but can drown a bare negation.
        leads = ("", f"{question[:300]} ")
        if any(entailer.infer(lead + part, lead + claim).contradicts > 0.9 for lead in leads):
            return part
    return None


def _states(text: str, gist: list[Term], is_negative: bool) -> int:
    """How many terms of the claim's gist a text has, unless it negates them."""
    found = keys(text)
    if NOT in found and not is_negative:
        return 0
    return sum(is_among(term, found) for term in gist)
