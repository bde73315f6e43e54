"""Plain text and Markdown, read line by line so that a long document costs no syntax tree."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from turnproof.formats.knowledge.blocks import TextBlock, paragraphs, table_blocks

_FRONT_MATTER = re.compile(r"\A---\n\w+:.{0,5000}?\n---\n", re.S)
_HEADING = re.compile(r" {0,3}(#{1,6})\s")
_RULE = re.compile(r"={3,}|-{3,}|\*{3,}|_{3,}")
_DIVIDER = re.compile(r"[|:\- ]+")
_CELL_END = re.compile(r"(?<!\\)\|")
_SUMMARY = re.compile(r"<summary\b[^<>\n]{0,80}>\s*+(.{1,400}?)\s*+</summary>", re.S)
_UNSEEN = re.compile(
    r"(?P<code>(?s:```.*?(?:```|\Z))|`[^`\n]{1,300}`)"
    r"|</?(?:details|summary|a|img|b|strong|i|em|u|span|div|p|h\d)(?:\s[^<>\n]{0,300})?>|<!--[^<>]{0,2000}-->"
    r"|!\[[^\]\n]{0,300}\]\([^)\n]{0,2000}\)|\{#[\w-]+\}"
)
_BREAK = re.compile(r"<br ?/?>")
_ENTITY = re.compile(r"&#?\w{1,10};")

_Line = tuple[str, str]


def text_blocks(text: str) -> Iterator[TextBlock]:
    """The headings, paragraphs and table rows of a text."""
    text = _FRONT_MATTER.sub(_blanked, re.sub(r"\r+\n?", "\n", text))
    lines = _UNSEEN.sub(_blanked, _SUMMARY.sub(_in_bold, text)).split("\n")
    for kind, group in groupby(_classified(lines), key=lambda line: line[0]):
        placed = (line for _, line in group)
        if kind == "prose":
            yield from paragraphs(placed)
        elif kind == "table":
            yield from table_blocks(_rows(placed))
        elif kind == "code":
            yield from (TextBlock(place, line, is_literal=True) for place, line in placed if line.strip())
        else:
            yield from (TextBlock(place, line, int(kind)) for place, line in placed)


def _blanked(found: re.Match[str]) -> str:
    """Blanks out what is not shown. The lines keep their numbers, and code stays as it is."""
    return found[0] if found.lastgroup == "code" else "\n" * found[0].count("\n")


def _in_bold(summary: re.Match[str]) -> str:
    """What a folded answer shows is its question."""
    return f"**{' '.join(_UNSEEN.sub(_blanked, summary[1]).split()).strip('*')}** {_blanked(summary)}"


def _as_seen(line: str) -> str:
    if "<" in line or "&" in line:
        line = _ENTITY.sub(lambda found: html.unescape(found[0]), _BREAK.sub(" ", line))
    return line.strip()


def _classified(lines: list[str]) -> Iterator[tuple[str, _Line]]:
    """Each line as prose, a table, code, or a heading's level."""
    is_code = is_table = False
    for number, line in enumerate(lines, 1):
        place, bare = f"line {number}", _as_seen(line)
        below = lines[number].strip() if number < len(lines) else ""
        is_table = "|" in bare and (
            is_table or bare[0] == "|" or bool("|" in below and _DIVIDER.fullmatch(below))
        )
        if bare.startswith(("```", "~~~")) and bare.count("```") < 2:
            is_code = not is_code
        elif is_code:
            yield "code", (place, line.rstrip())
        elif heading := _HEADING.match(line):
            yield str(len(heading[1])), (place, bare.strip("#").strip())
        elif is_table:
            yield "table", (place, bare)
        elif _RULE.fullmatch(bare):
            yield "prose", (place, "")
        elif bare and below[:1] in ("=", "-") and _RULE.fullmatch(below) and not bare.endswith("."):
            yield "1" if below[0] == "=" else "2", (place, bare)
        else:
            yield "prose", (place, bare.removeprefix(">"))


def _rows(lines: Iterable[_Line]) -> Iterator[tuple[str, list[str]]]:
    for place, line in lines:
        if not _DIVIDER.fullmatch(line):
            yield (
                place,
                [
                    cell.replace("\\|", "|")
                    for cell in _CELL_END.split(line.removeprefix("|").removesuffix("|"))
                ],
            )
