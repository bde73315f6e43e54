"""Runs side by side, in every format that a run's report has."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, chain
from typing import Any, Self

from pydantic import Field
from pydantic_core import to_json

from turnproof.formats.reports.findings import figure_rows
from turnproof.formats.run_json import Gate, RunFigures, RunReport
from turnproof.model.base import Model
from turnproof.model.comparison import Standing
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Status
from turnproof.model.matrix import KIND_TITLES, Matrix, MatrixRow, RowKind
from turnproof.model.run import Result

Reports = Sequence[RunReport | None]
"""The replies of each run, where they may be read."""
_MOST_IN_MARKDOWN = 50
_MARKDOWN_ROOM = 40_000


class AgainstFirst(Model):
    """How many cases pass more often, and less often, than in the first run."""

    better: int
    worse: int
    p_value: float
    beyond_noise: bool


class MatrixRun(RunFigures):
    """A column of the matrix."""

    label: str
    gate: Gate
    against_first: AgainstFirst | None


class MatrixCell(Model):
    """A case in one run. With repeats, the position and the status are those of its worst result."""

    position: int
    status: Status
    passed: int
    total: int


class MatrixCase(Model):
    """A row of the matrix."""

    case: str
    kind: RowKind
    edited: bool = Field(description="Whether its turns or checks differ between the runs.")
    results: list[MatrixCell | None] = Field(description="One for each run; null where it has no result.")

    @classmethod
    def of(cls, row: MatrixRow) -> Self:
        """A row as it is reported."""
        cells = [
            cell
            and MatrixCell(
                position=cell.worst.position, status=cell.worst.status, passed=cell.passes, total=cell.repeats
            )
            for cell in row.cells
        ]
        return cls(case=row.name, kind=row.kind, edited=row.is_edited, results=cells)


class MatrixDocument(Model):
    """Runs side by side, as `--json` prints them."""

    runs: list[MatrixRun]
    gate: Gate = Field(description="It is met if every run's is.")
    counts: dict[RowKind, int]
    cases: list[MatrixCase] = Field(description="The differences come first.")

    @classmethod
    def of(cls, matrix: Matrix, indexes: Sequence[int], **more: Any) -> Self:
        """A matrix with some of its rows. `more` are the fields of a subclass."""
        runs = []
        for label, side, objections, difference, _ in matrix.columns:
            against = difference and AgainstFirst.model_validate(difference, from_attributes=True)
            gate = Gate.of(objections)
            runs.append(MatrixRun.of(side.run, side.summary, label=label, gate=gate, against_first=against))
        return cls(
            runs=runs,
            gate=Gate.of(matrix.objections),
            counts={kind: len(found) for kind, found in matrix.by_kind.items()},
            cases=list(map(MatrixCase.of, matrix.rows(indexes))),
            **more,
        )


def matrix_figures(matrix: Matrix) -> list[list[str]]:
    """A heading, then each figure of the runs side by side."""
    columns = matrix.columns
    return [
        ["", *(column.label for column in columns)],
        *figure_rows([column.side for column in columns]),
        ["Against the first", *(str(column.against_first or "") for column in columns)],
        ["Gate", *("not met" if column.objections else "met" for column in columns)],
    ]


def outcome_of(cell: Standing | None) -> str:
    """A cell as a word or two."""
    if cell is None:
        return "no result"
    if cell.repeats > 1 and cell.worst.status not in (Status.PASSED, Status.FAILED):
        return f"{cell.outcome}, {cell.worst.status}"
    return cell.outcome


def with_results(
    rows: Iterable[MatrixRow], reports: Reports
) -> Iterator[tuple[MatrixRow, list[Result | None]]]:
    """Each row with the worst result of its case in each run, where that may be read."""
    for batch in batched(rows, 100, strict=False):
        columns = []
        for cells, report in zip(zip(*(row.cells for row in batch), strict=True), reports, strict=True):
            positions = [cell.worst.position for cell in cells if cell]
            found = {result.position: result for result in report.at(positions)} if report else {}
            columns.append([found.get(cell.worst.position) if cell else None for cell in cells])
        yield from zip(batch, map(list, zip(*columns, strict=True)), strict=True)


def write_matrix(matrix: Matrix, reports: Reports, ending: str) -> Iterator[bytes]:
    """A matrix as the file that a run's ending names."""
    match ending:
        case ".json":
            return write_json(matrix)
        case ".md":
            return _markdown(matrix)
        case ".html":
            return _html(matrix, reports)
        case ".xml":
            return _junit(matrix, reports)
        case _:
            return _table(matrix, reports, ending)


