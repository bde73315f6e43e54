"""One row of a table of questions, as a turn."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from turnproof.formats.attached_files import FileFinder
from turnproof.formats.check_specs import Spellings
from turnproof.formats.tables import cells as values
from turnproof.formats.tables import expectations, methods
from turnproof.formats.tables.cells import BASE64
from turnproof.formats.tables.methods import Method
from turnproof.formats.tables.table import Cells, Table
from turnproof.formats.validation_messages import explain
from turnproof.model.attachments import Attachment
from turnproof.model.testset import Case, CheckSpec
from turnproof.model.text import SENTENCE_ENDS
from turnproof.turns.actions import ACTION_COLUMNS, ACTION_KINDS

if TYPE_CHECKING:
    from turnproof.formats.tables.rows import RowFinder

_TURN_FIELDS = {
    "expected": "expected",
    "checks": "checks",
    "critical": "critical",
    "wait": "wait",
    "turn_name": "name",
    "turn_greet": "greet",
    "turn_variables": "variables",
    "capture": "capture",
    "wordings": "wordings",
}
_VARY_ROLES = frozenset(("typos", "paraphrases", "written", "written_for"))
_TEXTS = ("written_for", "expected", "turn_name", "name", "source", "known_issue", "skip", "profile", "id")
# People fill these down past their last question.
_FILLED_DOWN = frozenset(
    ("method", "pass_score", "tags", "conversation", "turn", "critical", "name", "attached_data")
)
_SCORE = re.compile(r"\([^()\d]{0,20}(\d{1,3}(?:[.,]\d{1,3})? ?%?)\)$")
"""As in "Compare meaning (70)"."""
_METHOD_ROLES = frozenset(("method", "pass_score", "keywords", "topic", "tools", *expectations.CHECK_READERS))


def turn_fields_of(roles: Collection[str]) -> frozenset[str]:
    """The fields of a turn that columns with these roles can fill."""
    fields = {_TURN_FIELDS[role] for role in roles if role in _TURN_FIELDS}
    fields.update(column.field for column in ACTION_COLUMNS if column.role in roles)
    if not _METHOD_ROLES.isdisjoint(roles):
        fields.add("checks")
    if not _VARY_ROLES.isdisjoint(roles):
        fields.add("vary")
    return frozenset(fields)


class RowReader:
    """Reads the cells of rows, and makes turns of them."""

    def __init__(self, table: Table, *, is_own: bool) -> None:
        self._table = table
        self._spellings = Spellings()
        self._files = FileFinder(table.imported.folder)
        self._contents: dict[str | None, bytes] = {}
        self._has_methods = "context" in table.roles or not _METHOD_ROLES.isdisjoint(table.roles)
        read_text = values.read_text if is_own else str
        read_checks = partial(self.checks, may_wait=True)
        by_content: dict[str, Callable[[str], object]] = {
            "text": read_text,
            "data": values.read_data,
            "pairs": values.read_pairs,
            "checks": read_checks,
            "number": values.read_whole_number,
        }
        self._readers: dict[str, Callable[[str], object]] = {
            **dict.fromkeys(("conversation", "conversation_id", "response", "keywords", "topic"), str),
            **dict.fromkeys(_TEXTS, read_text),
            **{column.role: by_content[column.holds] for column in ACTION_COLUMNS},
            **dict.fromkeys(("critical", "greet", "turn_greet"), values.read_yes_or_no),
            **dict.fromkeys(("variables", "turn_variables"), values.read_data),
            **expectations.CHECK_READERS,
            **expectations.EVIDENCE_READERS,
            "tags": values.read_list,
            "tools": expectations.read_tool_calls,
            **dict.fromkeys(("checks", "case_checks"), read_checks),
            "attach": self._attachments,
            "attached_data": self._keep_contents,
            **dict.fromkeys(("turn", "typos", "paraphrases"), values.read_whole_number),
            **dict.fromkeys(("wordings", "written"), values.read_lines),
            "capture": values.read_pairs,
            "each": lambda cell: self._rows.find(cell),
            "wait": values.read_number,
            "method": methods.read_methods,
            "pass_score": values.read_pass_score,
        }
        if "expected" in table.roles and table.keys[table.roles["expected"]] == "groundtruths":
            self._readers["expected"] = expectations.read_ground_truths

    @cached_property
    def _rows(self) -> RowFinder:
        from turnproof.formats.tables.rows import RowFinder

        return RowFinder(self._table.imported.folder, self._table.imported.file)

    def values(self, line: int, cells: Cells) -> dict[str, Any]:
        """The row's values by role."""
        row = self._table.parsed(line, cells, self._readers)
        if "method" in cells and row.get("pass_score") is None and (found := _SCORE.search(cells["method"])):
            try:
                row["pass_score"] = values.read_score(found[1])
            except ValueError as error:
                self._table.problem(line, str(error))
        return row

    def checks(self, cell: str, *, may_wait: bool = False) -> list[CheckSpec]:
        """The checks that a cell spells."""
        return [self._spellings.canonical(spec, may_wait=may_wait) for spec in values.read_checks(cell)]

    def _attachments(self, cell: str) -> list[Attachment]:
        spellings = values.read_list(cell) if cell.startswith('["') else map(str.strip, cell.split("\n"))
        try:
            return self._files.find(Attachment.model_validate(each) for each in spellings if each)
        except ValidationError as error:
            raise ValueError(explain(error, Attachment)[0][1]) from None
        except ValueError as error:
            raise ValueError(f"{error}.") from None

    def _keep_contents(self, cell: str) -> None:
        """An export holds each file once. Rows may have been sorted since, so any row may refer to it."""
        for entry in cell.split():
            try:
                file = Attachment.model_validate({"name": "file", "data": entry.removeprefix(BASE64)})
            except ValidationError:
                raise ValueError("the file's content is damaged. Empty the cell, or export again.") from None
            self._contents[file.sha256] = file.data

    def give_contents(self, cases: Iterable[Case]) -> None:
        """Joins the cases' files to the contents that were found in any row."""
        if not self._contents:
            return
        for turn in (turn for case in cases for turn in case.turns):
            for index, file in enumerate(files := turn.attach or []):
                if file.sha256 in self._contents:
                    files[index] = file.read_by(partial(self._contents.__getitem__, file.sha256))

    def turn(self, line: int, row: dict[str, Any]) -> dict[str, Any] | None:
        """The fields of the turn in a row's values, or None if it has none."""
        turn = {_TURN_FIELDS[role]: value for role, value in row.items() if role in _TURN_FIELDS}
        if not _VARY_ROLES.isdisjoint(row):
            turn["vary"] = {role: row[role] for role in _VARY_ROLES.intersection(row)}
        for column in ACTION_COLUMNS:
            if column.role not in row:
                continue
            if column.part:
                turn.setdefault(column.field, {})[column.part] = row[column.role]
            else:
                turn[column.field] = row[column.role]
        if turn.keys().isdisjoint(ACTION_KINDS):
            if _FILLED_DOWN.issuperset(row):
                self._table.remark(line, "Skipped a row with neither a question nor an expected response.")
            else:
                self._table.problem(
                    line, "the question is empty. Write what the user says, or remove the row."
                )
            return None
        if self._has_methods:
            try:
                specs = [self._spellings.canonical(spec) for spec in self._method_checks(line, row)]
                turn["checks"] = specs + turn.get("checks", [])
            except ValueError as error:
                self._table.problem(line, str(error))
        return turn

    def _method_checks(self, line: int, row: dict[str, Any]) -> list[CheckSpec]:
        named: list[Method] = list(row.get("method", ()))
        score = row.get("pass_score")
        further = list(expectations.checks_in(row))
        if row.get("context") and not named and "checks" not in row:
            further.insert(0, "quality")  # the check that holds a reply to what was retrieved
        has_more = "keywords" in row or "topic" in row or "tools" in row or bool(further)
        if not named and "expected" in row and "checks" not in row and (has_more or score is not None):
            named.append(Method.MEANING)
        if score is not None and methods.SCORED.isdisjoint(named):
            self._table.remark(line, "The pass score is not used: the row's method only passes or fails.")
        kinds = [methods.CHECK_OF[method] for method in named]
        if "keywords" in row and "keywords" not in kinds:
            named.append(Method.ANY_KEYWORD)
        if "tools" in row and "tools" not in kinds:
            named.append(Method.TOOLS)
        checks: list[CheckSpec] = []
        for method in named:
            if method == Method.TOOLS and "tools" in row:
                checks += expectations.tools_checks(row["tools"])
            else:
                checks.append(self._method_check(line, method, row))
        if "topic" in row:
            checks.append({"topic": row["topic"]})
        for spec in further:
            note_if_incomplete(self._table, line, spec)
        return checks + further

    def _method_check(self, line: int, method: Method, row: dict[str, Any]) -> CheckSpec:
        if method in methods.SELF_CONTAINED:
            return methods.plain_check(method, row.get("pass_score"))
        if method == Method.TOOLS:
            return self._tools_check(line, row)
        if method == Method.CUSTOM:
            return self._incomplete(line, "A Custom method needs instructions. Give the row a judge check.")
        # In a column of their own, words without a sign between them are a phrase.
        text = row.get("keywords") or row.get("expected")
        return methods.keyword_check(method, text, at_spaces="keywords" not in row)

    def _tools_check(self, line: int, row: dict[str, Any]) -> CheckSpec:
        expected = row.get("expected", "")
        names = values.read_list(expected)
        is_prose = expected.endswith(SENTENCE_ENDS) or any(len(str(name).split()) > 5 for name in names)
        if names and not is_prose and len(row["method"]) == 1:
            self._table.remark(line, "For Tool use, the expected response is read as the names of tools.")
            return {"tools": names}
        return self._incomplete(line, 'Tool use needs the names of tools. Add a column "Expected tools".')

    def _incomplete(self, line: int, reason: str) -> CheckSpec:
        spec = {"incomplete": reason}
        note_if_incomplete(self._table, line, spec)
        return spec


def note_if_incomplete(table: Table, line: int, spec: CheckSpec) -> None:
    """Tells the user of a check that could not be imported."""
    if isinstance(spec, dict) and "incomplete" in spec:
        table.remark(line, f"{spec['incomplete']} Until then that check is invalid.")
