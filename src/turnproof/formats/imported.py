"""What a reader is told, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from turnproof.model.errors import BadInput, Problem
from turnproof.model.recorded import Recorded
from turnproof.model.testset import TestSet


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
