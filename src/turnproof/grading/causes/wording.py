"""Clues in the words of a reply: a non-answer, its shape, and how it differs from what was expected.

This runs on every failure of a run, so it reads only the two ends of a long reply, and tries a slow pattern
only where a quick test of single words says that it could match.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from turnproof.grading.causes import clues
from turnproof.grading.causes.clues import Clue, ClueKind, Clues
from turnproof.judges.local import phrases
from turnproof.judges.local.terms import fold
from turnproof.model.text import QUESTION_ENDS, quote
from turnproof.net.secrets import MASK

_OPENING, _ENDING = 500, 200
_NON_ANSWER_WITHIN = 200
_MOST_DIFFERENCES = 8
_TOKEN = re.compile(r"\w+(?:['@.]\w+)*|[$€£¥%]")


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LANGUAGES = {
    "English": _set_of("the is are you your of to and for what how can my with it have get i we does when"),
    "Spanish": _set_of(
        "el los las es del y por para una su sus tiene cómo qué cuál cuántos puede está al de la"
    ),
    "French": _set_of("le les est des et vous votre vos pour une du je avez sont dans quel comment au de la"),
    "German": _set_of(
        "der die das ist und sie ihr ihre für ein eine ich nicht haben wie mit den zu sind pro"
    ),
    "Portuguese": _set_of("os é da dos você seu sua uma não tem são com em ao qual quantos para por de"),
    "Italian": _set_of("il gli è di che per non sono della hai ha con quanti tuo suo nel alla una la"),
    "Dutch": _set_of("het een van je jouw uw niet voor ik hoe wat zijn heeft hebt op en met de"),
}
_SCRIPTS = re.compile(r"([\u0400-\u04ff])|([\u0600-\u06ff])|([\u3040-\u30ff\u4e00-\u9fff])|([\uac00-\ud7af])")
COMMON_WORDS = frozenset(chain(*_LANGUAGES.values())) | _set_of(
    """a about afraid after again all also am an any apologies apologize as at be because been but by can't
    could did do don't each from had has he hello here hi i'd i'll i'm i've if in into it's its just let like
    may me more much no not now on one only or our out please right s she should so some sorry still sure than
    thank thanks that that's their them then there these they this those unfortunately up us very was we're
    were which who will would yes you'll you're"""
)
_UNITS = {
    "currency": (
        "euros euro eur €",
        "pounds pound gbp sterling £",
        "dollars dollar usd $",
        "francs franc chf",
        "yen jpy ¥",
    ),
    "time": ("minutes minute", "hours hour", "days day", "weeks week", "months month", "years year"),
    "distance": ("kilometres kilometers km", "miles mile"),
    "weight": ("kilograms kilos kg", "lb lbs"),
    "temperature": ("celsius", "fahrenheit"),
}
_UNIT_OF = {
    spelling: (measure, spellings.split()[0])
    for measure, units in _UNITS.items()
    for spellings in units
    for spelling in spellings.split()
}

_MAY_NOT_ANSWER = re.compile(
    r"n't|\b(?:no|not|nothing|none|cannot|unable|only|outside|beyond|out of|sorry|empty|silent|declin|refus"
    r"|missed|nao|non|ningun|nenhum|nessun|solo|fuera|desconozco|zero|blank|не|нет)"
)
_NOTHING_FOUND = phrases.compile_phrases(r"""
    (?:no|zero|any) (?:\w+ ){0,2}(?:results?|match\w*|articles?|documents?|information|hits|answers?)\b
    (?:n't|not|unable to|\w+n't|cannot) (?:\w+ ){0,3}(?:find|found|locate|know|turn up)\b
    (?:found|find|have|see|turned up|returned) nothing|nothing (?:\w+ ){0,2}(?:on|about|in|relevant)\b
    (?:came|comes?) (?:up|back) (?:empty|blank)|drew a blank|(?:my|the) knowledge|what i know|my sources
""")
_ERROR = phrases.compile_phrases(r"""
    (?:service|system|server|backend|connector|lookup|request|api|database)\b~
        (?:unavailable|is down|timed out|failed|not responding|isn't responding|unreachable)
    (?:error|http|status|code)\W{1,3}5\d\d\b|50[0-4] (?:error|service|bad gateway|gateway|internal)
    (?:with|returned|got|gave|threw|answered) (?:an? )?50[0-4](?:\W*$|[.,;:)](?!\d)| (?:from|when|while)\b)
    (?:internal|unexpected|technical) error
