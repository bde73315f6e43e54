"""Capturing values from a reply, and grading a case with them.

The runner captures once, and records the values beside what was sent. The grader fills the case's checks from
that record, so a regrade or late evidence sees the value that the agent was really sent.
The stored case keeps its `{{name}}`, so that two runs which captured different values still compare.
"""

import asyncio
from collections.abc import Mapping
from typing import Any

import regex

from turnproof.checks.base import Check, Scope, Sought, Subject
from turnproof.checks.patterns import visible_texts
from turnproof.checks.registry import build_check
from turnproof.model.conversation import Conversation, Reply
from turnproof.model.grades import Status, Verdict
from turnproof.model.placeholders import GRADING_FIELDS, filled_checks, filled_text, filled_turn, names_in
from turnproof.model.testset import Case, CheckSpec, Turn
from turnproof.model.text import quote
from turnproof.net.secrets import MASK

_SECONDS = 1


def _find(pattern: str, reply: Reply) -> str | None:
    """The first group, or else the whole match. What the user sees is searched first, without its markup."""
    reading = reply.reading
    for text in (reading.shown, *visible_texts(reading)):
        for match in regex.finditer(pattern, text, timeout=_SECONDS, concurrent=True):
            # Of alternatives such as `Ref (\d+)|No\. (\d+)`, only one group takes part.
            value = next(filter(None, match.groups()), "") if match.groups() else match[0]
            if value.strip():
                return value.strip()
    return None


def _patterns(turn: Turn, known: Mapping[str, str]) -> dict[str, str]:
    return {name: filled_text(pattern, known, is_pattern=True) for name, pattern in turn.capture.items()}


async def capture(case: Case, index: int, conversation: Conversation) -> bool:
    """Records what the turn that just ended captures in its last reply. False if a value was not found."""
    # A simulated user may find the agent done before it has sent anything. The reply before is then its last.
    if not conversation.sent or (conversation.sent[-1].turn != index and index not in conversation.stops):
        return False
    turn, sent, reply = case.turns[index], conversation.sent[-1], conversation.replies[-1]
    for name, pattern in _patterns(turn, case.late_values | conversation.captured(before=index)).items():
        try:
            value = await asyncio.to_thread(_find, pattern, reply)
        except TimeoutError, regex.error:  # the grade says why
            continue
        if value is not None:
            sent.captured[name] = value
    return sent.captured.keys() >= turn.capture.keys()


class Captured(Check):
    """A turn's `capture` found every value. No set names this check: the grader adds it."""

    on_content = False

    patterns: dict[str, str]
    found: dict[str, str]

    def scope(self) -> Scope:
        return "each expected"  # of several exchanges, the last

    def looks_for(self) -> Sought:
        return "presence"

    async def grade(self, subject: Subject) -> Verdict:
        for name, pattern in self.patterns.items():
            if name not in self.found:
                return await _why_not_captured(name, pattern, subject.replies[-1])
        values = ", ".join(f"{name} = {quote(value, 80)}" for name, value in self.found.items())
        return Verdict.of(True, f"Captured {values}.")


async def _why_not_captured(name: str, pattern: str, reply: Reply) -> Verdict:
    try:
        value = await asyncio.to_thread(_find, pattern, reply)
    except TimeoutError:
        reason = f"The pattern {quote(pattern)} timed out after {_SECONDS} s. Simplify it."
        return Verdict(status=Status.ERROR, reason=reason, expected=pattern)
    if value is not None:
        reason = f"The reply holds {quote(value, 80)}, but that was not captured as {name} while it ran."
        return Verdict(status=Status.UNKNOWN, reason=f"{reason} Run the case again.", expected=pattern)
    reason = f"Nothing was captured as {name}: the reply does not match {quote(pattern)}."
    return Verdict.of(False, reason, expected=pattern)


class Unfilled(Check):
    """Stands in for a check that lacks a captured value. Left as text, `not_contains: {{ref}}` would pass."""

    reason: str

    def grade(self, subject: Subject) -> Verdict:
        return Verdict(status=Status.UNKNOWN, reason=self.reason)


class FilledCase:
    """A case whose checks and expected responses hold the values that its conversation captured."""

    def __init__(self, case: Case, conversation: Conversation) -> None:
        self._case, self._conversation = case, conversation
        self._names = case.captured_names
        self._unfilled: list[tuple[CheckSpec, Unfilled]] = []
        self.turns = [self._filled_turn(index, turn) for index, turn in enumerate(case.turns)]
        values = self._values(before=None)
        self.checks = self._filled_checks(case.checks, values)

    def check(self, spec: CheckSpec) -> Check:
        """The check to grade with, for one of `checks` or of the checks of `turns`."""
        return next((check for unfilled, check in self._unfilled if unfilled is spec), None) or build_check(
            spec
        )

    def captured(self, index: int) -> Captured:
        """The check that a turn's capture stands for."""
        known = self._values(before=index)
        first = 0 if index in self._conversation.stops else index
        last = [sent for sent in self._conversation.sent if first <= sent.turn <= index][-1:]
        return Captured(patterns=_patterns(self.turns[index], known), found=last[0].captured if last else {})

    def _values(self, before: int | None) -> dict[str, str]:
        """A value in which a secret was masked is no longer the one that was sent, so it is left out."""
        captured = self._conversation.usable_values(self._case.turns, before)
        return self._case.late_values | {name: value for name, value in captured.items() if MASK not in value}

    def _filled_turn(self, index: int, turn: Turn) -> Turn:
        values = self._values(before=index + 1)
        fields = turn.model_dump(include=GRADING_FIELDS, exclude_none=True)
        expected = filled_turn(fields, values, self._case.checks).get("expected")
        if self._lacking(turn.expected, values):
            expected = None
        filled: dict[str, Any] = {"expected": expected, "checks": self._filled_checks(turn.checks, values)}
        if turn.simulate:
            until = self._filled_checks(turn.simulate.end_checks, self._values(before=index))
            filled["simulate"] = turn.simulate.model_copy(update={"until": until})
        return turn.model_copy(update=filled)

    def _filled_checks(self, specs: list[CheckSpec], values: Mapping[str, str]) -> list[CheckSpec]:
        filled: list[CheckSpec] = filled_checks(specs, values)
        for index, spec in enumerate(specs):
            if name := self._lacking(spec, values):
                reason = f"It needs {name}, which was not captured, or held a secret and was not stored."
            elif any(MASK in values.get(name, "") for name in names_in(spec)):
                reason = f"The value that it needs was stored as {MASK}. Run the case again."
            elif not _can_be_built(filled[index]) and _can_be_built(spec):
                reason = "The value that was captured does not fit this check."
            else:
                continue
            filled[index] = spec if isinstance(spec, str) else dict(spec)
            self._unfilled.append((filled[index], Unfilled(reason=reason)))
        return filled

    def _lacking(self, data: Any, values: Mapping[str, str]) -> str | None:
        return next((name for name in names_in(data) if name in self._names and name not in values), None)


def _can_be_built(spec: CheckSpec) -> bool:
    try:
        build_check(spec)
    except ValueError:
        return False
    return True
