"""Looking for words and phrases in the reply."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from turnproof.checks.base import CheckGroup, CheckTraits, MessageCheck, Scope, Sought, Subject, sought
from turnproof.checks.forbidden import was_sent
from turnproof.checks.text import expected_of
from turnproof.checks.wanted import shows
from turnproof.model.base import Texts
from turnproof.model.grades import Status, Verdict
from turnproof.model.plugins import FormHints
from turnproof.model.reading.messages import Reading, shown
from turnproof.model.text import quote

_QUOTED = r"""(?:"[^"]*+"|“[^”]*+”|'[^']*+'|「[^」]*+」)"""
_QUOTED_LIST = re.compile(rf"\[?\s*+(?:{_QUOTED}(?:[\s,;|、]|(?i:\{{or\}}|or))*+)++\]?")
# A comma between digits belongs to a number, as in 3,000.
_SEPARATORS = (re.compile(r"(?i)\{or\}"), re.compile(r"[;；|\n、，]|(?<!\d),|,(?!\d)| OR "))
_EXPLICIT_LIST = re.compile(r"(?i:\{or\})|\|| OR |\A[-*•] ")
_AROUND_A_WORD = ",;:!?\"'()“”‘’。！？"
_BULLET = re.compile(r"\A\s*+[-*•] ")
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？")
_LONGEST_SHORT_WORD = 3
_FILLERS = (
    "a an the is are was were be been am do does did has have had i you he she it we they your our their my "
    "its of to in on at by for with from as and or that this these those there will would please "
    "el la los las un una de del en y es der die das ein eine und ist le les des du et est il di e o um uma"
)
_FILLER_WORDS = frozenset(_FILLERS.split())
"""Words that nearly any reply has, so that finding one says nothing."""


def _filled(words: list[str]) -> list[str]:
    if not words or not all(word.strip() for word in words):
        raise ValueError("a keyword is empty. Give at least one word or phrase")
    return words


class Keywords(MessageCheck):
    """The reply holds any, all or none of some words or phrases, in any letter case."""

    traits = CheckTraits(
        group=CheckGroup.WANTED_WORDS,
        studio_name="Keyword match",
        form=FormHints(common=("any", "all", "none")),
        reads=("messages",),
        may_read_expected=False,
        verdict_when_found=Status.PASSED,
    )
    main = "any"

    any: Annotated[Texts, AfterValidator(_filled)] | None = Field(None, description="One of these will do.")
    all: Annotated[Texts, AfterValidator(_filled)] | None = Field(
        None, description="Each of these is needed."
    )

    none: Annotated[Texts, AfterValidator(_filled)] | None = Field(
        None, description="None of these may be anywhere in what was sent."
    )

    def found_forbidden(self, failure: Verdict) -> bool:
        return bool(self.none)

    def looks_for(self) -> Sought:
        return sought(wants=self.any or self.all, forbids=self.none)

    def scope(self) -> Scope:
        return "conversation" if self.any or self.all or self.none else "each expected"

    def grade(self, subject: Subject) -> Verdict:
        one_of, each = self.any or [], self.all or []
        if not (one_of or each or self.none):
            expected = expected_of(subject)
            each = words_of_sentence(expected)
            one_of = [] if each else split_keywords(expected)
        groups = (("any", one_of), ("all", each), ("none", self.none))
        needs = " and ".join(f"{mode} of {_listing(group)}" for mode, group in groups if group)
        if sent := self._forbidden_in(subject):
            return Verdict.of(False, f"Found {_listing(sent)}, which must not be there.", expected=needs)
        if not (one_of or each):
            return Verdict.of(True, f"Found none of {_listing(self.none or [])}.", expected=needs)
        verdicts = [_look(reading, one_of, each, needs) for reading in self.readings(subject)]
        return next((verdict for verdict in verdicts if verdict.status == Status.PASSED), verdicts[-1])

    def _forbidden_in(self, subject: Subject) -> list[str]:
        readings = self.readings(subject, to_forbid=True)
        return [
            word
            for word in self.none or ()
            if any(was_sent(each, word, ignore_case=True, whole_word=_is_short(word)) for each in readings)
        ]


def _look(reading: Reading, one_of: list[str], each: list[str], needs: str) -> Verdict:
    words = list(dict.fromkeys(one_of + each))
    found = [word for word in words if _has_keyword(reading, word.strip())]
    missing = [word for word in words if word not in found]
    passed = set(each) <= set(found) and (not one_of or not set(one_of).isdisjoint(found))
    ending = f"; missing {_listing(missing)}." if missing else "."
    return Verdict.of(passed, f"Found {_listing(found) or 'no keyword'}{ending}", expected=needs)


def _has_keyword(reading: Reading, word: str) -> bool:
    return shows(reading, word, ignore_case=True, whole_word=_is_short(word))


def _is_short(word: str) -> bool:
    """Whether it must be a whole word: "refund" is meant to find "refunded", but "no" not "know"."""
    return len(word) <= _LONGEST_SHORT_WORD and word.isalpha() and word.lower() != word.upper()


def words_of_sentence(text: str) -> list[str]:
    """The words that carry the meaning, if the text is a sentence and not a list of keywords.

    Any one word of a sentence is no sign of a right answer, so a reply needs all of these.

    >>> words_of_sentence("You get 25 days a year.")
    ['get', '25', 'days', 'year']
    >>> words_of_sentence("vacation leave holiday")
    []
    """
    text = text.strip()
    if _QUOTED_LIST.fullmatch(text) or _EXPLICIT_LIST.search(text):
        return []
    words = [word for piece in shown(text).split() if (word := piece.strip(_AROUND_A_WORD).rstrip("."))]
    telling = [word for word in words if any(map(str.isalnum, word)) and not _is_filler(word)]
    is_phrase = len(telling) < len(words) or any(not any(map(str.isalpha, word)) for word in words)
    is_list = bool(_SEPARATORS[1].search(text))
    is_sentence = shown(text).endswith(_SENTENCE_ENDS) or (is_phrase and not is_list)
    return list(dict.fromkeys(telling or words)) if is_sentence else []


def _is_filler(word: str) -> bool:
    is_acronym = len(word) > 1 and word.isupper()
    return word.lower() in _FILLER_WORDS and not is_acronym


def split_keywords(text: str, *, at_spaces: bool = True) -> list[str]:
    """The keywords in one cell: each in quotes, or parted by {or}, else by signs, else by spaces."""
    text = text.strip()
    if _QUOTED_LIST.fullmatch(text):
        return [word for found in re.findall(_QUOTED, text) if (word := found[1:-1].strip())]
    for separator in _SEPARATORS:
        if separator.search(text):
            return [word for piece in separator.split(text) if (word := _BULLET.sub("", piece).strip())]
    return text.split() if at_spaces else [text]


def _listing(words: Sequence[str]) -> str:
    return ", ".join(quote(word, 60) for word in words)
