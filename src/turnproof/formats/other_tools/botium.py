"""Botium's convos and utterances: as text, YAML, JSON, CSV or a workbook, alone or in a folder or zip.

A convo may name a list of utterances or a partial convo that stands elsewhere. So every file or sheet is
first gathered in a `_Project`, and only then are the convos expanded into cases.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from math import prod
from pathlib import PureWindowsPath
from typing import Any

from turnproof.formats.archives import Files
from turnproof.formats.files import decode_text, refusal
from turnproof.formats.imported import Imported, RawFile, ReadOptions
from turnproof.formats.json_files import JsonFile
from turnproof.formats.other_tools.botium_config import BotiumConfig
from turnproof.formats.other_tools.botium_steps import ConvoReader, ConvoStep, split_step
from turnproof.formats.other_tools.building import (
    DraftTurn,
    SetBuilder,
    is_true,
    mapping_of,
    table_for,
    text_of,
)
from turnproof.formats.signatures import botium_header_of
from turnproof.formats.tables.columns import header_key
from turnproof.formats.tables.expectations import items_of
from turnproof.formats.tables.table import Table
from turnproof.formats.yaml_json import Document
from turnproof.model.base import MAX_DEPTH, MAX_TURNS
from turnproof.model.text import quote

_SECTION = re.compile(r"\s*#(me|bot|begin|end|include)(?:\s+(.*))?", re.I)
_NAMED_AS_SCRIPT = re.compile(r"(?:convos?|utterances)\.(?:json|md)$", re.I)
_SENDERS = {"user": "me", "me": "me", "bot": "bot"}
_MAX_STEPS = 20 * MAX_TURNS


@dataclass(slots=True)
class _Convo:
    name: str
    line: int
    steps: list[ConvoStep] = field(default_factory=list)


def read_text(file: RawFile) -> None:
    """Reads a `.convo.txt` or `.utterances.txt`."""
    project = _Project(table_for(file))
    project.add_text(file.name, file.text)
    project.finish()


def read_yaml(file: RawFile) -> None:
    """Reads convos in YAML."""
    project = _Project(table_for(file))
    project.add_data(Document(file.name, file.text).data)
    project.finish()


def read_json(parsed: JsonFile) -> None:
    """Reads convos in JSON."""
    project = _Project(table_for(parsed.file))
    for _, record in parsed.records:
        project.add_data(record)
    project.finish()


def read_table(table: Table) -> None:
    """Reads a CSV of convos."""
    project = _Project(table)
    project.convos += _convos_in_table(table)
    project.finish()


def read_workbook(sheets: list[Table]) -> None:
    """Reads the sheets of convos. As in Botium, a sheet's name marks utterances and partial convos."""
    project = _Project(next(filter(botium_header_of, sheets)))
    for sheet in sheets:
        title = (sheet.sheet or "").lower()
        if header := botium_header_of(sheet):
            sheet.header_line, sheet.header = header
            sheet.rows = islice(sheet.rows, sheet.header_line, None)
            if "partial" in title or "pconvo" in title:
                project.partials |= {convo.name: convo for convo in _partials_in_table(sheet)}
            else:
                project.convos += _convos_in_table(sheet)
        elif "utter" in title:
            project.add_utterance_rows(row for _, row in sheet.rows)
        else:
            sheet.note(None, 'The sheet is skipped: it has no columns "User" and "Bot".')
    project.finish()


def read_zip(file: RawFile) -> None:
    """Reads a zipped folder of convos."""
    assert file.archive
    read_folder(file.archive, file.imported)


def read_folder(files: Files, imported: Imported) -> None:
    """Reads the text files of a project together, with its `botium.json`."""
    project = _Project(Table(files.file, ReadOptions(), imported, iter(())))
    project.is_whole = True
    for name in sorted(files.names):
        if "node_modules/" in name or PureWindowsPath(name).name.startswith("."):
            continue
        if name.endswith((".convo.txt", ".pconvo.txt", ".utterances.txt")):
            project.add_text(name, decode_text(files.read(name), name))
        elif PureWindowsPath(name).name == "botium.json":
            project.config = BotiumConfig.read(name, files.read(name))
        elif name.endswith((".xlsx", ".xlsm", ".csv", ".yml", ".yaml")) or _NAMED_AS_SCRIPT.search(name):
            project.table.note(None, f"{quote(name)} is left out. If it holds convos, import it too.")
    project.finish()


