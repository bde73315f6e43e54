"""What a reader is told, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from turnproof.formats.stamps import Stamp
from turnproof.model.errors import BadInput, Problem
from turnproof.model.recorded import Recorded
from turnproof.model.testset import Case, TestSet, Turn


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Overrides for what is otherwise detected."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a role, such as `question`, to a column's header or letter. An empty value leaves the role out."""
    has_header: bool = True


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
    detected: list[Detected] = field(default_factory=list)
    """One for the file, or one for each sheet."""
    problems: list[Problem] = field(default_factory=list)
    """Gathered while reading. What is handed to a caller has none."""
    sources: list[tuple[TestSet, InputFile]] = field(default_factory=list)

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
