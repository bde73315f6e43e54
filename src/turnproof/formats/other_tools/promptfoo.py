"""promptfoo's tests: those of its config, a list of them, and its CSV.

A test has variables and assertions. The question is the config's prompt with the variables filled in or,
where there is no plain prompt, the variable that holds a question. Other files that a test names are not
opened, as the config may have been uploaded to a server.
"""

import re
from collections.abc import Iterator
from itertools import islice, product
from math import prod
from typing import Any

from turnproof.formats.files import refusal
from turnproof.formats.imported import RawFile
from turnproof.formats.json_files import JsonFile
from turnproof.formats.other_tools.building import (
    DraftTurn,
    SetBuilder,
    is_true,
    mapping_of,
    table_for,
    text_of,
)
from turnproof.formats.other_tools.promptfoo_assertions import (
    assertion_in_cell,
    checks_of,
    filled,
    is_reference,
)
from turnproof.formats.recordings import recorded_reply
from turnproof.formats.tables.columns import QUESTIONS, header_key
from turnproof.formats.tables.expectations import items_of, without_equal
from turnproof.formats.tables.table import Table
from turnproof.formats.yaml_json import Document
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_CASES
from turnproof.model.testset import CheckSpec
from turnproof.model.text import quote

_QUESTION_NAMES = (*QUESTIONS["question"], "message", "inquiry")
_PROMPT_FILE = re.compile(r"\S+\.\w{2,6}(?::\w+)?")


def read_yaml(file: RawFile) -> None:
    """Reads a config, or a list of tests, in YAML."""
    _read_config(file, Document(file.name, file.text).data)


def read_json(parsed: JsonFile) -> None:
    """Reads a config, or a list of tests, in JSON or JSON Lines."""
    is_config = len(parsed.records) == 1 and "vars" not in parsed.keys
    _read_config(parsed.file, parsed.records[0][1] if is_config else [test for _, test in parsed.records])


def _read_config(file: RawFile, data: Any) -> None:
    config = data if isinstance(data, dict) else {"tests": data}
    table = table_for(file)
    table.name = text_of(config.get("description")).strip() or table.name
    reader = _TestReader(table, config)
    tests = list(islice(_tests(config), MAX_CASES + 1))
    elsewhere = [text_of(_place_of(test)) for test in tests if _is_elsewhere(test)]
    if len(elsewhere) == len(tests):
        where = f"its tests are in {quote(elsewhere[0])}. Import that file." if tests else "it has no tests."
        if tests and config.get("defaultTest"):
            where += " Then add the assertions of defaultTest to the set's checks."
        raise refusal(file.name, f"this is a promptfoo config, and {where}")
    for name in elsewhere:
        table.note(None, f"The tests in {quote(name)} are left out. Import that file too.")
    for number, test in enumerate(tests, 1):
        if not _is_elsewhere(test):
            reader.add(number, test)
    reader.finish()


def _is_elsewhere(test: Any) -> bool:
    return _place_of(test) is not test or not isinstance(test, dict)


def _place_of(test: Any) -> Any:
    """The file that a test only refers to, or else the test itself."""
    return test.get("path", test.get("$ref", test)) if isinstance(test, dict) else test


def _tests(config: dict[str, Any]) -> Iterator[Any]:
    yield from items_of(config.get("tests"))
    for scenario in items_of(config.get("scenarios")):
        if not isinstance(scenario, dict):
            yield scenario
            continue
        for shared, test in product(items_of(scenario.get("config")), items_of(scenario.get("tests"))):
            yield next(filter(_is_elsewhere, (shared, test)), None) or _merged(shared, test)


def _merged(shared: Any, test: Any) -> dict[str, Any]:
    """A test with the variables, options and assertions that it shares with others."""
    shared, test = mapping_of(shared), mapping_of(test)
    merged: dict[str, Any] = shared | test
    for key in ("vars", "options", "metadata"):
        merged[key] = mapping_of(shared.get(key)) | mapping_of(test.get(key))
    is_opted_out = is_true(merged["options"].get("disableDefaultAsserts"))
    merged["assert"] = ([] if is_opted_out else items_of(shared.get("assert"))) + items_of(test.get("assert"))
    return merged


