"""Telling the files of other tools from their content, without importing the modules that read them."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from turnproof.formats.imported import RawFile

if TYPE_CHECKING:
    from turnproof.formats.json_files import JsonFile
    from turnproof.formats.tables.table import Row, Table

_PEEKED_ROWS = 1000
_TITLE_ROWS = 20
_BOTIUM_ENDINGS = (".convo.txt", ".pconvo.txt", ".utterances.txt")
_BOTIUM_SECTION = re.compile(r"^#(?:me|bot) *\r?$", re.M)
_TOP_KEY = re.compile(r"^([\w$-]+):", re.M)
_LISTED_KEY = re.compile(r"^(?:- |  )(\w+):", re.M)
_ASSERTION = re.compile(r"\s*(?:not-[a-z-]+|icontains[a-z-]*|contains-a[a-z]+|starts-with|llm-rubric):")
_SPEAKER = re.compile(r"""(["'])(?:role|type|from)\1: ?(["'])(?:user|human|assistant|ai|gpt)\2""")

_UNREADABLE = (
    ({"evalId", "results"}, "the results of a promptfoo run", "Import its config or its CSV of tests."),
    ({"stories"}, "a file of Rasa stories", None),
    ({"nlu"}, "Rasa's training data", None),
    ({"test_cases"}, "a file of Rasa's end-to-end tests", None),
    ({"inputs", "outputs"}, "a LangSmith data set", "Export it as CSV, and choose its columns."),
    ({"info", "item"}, "a Postman collection", None),
    ({"openapi"}, "an OpenAPI description", "It holds no tests."),
    ({"kind", "beginDialog"}, "a topic of a Copilot Studio agent", "Generate a set from the agent."),
)
"""The top keys of files that are often mistaken for test sets, what each is, and what to do instead."""


def _yaml_keys(file: RawFile) -> set[str]:
    """The keys at the top of a YAML file, or of the items of its list. None for a set of our own."""
    if file.ending not in (".yaml", ".yml") or file.text.startswith("cases:") or "\ncases:" in file.text:
        return set()
    text = file.text.replace("\r", "\n")
    keys = set(_TOP_KEY.findall(text)) or set(_LISTED_KEY.findall(text))
    return keys if keys.isdisjoint(("ask", "turns")) else set()


def _top_keys(content: RawFile | JsonFile) -> set[str]:
    if isinstance(content, RawFile):
        return _yaml_keys(content)
    return set() if "cases" in content.keys else content.keys


def is_promptfoo(content: RawFile | JsonFile) -> bool:
    """Whether YAML or JSON is promptfoo's config, or a list of its tests."""
    if not isinstance(content, RawFile) and content.is_table():
        # Records of questions may have any other key, but a config's "prompts" are no column of questions.
        has_vars = "vars" in content.keys and "assert" in content.keys
        return has_vars or content.keys >= {"prompts", "tests"}
    keys = _top_keys(content)
    is_config = not keys.isdisjoint(("providers", "targets", "defaultTest")) or keys >= {"prompts", "tests"}
    if isinstance(content, RawFile):
        is_config = is_config or ("tests" in keys and "vars:" in content.text)
    return is_config or "vars" in keys


def is_botium_data(content: RawFile | JsonFile) -> bool:
    """Whether YAML or JSON holds Botium's convos or utterances."""
    keys = _top_keys(content)
    return "convos" in keys or keys == {"utterances"}


def is_botium_text(file: RawFile) -> bool:
    """Whether a text is a convo or a list of utterances."""
    return file.name.lower().endswith(_BOTIUM_ENDINGS) or (
        file.ending == ".txt" and bool(_BOTIUM_SECTION.search(file.text))
    )


def has_botium_files(names: Iterable[str]) -> bool:
    """Whether these are the files of a Botium project."""
    return any(name.endswith(_BOTIUM_ENDINGS) for name in names)


def is_botium_table(table: Table) -> bool:
    """Whether a table has Botium's header, and the user has not chosen its columns."""
    from turnproof.formats.tables.columns import is_botium_header

    return not table.options.columns and is_botium_header(table.header)


def is_botium_workbook(sheets: list[Table]) -> bool:
    """Whether a sheet holds convos, and the user has not chosen its columns."""
    return any(botium_header_of(sheet) for sheet in sheets if not sheet.options.columns)


def botium_header_of(sheet: Table) -> Row | None:
    """The header of a sheet of convos. In a sheet that is named for them, the bot may go by its own name."""
    from turnproof.formats.tables.columns import header_key, is_botium_header, names_known_column

    is_named = any(word in (sheet.sheet or "").lower() for word in ("convo", "dialog"))
    for line, row in sheet.peek(_TITLE_ROWS):
        cells = [cell for cell in row if cell.strip()]
        starts_with_user = len(cells) > 1 and header_key(cells[0]) in ("user", "me")
        if is_botium_header(cells) or (
            is_named and starts_with_user and not any(map(names_known_column, cells))
        ):
            return line, row
        if any(map(names_known_column, cells)) and len(cells) > 1:
            return None
    return None


def is_promptfoo_table(table: Table) -> bool:
    """Whether a table has promptfoo's column of assertions, even if its underscores were tidied away."""
    from turnproof.formats.tables.columns import is_promptfoo_header

    if is_promptfoo_header([header.lower() for header in table.header]):
        return True
    if "expected" not in table.keys or "expected" in table.options.columns:
        return False
    index = table.keys.index("expected")
    return any(_ASSERTION.match(row[index]) for _, row in table.peek(_PEEKED_ROWS) if index < len(row))


def is_m365_document(parsed: JsonFile) -> bool:
    """Whether JSON is a Microsoft 365 eval document, or a list of its items that is no flat table."""
    records = [record for _, record in parsed.records[:_PEEKED_ROWS]]
    if "items" in parsed.keys and len(records) == 1:
        return "schemaVersion" in parsed.keys or _has_key(records[0]["items"], "prompt", "turns")
    turns = (record.get("turns") for record in records if isinstance(record, dict))
    return parsed.keys >= {"prompt", "evaluators"} or any(_has_key(each, "prompt") for each in turns)


def is_foundry_data(parsed: JsonFile) -> bool:
    """Whether JSON is one object whose `data` lists queries."""
    if "data" not in parsed.keys or len(parsed.records) != 1:
        return False
    return "evaluators" in parsed.keys or _has_key(parsed.records[0][1]["data"], "query", "messages")


def _has_key(items: Any, *keys: str) -> bool:
    return isinstance(items, list) and any(
        key in item for item in items[:_PEEKED_ROWS] if isinstance(item, dict) for key in keys
    )


def has_message_records(parsed: JsonFile) -> bool:
    """Whether JSON records hold lists of messages, or scenarios for them."""
    if "activities" in parsed.keys:
        return False
    records = [record for _, record in parsed.records[:_PEEKED_ROWS] if isinstance(record, dict)]
    lists = (record.get(key) for record in records for key in ("messages", "turns", "conversations"))
    is_scenario = "scenario" in parsed.keys and not parsed.is_table()
    return (
        is_scenario
        or "test_case_description" in parsed.keys
        or any(_has_key(each, "role", "from") for each in lists)
    )


def is_message_list(parsed: JsonFile) -> bool:
    """Whether JSON is one conversation, as a bare list of messages."""
    return parsed.keys >= {"role", "content"} and not parsed.is_table()


def has_message_cells(table: Table) -> bool:
    """Whether a table's questions, replies or conversations are lists of messages."""
    from turnproof.formats.tables.columns import MESSAGE_LISTS, QUESTIONS, names_question

    if "caseid" in table.keys:  # In a table that Turnproof wrote, a question is always a text.
        return False
    is_scenario = not {"scenario", "testcasedescription"}.isdisjoint(table.keys)
    if is_scenario and "question" not in table.options.columns and not any(map(names_question, table.header)):
        return True
    holders = {*MESSAGE_LISTS, *QUESTIONS["question"]}
    if "query" in table.keys:  # Foundry's agents answer with a list of messages.
        holders.add("response")
    columns = [index for index, key in enumerate(table.keys) if key in holders]
    cells = (row[index] for _, row in table.peek(_PEEKED_ROWS) for index in columns if index < len(row))
    return any(cell.lstrip().startswith(("[", "{")) and _SPEAKER.search(cell) for cell in cells)


def what_it_seems(content: RawFile | JsonFile) -> str | None:
    """Why a file of a known kind cannot be read, or None if it is of no such kind."""
    keys = _top_keys(content)
    for wanted, name, instead in _UNREADABLE:
        if keys >= wanted:
            advice = instead or "Copy its questions into a table."
            return f"this seems to be {name}, which is not read as a test set. {advice}"
    return None
