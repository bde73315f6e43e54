"""JSON holds a test set, records of questions and replies, or recorded conversations."""

import io
import json
from contextlib import suppress
from typing import Any

from turnproof.formats.files import TOO_MANY_CASES, refusal
from turnproof.formats.imported import Detected, Imported, ReadOptions
from turnproof.formats.sets.reading import import_set
from turnproof.formats.tables.columns import QUESTIONS, header_key, names_question
from turnproof.formats.tables.table import MAX_PROBLEMS
from turnproof.formats.yaml_json import Document
from turnproof.model.base import MAX_CASES
from turnproof.model.errors import BadInput, Problem


def read_json(file: str, text: str, encoding: str, options: ReadOptions, imported: Imported) -> None:
    """Reads one JSON document, or JSON Lines."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _is_json_lines(text):
        document, records = None, _json_lines(file, text)
    else:
        document = Document(file, text, is_json=True)
        records = list(enumerate(document.data if isinstance(document.data, list) else [document.data], 1))
    keys = _keys(records)
    is_record = bool(options.columns) or any(map(names_question, keys))
    if {"summary", "results", "snapshot"} <= keys:
        advice = "Compare a run with it (--baseline), or regrade the run itself (`turnproof grade RUN`)."
        raise refusal(file, f"this is an exported run. {advice}")
    if document and ("cases" in keys or (keys & {"ask", "turns"} and not _has_role(keys, "response"))):
        import_set(document, imported)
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