def read_table(table: Table) -> None:
    """Reads promptfoo's CSV, in which every column whose name does not start with `__` is a variable."""
    own = [index for index, header in enumerate(table.header) if header.startswith("__")]
    if not own:
        message = "the expected responses are promptfoo's assertions. Head their column __expected."
        table.problem(table.header_line, message)
        return
    for index in own:
        if table.keys[index].startswith("expected"):
            table.header[index] = table.header[index].lower()
        table.keys[index] = table.header[index]  # so that `__expected` is no expected response
    table.use({"question": _QUESTION_NAMES, **{role: QUESTIONS[role] for role in ("expected", "response")}})
    names = [index for index, header in enumerate(table.header) if header and not header.startswith("__")]
    others = [index for index in names if index not in table.roles.values()]
    if "question" not in table.roles and len(others) != 1:
        table.problem(table.header_line, joined("these are promptfoo's tests, and", table.no_header()))
        return
    if "question" not in table.roles:
        table.roles["question"] = others.pop()
    if others:
        shown = ", ".join(quote(table.header[index]) for index in others)
        table.note(table.header_line, f"Variables that are not sent to the agent: {shown}.")
    roles = table.roles
    # An assertion may name any variable, so every column is read, under its number.
    table.roles = {str(index): index for index in (*own, *names)}
    reader = _TestReader(table, {}, question=table.header[roles["question"]])
    for line, cells in table.cells():
        by_role = {role: cells.get(str(index)) for role, index in roles.items()}
        test = _test_in_row([(table.header[int(index)], cell) for index, cell in cells.items()])
        test.setdefault("providerOutput", by_role.get("response"))
        reader.add(line, test, expected=by_role.get("expected"))
    table.roles = roles
    reader.finish()


