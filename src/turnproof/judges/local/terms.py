"""The terms of a text: the stems of its content words, and its figures in one spelling."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches

from turnproof.judges.local.vocabulary import ACRONYMS, FILLERS, NEGATIONS, NUMBER_WORDS, ONE, UNITS

_TOKEN = re.compile(
    r"""(?P<address>https?://[^\s<>()"]*[\w/]|\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)
    |(?P<ideograph>[\u3040-\u30ff\u3400-\u9fff])
    |(?P<time>\d\d?)(?:(?:[:h](?P<minutes>\d\d)(?![\d:]))(?:\s?(?P<half>[ap])\.?m\b)?|\s?(?P<bare_half>[ap])\.?m\b)
    |(?P<code>\d+(?:/\d+)+|[a-z]+\d[a-z\d]*|\d+[a-z]+\d[a-z\d]*)
    |(?P<number>−?\d{1,3}(?:[., ]\d{3})+(?!\d)(?:[.,]\d+)?|−?\d+(?:[.,]\d+)*)(?:(?:st|nd|rd|th|o|a)\b)?
    |[^\W\d_\u3040-\u30ff\u3400-\u9fff]+|[%$€£]|°[ ]?[cf]\b""",
    re.VERBOSE,
)
# A dash is a sign where it touches the number and nothing stands before it: not in "9-17" or "9 -17".
_SIGN = re.compile(r"(?<![^\s(\[=:$€£\"“])(?<!\d )(?:[-−–‑]|(?<!or )(?:minus|negative|минус) )([$€£]?)(?=\d)")
_BELOW_ZERO = re.compile(r"(?<![\w.,−])(\d[\d.,]{0,9}(?: ?°[cf]?| degrees)?) (?:below zero|bajo cero)")
_GROUPED = re.compile(r"(?<=\d)[., ](?=\d{3}(?!\d))")
_ACCENT = re.compile("[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|ies|[aeiouy]?s|[aeiouy]|[аеиоуыэюяь]+[мхв]?и?)$")
_STEM_LENGTH = 6
_ACRONYM = re.compile(rf"\b(?:{'|'.join(ACRONYMS)})\b")
_CONTRACTION = re.compile(r"\b(?:can|won)'t\b")
_CLAUSE_BREAK = re.compile(r"[,;.]\s|\s(?:and|&|y|e|и)\s")
NOT = "not"


@dataclass(frozen=True)
class Term:
    """A word or a figure. Figures of one `kind` can stand in each other's place; words have no kind."""

    key: str
    written: str
    kind: str = ""


def fold(text: str) -> str:
    """Lower case, without accents, and with plain apostrophes."""
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("’", "'")


def read_terms(text: str) -> list[Term]:
    """The terms of a text in order."""
    terms: list[Term] = []
    tens = 0
    acronyms = [word.lower() for word in _ACRONYM.findall(text)]
    signed = _BELOW_ZERO.sub(r"−\1", _SIGN.sub(r"\1−", fold(text)))
    for match in _TOKEN.finditer(_CONTRACTION.sub(NOT, signed)):
        word = match[0]
        value = 1 if tens and word in ONE else NUMBER_WORDS.get(word)
        if value is not None:
            if tens and value < 10:  # "twenty-five", "treinta y uno"
                value, word = tens + value, f"{terms.pop().written} {word}"
            terms.append(Term(str(value), word, "number"))
        elif match.lastgroup or word not in FILLERS or word in acronyms:
            terms.append(_term(match))
        if word not in ("y", "e"):
            tens = value if value and value in range(20, 100, 10) else 0
    return terms


def keys(text: str) -> set[str]:
    """The distinct terms of a text."""
    return {term.key for term in read_terms(text)}


def clauses(text: str) -> list[list[Term]]:
    """The terms of each clause, or of each item of an enumeration."""
    return [terms for clause in _CLAUSE_BREAK.split(text) if (terms := read_terms(clause))]


def is_among(term: Term, known: set[str]) -> bool:
    """Whether a term is known, allowing for another spelling of a word but not of a figure."""
    if term.key in known:
        return True
    if term.kind:
        return not known.isdisjoint(_same_hour(term))
    # In a short word or a prefix one letter changes the sense: "free" and "fee", "enable" and "unable".
    alike = [key for key in known if len(key) > 4 and key[0] == term.key[0]]
    return len(term.key) > 4 and bool(get_close_matches(term.key, alike, 1, 0.8))


def _same_hour(term: Term) -> set[str]:
    """Other ways to write a whole hour: "9 to 5" says "09:00" and "5 pm"."""
    hour, _, minutes = term.key.partition(":")
    if minutes == "00":
        return {hour, str(int(hour) % 12)}
    is_hour = term.kind == "number" and hour.isdecimal() and len(hour) <= 2
    return {f"{hour}:00", f"{int(hour) + 12}:00"} if is_hour else set()


def _term(match: re.Match[str]) -> Term:
    word = match[0]
    if match["address"]:
        return Term(re.sub(r"^https?://(www\.)?|/$|:", "", word), word, "address")
    if match["time"]:
        half = match["half"] or match["bare_half"]
        hour = int(match["time"]) % 12 + 12 * (half == "p") if half else int(match["time"])
        return Term(f"{hour}:{match['minutes'] or '00'}", word, "time")
    if match["code"]:
        return Term(word, word, re.sub(r"\d+", "9", re.sub(r"[a-z]+", "a", word)))
    if match["number"]:
        sign, digits = "-" if word[0] == "−" else "", match["number"].lstrip("−")
        whole, _, fraction = _GROUPED.sub("", digits).replace(",", ".").partition(".")
        key = f"{sign}{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".rstrip(".")
        return Term(key, word.replace("−", "-"), "number")
    if word in NEGATIONS:
        return Term(NOT, word)
    return Term(UNITS.get(word.replace(" ", "")) or _ENDING.sub("", word)[:_STEM_LENGTH], word)
