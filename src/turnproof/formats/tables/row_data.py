"""A plain table's other columns, as the data of their row: `{{country}}` is the row's cell under "country".

The values are filled in as the table is read, after the cells have been parsed. So a value can never become a
check of its own, and the case is known by the question that it really asks.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from turnproof.formats.check_specs import Spellings
from turnproof.formats.tables.table import HEADER_SEARCH, Row, Table
from turnproof.model.placeholders import filled, filled_turn, names_in, slip_warning, slips
from turnproof.model.testset import CheckSpec


class RowData:
    """Watches a table's rows go by, and keeps the values that the latest one names."""

    def __init__(self, table: Table, *, is_plain: bool) -> None:
        self._table, self._spellings = table, Spellings()
        self._values: dict[str, str] = {}
        asked = table.roles["question"]
        self._columns = {name: index for index, name in enumerate(table.header) if name and index != asked}
        self._others = {name for name, index in self._columns.items() if index not in table.roles.values()}
        self._warnings: dict[str, str | None] = {}
        if is_plain and table.options.has_header:
            table.rows = self._watched(table.rows)

    def _names(self, cells: list[str]) -> list[str]:
        if "{{" not in "".join(cells):
            return []
        return list(names_in([cells[index] for index in self._table.roles.values() if index < len(cells)]))

    def _watched(self, rows: Iterator[Row]) -> Iterator[Row]:
        """The rows. Cells that serve as data are emptied, so that their columns are not noted as unused."""
        head = list(islice(rows, HEADER_SEARCH))
        used = self._others.intersection(name for _, cells in head for name in self._names(cells))
        for line, cells in chain(head, rows):
            names, self._values = self._names(cells), {}
            for name in names:
                if (index := self._columns.get(name)) is None:
                    self._warn(line, name)
                else:
                    self._values[name] = cells[index].strip() if index < len(cells) else ""
            if used or names:
                used.update(self._others.intersection(names))
                emptied = {self._columns[name] for name in used}
                cells = ["" if index in emptied else cell for index, cell in enumerate(cells)]
            yield line, cells

    def _warn(self, line: int, name: str) -> None:
        if name not in self._warnings:
            meant = slips([name], self._others).get(name)
            self._warnings[name] = meant and slip_warning(name, meant)
        if warning := self._warnings[name]:
            self._table.remark(line, warning)

    def filled(
        self, line: int, row: dict[str, Any], turn: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The latest row's parsed cells and its turn, with its values filled in."""
        if not self._values:
            return row, turn
        row = row | {role: filled(row[role], self._values) for role in ("name", "tags") if role in row}
        turn = filled_turn(turn, self._values, ())
        try:
            turn["checks"] = [self._spellings.canonical(spec) for spec in turn.get("checks", ())]
        except ValueError as error:
            self._table.problem(line, str(error))
        return row, turn


def refuse_unfilled(table: Table, line: int, specs: list[CheckSpec]) -> None:
    """Reports each check that was let through for the sake of a value, where no row will give one."""
    for spec in specs:
        if "{{" in str(spec):
            try:
                Spellings().canonical(spec)
            except ValueError as error:
                table.problem(line, str(error))
