"""Reads Markdown as plain sentences."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LONGEST_SENTENCE = 500
_BOUNDARY = re.compile(r"""(?<=[.!?…])["”»)]?\s+(?=\S)|(?<=[。！？])""")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(.])(?:[^\W\d]|mrs?|ms|dra?|prof|st|jr|sra?|vs|e\.g|i\.e|approx|art|sig|dott|ул|им|см)\.$",
    re.IGNORECASE,
)
_NUMBER_SIGN = re.compile(
    r"\b(?:nos?|nr|vol|ext|tel|jan|feb|mar|apr|aug|sept?|oct|nov|dec)\.$", re.IGNORECASE
)
_TAG = re.compile(r"</?(?:br|p|div|span|b|i|u|a|em|strong|ul|ol|li|sup|h\d)\b[^<>]{0,500}>", re.IGNORECASE)


@dataclass(frozen=True)
class Sentence:
    """A sentence, a list item or a table row."""

    text: str
    is_heading: bool = False
    is_item: bool = False


def read_sentences(markdown: str) -> list[Sentence]:
    """The sentences of a text in order, without markup."""
    return [
        Sentence(text, line.is_heading, line.is_item)
        for line in _lines(markdown)
        for sentence in _split(line.text)
        for text in textwrap.wrap(sentence, _LONGEST_SENTENCE)
        if any(character.isalnum() for character in text)
    ]


def join(sentences: list[Sentence]) -> str:
    """Running text, with a stop after each heading and item but the last."""
    texts = [sentence.text for sentence in sentences]
    return " ".join([text if text[-1] in ".!?:;," else f"{text}." for text in texts[:-1]] + texts[-1:])


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False, "maxNesting": 50}).enable("table")


def _lines(markdown: str) -> Iterator[Sentence]:
    opened: list[str] = []
    header: list[str] = []
    row: list[str] = []
    for token in _parser().parse(_TAG.sub(" ", markdown)):
        if token.nesting == 1:
            opened.append(token.tag)
        elif token.nesting == -1:
            opened.pop()
        if token.type == "tr_close":
            if "thead" in opened:
                header = row
            else:
                cells = (f"{name}: {cell}" if name else cell for name, cell in zip(header, row, strict=False))
                yield Sentence(", ".join(cells), is_item=True)
            row = []
        elif token.type == "inline" and "tr" in opened:
            row.append(_plain(token))
        elif token.content:
            yield from _block_lines(token, opened)


def _block_lines(token: Token, opened: list[str]) -> Iterator[Sentence]:
    under_hashes = bool(opened) and opened[-1].startswith("h")
    lines = _plain(token).split("\n")
    # Agents often write a heading as a line in bold.
    bold = {line.strip(" *") for line in token.content.split("\n") if re.fullmatch(r"\*\*[^*]+\*\*\s*", line)}
    for line in lines:
        is_heading = under_hashes or (line in bold and not line.endswith("."))
        yield Sentence(line, is_heading, "li" in opened)


def _plain(token: Token) -> str:
    if token.children is None:
        return token.content
    parts: list[str] = []
    address, label_start = "", 0
    for child in token.children:
        if child.type == "link_open":
            address, label_start = str(child.attrs["href"]).removeprefix("mailto:"), len(parts)
        elif child.type == "link_close" and address not in "".join(parts[label_start:]):
            parts.append(f" ({address})")
        parts.append("\n" if child.type.endswith("break") else child.content)
    return "".join(parts)


def _split(line: str) -> Iterator[str]:
    start = 0
    for boundary in _BOUNDARY.finditer(line):
        before = line[max(start, boundary.start() - 12) : boundary.start()]
        following = line[boundary.end() : boundary.end() + 1]
        is_numbering = line[start : boundary.start() - 1].isdigit() and start == 0
        if following.islower() or is_numbering or _ABBREVIATION.search(before):
            continue
        if not (following.isdigit() and _NUMBER_SIGN.search(before)):
            yield line[start : boundary.end()].strip()
            start = boundary.end()
    yield line[start:].strip()