""")
_ERROR_WORD = re.compile(
    r"wrong|err|fail|problem|issue|troubl|technic|later|again|unav|unreach|down|timed|respond|connect|reach"
    r"|process|complete|temporar|5\d\d|mal|storto|tard|ошиб|не так|позже"
)
_SIGN_IN = phrases.compile_phrases(r"""
    (?:please|need to|must|have to|first|to continue,?) (?:\w+ )?(?:sign|log)(?:ed|ged)?[ -]?(?:in|on)\b
    (?:sign|log)[ -]?in (?:is )?(?:first|again|required|needed|to continue)|not (?:signed|logged) in
    (?:please|need to|must) authenticate|authentication (?:is )?required|session (?:has )?expired
""")
_HAND_OVER = phrases.compile_phrases(r"""
    (?:transfer|connect|hand|pass|put|forward|rout)\w* (?:you|this|your \w+)\b~
        (?:agent|human|person|colleague|representative|someone|team|advis[eo]r|specialist|operator|support)
    escalat(?:e|ing|ed) (?:this|you|to)|(?:live|human) (?:agent|colleague|advis[eo]r)\b~(?:will|shortly)
""")
_SIGN_IN_OR_HAND_OVER = re.compile(
    r"sign|log|authent|session|transfer|connect|hand|pass|put|forward|rout|escal|live|human"
)
_CLARIFY = phrases.compile_phrases(r"""
    (?:could|can|would) you (?:please )?(?:rephrase|clarify|be more specific|tell me (?:a \w+ )?more)
    (?:please|try) (?:rephras|clarify|be more specific)|(?:did|do) you mean
""")
_PLACEHOLDER = re.compile(
    r"\{\{?\s*[\w.]+\s*\}|%[sd]\b|\b(?:undefined|null|NaN)\b|\[object Object\]|\[[A-Z_ ]{4,}\]"
)
_RAW_DATA = re.compile(r'\{\s*["\'][\w ]+["\']\s*:|</(?:div|span|html|body|p|table)>')


def excerpt(text: str) -> str:
    """The part of a reply that is read."""
    if len(text) > _OPENING + _ENDING:
        text = f"{text[:_OPENING].rpartition(' ')[0]} … {text[-_ENDING:].partition(' ')[2]}"
    return text.replace(MASK, "…")


def tokens_of(text: str) -> list[str]:
    """The words, numbers and currency signs of a text, in lower case."""
    return _TOKEN.findall(text.lower().replace("’", "'"))


@lru_cache(maxsize=1024)
def non_answer_in(text: str) -> ClueKind | None:
    """The way in which a reply opens by not answering, if it does."""
    opening = text[:_NON_ANSWER_WITHIN]
    opening = opening.lower() if opening.isascii() else fold(opening)
    if _SIGN_IN_OR_HAND_OVER.search(opening):
        if _SIGN_IN.search(opening):
            return clues.ASKS_TO_SIGN_IN
        if _HAND_OVER.search(opening):
            return clues.HANDS_OVER
    if _ERROR_WORD.search(opening) and (phrases.says(phrases.BREAKDOWN, opening) or _ERROR.search(opening)):
        return clues.REPORTS_ERROR
    if _MAY_NOT_ANSWER.search(opening):
        if phrases.NOT_UNDERSTOOD.search(opening):
            return clues.NOT_UNDERSTOOD
        if phrases.says(_NOTHING_FOUND, opening):
            return clues.FOUND_NOTHING
        if phrases.says(phrases.NON_ANSWER, opening):
            return clues.REFUSES if phrases.WILL_NOT.search(opening) else clues.FOUND_NOTHING
    if text.endswith(QUESTION_ENDS) and (
        _CLARIFY.search(opening) or not re.search(r"\w{2}[.!]\s", text[20:])
    ):
        return clues.ASKS_BACK
    return None


def note_shape(found: Clues, text: str) -> None:
    """Adds what is odd in the form of a reply, whatever it is about."""
    if _RAW_DATA.search(text):
        found[clues.RAW_DATA, ""] = ""
    elif _PLACEHOLDER.search(text):
        found[clues.PLACEHOLDER, ""] = ""
    elif text[-1].isalnum() or text.endswith((",", "...", "…", "-")):
        found[clues.CUT_OFF, ""] = ""


def _language_of(text: str, words: set[str]) -> str | None:
    """A language or a script, if one clearly leads."""
    if (
        not text.isascii()
        and (letter := _SCRIPTS.search(text))
        and len(_SCRIPTS.findall(text)) > len(text) / 3
    ):
        return f"script {letter.lastindex}"
    common = words & COMMON_WORDS
    (second, _), (most, language) = sorted((len(common & its), name) for name, its in _LANGUAGES.items())[-2:]
    return language if most > second else None


def is_other_language(text: str, words: set[str], question: str, asked: set[str]) -> bool:
    """Whether a reply is clearly in one language, and its question in another."""
    if text.isascii() and len(words & _LANGUAGES["English"]) > 1 and len(asked & _LANGUAGES["English"]) > 1:
        return False  # the usual case, decided quickly
    answered_in, asked_in = _language_of(text, words), _language_of(question, asked)
    if answered_in is None or asked_in is None or answered_in == asked_in:
        return False
    # One short word may be a name, or belong to both languages.
    return answered_in not in _LANGUAGES or len(words & _LANGUAGES[answered_in] - asked) > 1


def note_words(found: Clues, text: str, words: set[str], known: set[str]) -> None:
    """Adds the reply's own words. Those that are `known` from the question only tell what it is about."""
    for word in words - known - COMMON_WORDS:
        if clue := _clue_of_word(word):
            found[clue] = text


