"""Gathering the cases of another tool's file into a set, and its recorded replies into conversations.

A reader describes each case with `DraftTurn`s and hands it to a `SetBuilder`. The builder validates it, and
turns an assertion that cannot be expressed into the check `incomplete`, so that it is never passed unread.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from turnproof.formats.check_specs import Spellings
from turnproof.formats.imported import RawFile
from turnproof.formats.recordings import recorded_reply
from turnproof.formats.tables.expectations import whole_characters
from turnproof.formats.tables.table import Table
from turnproof.formats.tables.turns import note_if_incomplete
from turnproof.model.conversation import Conversation, Recorded, Reply
from turnproof.model.testset import Case, CheckSpec, TestSet
from turnproof.model.text import quote

_REPLIES_ARE_EXPECTED = (
    "The assistant's messages are expected responses in a test set, and replies when graded."
)


@dataclass(slots=True)
class DraftTurn:
    """A turn that has not been validated yet."""

    action: dict[str, Any]
    """What the user does, such as `{"ask": "Hello"}`."""
    expected: str | None = None
    checks: list[CheckSpec] = field(default_factory=list)
    reply: Reply | None = None
    """What the agent answered, if the file records that."""


class SetBuilder:
    """One set. Its table takes the problems and notes, each with a line or a place in a list."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.cases: list[Case] = []
        self._spellings = Spellings()
        self._replies: list[list[Reply | None]] = []

    def add(
        self, line: int, turns: Sequence[DraftTurn], checks: Iterable[CheckSpec] = (), **settings: Any
    ) -> None:
        """Adds a case, with the checks on its whole conversation and settings such as `name`."""
        self.table.limit_turns(line, len(turns))
        self.table.limit_cases(line, len(self.cases) + 1)
        fields = {name: value for name, value in settings.items() if value}
        fields["checks"] = self._checks(line, checks)
        fields["turns"] = [
            turn.action | {"expected": turn.expected, "checks": self._checks(line, turn.checks)}
            for turn in turns
        ]
        if case := self.table.validated(line, Case, fields):
            self.cases.append(case)
            self._replies.append([turn.reply for turn in turns])

    def _checks(self, line: int, specs: Iterable[CheckSpec]) -> list[CheckSpec]:
        checks: list[CheckSpec] = []
        for spec in _with_parts_of_numbers(specs):
            try:
                check = self._spellings.canonical(spec)
            except ValueError as error:
                reason = whole_characters(str(error)).rstrip(".")
                check = {"incomplete": f"An assertion cannot be used ({reason}). Replace it with a check."}
            note_if_incomplete(self.table, line, check)
            checks.append(check)
        return list({repr(check): check for check in checks}.values())

    def finish(self, dialect: str, *, replies_may_be_expected: bool = False) -> None:
        """Adds the set to what was imported or, if the file has the agent's replies, its conversations."""
        table = self.table
        test_set = TestSet(name=table.name, checks=table.set_checks, cases=self.cases)
        # Replies that stop before the last question are only the history that leads up to it.
        if any(replies[-1] for replies in self._replies):
            conversations = [
                Conversation(replies=[reply or recorded_reply(None) for reply in replies])
                for replies in self._replies
            ]
            table.imported.recorded.append(Recorded(test_set=test_set, conversations=conversations))
            if replies_may_be_expected:
                table.note(None, _REPLIES_ARE_EXPECTED)
                table.imported.sets.append(self._expecting_replies(test_set))
        elif self.cases:
            table.imported.sets.append(test_set)
        table.finish(dialect)

    def _expecting_replies(self, test_set: TestSet) -> TestSet:
        expecting = test_set.model_copy(deep=True)
        for case, replies in zip(expecting.cases, self._replies, strict=True):
            for turn, reply in zip(case.turns, replies, strict=True):
                if reply and reply.text:
                    turn.expected = reply.text
        return expecting


def _with_parts_of_numbers(specs: Iterable[CheckSpec]) -> Iterator[CheckSpec]:
    """Other tools find a forbidden `4111` within a card's number. `not_contains` finds only whole numbers."""
    for spec in specs:
        yield spec
        options = mapping_of(mapping_of(spec).get("not_contains"))
        text = text_of(options.get("text"))
        if text[:1].isdigit() or text[-1:].isdigit():
            yield {"not_matches": options | {"text": re.escape(text)}}


def table_for(file: RawFile) -> Table:
    """A table without rows, to take the problems and notes of a file that is no table."""
    return Table(file.name, file.options, file.imported, iter(()), encoding=file.encoding)


def text_of(value: Any) -> str:
    """A value that should be a text. It is empty for a list, a mapping or nothing."""
    return whole_characters(str(value)) if isinstance(value, str | int | float) else ""


def mapping_of(value: Any) -> dict[str, Any]:
    """A value that should be a mapping. It is empty for anything else."""
    return value if isinstance(value, dict) else {}


def is_true(value: Any) -> bool:
    """Whether a switch is on."""
    return text_of(value).lower() == "true"


def number_of(value: Any) -> float | None:
    """A setting that should be a number, or None if it is not given."""
    if value is None:
        return None
    with suppress(ValueError):
        if math.isfinite(number := float(text_of(value))):
            return number
    raise ValueError(f"{quote(text_of(value), 60)} is not a number. Write it in digits.")