def _test_in_row(cells: list[tuple[str, str]]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    by_header = dict(cells)
    for header, cell in cells:
        if header.startswith("__expected"):
            assertion = assertion_in_cell(cell)
            # The first assertion goes by both names.
            for name in (header,) if test["assert"] else (header, "__expected", "__expected1"):
                if threshold := by_header.get(f"__config:{name}:threshold"):
                    assertion["threshold"] = threshold
            test["assert"].append(assertion)
        elif header in ("__prefix", "__suffix"):
            test["options"][header[2:]] = f"{cell} " if header == "__prefix" else f" {cell}"
        elif header.startswith("__metadata:"):
            test["metadata"][header.removeprefix("__metadata:")] = cell
        elif header in ("__description", "__providerOutput", "__threshold"):
            test[header[2:]] = cell
        else:
            test["vars"][header] = cell
    return test


class _TestReader:
    """Makes cases of tests. Those with the same `conversationId` are the turns of one case."""

    def __init__(self, table: Table, config: dict[str, Any], question: str | None = None) -> None:
        self._table = table
        self._config = config
        self._question = question or table.options.columns.get("question")
        self._cases: dict[object, tuple[int, str, list[DraftTurn]]] = {}
        self._turn_count = 0
        self._prompts = items_of(config.get("prompts"))

    def add(self, line: int, test: dict[str, Any], expected: str | None = None) -> None:
        """Adds a case for each prompt, and for each value of a variable that lists several."""
        if isinstance(test.get("vars"), str | list):
            self._table.problem(line, "the test's variables are in another file. Write them under vars.")
            return
        test = _merged(self._config.get("defaultTest"), test)
        conversation = text_of(test["metadata"].get("conversationId"))
        reply = text_of(test.get("providerOutput"))
        prefix, suffix = (text_of(test["options"].get(key)) for key in ("prefix", "suffix"))
        try:
            for variables in self._combinations(line, test):
                checks = self._checks(test, variables)
                for index, question in enumerate(self._questions(line, variables, self._prompts_for(test))):
                    turn = DraftTurn({"ask": prefix + question + suffix}, expected, checks)
                    turn.reply = recorded_reply(reply) if reply else None
                    key = (conversation, index) if conversation else len(self._cases)
                    name = conversation or text_of(test.get("description"))
                    self._cases.setdefault(key, (line, name, []))[2].append(turn)
        except ValueError as error:
            self._table.problem(line, error.args[0])

    def finish(self) -> None:
        """Adds the cases to what was imported."""
        builder = SetBuilder(self._table)
        for line, name, turns in self._cases.values():
            builder.add(line, turns, name=name)
        builder.finish("promptfoo")

    def _combinations(self, line: int, test: dict[str, Any]) -> Iterator[dict[str, Any]]:
        variables = test["vars"]
        expands = not is_true(test["options"].get("disableVarExpansion"))
        choices = [value if expands and _lists_texts(value) else [value] for value in variables.values()]
        self._turn_count += prod(map(len, choices)) * max(1, len(self._prompts))
        self._table.limit_cases(line, self._turn_count)
        return (dict(zip(variables, values, strict=True)) for values in product(*choices))

    def _checks(self, test: dict[str, Any], variables: dict[str, Any]) -> list[CheckSpec]:
        if test["options"].keys() & {"transform", "postprocess", "transformVars"}:
            return [without_equal("A test that transforms its reply or variables with code")]
        if "threshold" in test or "assertScoringFunction" in test:
            return [without_equal("A test that passes by the combined score of its assertions")]
        templates = mapping_of(self._config.get("assertionTemplates"))
        checks = [check for each in test["assert"] for check in checks_of(each, variables, templates)]
        if "rubricPrompt" in test["options"] and any("judge" in each or "meaning" in each for each in checks):
            checks.append(without_equal("A test that gives the judge its own prompt"))
        if isinstance(self._config.get("defaultTest"), str):
            checks.append(without_equal("A defaultTest in another file"))
        return checks

    def _prompts_for(self, test: dict[str, Any]) -> list[Any]:
        """The prompts that a test chooses by their labels or ids, or else all of them."""
        wanted = [text_of(each) for each in items_of(test.get("prompts"))]
        chosen = [each for each in self._prompts if not wanted or _is_among(mapping_of(each), wanted)]
        if self._prompts and not chosen:
            raise ValueError(f"no prompt has the label or id {quote(wanted[0], 60)}.")
        return [mapping_of(each).get("raw", each) for each in chosen]

    def _questions(self, line: int, variables: dict[str, Any], prompts: list[Any]) -> list[str]:
        if prompts and not self._question:
            questions = [filled(each, variables) if _is_plain_prompt(each) else None for each in prompts]
            if None not in questions:
                return [question.strip() for question in questions if question is not None]
            self._table.remark(
                line, "The prompt is no plain text, so the test's question is sent without it."
            )
        by_key = {header_key(name): name for name in variables}
        known = [by_key[key] for key in _QUESTION_NAMES if key in by_key]
        name = self._question or next(iter(known or (variables if len(variables) == 1 else ())), None)
        if name is None:
            advice = advise("Name it question, or choose it.", command="--column question=VARIABLE")
            raise ValueError(joined("it is unclear which variable of the test is the question.", advice))
        question = text_of(variables.get(name))
        if is_reference(question):
            raise ValueError(f"the question is in {quote(question)}, which is not opened. Write it out.")
        if not question:
            raise ValueError(f"the variable {quote(name)} holds no text. Write what the user says.")
        if self._config and (others := variables.keys() - {name}):  # for a table, they are named once
            shown = ", ".join(sorted(quote(text_of(each)) for each in others))
            self._table.remark(line, f"Variables that are not sent to the agent: {shown}.")
        return [question]


def _is_among(prompt: dict[str, Any], wanted: list[str]) -> bool:
    """As in promptfoo, `Math:*` and `Math` both choose the prompt `Math:Basic`."""
    names = [text_of(prompt.get(key)) for key in ("label", "id")]
    starts = tuple(each[:-1] if each.endswith("*") else f"{each}:" for each in wanted)
    return any(name in wanted or name.startswith(starts) for name in names)


def _lists_texts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, str) for item in value)


def _is_plain_prompt(prompt: Any) -> bool:
    """Whether a prompt is a text to send, rather than a file, a function or a list of messages."""
    if not isinstance(prompt, str) or is_reference(prompt) or _PROMPT_FILE.fullmatch(prompt[:1000]):
        return False
    return not prompt.lstrip().startswith(("[", "- role:"))
