"""What a reader is told, what it gives back, and the version that an exported set names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from secrets import token_hex
from typing import TYPE_CHECKING, Any, Self

from turnproof.checks.registry import effective_case
from turnproof.formats.files import PACKED, ZIP, decode, refusal, unfenced
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import Recorded
from turnproof.model.errors import BadInput, Problem
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet, Turn

if TYPE_CHECKING:
    from turnproof.formats.archives import Archive

STAMP_KEY = "exported_from"
"""Its key in YAML and JSON."""

# It has no comma or semicolon, at which a spreadsheet might cut it.
_STAMP = re.compile(r"version ([1-9][0-9]{0,8}) of set ([0-9a-f]{1,64}) \(([0-9a-f]{8})(?:-([0-9a-f]{8}))?\)")


@dataclass(frozen=True, slots=True)
class Stamp:
    """One version of one stored set."""

    set_id: str
    number: int
    digest: str
    """Of the content. After a backup is restored, the same number may be given to another version."""
    export_id: str | None = field(default=None, compare=False)
    """Tells this export from others of the same version, so that its next import is known as such."""

    @classmethod
    def of(cls, stored: StoredSet) -> Self:
        """The stamp that an export of this version gets."""
        return cls(stored.id, stored.number, stored.snapshot[:8], token_hex(4))

    @classmethod
    def parse(cls, text: object) -> Self | None:
        """The stamp that a file spells. A damaged one is none, so the file is merged with more care."""
        found = _STAMP.fullmatch(str(text).strip())
        return cls(found[2], int(found[1]), found[3], found[4]) if found else None

    def __str__(self) -> str:
        code = f"{self.digest}-{self.export_id}" if self.export_id else self.digest
        return f"version {self.number} of set {self.set_id} ({code})"


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Overrides for what is otherwise detected."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a role, such as `question`, to a column's header or letter. An empty value leaves the role out."""
    has_header: bool = True
    is_log: bool = False
    """Nobody can mend a log of real conversations, so a record that cannot be read is only counted."""


@dataclass(frozen=True, slots=True)
class Detected:
    """How a file, or one sheet of it, was read."""

    dialect: str
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_line: int | None = None
    header: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    """From each role that was found to its column's header."""


@dataclass(frozen=True, slots=True)
class InputFile:
    """What an update needs to know of the file or sheet that a set was read from.

    The three sets name the fields that it has a place for. Where it has none, a stored value stays.
    """

    settings: frozenset[str] = frozenset(TestSet.model_fields)
    case_fields: frozenset[str] = frozenset(Case.model_fields)
    """With `turns` if a case can have more than one."""
    turn_fields: frozenset[str] = frozenset(Turn.model_fields)
    stamp: Stamp | None = None
    is_table: bool = False

    @classmethod
    def judging_by(cls, test_set: TestSet) -> Self:
        """For another product's file, which is taken to hold the fields that it gives a value somewhere."""
        case_fields, turn_fields = set[str](), set[str]()
        for case in test_set.cases:
            case_fields.update(case.model_dump(exclude_defaults=True, exclude={"turns"}))
            if len(case.turns) > 1:
                case_fields.add("turns")
            for turn in case.turns:
                turn_fields.update(turn.model_dump(exclude_defaults=True))
        settings = test_set.model_dump(exclude_defaults=True, exclude={"cases"})
        return cls(frozenset(settings), frozenset(case_fields), frozenset(turn_fields))


@dataclass(slots=True)
class Imported:
    """All that a file holds."""

    sets: list[TestSet] = field(default_factory=list)
    recorded: list[Recorded] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    """What was left out or assumed."""
    unreadable_records: int = 0
    """How many records of a log were left out."""
    detected: list[Detected] = field(default_factory=list)
    """One for the file, or one for each sheet."""
    problems: list[Problem] = field(default_factory=list)
    """Gathered while reading. What is handed to a caller has none."""
    sources: list[tuple[TestSet, InputFile]] = field(default_factory=list)
    folder: Path | None = None
    """Where the file is, for `named_file`. None if it was uploaded."""
    file: RawFile | None = None
    """The file, while it is being read. A workbook's cases may take their rows from another of its sheets."""
    sheets_of_rows: set[str] = field(default_factory=set)
    """Those sheets, as a note names them. They were not skipped, though they hold no cases."""

    def source_of(self, test_set: TestSet) -> InputFile:
        """Where one of the sets was read from."""
        known = (source for each, source in self.sources if each is test_set)
        return next(known, None) or InputFile.judging_by(test_set)

    def every_set(self, *, of_results: bool = True) -> list[TestSet]:
        """The sets, and the questions of each table of replies that did not give a set as well."""
        names = {test_set.name for test_set in self.sets}
        tables = (each for each in self.recorded if of_results or each.grades is None)
        return self.sets + [each.test_set for each in tables if each.test_set.name not in names]

    def raise_problems(self) -> None:
        """Raises all that was gathered, in the order of each sheet."""
        if self.problems:
            files = {file: index for index, file in enumerate(dict.fromkeys(p.file for p in self.problems))}
            raise BadInput(sorted(dict.fromkeys(self.problems), key=lambda p: (files[p.file], p.line or 0)))


@dataclass
class RawFile:
    """A file that is being read. It is unpacked or decoded only when a reader asks for that."""

    name: str
    data: bytes
    options: ReadOptions
    imported: Imported
    """Where its reader puts what it finds."""

    @property
    def ending(self) -> str:
        """Such as `.csv`, in lower case."""
        return PureWindowsPath(self.name).suffix.lower()

    @property
    def is_packed(self) -> bool:
        """Whether it is a zip archive or a binary Office file, and so no text."""
        return self.data.startswith(PACKED)

    @cached_property
    def archive(self) -> Archive | None:
        """Its members, if it is a zip archive."""
        if not self.data.startswith(ZIP):
            return None
        from turnproof.formats.archives import Archive

        return Archive(self.name, self.data)

    @property
    def text(self) -> str:
        """Its content as text. Raises `BadInput` if it is none, or is empty."""
        return self._decoded[0]

    @property
    def encoding(self) -> str:
        """The encoding of `text`."""
        return self._decoded[1]

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        text, encoding = decode(self.data, self.name, self.options.encoding)
        text = unfenced(text)
        if not text or text.isspace():
            advice = advise("Start from a blank one.", command="turnproof template")
            raise refusal(self.name, joined("the file is empty.", advice))
        return text, encoding


def set_listing(test_set: TestSet) -> dict[str, Any]:
    """A set with every setting of its cases, and their effective checks."""
    cases = [_case_listing(effective_case(case, test_set)) for case in test_set.cases]
    return test_set.model_dump(exclude={"cases"}) | {"cases": cases}


def _case_listing(case: Case) -> dict[str, Any]:
    listing = vars(case) | {"name": case.title}
    del listing["variant"]
    return listing