def write_json(matrix: Matrix) -> Iterator[bytes]:
    """The whole matrix as one document, a case to a line."""
    yield to_json(MatrixDocument.of(matrix, ()), exclude={"cases"}).removesuffix(b"}") + b',"cases":['
    for index, row in enumerate(matrix.rows(matrix.in_order())):
        yield (b",\n" if index else b"\n") + to_json(MatrixCase.of(row))
    yield b"\n]}\n"


def _markdown(matrix: Matrix) -> Iterator[bytes]:
    from turnproof.formats.reports.markdown import code, table

    head, *figures = matrix_figures(matrix)
    labels = [code(label, 40) for label in head[1:]]
    rows = [[name, *(map(code, cells) if name in ("Run", "Agent") else cells)] for name, *cells in figures]
    blocks = [f"## {code(matrix.name)}: {len(labels)} runs side by side"]
    if matrix.objections:
        blocks.append(f"**Gate not met:** {code('; '.join(matrix.objections), 2000)}")
    blocks.append(table([["", *labels], *rows]))
    room = _MARKDOWN_ROOM
    for kind, indexes in matrix.by_kind.items():
        if not indexes:
            continue
        blocks.append(f"### {KIND_TITLES[kind]} ({len(indexes):,})")
        lines = []
        for row in matrix.rows(indexes[:_MOST_IN_MARKDOWN] if kind != "passed" else ()):
            line = [code(row.name, 100) + " (edited)" * row.is_edited, *map(outcome_of, row.cells)]
            if (room := room - len(" | ".join(line))) > 0:
                lines.append(line)
        if lines:
            blocks.append(table([["Case", *labels], *lines]))
        if 0 < len(lines) < len(indexes):
            blocks.append(f"And {len(indexes) - len(lines):,} more.")
    yield ("\n\n".join(blocks) + "\n").encode()


def _html(matrix: Matrix, reports: Reports) -> Iterator[bytes]:
    from turnproof.formats.reports.html import MOST_IN_FULL, document
    from turnproof.formats.reports.templating import environment

    templates = environment()
    macros: Any = templates.get_template("matrix.html").module

    def body() -> Iterator[str]:
        yield macros.report_head(matrix, matrix_figures(matrix))
        room = MOST_IN_FULL
        for kind, indexes in matrix.by_kind.items():
            if not indexes:
                continue
            yield macros.group_opening(matrix, KIND_TITLES[kind], len(indexes))
            in_full = with_results(matrix.rows(indexes[:room]), reports)
            in_brief = with_results(matrix.rows(indexes[room:]), [None] * len(reports))
            yield from (macros.row(row, results) for row, results in chain(in_full, in_brief))
            yield macros.group_closing()
            room = max(0, room - len(indexes))

    return document(f"{matrix.name}, side by side", templates.get_template("report.html").module, body())


def _junit(matrix: Matrix, reports: Reports) -> Iterator[bytes]:
    from turnproof.formats.reports import junit

    suites = []
    for column, report in zip(matrix.columns, reports, strict=True):
        if report is None:
            raise TurnproofError(
                f"JUnit needs the replies of run {column.side.run.id}, which is private or only in a file. "
                "Choose another format."
            )
        # CI servers merge test cases of the same class and name, which could hide one agent's failure.
        run = report.run.model_copy(update={"set_name": f"{report.run.set_name} on {column.label}"})
        suites.append(replace(report, run=run, objections=column.objections))
    return junit.write_several(suites)


def _table(matrix: Matrix, reports: Reports, ending: str) -> Iterator[bytes]:
    from turnproof.formats.reports.layout import gist
    from turnproof.formats.tables.output import Column, Sheet, csv_chunks

    head, *figures = matrix_figures(matrix)
    columns = [Column("Case", 50), Column("Case result", 24), *map(Column, head[1:])]
    columns += [Column(f"{label}: reply", 50) for label in head[1:]]
    rows = (
        [
            row.name,
            KIND_TITLES[row.kind],
            *map(outcome_of, row.cells),
            *(gist(each) if each else None for each in results),
        ]
        for row, results in with_results(matrix.rows(matrix.in_order()), reports)
    )
    cases = Sheet("Side by side", columns, rows)
    if ending == ".csv":
        return csv_chunks(cases)
    from turnproof.formats.tables.workbook_output import workbook_chunks

    return workbook_chunks(
        cases, Sheet("Figures", [Column(title or "Figure", 30) for title in head], figures)
    )
