"""The pieces that every kind of document is read into."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from turnproof.formats.tables.columns import QUESTIONS, header_key
from turnproof.model.text import QUESTION_ENDS, SENTENCE_ENDS

QUESTION_MARK = re.compile(
    r"(?:[QＱ]|question|pregunta|pergunta|domanda|вопрос|質問|frage|vraag) ?\d{0,4} ?[:：.．)]\s*", re.I
)
ANSWER_MARK = re.compile(
    r"[*_]{0,2}(?:(?:[AＡRО]|answer|respuesta|resposta|risposta|ответ|回答|antwort|réponse|antwoord)"
    r" ?\d{0,4}[*_]{0,2} ?[:：]|[AＡ]\d{0,4}(?:[.．]| [-–] )|answer ?\d{0,4}(?:\)| [-–] ))[*_]{0,2}\s*",
    re.I,
)
LIST_MARK = re.compile(r"(?:[-*+•]|\d{1,4}(?:\.\d{1,3})*[.)])\s+")
CLAUSE_ENDS = (*SENTENCE_ENDS, ":", "：")

_ASKS = frozenset((*QUESTIONS["question"], "q", "faq"))
_ANSWERS = (*QUESTIONS["expected"], *QUESTIONS["answer"], "response", "reply", "a")
_TITLE_ROWS = 50
_NARROWEST_WRAP = 40


class TextBlock(NamedTuple):
    """A heading, a paragraph, or a row of a table."""

    place: str
    text: str
    level: int = 0
    """A heading's, from 1."""
    answer: str | None = None
    """Where the text is the question in a table's row."""
    is_literal: bool = False
    """Code or data, which asks nothing even if it ends in a question mark."""


def paragraphs(lines: Iterable[tuple[str, str]]) -> Iterator[TextBlock]:
    """Lines, each with its place, joined again where they were only wrapped."""
    start, held, is_answer = "", list[str](), False
    for place, line in chain(lines, [("", "")]):
        line = line.strip()
        if held and (not line or _opens(line) or _is_cut(held[-1], line, is_answer=is_answer)):
            yield TextBlock(start, " ".join(held))
            held, is_answer = [], held[-1].rstrip("*_").endswith(QUESTION_ENDS)
        if line:
            start = start if held else place
            held.append(line)


def _is_cut(before: str, line: str, *, is_answer: bool) -> bool:
    """Whether the writer broke the line: after a sentence, a title, or an answer without a full stop."""
    if before.rstrip("*_").endswith(CLAUSE_ENDS):
        return True
    starts_anew = not line.lstrip("*_¿")[:1].islower()
    is_question = line.rstrip("*_").endswith(QUESTION_ENDS)
    return starts_anew and (len(before) < _NARROWEST_WRAP or (is_answer and is_question))


def _opens(line: str) -> bool:
    return bool(LIST_MARK.match(line) or QUESTION_MARK.match(line.lstrip("*_")) or ANSWER_MARK.match(line))


def table_blocks(rows: Iterable[tuple[str, list[str]]]) -> Iterator[TextBlock]:
    """A question for each row of a question table. Of any other, each row with its headers."""
    trimmed = ((place, [cell.strip() for cell in cells]) for place, cells in rows)
    filled = (row for row in trimmed if any(row[1]))
    head = list(islice(filled, _TITLE_ROWS))
    for index, (_, header) in enumerate(head):
        if columns := _question_columns(header):
            for place, cells in chain(head[index + 1 :], filled):
                question, answer = (cells[column] if column < len(cells) else "" for column in columns)
                if question and cells != header:
                    yield TextBlock(place, question, answer=answer)
            return
    # A title stands alone in its row.
    top = next((index for index, (_, cells) in enumerate(head) if sum(map(bool, cells)) > 1), len(head))
    yield from (_row(place, cells, []) for place, cells in head[:top])
    for place, header in head[top : top + 1]:
        if (first := _row(place, header, [])).answer or top + 1 == len(head):
            yield first
        yield from (_row(place, cells, header) for place, cells in chain(head[top + 1 :], filled))


def _question_columns(header: list[str]) -> tuple[int, int] | None:
    keys = [header_key(cell) for cell in header]
    question = next((index for index, key in enumerate(keys) if key in _ASKS), None)
    answer = next((keys.index(key) for key in _ANSWERS if key in keys), None)
    return None if question is None or answer is None else (question, answer)


def _row(place: str, cells: list[str], header: list[str]) -> TextBlock:
    values = [cell for cell in cells if cell]
    if len(values) == 2 and values[0].endswith(QUESTION_ENDS) and sum(map(bool, header)) <= 2:
        return TextBlock(place, values[0], answer=values[1])
    titles = chain((title[:80] for title in header), iter(str, None))
    named = (
        f"{title}: {cell}" if title else cell for cell, title in zip(cells, titles, strict=False) if cell
    )
    return TextBlock(place, "; ".join(named), is_literal=len(values) > 1)
