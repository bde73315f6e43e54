"""The comment rows above a header, which hold a set's name and settings."""

from collections.abc import Callable, Iterator
from typing import Any

from turnproof.checks.registry import canonical_check
from turnproof.formats.imported import STAMP_KEY, Stamp
from turnproof.formats.tables import cells
from turnproof.formats.tables.columns import normal
from turnproof.formats.tables.methods import SELF_CONTAINED, method_named, plain_check
from turnproof.formats.tables.table import Table
from turnproof.formats.tables.turns import RowReader
from turnproof.model.testset import CheckSpec, TestSet
from turnproof.model.text import quote

_LABELS = {
    "name": "Test set name",
    "description": "Test set description",
    "draft": "Test set is a draft",
    "profile": "Test set profile",
    "checks": "Checks on every case",
    "gate": "Test set gate",
    "rubrics": "Test set rubrics",
    STAMP_KEY: "Exported from",
}
_CONTINUED = "Continued"
# Escaped, so many characters still fit in a cell of a workbook.
_PIECE = 2500
_SETTINGS = {normal(label): setting for setting, label in _LABELS.items()} | {"testmethods": "methods"}


def comments_for(test_set: TestSet, stamp: Stamp | None) -> Iterator[str]:
    """The comments from which `set_settings` reads all of a set but its cases."""
    settings = test_set.model_dump(mode="json", exclude={"cases"}, exclude_defaults=True)
    if stamp:
        settings[STAMP_KEY] = str(stamp)
    for setting, value in settings.items():
        for text in _spelled(value):
            is_long = len(text) > _PIECE
            yield f"# {_LABELS[setting]}: {'' if is_long else text}"
            for start in range(0, len(text) if is_long else 0, _PIECE):
                yield f"# {_CONTINUED}: {cells.text_cell(text[start : start + _PIECE])}"


def _spelled(value: Any) -> list[str]:
    if isinstance(value, list):
        return [cells.checks_cell([check]) for check in value]
    if value is True:
        return ["yes"]
    if isinstance(value, str):
        return [cells.text_cell(value)]
    return [cells.json_cell(value)]


def set_settings(table: Table, reader: RowReader) -> dict[str, Any]:
    """What the comments say of the set, and under `STAMP_KEY` of the version that it was exported from."""
    readers: dict[str, Callable[[str], Any]] = {
        "draft": cells.read_yes_or_no,
        "gate": cells.read_data,
        "rubrics": cells.read_data,
    }
    settings: dict[str, Any] = {}
    for line, label, pieces in _comments(table):
        value = "".join(pieces)
        setting = _SETTINGS.get(normal(label)) if value else None
        try:
            if setting == "methods":
                settings.setdefault("checks", []).extend(_listed_methods(table, line, value))
            elif setting == "checks":
                settings.setdefault("checks", []).extend(reader.checks(value))
            elif setting:
                settings[setting] = readers.get(setting, cells.read_text)(value)
        except ValueError as error:
            table.problem(line, f"{label}: {error}")
    return settings


def names_a_version(table: Table) -> bool:
    """Whether a comment says which stored version the table was exported from."""
    return any(_LABELS[STAMP_KEY] + ":" in cell for _, row in table.above for cell in row)


def _comments(table: Table) -> list[tuple[int, str, list[str]]]:
    comments: list[tuple[int, str, list[str]]] = []
    for line, row in table.above:
        # Spreadsheets pad a comment with empty cells, and cut an unquoted one at its separators.
        text = f"{table.separator or ','} ".join(filter(None, map(str.strip, row)))
        label, _, value = map(str.strip, text.lstrip("#").partition(":"))
        if text.startswith("#") and label == _CONTINUED and comments:
            comments[-1][2].append(cells.read_text(value))
        elif text.startswith("#"):
            comments.append((line, label, [value]))
        elif text and not text.lower().startswith("sep="):
            table.note(line, f"Skipped {quote(text, 60)}, which stands above the header.")
    return comments


def _listed_methods(table: Table, line: int, names: str) -> Iterator[CheckSpec]:
    for name in cells.read_list(names):
        if (method := method_named(name)) in SELF_CONTAINED:
            yield canonical_check(plain_check(method))
        else:
            table.note(
                line,
                f"The method {quote(name)} is left out, as Studio exports a set without its keywords, "
                "expected tools and labels. Import the agent's solution to keep them.",
            )
