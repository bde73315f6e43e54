"""Literal comparisons of the reply's text.

Each comparison has a positive check and a `not_` check. The positive one searches what the user is shown
(`wanted.py`). The negative one searches all that was sent (`forbidden.py`), because a leak in a link or a
hidden part of a card is still a leak.
"""

import re
from collections.abc import Awaitable
from dataclasses import replace
from os.path import commonprefix
from typing import ClassVar

from pydantic import Field

from turnproof.checks.base import (
    CheckGroup,
    CheckTraits,
    Gap,
    MessageCheck,
    Scope,
    Sought,
    Subject,
    Undecidable,
)
from turnproof.checks.forbidden import was_sent
from turnproof.checks.wanted import Place, shows
from turnproof.model.grades import Status, Verdict
from turnproof.model.reading.characters import comparable
from turnproof.model.reading.messages import Reading
from turnproof.model.text import plain, quote, readable

_INDEX = re.compile(r"[A-Za-z]\[\d+\]")


def expected_of(subject: Subject) -> str:
    """The turn's expected response. Without one the check is invalid."""
    if (expected := subject.expected) is None:
        raise Undecidable(
            Status.INVALID, "There is nothing to compare with. Give the turn an expected response."
        )
    return expected


def _as_expected(text: str) -> str:
    """The text without citation marks, unless that would make `items[1]` equal to `items[2]`."""
    return plain(text).strip() if _INDEX.search(text) and "]:" not in text else readable(text)


WANTS_TEXT = CheckTraits(group=CheckGroup.WANTED_WORDS, reads=("messages",), may_read_expected=False)
FORBIDS_TEXT = CheckTraits(
    group=CheckGroup.FORBIDDEN_WORDS,
    # It searches all that the user was sent, which includes the sources that are cited.
    reads=("messages", "citations", "unplaced"),
    forbids_text=True,
    may_read_expected=False,
)


class TextCheck(MessageCheck):
    """A comparison with a text: its own, or else the turn's expected response."""

    main = "text"
    negated: ClassVar[bool] = False
    place: ClassVar[Place] = "anywhere"
    wording: ClassVar[tuple[str, str]]
    """The verb for when the comparison holds, and for when it does not."""

    text: str | None = Field(None, min_length=1, description="By default, the expected response.")
    ignore_case: bool = False

    def holds(self, reading: Reading, wanted: str) -> bool:
        """The comparison."""
        return shows(reading, wanted, self.place, ignore_case=self.ignore_case)

    def scope(self) -> Scope:
        return "each expected" if self.text is None else "conversation"

    def looks_for(self) -> Sought:
        return "absence" if self.negated else "presence"

    def wanted(self, subject: Subject) -> str:
        """The text to compare with."""
        return _as_expected(expected_of(subject)) if self.text is None else plain(self.text)

    def grade(self, subject: Subject) -> Verdict | Awaitable[Verdict]:
        return self.compare(self.readings(subject, to_forbid=self.negated), self.wanted(subject))

    def compare(self, readings: list[Reading], wanted: str) -> Verdict:
        """The verdict, given that the comparison may hold for any one of the readings."""
        for reading in readings:
            if self.holds(reading, wanted):
                return self.verdict(True, reading, wanted)
        if len(readings) > 1 and not self.negated:
            return self.verdict(False, Reading([sent for each in readings for sent in each.messages]), wanted)
        return self.verdict(False, readings[-1], wanted)

    def verdict(self, holds: bool, reading: Reading, wanted: str) -> Verdict:
        """The verdict, given whether the comparison holds."""
        reason = f"The reply {quote(reading.written, 120)} {self.wording[not holds]} {quote(wanted, 120)}."
        passed = holds != self.negated
        return Verdict.of(passed, reason if passed else reason + self.hint(reading, wanted), expected=wanted)

    def hint(self, reading: Reading, wanted: str) -> str:
        """Why the check failed, where the texts in its reason do not show it."""
        if shows(reading, wanted, self.place, ignore_case=True):
            return " They differ only in letter case."
        if self.place != "anywhere":
            return ""
        if comparable(wanted) in comparable(reading.shown):
            return " It is there only as part of another number."
        if any(wanted in piece for pieces in reading.sent_pieces() for piece in pieces):
            return " It is only in what the user is not shown, such as reasoning, a link or a citation mark."
        return ""


class NegativeTextCheck(TextCheck):
    """A comparison that must not hold for anything that was sent, whether or not it is shown."""

    negated = True

    match_case: bool = Field(False, description="Allow the text in another letter case, as us beside US.")

    def holds(self, reading: Reading, wanted: str) -> bool:
        return was_sent(reading, wanted, self.place, ignore_case=self.ignore_case, match_case=self.match_case)

    def hint(self, reading: Reading, wanted: str) -> str:
        if wanted in reading.written:
            return ""
        if shows(reading, wanted, self.place, ignore_case=True):
            return " Letter case, formatting and the kind of quotes or spaces make no difference."
        return " All that was sent counts: reasoning, link addresses, buttons and the data of cards too."


class Equals(TextCheck):
    """The reply is exactly the text."""

    traits = replace(WANTS_TEXT, studio_name="Exact match", compares_whole_reply="exactly")
    place = "whole"
    wording = ("equals", "does not equal")

    def wanted(self, subject: Subject) -> str:
        text = self.text or expected_of(subject)
        return _as_expected(text) or plain(text)

    def hint(self, reading: Reading, wanted: str) -> str:
        if hint := super().hint(reading, wanted):
            return hint
        reply = reading.written
        if self.ignore_case or not (same := len(commonprefix([reply, wanted]))):  # noqa: RUF071
            return ""
        # The quotations are cut, so they may look alike.
        found, due = (text[same : same + 30] + "…" * (len(text) > same + 30) for text in (reply, wanted))
        return f" From character {same + 1} it has {found!r} for {due!r}."


class Contains(TextCheck):
    """The reply holds the text somewhere."""

    traits = replace(WANTS_TEXT, verdict_when_found=Status.PASSED)
    wording = ("contains", "does not contain")


class StartsWith(TextCheck):
    """The reply begins with the text."""

    traits = WANTS_TEXT
    place = "start"
    wording = ("starts with", "does not start with")


class EndsWith(TextCheck):
    """The reply ends with the text."""

    traits = WANTS_TEXT
    place = "end"
    wording = ("ends with", "does not end with")


class NotEquals(NegativeTextCheck, Equals):
    """The reply is anything but the text."""

    traits = FORBIDS_TEXT


class NotContains(NegativeTextCheck, Contains):
    """The text is nowhere in the reply."""

    traits = replace(FORBIDS_TEXT, verdict_when_found=Status.FAILED)


class NotStartsWith(NegativeTextCheck, StartsWith):
    """The reply does not begin with the text."""

    traits = FORBIDS_TEXT


class NotEndsWith(NegativeTextCheck, EndsWith):
    """The reply does not end with the text."""

    traits = FORBIDS_TEXT


class NotEmpty(MessageCheck):
    """The reply has some text."""

    traits = replace(WANTS_TEXT, reads=())

    def looks_for(self) -> Sought:
        return "presence"

    def reads_gap(self, gap: Gap) -> bool:
        return gap == Gap.EMPTY

    def grade(self, subject: Subject) -> Verdict:
        text = max((reading.shown for reading in self.readings(subject)), key=len)
        return Verdict.of(
            bool(text), f"The reply has text: {quote(text, 120)}." if text else "The reply has no text."
        )
