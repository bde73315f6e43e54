"""Reading any file that Turnproof can import. Its content decides which reader gets it.

`READERS` is the whole decision: the first row that recognises the content reads it. Some rows only open a
container, such as a workbook or JSON, and what they find in it goes through the table again. So a reader of
tables serves CSV, Excel and JSON records alike.

To add a format, write a function that takes a `RawFile`, `JsonFile` or `Table` and adds to its `Imported`.
Then give it a row above the more general ones. A reader's module is imported only when its row is chosen.
"""

import re
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from turnproof.formats import signatures
from turnproof.formats.files import TOO_MANY_CASES, check_size, read_bytes, refusal
from turnproof.formats.imported import Detected, Imported, RawFile, ReadOptions
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_CASES

if TYPE_CHECKING:
    from turnproof.formats.json_files import JsonFile
    from turnproof.formats.tables.table import Table

__all__ = ["Detected", "Imported", "ReadOptions", "read_file", "read_path"]

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_YAML = re.compile(r"^cases:[ \t]*(\[|#|\r?$)", re.M)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}

type ContentKind = Literal["file", "json", "workbook", "table"]
"""A `RawFile`, a `JsonFile`, the list of a workbook's sheets, or a `Table`."""


class FormatReader(NamedTuple):
    """One format, and how it is recognised."""

    takes: ContentKind
    recognises: Callable[[Any], bool]
    function: str
    """As `module:name`, within `turnproof.formats`."""
    yields: ContentKind | None = None
    """For a container, what the function finds in it."""


def _is_solution(file: RawFile) -> bool:
    return file.archive is not None and _WORKBOOK_MEMBERS.isdisjoint(file.archive.names)


def _is_botium_zip(file: RawFile) -> bool:
    return file.archive is not None and signatures.has_botium_files(file.archive.names)


def _is_unreadable(content: RawFile | JsonFile) -> bool:
    return signatures.what_it_seems(content) is not None


def _is_yaml(file: RawFile) -> bool:
    has_cases = file.ending not in (".csv", ".tsv") and bool(_YAML.search(file.text))
    return has_cases or file.ending in (".yaml", ".yml")


def _is_json(file: RawFile) -> bool:
    return file.ending in (".json", ".jsonl", ".ndjson") or bool(_JSON.match(file.text))


def _is_otlp(parsed: JsonFile) -> bool:
    return not parsed.keys.isdisjoint(("resourceSpans", "resource_spans"))


def _is_kit_view(table: Table) -> bool:
    """Whether these are the Kit's tests, rather than its results or a plain table that borrows a header."""
    from turnproof.formats.tables.columns import KIT_QUESTION, KIT_TYPE

    keys = set(table.keys)
    if keys.isdisjoint(KIT_QUESTION) or {"response", "resultreason"} <= keys:
        return False
    from turnproof.formats.kit.columns import TELLING

    has_kit_columns = not keys.isdisjoint(TELLING) and not table.options.columns
    return has_kit_columns or not keys.isdisjoint(KIT_TYPE)


def _has_keys(*keys: str) -> Callable[[Any], bool]:
    """Recognises JSON by its keys, or a table by its headers as `header_key` normalises them."""
    return lambda content: set(keys).issubset(content.keys)


def _anything(content: object) -> bool:
    return True


