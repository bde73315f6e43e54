"""JSON and JSON Lines, which may hold a test set, records of questions and replies, or conversations.

A file is parsed once, into a `JsonFile`. The table in `formats.reading` then picks a reader by its keys.
"""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from turnproof.formats.files import TOO_MANY_CASES, refusal
from turnproof.formats.imported import Detected, RawFile
from turnproof.formats.sets.reading import import_set
from turnproof.formats.tables.columns import QUESTIONS, header_key, names_question
from turnproof.formats.tables.records import records_as_table
from turnproof.formats.tables.table import MAX_PROBLEMS, Table
from turnproof.formats.yaml_json import Document
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_CASES
from turnproof.model.errors import BadInput, Problem
from turnproof.model.text import quote


@dataclass(frozen=True, slots=True)
class JsonFile:
    """A file that has been parsed as JSON or JSON Lines."""

    file: RawFile
    document: Document | None
    """None for JSON Lines."""
    records: list[tuple[int, Any]]
    """The lines, the items of a list, or else the one value. Each has its line or its place in the list."""
    keys: set[str]
    """The keys of the first records."""

    def is_test_set(self) -> bool:
        """Whether it is a set in Turnproof's own layout, or a bare list of its cases."""
        if self.document is None:
            return False
        has_cases = bool(self.keys & {"ask", "turns"}) and not _has_role(self.keys, "response")
        return has_cases or "cases" in self.keys

    def is_table(self) -> bool:
        """Whether its records are flat, like the rows of a table of questions."""
        if self.keys & {"activities", "messages"}:
            return False
        return bool(self.file.options.columns) or any(map(names_question, self.keys))


def open_json(file: RawFile) -> Iterator[JsonFile]:
    """Parses one JSON document, or JSON Lines."""
    text = file.text.replace("\r\n", "\n").replace("\r", "\n")
    if _is_json_lines(text):
        document, records = None, _json_lines(file.name, text)
    else:
        document = Document(file.name, text, is_json=True)
        items = document.data if isinstance(document.data, list) else [document.data]
        records = list(enumerate(items, 1))
    yield JsonFile(file, document, records, _keys(records))


def refuse_run(parsed: JsonFile) -> None:
    """Says what to do with an exported run, which cannot be imported."""
    advice = advise(
        "Compare a run with it, or regrade the run itself.",
        command="--baseline, or `turnproof grade RUN`",
        page="runs",
    )
    raise refusal(parsed.file.name, joined("this is an exported run.", advice))


def read_test_set(parsed: JsonFile) -> None:
    """Reads a set in Turnproof's own layout."""
    assert parsed.document
    import_set(parsed.document, parsed.file.imported)
    parsed.file.imported.detected.append(Detected("json", parsed.file.encoding))


def open_table(parsed: JsonFile) -> Iterator[Table]:
    """The records as a table, whose header is their keys."""
    return records_as_table(parsed.file, _records_in_columns(parsed) or parsed.records)


def _records_in_columns(parsed: JsonFile) -> list[tuple[int, Any]]:
    """The records of one object that has a key for each column, as Ragas and pandas save a data set."""
    data = parsed.document.data if parsed.document else None
    if not isinstance(data, dict):
        return []
    columns = {key: cells for key, value in data.items() if (cells := _cells_in(value))}
    asking = [key for key in data if header_key(key) in QUESTIONS["question"]]
    if not asking or not all(key in columns for key in asking):
        return []
    questions = columns[asking[0]]
    if not all(isinstance(question, str) for question in questions.values()):
        return []  # a list of messages
    if len(questions) > MAX_CASES:
        raise refusal(parsed.file.name, TOO_MANY_CASES)
    for key, cells in columns.items():
        if cells.keys() != questions.keys():
            raise refusal(parsed.file.name, f"{quote(key, 60)} should have one value for each question.")
    return [
        (number, data | {key: cells[row] for key, cells in columns.items()})
        for number, row in enumerate(questions, 1)
    ]


def _cells_in(value: Any) -> dict[str, Any]:
    """A column by the numbers of its rows, or nothing for a value that is no column."""
    if isinstance(value, list):
        return {str(row): cell for row, cell in enumerate(value)}
    return value if isinstance(value, dict) and all(map(str.isdecimal, value)) else {}


def open_items(parsed: JsonFile) -> Iterator[JsonFile]:
    """The records of a data set for Foundry's or OpenAI's Evals API, where each stands under `item`."""
    records = [(line, each.get("item") if isinstance(each, dict) else each) for line, each in parsed.records]
    yield JsonFile(parsed.file, None, records, _keys(records))


def open_message_list(parsed: JsonFile) -> Iterator[Table]:
    """A bare list of messages, as a table with one conversation."""
    return records_as_table(parsed.file, [(1, {"messages": [record for _, record in parsed.records]})])


def read_conversations(parsed: JsonFile) -> None:
    """Reads recorded conversations. It is the last reader of JSON, so it refuses anything else."""
    from turnproof.formats.recordings import read_recordings

    file = parsed.file
    data = parsed.document.data if parsed.document else [record for _, record in parsed.records]
    recorded = read_recordings(file.name, data)
    if recorded is None:
        raise refusal(
            file.name,
            'this JSON is not a test set (with "cases"), records (with "question") '
            "or a recorded conversation.",
        )
    file.imported.recorded.append(recorded)
    file.imported.detected.append(Detected("recording", file.encoding))


def _keys(records: list[tuple[int, Any]]) -> set[str]:
    return {key for _, record in records[:100] if isinstance(record, dict) for key in record}


def _has_role(keys: set[str], *roles: str) -> bool:
    return any(header_key(key) in QUESTIONS[role] for key in keys for role in roles)


def _is_json_lines(text: str) -> bool:
    first, _, rest = text.strip().partition("\n")
    with suppress(ValueError, RecursionError):
        return bool(rest) and isinstance(json.loads(first), dict)
    return False


def _json_lines(file: str, text: str) -> list[tuple[int, Any]]:
    records, problems = [], []
    for number, line in enumerate(io.StringIO(text), 1):
        try:
            if line.strip():
                records.append((number, Document(file, line.rstrip(), is_json=True).data))
        except BadInput as error:
            problems += [Problem(file, number, problem.message) for problem in error.problems]
            if len(problems) >= MAX_PROBLEMS:
                break
        if len(records) == MAX_CASES + 1 and line.strip():
            keys = _keys(records)
            if _has_role(keys, "question") and not _has_role(keys, "conversation", "turn"):
                raise refusal(file, TOO_MANY_CASES, number)
    if problems:
        raise BadInput(problems)
    return records
