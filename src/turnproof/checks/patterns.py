"""Regular expressions, which are given a time limit."""

import asyncio
from collections.abc import Iterator
from typing import Annotated

import regex
from pydantic import AfterValidator, Field

from turnproof.checks.base import Sought, Subject, Undecidable
from turnproof.checks.forbidden import is_word, sent_texts
from turnproof.checks.text import FORBIDS_TEXT, WANTS_TEXT, NegativeTextCheck, TextCheck, expected_of
from turnproof.model.grades import Status, Verdict
from turnproof.model.reading.characters import QUOTES, as_typed, comparable
from turnproof.model.reading.messages import Reading
from turnproof.model.text import plain, quote

# An anchor at the end or a negative lookaround lets a pattern say what must not be there.
_CAN_FORBID = regex.compile(r"(?<!\\)\$|\\[Zz]|\(\?<?!")
_ONLY_FORBIDS = regex.compile(r"(?:\(\?[a-z]+\))?(?:\^|\\A)(?:\((?:\?:)?)?\(\?!")
_ANCHORED = regex.compile(r"(?:\^|\\A)(?!\.\*)[^|]*|(?!\(\?\w*m)[^|]*(?:(?<!\\|\.\*)\$|\\[Zz])", regex.DOTALL)
_ESCAPE_OR_CLASS = regex.compile(r"\\[pP]\{[^}]*+\}|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*+\]", regex.DOTALL)


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"{quote(pattern, 60)} is not a regular expression: {error}") from None
    return pattern


_Pattern = Annotated[
    Annotated[str, Field(min_length=1), AfterValidator(_compiles)] | None,
    Field(description="The pattern. By default, the expected response."),
]


class Matches(TextCheck):
    """A regular expression is found somewhere in the reply."""

    traits = WANTS_TEXT
    wording = ("matches", "does not match")

    text: _Pattern = None
    timeout: float = Field(1, gt=0, le=60, description="Seconds after which the search is given up.")

    def looks_for(self) -> Sought:
        return "both" if _CAN_FORBID.search(self.text or "") else super().looks_for()

    def wanted(self, subject: Subject) -> str:
        try:
            return plain(self.text or _compiles(expected_of(subject).strip()))
        except ValueError as error:
            raise Undecidable(Status.INVALID, f"The expected response {error}.") from None

    def holds(self, reading: Reading, wanted: str) -> bool:
        if _ONLY_FORBIDS.match(wanted):
            # `^(?!.*PIN)` must not pass because one form of the reply lacks the word.
            texts = [reading.written, as_typed(reading.shown)]
            return all(self.is_in(text, wanted) for text in texts)
        return any(self.is_in(text, wanted) for text in visible_texts(reading))

    def is_in(self, text: str, pattern: str) -> bool:
        """Whether the pattern is found, with its own quotation marks or with straight ones."""
        flags = regex.IGNORECASE if self.ignore_case else 0
        return any(
            regex.search(each, text, flags, timeout=self.timeout, concurrent=True)
            for each in {pattern, pattern if "[" in pattern else pattern.translate(QUOTES)}
        )

    def hint(self, reading: Reading, wanted: str) -> str:
        return ""

    async def grade(self, subject: Subject) -> Verdict:
        pattern, readings = self.wanted(subject), self.readings(subject, to_forbid=self.negated)
        try:
            # In a thread, so that a slow pattern does not add to the latency of other conversations.
            return await asyncio.to_thread(self.compare, readings, pattern)
        except TimeoutError:
            reason = f"The pattern {quote(pattern)} timed out after {self.timeout:g} s. Simplify it."
            return Verdict(status=Status.ERROR, reason=reason, expected=pattern)


def visible_texts(reading: Reading) -> Iterator[str]:
    """Each distinct form of a reply in which a pattern is looked for."""
    searched = set()
    for form in reading.visible_forms():
        for text in (form, as_typed(form), comparable(form)):
            if text not in searched:
                searched.add(text)
                yield text


class NotMatches(NegativeTextCheck, Matches):
    """A regular expression is found nowhere in the reply."""

    traits = FORBIDS_TEXT

    text: _Pattern = None  # The first base class would bring a text that is not checked as a pattern.

    def holds(self, reading: Reading, wanted: str) -> bool:
        # A pattern for the start or the end of the reply is not about the start or the end of a button.
        texts = sent_texts(reading, "whole" if _ANCHORED.fullmatch(wanted) else "anywhere") or [""]
        if any(self.is_in(text, wanted) for text in texts):
            return True
        return not self.match_case and any(self._is_in_other_case(text, wanted) for text in texts)

    def _is_in_other_case(self, text: str, pattern: str) -> bool:
        """Whether the pattern's words are there in another case. A class such as [A-Z] means what it says."""
        strict = _ESCAPE_OR_CLASS.sub(_keeping_case, pattern)
        matches = regex.finditer(strict, text, regex.IGNORECASE, timeout=self.timeout, concurrent=True)
        return any(is_word(text, *match.span(), or_its_start=pattern.islower()) for match in matches)

    def hint(self, reading: Reading, wanted: str) -> str:
        if self.is_in(reading.written, wanted):
            return ""
        return " All that was sent counts, however it is formatted, and words count in any letter case."


def _keeping_case(part: regex.Match[str]) -> str:
    is_class = part[0].startswith(("[", "\\p", "\\P"))
    return f"(?-i:{part[0]})" if is_class else part[0]
