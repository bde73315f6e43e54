"""The Kit's Export/Import view: tests of several sets, with children anywhere beside their parents."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from turnproof.formats.check_specs import Spellings
from turnproof.formats.kit.columns import COLUMNS, READERS
from turnproof.formats.kit.steps import KitStep
from turnproof.formats.tables.table import Table
from turnproof.model.testset import Case, TestSet
from turnproof.model.text import folded, quote


def read_tests(table: Table) -> None:
    """Reads a set for each name in the column Agent Test Set."""
    table.use(COLUMNS)
    if "type" not in table.roles:
        # A row keeps the values of the other types, such as the operator Equals, so they do not tell its own.
        message = 'the Kit\'s tests have no column "Test Type", which says how each is judged.'
        table.problem(table.header_line, f"{message} Add it to the view, and export it again.")
        return
    by_set: defaultdict[str, list[KitStep]] = defaultdict(list)
    sizes: Counter[tuple[str, str | None]] = Counter()
    for line, cells in table.cells():
        sizes[family := (cells.get("set", ""), cells.get("parent"))] += 1
        (table.limit_turns if "parent" in cells else table.limit_cases)(line, sizes[family])
        row = table.parsed(line, cells, READERS)
        if "type" not in cells:
            table.problem(line, "the Test Type is empty. Choose one, such as Response Match.")
        elif len(row) == len(cells):
            by_set[folded(cells.get("set", table.name))].append(KitStep(table, line, row))
    spellings = Spellings()
    for rows in by_set.values():
        name = rows[0].row.get("set", table.name)
        steps = _with_parents_of_conversations(rows)
        children = _children(table, name, steps)
        cases: list[Case] = []
        for step in steps:
            if "parent" not in step.row and (case := _case(step, children.get(step.line, []), spellings)):
                cases.append(case)
                table.limit_cases(step.line, len(cases))
        if cases:
            table.imported.sets.append(TestSet(name=name, cases=cases))
    table.finish("kit")


def _with_parents_of_conversations(steps: list[KitStep]) -> list[KitStep]:
    """Makes the rows that name one conversation the children of one parent, which is added if need be."""
    parents = {folded(step.row.get("name", "")) for step in steps if step.row["type"] == "multi_turn"}
    completed = []
    for step in steps:
        name = step.row.get("conversation")
        if name and "parent" not in step.row and step.row["type"] != "multi_turn":
            step.row["parent"] = name
            if folded(name) not in parents:
                parents.add(folded(name))
                completed.append(KitStep(step.table, step.line, {"type": "multi_turn", "name": name}))
        completed.append(step)
    return completed


def _children(table: Table, set_name: str, steps: list[KitStep]) -> dict[int, list[KitStep]]:
    """The children of each parent, by the parent's line, in their order."""
    parents: defaultdict[str, list[KitStep]] = defaultdict(list)
    for step in steps:
        if step.row["type"] == "multi_turn":
            parents[folded(step.row.get("name", ""))].append(step)
    children: defaultdict[int, list[KitStep]] = defaultdict(list)
    for step in (step for step in steps if "parent" in step.row):
        name = step.row["parent"]
        found = parents.get(folded(name), [])
        found = [parent for parent in found[:10] if parent.row["name"] == name] or found
        if step.row["type"] == "multi_turn":
            table.problem(step.line, "a Multi-turn test cannot have a parent. Empty its Parent.")
        elif not found:
            message = f"the set {quote(set_name)} has no Multi-turn test named {quote(name)}."
            table.problem(step.line, f"{message} Add that row, or mend the Parent.")
        elif len(found) > 1:
            lines = " and ".join(str(parent.line) for parent in found[:10])
            table.problem(
                step.line, f"the parent {quote(name)} is ambiguous: rows {lines} have that name. Rename one."
            )
        else:
            children[found[0].line].append(step)
    for siblings in children.values():
        siblings.sort(key=lambda step: step.row.get("order", math.inf))
        if len({step.row.get("order") for step in siblings} - {None}) < len(siblings) > 1:
            table.remark(
                siblings[0].line, "Children with the same Order, or with none, keep the order of the file."
            )
    return children


def _case(step: KitStep, children: list[KitStep], spellings: Spellings) -> Case | None:
    table, name = step.table, step.row.get("name")
    if step.row["type"] == "multi_turn":
        if not children:
            table.remark(step.line, "A Multi-turn test without children is left out.")
            return None
        if step.row.get("greet") or step.row.get("variables"):
            table.remark(step.line, "As in the Kit, a parent's startConversation and variables are not used.")
        if not any(map(_is_critical, children)):
            table.remark(step.line, "No child is critical, so nothing decides the case, and it is invalid.")
    parts = list(_turns(children or [step], spellings, are_children=bool(children)))
    if None in parts:
        return None
    case: dict[str, Any] = {"name": name, "turns": parts}
    if parts[0] is not None:
        case |= {setting: parts[0].pop(setting) for setting in ("greet", "variables") if setting in parts[0]}
    return table.validated(step.line, Case, case)


def _is_critical(child: KitStep) -> bool:
    # The table's default is No.
    return bool(child.row.get("critical", "critical" not in child.table.roles))


def _turns(
    steps: list[KitStep], spellings: Spellings, *, are_children: bool
) -> Iterator[dict[str, Any] | None]:
    """The turns of a case, with None for a test that gives none."""
    for step in steps:
        try:
            turns = step.turns(spellings)
        except ValueError as error:
            step.table.problem(step.line, str(error))
            yield None
            continue
        if turns is None:
            step.table.remark(
                step.line,
                "The case is left out: this test has neither a Test Utterance nor an Adaptive Card Payload. "
                "For Invoke Actions, add that column and Operation Type to the view, and export it again.",
            )
            yield None
            continue
        if are_children:
            turns[0] |= {"name": step.row.get("name"), "critical": _is_critical(step)}
        yield from turns
