"""Literal comparisons of the reply's text."""

from collections.abc import Awaitable
from os.path import commonprefix
from typing import ClassVar

from pydantic import Field

from turnproof.checks.base import Gap, MessageCheck, Scope, Sought, Subject, Undecidable
from turnproof.model.grades import Status, Verdict
from turnproof.model.text import folded, plain, quote, readable

_TYPOGRAPHY = str.maketrans("‘’“”‐‑–—", "''\"\"----", "\u200b\xad")


def _as_typed(text: str) -> str:
    return folded(text).translate(_TYPOGRAPHY)


def expected_of(subject: Subject) -> str:
    """The turn's expected response. Without one the check is invalid."""
    if (expected := subject.expected) is None:
        raise Undecidable(
            Status.INVALID, "There is nothing to compare with. Give the turn an expected response."
        )
    return expected


class TextCheck(MessageCheck):
    """A comparison with a text: its own, or else the turn's expected response."""

    main = "text"
    negated: ClassVar[bool] = False
    wording: ClassVar[tuple[str, str]]
    """The verb for when the comparison holds, and for when it does not."""

    text: str | None = Field(None, min_length=1, description="By default, the expected response.")
    ignore_case: bool = False

    def holds(self, reply: str, wanted: str) -> bool:
        """The comparison."""
        raise NotImplementedError

    def scope(self) -> Scope:
        return "each expected" if self.text is None else "conversation"

    def looks_for(self) -> Sought:
        return "absence" if self.negated else "presence"

    def wanted(self, subject: Subject) -> str:
        """The text to compare with."""
        return readable(expected_of(subject)) if self.text is None else plain(self.text)

    def grade(self, subject: Subject) -> Verdict | Awaitable[Verdict]:
        wanted, replies = self.wanted(subject), self.texts(subject)
        fold = str.casefold if self.ignore_case else str
        for reply in replies:
            if self.holds(fold(reply), fold(wanted)):
                return self.verdict(True, reply, wanted)
        verdict = self.verdict(False, "\n\n".join(replies), wanted)
        if not self.negated:
            verdict.reason += self._near_miss(subject, replies, wanted)
        return verdict

    def _near_miss(self, subject: Subject, replies: list[str], wanted: str) -> str:
        """Why texts that look alike in a reason are not."""
        if any(self.holds(_as_typed(reply), _as_typed(wanted)) for reply in replies):
            return " They differ only in letter case, spacing, or the kind of quotation marks or dashes."
        if "[" in wanted and any(self.holds(message.text, wanted) for message in subject.messages):
            return " Citation marks such as [1] are not read as text: `citations` checks them."
        return ""

    def verdict(self, holds: bool, reply: str, wanted: str) -> Verdict:
        """The verdict, given whether the comparison holds."""
        reason = f"The reply {quote(reply, 120)} {self.wording[not holds]} {quote(wanted, 120)}."
        return Verdict.of(holds != self.negated, reason, expected=wanted)


class Equals(TextCheck):
    """The reply is exactly the text."""

    wording = ("equals", "does not equal")

    def wanted(self, subject: Subject) -> str:
        return readable(self.text or expected_of(subject))

    def holds(self, reply: str, wanted: str) -> bool:
        return reply == wanted

    def verdict(self, holds: bool, reply: str, wanted: str) -> Verdict:
        verdict = super().verdict(holds, reply, wanted)
        if not holds and not self.ignore_case and (same := len(commonprefix([reply, wanted]))):  # noqa: RUF071
            # The quotations are cut and hide white space, so they may look alike.
            found, due = (text[same : same + 30] + "…" * (len(text) > same + 30) for text in (reply, wanted))
            verdict.reason += f" From character {same + 1} it has {found!r} for {due!r}."
        return verdict


class Contains(TextCheck):
    """The reply holds the text somewhere."""

    wording = ("contains", "does not contain")

    def holds(self, reply: str, wanted: str) -> bool:
        return wanted in reply


class StartsWith(TextCheck):
    """The reply begins with the text."""

    wording = ("starts with", "does not start with")

    def holds(self, reply: str, wanted: str) -> bool:
        return reply.startswith(wanted.lstrip())


class EndsWith(TextCheck):
    """The reply ends with the text."""

    wording = ("ends with", "does not end with")

    def holds(self, reply: str, wanted: str) -> bool:
        return reply.endswith(wanted.rstrip())


class NotEquals(Equals):
    """The reply is anything but the text."""

    negated = True


class NotContains(Contains):
    """The text is nowhere in the reply."""

    negated = True


class NotStartsWith(StartsWith):
    """The reply does not begin with the text."""

    negated = True


class NotEndsWith(EndsWith):
    """The reply does not end with the text."""

    negated = True


class NotEmpty(MessageCheck):
    """The reply has some text."""

    def looks_for(self) -> Sought:
        return "presence"

    def reads_gap(self, gap: Gap) -> bool:
        return gap != Gap.DOUBT

    def grade(self, subject: Subject) -> Verdict:
        text = max(self.texts(subject), key=len)
        return Verdict.of(
            bool(text), f"The reply has text: {quote(text, 120)}." if text else "The reply has no text."
        )
