"""Regular expressions, which are given a time limit."""

import asyncio
from typing import Annotated

import regex
from pydantic import AfterValidator, Field

from turnproof.checks.base import Sought, Subject, Undecidable
from turnproof.checks.text import TextCheck, expected_of
from turnproof.model.grades import Status, Verdict
from turnproof.model.text import plain, quote

# An anchor at the end or a negative lookaround lets a pattern say what must not be there.
_CAN_FORBID = regex.compile(r"(?<!\\)\$|\\[Zz]|\(\?<?!")


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"{quote(pattern, 60)} is not a regular expression: {error}") from None
    return pattern


class Matches(TextCheck):
    """A regular expression is found somewhere in the reply."""

    wording = ("matches", "does not match")

    text: Annotated[str, Field(min_length=1), AfterValidator(_compiles)] | None = Field(
        None, description="The pattern. By default, the expected response."
    )
    timeout: float = Field(1, gt=0, le=60, description="Seconds after which the search is given up.")

    def looks_for(self) -> Sought:
        return "both" if _CAN_FORBID.search(self.text or "") else super().looks_for()

    def wanted(self, subject: Subject) -> str:
        try:
            return plain(self.text or _compiles(expected_of(subject).strip()))
        except ValueError as error:
            raise Undecidable(Status.INVALID, f"The expected response {error}.") from None

    def holds(self, reply: str, wanted: str) -> bool:
        flags = regex.IGNORECASE if self.ignore_case else 0
        return bool(regex.search(wanted, reply, flags, timeout=self.timeout, concurrent=True))

    async def grade(self, subject: Subject) -> Verdict:
        pattern, replies = self.wanted(subject), self.texts(subject)
        try:
            # In a thread, so that a slow pattern does not add to the latency of other conversations.
            match = await asyncio.to_thread(
                lambda: next((r for r in replies if self.holds(r, pattern)), None)
            )
        except TimeoutError:
            reason = f"The pattern {quote(pattern)} timed out after {self.timeout:g} s. Simplify it."
            return Verdict(status=Status.ERROR, reason=reason, expected=pattern)
        return self.verdict(match is not None, match or "\n\n".join(replies), pattern)


class NotMatches(Matches):
    """A regular expression is found nowhere in the reply."""

    negated = True