def _convos_in_table(table: Table) -> Iterator[_Convo]:
    """The convos of a table, in either of Botium's layouts."""
    if "sender" in table.keys:
        return _convos_by_id(table)
    return _convos_in_columns(table)


def _convos_by_id(table: Table) -> Iterator[_Convo]:
    table.roles = {role: table.keys.index(role) for role in ("conversationid", "sender", "text")}
    convos: dict[str, _Convo] = {}
    for line, cells in table.cells():
        name, sender = cells.get("conversationid", ""), _SENDERS.get(header_key(cells.get("sender", "")))
        if sender is None:
            table.problem(line, 'the sender should be "me" or "bot".')
        else:
            step = ConvoStep(sender, cells.get("text", "").splitlines())
            convos.setdefault(name, _Convo(name, line)).steps.append(step)
    return iter(convos.values())


def _convos_in_columns(table: Table) -> Iterator[_Convo]:
    """A row with both sides is a convo. Otherwise each row is a step, and an empty row ends the convo."""
    columns = [index for index, key in enumerate(table.keys) if key]
    orders = {"me": ("me", "bot"), "bot": ("bot", "me"), None: ("name", "me", "bot")}
    table.roles = dict(zip(orders[_SENDERS.get(table.keys[columns[0]])], columns, strict=False))
    rows = list(table.cells())
    pairs = sum("me" in cells and "bot" in cells for _, cells in rows)
    convos: list[_Convo] = []
    last_row = -1
    for line, cells in rows:
        steps = [ConvoStep(sender, cells[sender].splitlines()) for sender in ("me", "bot") if sender in cells]
        row = table.row_of(line)
        if (pairs and "me" in cells) or row > last_row + 1 or not convos:
            convos.append(_Convo(cells.get("name", ""), line))
        convos[-1].steps += steps
        last_row = row
    return iter(convos)


def _partials_in_table(table: Table) -> Iterator[_Convo]:
    """Without a column of names, Botium names a partial convo by its sheet and its first cell."""
    for convo in _convos_in_table(table):
        column = chr(ord("A") + table.roles.get("me", 0) % 26)
        convo.name = convo.name or f"{table.sheet}-{column}{convo.line:03}"
        yield convo


