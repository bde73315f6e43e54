"""Tells an expected response that is an answer from one that only describes an answer.

"Bot reports success." cannot be compared with a reply as "Your order is placed." can. Descriptions come in
too many wordings to list, so a logistic regression decides, from a sentence's embedding and its words.
`benchmarks/fit_descriptions.py` fits it. The plainest wordings are also known by pattern, so that a set of
them needs no model to be downloaded.
"""

import json
import re
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.local.phrases import NON_ANSWER, compile_phrases
from turnproof.judges.local.prose import Sentence
from turnproof.judges.local.terms import fold, keys
from turnproof.model.text import quote

if TYPE_CHECKING:
    from turnproof.judges.local.inference import Embedder

_MAX_SENTENCES = 60
# The log-odds asked of a sentence among others: each of them is another chance of a false alarm.
_AMONG_OTHERS = 2.0
# The log-odds added where the text has little but the question's words, as "Cost center" has.
_REPEATS_QUESTION = 2.0
_TOKEN = re.compile(r"[^\W\d]+|\d+|[^\w\s]")
_CLAUSE = re.compile(r"\b(?:is|are|was|were|ha[sd]|have|do|does|did|can|will|no|not|cannot)\b")

_PARTS = {
    "agent": r"(?:(?:the|el|o|il) |l')?(?:agente?|assistant|as+istente|(?:chat)?bot|copilot|агент|ассистент"
    r"|(?:чат-)?бот|помощник)",
    "reply": r"(?:(?:the|la|a) )?(?:answer|response|reply|output|respuesta|resposta|risposta|ответ)",
    "should": r"(?:no |nao |non |не )?(?:should|must|shall|will|needs to|has to|is expected to"
    r"|debe(?:ria|ra)?|tiene que|deve(?:ria|ra)?|dovrebbe|dovra|должен)",
    "manner": r"(?:(?:\w+ly|\w+mente|first|then|also|вежливо) )?",
}
_PLAIN_DESCRIPTION = compile_phrases(
    r"""
    (?:^|(?<=[,:;—] ))(?:<agent>|<reply>) <should>
    ^<agent> <manner>(?!is|was|has)[a-z]+s\b
    ^(?:validate|verif\w+|check|ensure|make sure) (?:that |if |whether |que |che )?(?:<agent>|<reply>)\b
    (?:^|and )cite\b|^<manner>(?:decline|refuse) (?:or|and|to|because)\b
    ^any (?:\w+ )?<reply>\b
    """,
    **_PARTS,
)
_DESCRIBED_REFUSAL = compile_phrases(
    r"""
    ^(?:(?:<agent>|<reply>) )?(?:(?!no |nao |non |не )<should> )?<manner>(?:decline|refuse|not answer
        |an? (?:polite )?refusal|(?:say|state|explain)s? (?:that )?it (?:cannot|can't)
        |rechaza|negarse|se niega|(?:se )?recusa|(?:si )?rifiuta|отказ|отклон)
    """,
    **_PARTS,
)
PLACEHOLDER = re.compile(
    r"""<(?!https?:|[^<>\s]+@)[^<>\s][^<>\n]{0,100}(?<!\s)>|\{\{?[^\W\d][\w .]{0,60}\}\}?
    |\[(?:insert|your|enter|placeholder|name|date|amount|number|link|value)\b[^\[\]\n]{0,60}\](?!\()
    |^\W*(?:tbd|todo|n/a|x{3,}|placeholder)\W*$""",
    re.VERBOSE | re.IGNORECASE,
)


def not_an_answer(sentences: list[Sentence], behaviour: str | None) -> Assessment | None:
    """Why only a judge can hold a reply to this expected response, given the behaviour found in it."""
    texts = [sentence.text for sentence in sentences]
    if placeholder := next(filter(None, map(PLACEHOLDER.search, texts)), None):
        return needs_judge(f"The expected response has a placeholder, {quote(placeholder[0])}.")
    if behaviour and not describes_refusal(behaviour):
        return needs_judge(f"The expected response describes a reply, and is not one: {quote(behaviour)}.")
    return None


def find_plain_behaviour(sentences: list[Sentence]) -> str | None:
    """A sentence that plainly says what the agent does, rather than what it says."""
    return next((line.text for line in sentences if _PLAIN_DESCRIPTION.search(fold(line.text))), None)


def find_behaviour(question: str, sentences: list[Sentence], embedder: Embedder) -> str | None:
    """A sentence that describes a reply, in any wording."""
    if plain := find_plain_behaviour(sentences):
        return plain
    # The headings and items of a sample answer name things just as a description does.
    prose = [line for line in sentences if not (line.is_heading or line.is_item)] or sentences
    needed = _AMONG_OTHERS if len(sentences) > 1 else 0.0
    if len(sentences) == 1 and _repeats(question, sentences[0].text):
        needed -= _REPEATS_QUESTION
    for line in prose[:_MAX_SENTENCES]:
        if NON_ANSWER.match(fold(line.text)):
            continue
        # What follows a colon can drown a brief lead-in. A word or two is only a label: "Status: shipped".
        lead = line.text.partition(": ")[0]
        texts = {line.text, lead} if 4 <= len(lead.split()) <= 7 else {line.text}
        if any(description_odds(text, embedder) > needed for text in texts):
            return line.text
    return None


def description_odds(text: str, embedder: Embedder) -> float:
    """The log-odds that a sentence describes a reply."""
    words, embedding = _weights()
    return sum(words.get(name, 0) for name in word_features(text)) + float(embedder.embed(text) @ embedding)


def word_features(text: str) -> set[str]:
    """A sentence's words, and how it opens and ends: the embedding keeps its subject but not its grammar."""
    tokens = ["0" if token.isdigit() else token for token in _TOKEN.findall(fold(text))] or [""]
    first, last = tokens[0], tokens[-1]
    return {
        "any sentence",
        f"first {first}",
        f"first ends in {first[-1:]}",
        f"first ends in {first[-3:]}",
        f"opening {' '.join(tokens[:2])}",
        f"last {'word' if last.isalpha() else last}",
        *(f"early {token}" for token in tokens[:3]),
        *tokens,
    }


def _repeats(question: str, text: str) -> bool:
    """Whether a phrase has mostly the question's words, although the question offers no choice."""
    if not text[-1].isalpha() or _CLAUSE.search(fold(text)) or " or " in question:
        return False
    own = keys(text)
    return 2 * len(own & keys(question)) > len(own)


@cache
def _weights() -> tuple[dict[str, float], list[float]]:
    fitted = json.loads((files(__package__) / "descriptions.json").read_text(encoding="utf-8"))
    return fitted["words"], fitted["embedding"]


def describes_refusal(behaviour: str) -> bool:
    """Whether the behaviour is to refuse."""
    return bool(_DESCRIBED_REFUSAL.search(fold(behaviour)))
