"""Errors whose message is written for the user: the place, the value and the way out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from turnproof.model.advice import Advice, advice_in, joined


class TurnproofError(Exception):
    """The operation could not be done. The message says why, in words that a user can act on.

    Example:
        >>> try:
        ...     turnproof.load([{"ask": "Hello", "checks": ["contians"]}])
        ... except turnproof.TurnproofError as error:
        ...     print('Did you mean "contains"?' in str(error))
        True
    """

    @property
    def advice(self) -> tuple[Advice, ...]:
        """The ways out that its message gives."""
        return advice_in(self)


class NotFound(TurnproofError):
    """There is no such run, set, case or agent."""


class Conflict(TurnproofError):
    """Someone else changed or holds the thing."""


class Forbidden(TurnproofError):
    """The actor may not do this."""


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault in a file, or one remark on it."""

    file: str
    line: int | None
    message: str
    row: int | None = field(default=None, compare=False)
    """For a remark on a table, the row as a spreadsheet numbers it. In a CSV, one row may have many lines."""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:" if self.line else f"{self.file}:"
        return joined(place, self.message)


class BadInput(TurnproofError):
    """Every problem found in a file."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(joined(*map(str, problems), separator="\n"))
        self.problems = list(problems)


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    from difflib import get_close_matches

    names = sorted(choices)
    if near := get_close_matches(wrong.lower(), names, n=1):
        return f'Did you mean "{near[0]}"?'
    return f"Choose from: {', '.join(names)}." if names else "There are none."
