"""JSON holds a test set, records of questions and replies, or recorded conversations."""

import json
from contextlib import suppress
from typing import Any

from turnproof.formats.documents import Document
from turnproof.formats.files import refusal
from turnproof.formats.imported import Detected, Imported, ReadOptions
from turnproof.formats.sets.reading import read_set
from turnproof.formats.tables.columns import names_question
from turnproof.model.errors import BadInput, Problem


def read_json(file: str, text: str, encoding: str, options: ReadOptions, imported: Imported) -> None:
    """Reads one JSON document, or JSON Lines."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _is_json_lines(text):
        document, records = None, _json_lines(file, text)
    else:
        document = Document(file, text, is_json=True)
        records = list(enumerate(document.data if isinstance(document.data, list) else [document.data], 1))
    first = records[0][1] if records else None
    keys = set(first) if isinstance(first, dict) else set()
    is_record = bool(options.columns) or any(map(names_question, keys))
    if document and ("cases" in keys or (keys & {"ask", "turns"} and "response" not in keys)):
        imported.sets.append(read_set(document))
        imported.detected.append(Detected("json", encoding))
    elif is_record and not keys & {"activities", "messages"}:
        from turnproof.formats.tables.records import read_records

        read_records(file, records, encoding, options, imported)
    else:
        from turnproof.formats.recordings import read_recordings

        recorded = read_recordings(file, document.data if document else [record for _, record in records])
        if recorded is None:
            raise refusal(
                file,
                'this JSON is not a test set (with "cases"), records (with "question") '
                "or a recorded conversation.",
            )
        imported.recorded.append(recorded)
        imported.detected.append(Detected("recording", encoding))


def _is_json_lines(text: str) -> bool:
    first, _, rest = text.strip().partition("\n")
    with suppress(ValueError, RecursionError):
        return bool(rest) and isinstance(json.loads(first), dict)
    return False


def _json_lines(file: str, text: str) -> list[tuple[int, Any]]:
    records, problems = [], []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                records.append((number, Document(file, line, is_json=True).data))
        except BadInput as error:
            problems += [Problem(file, number, problem.message) for problem in error.problems]
    if problems:
        raise BadInput(problems)
    return records