READERS = (
    FormatReader("file", lambda file: file.ending in (".pb", ".binpb"), "otlp_files:read_protobuf"),
    FormatReader("file", _is_botium_zip, "other_tools.botium:read_zip"),
    FormatReader("file", _is_solution, "studio.solution:read_packed_solution"),
    FormatReader("file", lambda file: file.is_packed, "tables.workbooks:open_workbook", yields="workbook"),
    FormatReader("file", signatures.is_botium_text, "other_tools.botium:read_text"),
    FormatReader("file", signatures.is_botium_data, "other_tools.botium:read_yaml"),
    FormatReader("file", signatures.is_promptfoo, "other_tools.promptfoo:read_yaml"),
    FormatReader("file", _is_unreadable, "reading:_refuse_by_name"),
    FormatReader("file", _is_yaml, "sets.reading:read_yaml"),
    FormatReader("file", _is_json, "json_files:open_json", yields="json"),
    FormatReader("file", _anything, "tables.delimited:open_csv", yields="table"),
    FormatReader("json", _has_keys("summary", "results", "snapshot"), "json_files:refuse_run"),
    FormatReader("json", _is_otlp, "otlp_files:read_json"),
    FormatReader("json", lambda parsed: parsed.keys == {"item"}, "json_files:open_items", yields="json"),
    FormatReader("json", signatures.is_promptfoo, "other_tools.promptfoo:read_json"),
    FormatReader("json", signatures.is_botium_data, "other_tools.botium:read_json"),
    FormatReader("json", signatures.is_m365_document, "other_tools.microsoft:read_eval_document"),
    FormatReader("json", signatures.is_foundry_data, "other_tools.microsoft:open_agent_evaluation", "table"),
    FormatReader("json", signatures.has_message_records, "json_files:open_table", yields="table"),
    FormatReader("json", signatures.is_message_list, "json_files:open_message_list", yields="table"),
    FormatReader("json", lambda parsed: parsed.is_test_set(), "json_files:read_test_set"),
    FormatReader("json", lambda parsed: parsed.is_table(), "json_files:open_table", yields="table"),
    FormatReader("json", _is_unreadable, "reading:_refuse_by_name"),
    FormatReader("json", _anything, "json_files:read_conversations"),
    FormatReader("workbook", signatures.is_botium_workbook, "other_tools.botium:read_workbook"),
    FormatReader("workbook", _anything, "tables.workbooks:open_sheets", yields="table"),
    FormatReader("table", _has_keys("testmethodtype1", "result1"), "studio.results:read_results"),
    FormatReader("table", _has_keys("caseresult", "judgedby"), "reading:_refuse_own_results"),
    FormatReader("table", _is_kit_view, "kit.tests:read_tests"),
    FormatReader("table", signatures.is_promptfoo_table, "other_tools.promptfoo:read_table"),
    FormatReader("table", signatures.is_botium_table, "other_tools.botium:read_table"),
    FormatReader("table", signatures.has_message_cells, "other_tools.conversations:read_conversations"),
    FormatReader("table", _anything, "tables.questions:read_questions"),
)


def read_path(path: Path | str, options: ReadOptions | None = None) -> Imported:
    """Reads a file, or the folder of an unpacked solution or of a Botium project."""
    path = Path(path)
    if path.is_dir() and next(path.rglob("*.convo.txt"), None):
        from turnproof.formats.archives import Folder
        from turnproof.formats.other_tools.botium import read_folder

        imported = Imported(folder=path)
        read_folder(Folder(path.resolve()), imported)
        return _finished(str(path), imported)
    if not (path / "botcomponents").is_dir():
        imported = read_file(str(path), read_bytes(path), options, folder=path.parent)
        cases = [case for test_set in imported.sets for case in test_set.cases]
        if any(turn.vary for case in cases for turn in case.turns):
            from turnproof.formats.sets.paraphrase_files import give_paraphrases, read_beside

            give_paraphrases(cases, read_beside(path))
        return imported
    from turnproof.formats.archives import Folder
    from turnproof.formats.studio.solution import read_solution

    imported = Imported()
    read_solution(Folder(path), imported)
    return _finished(str(path), imported)


def read_file(
    name: str, data: bytes, options: ReadOptions | None = None, *, folder: Path | None = None
) -> Imported:
    """The sets and recorded conversations in a file. Raises `BadInput` with every problem at once.

    Only with a `folder` may a set name other files.
    """
    check_size(name, len(data))
    imported = Imported(folder=folder)
    imported.file = RawFile(name, data, options or ReadOptions(), imported)
    _read("file", imported.file)
    imported.file = None
    return _finished(name, imported)


def _finished(name: str, imported: Imported) -> Imported:
    imported.raise_problems()
    if not (imported.sets or imported.recorded):
        raise refusal(name, "there are no cases in it. Add a question.")
    for test_set in imported.sets:
        if sum(case.variant_count for case in test_set.cases) > MAX_CASES:
            raise refusal(name, f"with its rows and wordings, {TOO_MANY_CASES}")
    imported.notes = [note for note in imported.notes if note.file not in imported.sheets_of_rows]
    return imported


def _read(kind: ContentKind, content: object) -> None:
    reader = next(row for row in READERS if row.takes == kind and row.recognises(content))
    found = resolve_name(f"turnproof.formats.{reader.function}")(content)
    if reader.yields:
        for part in found:
            _read(reader.yields, part)


def _refuse_by_name(content: RawFile | JsonFile) -> None:
    file = content if isinstance(content, RawFile) else content.file
    raise refusal(file.name, signatures.what_it_seems(content) or "")


def _refuse_own_results(table: Table) -> None:
    advice = advise("Regrade the run itself.", command="turnproof grade RUN", page="runs")
    table.problem(table.header_line, joined("this table of results cannot be read back.", advice))