class _Project:
    """The convos, partial convos and utterances that may refer to each other."""

    def __init__(self, table: Table) -> None:
        self.table = table
        table.name = table.name.removesuffix(".convo").removesuffix(".utterances") or table.name
        self.convos: list[_Convo] = []
        self.partials: dict[str, _Convo] = {}
        self.utterances: dict[str, list[str]] = {}
        self.config = BotiumConfig.nearest(table.imported.folder)
        self.is_whole = False

    def add_text(self, file: str, text: str) -> None:
        """Adds a text file, whose first line is its name."""
        lines = [line.rstrip() for line in text.strip().splitlines()] or [""]
        if file.lower().endswith(".utterances.txt"):
            self.utterances.setdefault(lines[0], []).extend(line.strip() for line in lines[1:] if line)
            return
        name = PureWindowsPath(file).name.partition(".")[0] if lines[0].startswith("#") else lines[0]
        convo = _Convo(name, len(self.convos) + 1)
        for line in lines:
            if found := _SECTION.fullmatch(line):
                sender = found[1].lower()
                convo.steps.append(ConvoStep(sender, [found[2]] if sender == "include" and found[2] else []))
            elif convo.steps:
                convo.steps[-1].lines.append(line.strip())
        if file.lower().endswith(".pconvo.txt"):
            self.partials[name] = convo
        else:
            self.convos.append(convo)

    def add_data(self, data: Any) -> None:
        """Adds a document of YAML or JSON."""
        document = mapping_of(data)
        for name, texts in mapping_of(document.get("utterances")).items():
            self.utterances[name] = [text for text in map(text_of, items_of(texts)) if text]
        for key in ("convos", "partialConvos"):
            for number, item in enumerate(map(mapping_of, items_of(document.get(key))), 1):
                convo = _Convo(text_of(item.get("name")), number)
                for step in map(mapping_of, items_of(item.get("steps"))):
                    convo.steps += [ConvoStep(who, list(map(_as_line, items_of(step[who])))) for who in step]
                if key == "convos":
                    self.convos.append(convo)
                else:
                    self.partials[convo.name] = convo

    def add_utterance_rows(self, rows: Iterable[list[str]]) -> None:
        """Adds a sheet with a header, and then a name beside the first of each list of utterances."""
        filled = [row for row in rows if "".join(row).strip()]
        start = next((index for row in filled[:1] for index, cell in enumerate(row) if cell.strip()), 0)
        texts: list[str] = []
        for row in filled[1:]:
            name, text, *_ = (cell.strip() for cell in (*row[start:], "", ""))
            if name:
                texts = self.utterances.setdefault(name, [])
            if text:
                texts.append(text)

    def finish(self) -> None:
        """Adds a case for each convo and each choice of its user's utterances."""
        builder = SetBuilder(self.table)
        for convo in self.convos:
            try:
                self._add_cases(builder, convo)
            except ValueError as error:
                self.table.problem(convo.line, f"{convo.name}: {error}" if convo.name else str(error))
        if not self.convos:
            if self.partials and not self.utterances:
                raise refusal(
                    self.table.file, "this is a partial convo of Botium's. Import its whole folder."
                )
            for name, texts in self.utterances.items():
                for line, text in enumerate(texts, 2):
                    builder.add(line, [DraftTurn({"ask": text})], tags=[text_of(name)])
        self.table.roles = {}
        builder.finish("botium")

    def _add_cases(self, builder: SetBuilder, convo: _Convo) -> None:
        steps: list[ConvoStep] = []
        self._include_partials(convo, steps, depth=0)
        choices = [self._wordings(step) for step in steps]
        count = prod(map(len, choices))
        self.table.limit_cases(convo.line, len(builder.cases) + count)
        for number, chosen in enumerate(product(*choices), 1):
            reader = ConvoReader(self.utterances, self.config, is_whole=self.is_whole)
            for step in chosen:
                reader.read(step)
            if not reader.turns:
                raise ValueError("the convo has no steps. Add #me and #bot.")
            if "event" in reader.turns[0].action:
                self.table.remark(convo.line, "The convo starts with the bot, so startConversation is sent.")
            name = f"{convo.name} ({number})" if count > 1 and convo.name else convo.name
            builder.add(convo.line, reader.turns, reader.checks, name=name)

    def _wordings(self, step: ConvoStep) -> list[ConvoStep]:
        text, commands = split_step(step, self.utterances, self.config)
        wordings = self.utterances.get(text) if step.sender == "me" else None
        return [ConvoStep("me", [wording, *commands]) for wording in wordings] if wordings else [step]

    def _include_partials(self, convo: _Convo, steps: list[ConvoStep], depth: int) -> None:
        """Adds a convo's steps to `steps`, with those of each partial convo in its place."""
        for step in convo.steps:
            if depth > MAX_DEPTH or len(steps) > _MAX_STEPS:
                raise ValueError("the convo is too long, or a partial convo includes itself.")
            if step.sender == "include":
                names, lines = [line.strip() for line in step.lines if line.strip()], []
            else:
                names = [line[8:].strip() for line in step.lines if line.startswith("INCLUDE ")]
                lines = [line for line in step.lines if not line.startswith("INCLUDE ")]
            is_only_include = step.sender == "include" or (names and not "".join(lines).strip())
            steps.append(ConvoStep("begin") if is_only_include else ConvoStep(step.sender, lines))
            for name in names:
                if name not in self.partials:
                    raise ValueError(
                        f"the partial convo {quote(name)} is in another file. "
                        "Import the whole folder, or a zip of it."
                    )
                self._include_partials(self.partials[name], steps, depth + 1)


def _as_line(item: Any) -> str:
    """A line of a step in YAML or JSON, where a command may be a mapping, as the text files spell it."""
    if not isinstance(item, dict):
        return text_of(item)
    name = next(
        (item[key] for key in ("asserter", "logichook", "logicHook", "userinput") if key in item), None
    )
    arguments = item.get("args")
    if name is None:
        name, arguments = next(iter(item.items()), ("", None))
    name = re.sub(r"^(\??)NOT_", r"\1!", re.sub("^OPTIONAL_", "?", text_of(name)))
    signs = "".join(sign for sign, key in (("?", "optional"), ("!", "not")) if is_true(item.get(key)))
    return f"{signs}{name} " + "|".join(text_of(each).replace("|", "\\|") for each in items_of(arguments))
