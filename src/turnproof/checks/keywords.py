"""Looking for words and phrases in the reply."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from turnproof.checks.base import MessageCheck, Scope, Subject
from turnproof.checks.text import expected_of
from turnproof.model.base import Texts
from turnproof.model.grades import Status, Verdict
from turnproof.model.text import folded, quote


def _filled(words: list[str]) -> list[str]:
    if not words or not all(word.strip() for word in words):
        raise ValueError("a keyword is empty. Give at least one word or phrase")
    return words


class Keywords(MessageCheck, frozen=True):
    """The reply holds any or all of some words or phrases, in any letter case."""

    main = "any"

    any: Annotated[Texts, AfterValidator(_filled)] | None = Field(None, description="One of these will do.")
    all: Annotated[Texts, AfterValidator(_filled)] | None = Field(
        None, description="Each of these is needed."
    )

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


def split_keywords(text: str) -> list[str]:
    """The keywords in one cell: parted by {or}, else by commas, semicolons or line breaks, else by spaces."""
    # A comma between digits belongs to a number, as in 3,000.
    for separator in (r"(?i)\{or\}", r"[;\n、，]|(?<!\d),|,(?!\d)"):
        if re.search(separator, text.strip()):
            return [word.strip() for word in re.split(separator, text) if word.strip()]
    return text.split()


def _listing(words: Sequence[str]) -> str:
    return ", ".join(quote(word, 60) for word in words)
