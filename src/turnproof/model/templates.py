"""The settings that make a case a template: `each`, `vary` and `capture`.

`placeholders.py` fills in their values, and `formats/expanding.py` makes a case of each row and wording.
"""

import json
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from turnproof.model.base import MAX_CASES, MAX_MESSAGE_CHARACTERS, Model, as_data

if TYPE_CHECKING:
    from turnproof.model.testset import Case, CheckSpec

_MOST_VARIED = 20
_Message = Annotated[str, Field(max_length=MAX_MESSAGE_CHARACTERS, pattern=r"\S")]


class Vary(Model):
    """Wordings that Turnproof makes. Each is run with the same checks."""

    typos: int = Field(0, ge=0, le=_MOST_VARIED, description="How many copies with a typo to run.")
    paraphrases: int = Field(0, ge=0, le=_MOST_VARIED, description="How many the judge writes, once.")
    written: list[_Message] = Field(
        default_factory=list, description="The paraphrases that the judge wrote. You may change them."
    )
    written_for: str | None = Field(
        None, description="The question that they reword. Once it is changed, they are written again."
    )


class Variant(Model):
    """Where a case of a run came from, if it is one row or wording of a written case."""

    case_id: str = Field(description="The id of the written case.")
    title: str = Field(description="The title of the written case.")
    row: dict[str, str] = Field(default_factory=dict, description="The values that it uses of its row.")
    wording: Literal["original", "written", "typo", "paraphrase"] | None = None
    late: list[str] = Field(
        default_factory=list, description="The columns that are filled in only with the captured values."
    )

    def filled_checks(self, specs: list[CheckSpec]) -> list[CheckSpec]:
        """A set's checks, with the row's values."""
        from turnproof.model.placeholders import filled_checks

        return list(
            filled_checks(specs, {name: self.row[name] for name in self.row if name not in self.late})
        )


def as_rows(rows: Any) -> list[dict[str, str]]:
    """Records with each value as text. Raises `ValueError`."""
    if not isinstance(rows, list | tuple) or not rows or not all(isinstance(row, dict) for row in rows):
        raise ValueError("the rows should be a table, or a list of mappings such as [{country: Spain}]")
    if len(rows) > MAX_CASES:
        raise ValueError(f"there are more than {MAX_CASES:,} rows. Split them")
    return [{str(name).strip(): _as_text(value) for name, value in row.items()} for row in rows]


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return str(value)
    return "" if value is None else json.dumps(as_data(value), ensure_ascii=False)


_ROWS_SCHEMA = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "object"}, "minItems": 1}]}
Rows = Annotated[
    list[dict[str, str]] | str,
    BeforeValidator(lambda rows: str(rows) if isinstance(rows, str) else as_rows(rows)),
    WithJsonSchema(_ROWS_SCHEMA),
]
"""A text names a file, until the reader of the set has put the file's rows in its place."""


def _usable(capture: dict[str, str]) -> dict[str, str]:
    if not capture:
        return capture
    import regex

    from turnproof.model.placeholders import PLACEHOLDER

    for name, pattern in capture.items():
        if name != name.strip() or not PLACEHOLDER.fullmatch("{{" + name + "}}"):
            raise ValueError(f'"{name}" cannot be a name. Use a word, without braces')
        try:
            regex.compile(PLACEHOLDER.sub("0", pattern))
        except (regex.error, RecursionError) as error:
            raise ValueError(f'the pattern of "{name}" is not a regular expression: {error}') from None
        if not pattern.strip():
            raise ValueError(f'the pattern of "{name}" is empty. Write one such as LV-\\d+')
    return capture


Capture = Annotated[dict[str, str], AfterValidator(_usable)]


def refuse_early_use(case: Case) -> None:
    """Raises `ValueError` if a name is used before it is captured, or is also a column of the case's rows."""
    from turnproof.model.placeholders import names_in, names_sent

    waiting = case.captured_names
    for name in waiting.intersection(case.each[0] if isinstance(case.each, list) else ()):
        raise ValueError(f'"{name}" is both captured and a column of the rows. Rename one')
    for number, turn in enumerate(case.script(), 1):
        early = waiting & {*names_sent(turn), *names_in(list(turn.capture.values()))}
        waiting -= turn.capture.keys()
        early |= waiting.intersection(names_in([turn.expected, turn.checks]))
        if early:
            raise ValueError(
                f"turn {number} uses {{{{{min(early)}}}}} before it is captured. Move the capture up"
            )