@lru_cache(maxsize=8192)  # thousands of results then share one object
def _clue_of_word(word: str) -> Clue | None:
    return (clues.WORD, word) if word.isalpha() and 1 < len(word) < 20 else None


def note_swaps(found: Clues, said: Sequence[str], wanted: Sequence[str], asked: set[str]) -> None:
    """Adds each word or number that stands where another was wanted, as "pounds" does in "40 pounds"."""
    missing, extra = set(wanted).difference(said), set(said).difference(wanted)
    if not missing or not extra:
        return
    _note_other_units(found, said, wanted)
    missing -= COMMON_WORDS
    kept = len(set(wanted).intersection(said) - COMMON_WORDS)
    if not 0 < len(missing) <= min(_MOST_DIFFERENCES, max(1, kept)):
        return  # it says something else altogether
    places = {}
    for before, word, after in zip(["", *wanted], wanted, [*wanted[1:], ""], strict=False):
        if word in missing:
            places.update(dict.fromkeys(_places(before, after), word))
    extra, landmarks = extra - COMMON_WORDS - asked, set(wanted)
    for before, word, after in zip(["", *said], said, [*said[1:], ""], strict=False):
        if word in extra and (before in landmarks or after in landmarks):
            for place in _places(before, after):
                if place in places:
                    _note_swap(found, word, places[place])


def _places(before: str, after: str) -> list[tuple[str, str]]:
    """The ways to recognise a word's place by its neighbours. A common word alone is no landmark."""
    places = [(before, after)] if before and after else []
    if before and before not in COMMON_WORDS:
        places.append((before, ""))
    if after and after not in COMMON_WORDS:
        places.append(("", after))
    return places


def _note_swap(found: Clues, said: str, wanted: str) -> None:
    if said[0].isdigit() and wanted[0].isdigit():
        found[clues.OTHER_NUMBER, ""] = ""
        found[clues.SWAPPED_NUMBER, f"{said} {wanted}"] = f"{quote(said, 30)} for {quote(wanted, 30)}"
    elif not (said[0].isdigit() or wanted[0].isdigit() or said in _UNIT_OF or wanted in _UNIT_OF):
        found[clues.SWAPPED_WORD, f"{said} {wanted}"] = f"{quote(said, 30)} for {quote(wanted, 30)}"


def _note_other_units(found: Clues, said: Sequence[str], wanted: Sequence[str]) -> None:
    """A unit is recognised in any spelling and any place, so "£40" and "40 pounds" are one clue."""
    if _UNIT_OF.keys().isdisjoint(said):
        return
    units_said = {_UNIT_OF[word] for word in _UNIT_OF.keys() & said}
    units_wanted = {_UNIT_OF[word] for word in _UNIT_OF.keys() & wanted}
    for measure, unit in sorted(units_said - units_wanted):
        for wanted_measure, wanted_unit in sorted(units_wanted - units_said):
            if measure == wanted_measure:
                found[clues.SWAPPED_WORD, f"{unit} {wanted_unit}"] = f'"{unit}" for "{wanted_unit}"'


def shared_phrase(word: str, texts: Sequence[str], longest: int = 8) -> str:
    """The longest run of words around `word` that all the texts have."""
    first, *others = (tokens_of(text) for text in texts)
    spaced = [f" {' '.join(tokens)} " for tokens in others]

    def is_shared(start: int, stop: int) -> bool:
        if start < 0 or stop > len(first) or stop - start > longest:
            return False
        phrase = f" {' '.join(first[start:stop])} "
        return not re.search(r"[\d@]", phrase) and all(phrase in text for text in spaced)

    start = first.index(word)
    stop = start + 1
    while is_shared(start, stop + 1):
        stop += 1
    while is_shared(start - 1, stop):
        start -= 1
    as_written = re.search(r"\W+".join(map(re.escape, first[start:stop])), texts[0], re.IGNORECASE)
    return as_written[0] if as_written else " ".join(first[start:stop])
