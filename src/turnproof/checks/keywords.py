"""Looking for words and phrases in the reply."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from turnproof.checks.base import MessageCheck, Scope, Sought, Subject
from turnproof.checks.text import expected_of
from turnproof.model.base import Texts
from turnproof.model.grades import Status, Verdict
from turnproof.model.text import folded, quote

_QUOTED = r"""(?:"[^"]*+"|“[^”]*+”|'[^']*+'|「[^」]*+」)"""
_QUOTED_LIST = re.compile(rf"\[?\s*+(?:{_QUOTED}(?:[\s,;|、]|(?i:\{{or\}}|or))*+)++\]?")
# A comma between digits belongs to a number, as in 3,000.
_SEPARATORS = (re.compile(r"(?i)\{or\}"), re.compile(r"[;；|\n、，]|(?<!\d),|,(?!\d)| OR "))
_BULLET = re.compile(r"\A\s*+[-*•] ")


def _filled(words: list[str]) -> list[str]:
    if not words or not all(word.strip() for word in words):
        raise ValueError("a keyword is empty. Give at least one word or phrase")
    return words


class Keywords(MessageCheck):
    """The reply holds any or all of some words or phrases, in any letter case."""

    main = "any"

    any: Annotated[Texts, AfterValidator(_filled)] | None = Field(None, description="One of these will do.")
    all: Annotated[Texts, AfterValidator(_filled)] | None = Field(
        None, description="Each of these is needed."
    )

    def looks_for(self) -> Sought:
        return "presence"

    def scope(self) -> Scope:
        return "conversation" if self.any or self.all else "each expected"

    def grade(self, subject: Subject) -> Verdict:
        one_of, each = self.any or [], self.all or []
        if not (one_of or each):
            one_of = split_keywords(expected_of(subject))
        verdicts = [self._look(reply, one_of, each) for reply in self.texts(subject)]
        return next((verdict for verdict in verdicts if verdict.status == Status.PASSED), verdicts[-1])

    @staticmethod
    def _look(reply: str, one_of: list[str], each: list[str]) -> Verdict:
        text, words = folded(reply), list(dict.fromkeys(one_of + each))
        found = [word for word in words if folded(word) in text]
        missing = [word for word in words if word not in found]
        passed = set(each) <= set(found) and (not one_of or not set(one_of).isdisjoint(found))
        needs = [f"{mode} of {_listing(group)}" for mode, group in (("any", one_of), ("all", each)) if group]
        reason = f"Found {_listing(found) or 'no keyword'}" + (
            f"; missing {_listing(missing)}." if missing else "."
        )
        return Verdict.of(passed, reason, expected=" and ".join(needs))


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
