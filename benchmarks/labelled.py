"""Labelled replies for measuring and fitting the local graders."""

import json
import random
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from turnproof.model.text import readable

HUMAN_SOURCES = ("evouna-nq", "evouna-tq", "nq301", "truthfulqa", "stsb-mt")


@dataclass(frozen=True)
class Row:
    """A reply, and whether it is right. Rows of one question share a group."""

    source: str
    group: str
    language: str
    question: str
    expected: str
    reply: str
    label: bool
    sources: tuple[str, ...] = ()
    kind: str = ""


def is_held_out(name: str) -> bool:
    """Whether a question, source or file is in the half that nothing is fitted to."""
    return zlib.crc32(name.encode()) % 2 == 1


def read_rows(path: Path, label: str = "label", source: str | None = None) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [
            Row(
                source or row["source"],
                str(row["group"]) if "group" in row else row["sources"][0],
                row.get("language", "en"),
                row["question"],
                row.get("expected", ""),
                readable(row["response"]),
                row[label],
                tuple(row.get("sources", ())),
                row.get("kind", ""),
            )
            for row in map(json.loads, lines)
        ]


def meaning_rows(folder: Path) -> list[Row]:
    """Every row with an expected response: the folder's, the help-desk pairs, and those made from them."""
    short = _short_rows(folder)
    long = read_rows(folder / "long-replies.jsonl", source="long")
    return read_rows(folder / "meaning.jsonl") + long + short + list(_made_from(short))


def unseen_rows(folder: Path) -> list[Row]:
    """Pairs that nothing is fitted to, alone and buried in long replies."""
    pairs = list(written_pairs("unseen"))
    groups, made = {row.group for row in pairs}, _made_from(pairs + _short_rows(folder))
    buried = (row for row in made if row.source == "buried" and row.group in groups)
    return pairs + [replace(row, source="unseen, buried") for row in buried]


def _short_rows(folder: Path) -> list[Row]:
    return read_rows(folder / "contrast.jsonl", source="contrast") + list(written_pairs("helpdesk"))


def written_pairs(source: str) -> Iterator[Row]:
    latest = {}
    for line in Path(__file__).with_name(f"{source}-pairs.txt").read_text(encoding="utf-8").splitlines():
        mark, text = line[:1], line[2:].replace("\\n", "\n")
        latest[mark] = text
        if mark in ("+", "-"):
            yield Row(source, latest["?"], latest["@"], latest["?"], latest["="], text, mark == "+")


def _made_from(rows: list[Row]) -> Iterator[Row]:
    """Each reply buried among answers to other questions, and each question with another's answer."""
    for row in rows:
        chance = random.Random(row.reply)
        others = [o.reply for o in rows if o.label and o.language == row.language and o.group != row.group]
        filler = [reply for reply in others if len(reply) > 90]
        paragraphs = chance.sample(filler, min(8, len(filler)))
        paragraphs.insert(chance.randrange(len(paragraphs)), row.reply)
        yield replace(row, source="buried", reply="\n\n".join(paragraphs))
        if row.label:
            yield replace(row, source="off-topic", reply=chance.choice(others), label=False)
