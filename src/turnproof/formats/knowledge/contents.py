"""What a document holds: questions that it answers itself, and passages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from turnproof.formats.knowledge.blocks import ANSWER_MARK, CLAUSE_ENDS, LIST_MARK, QUESTION_MARK, TextBlock
from turnproof.model.text import QUESTION_ENDS

PASSAGE_CHARACTERS = 1500
_LEAST_PASSAGE = 30
_LONGEST_QUESTION = 300
_LONGEST_ANSWER = 3000
_LONGEST_TITLE = 60
_LETTER_MARK = re.compile(r"[PDFВ]\d{0,4} ?:\s*|Q(?:uestion)? ?\d{0,4} [-–] ")
_QUARTER = re.compile(r"\W{0,4}Q[1-4]\b")
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()]*\)")
# The document asks these of its reader.
_CLOSING = re.compile(r"(?:still|need|any|was this)\b.{0,20}\b(?:questions|help|helpful|stuck)\?", re.I)
_LEADING_QUESTION = re.compile(r"(\*\*[^*]{1,300}[?？]\*\*)\s*+(.+)", re.S)
_BOTH_MARKED = re.compile(rf"(.{{1,300}}?[?？])\s*+((?:{ANSWER_MARK.pattern}).+)", re.I | re.S)
_TWO_SENTENCES = re.compile(r"[^\W\d]{4}[.!] [A-Z]")
_BREAK = re.compile(r".*(?:[.!?]\s|[。！？\n])|.*\s", re.S)


@dataclass(frozen=True, slots=True)
class DocumentPassage:
    """A stretch of a document."""

    position: int
    place: str
    text: str
    heading: str = ""


@dataclass(frozen=True, slots=True)
class QuestionAndAnswer:
    """A question with the document's own answer, which a table may leave empty."""

    position: int
    place: str
    question: str
    answer: str


class _Asking(NamedTuple):
    question: str
    is_marked: bool
    """By a label such as "Q:", or as a heading, or in bold."""
    answer: str = ""
    number: int | None = None
    """Its place in a numbered list."""


def _asking(block: TextBlock) -> _Asking | None:
    if block.is_literal or block.answer is not None:
        return None
    text, answer, number = block.text, "", None
    if mark := LIST_MARK.match(text):
        text, number = (
            text[mark.end() :],
            int(mark[0].strip(" .)")) if mark[0].strip(" .)").isdecimal() else None,
        )
    if ("?" in text or "？" in text) and (both := _LEADING_QUESTION.match(text) or _BOTH_MARKED.match(text)):
        text, answer = both[1], both[2]
    if len(text) > _LONGEST_QUESTION or ANSWER_MARK.match(text):
        return None
    is_bold, text = text.startswith(("**", "__")), _LINK.sub(r"\1", text).replace("**", "").strip("*_ ")
    # A heading may go on, as in "How do I sign in? (Windows)".
    asks = text.endswith(QUESTION_ENDS) or bool(block.level and re.search(r"[\w`)\"”] ?(\? |？)", text))
    if (
        mark := QUESTION_MARK.match(text)
        or (_LETTER_MARK.match(text) if asks else None)
        or LIST_MARK.match(text)
    ):
        text = text[mark.end() :]
    is_labelled = bool(mark and mark.re is not LIST_MARK)
    is_marked = is_labelled or is_bold or bool(block.level)
    return _Asking(text, is_marked, answer, number) if text and (asks or is_labelled) else None


def _asked(blocks: Sequence[TextBlock]) -> dict[int, _Asking]:
    """The questions by position, less the prose that only looks like one."""
    found = {position: asking for position, block in enumerate(blocks) if (asking := _asking(block))}
    numbers = [None, *(asking.number for asking in found.values()), None]
    has_quarters = not (
        any(asking.question.endswith(QUESTION_ENDS) for asking in found.values())
        or any(ANSWER_MARK.match(block.text) for block in blocks)
    )
    asked = {}
    for index, (position, asking) in enumerate(found.items()):
        number = asking.number or 0
        is_in_line = number and (numbers[index] == number - 1 or numbers[index + 2] == number + 1)
        is_prose = not (asking.is_marked or is_in_line) and _TWO_SENTENCES.search(asking.question)
        if not (is_prose or (has_quarters and _QUARTER.match(blocks[position].text))):
            asked[position] = asking
    return asked


def pairs_in(blocks: Sequence[TextBlock]) -> tuple[list[QuestionAndAnswer], set[int]]:
    """The questions that a document answers itself, and the positions of the blocks that they take up."""
    asked = _asked(blocks)
    marked = {position: asking for position, asking in asked.items() if asking.is_marked}
    # Where questions are marked, one that is not, such as "Still stuck?", is part of an answer.
    is_marked = len(marked) > 1 or len(marked) == len(asked)
    found = list(_answered(blocks, marked if is_marked else asked))
    # Prose asks the odd question too. An FAQ has little else.
    covered = sum(len(blocks[position].text) for _, span in found for position in span)
    prose = sum(len(block.text) for block in blocks if block.answer is None)
    if not is_marked and (len(found) < 2 or 2 * covered < prose):
        found = list(_answered(blocks, marked))
    for position, block in enumerate(blocks):
        if block.answer is not None:
            found.append(
                (
                    QuestionAndAnswer(position, block.place, block.text, block.answer),
                    range(position, position + 1),
                )
            )
    pairs = sorted((p for p, _ in found if not _CLOSING.fullmatch(p.question)), key=lambda p: p.position)
    taken = {position for _, span in found for position in span}
    return pairs, taken | _contents(blocks, pairs)


def _contents(blocks: Sequence[TextBlock], pairs: Sequence[QuestionAndAnswer]) -> set[int]:
    """The positions of a table of contents, which lists the questions and gives nothing to write from."""
    questions = {pair.question for pair in pairs}
    above = (block.text.rstrip("0123456789. \t") for block in blocks[: pairs[0].position if pairs else 0])
    return {position for position, text in enumerate(above) if LIST_MARK.sub("", text, 1) in questions}


def _answered(
    blocks: Sequence[TextBlock], asked: dict[int, _Asking]
) -> Iterator[tuple[QuestionAndAnswer, range]]:
    for start, asking in asked.items():
        end, level = start + 1, blocks[start].level
        while end < len(blocks) and end not in asked and blocks[end].answer is None:
            if blocks[end].level and not 0 < level < blocks[end].level:
                break
            end += 1
        while (
            end < len(blocks)
            and not level
            and end > start + 2
            and _is_title(blocks[end - 1], blocks[end - 2])
        ):
            end -= 1
        answer = "\n".join([asking.answer, *(block.text for block in blocks[start + 1 : end])]).strip()
        answer = answer[mark.end() :] if (mark := ANSWER_MARK.match(answer)) else answer
        if 0 < len(answer) <= _LONGEST_ANSWER:
            yield QuestionAndAnswer(start, blocks[start].place, asking.question, answer), range(start, end)


def _is_title(block: TextBlock, before: TextBlock) -> bool:
    """Whether an answer's last block is really the title of what follows, in a text without headings."""
    if block.text.startswith("**") and block.text.endswith("**") and len(block.text) <= _LONGEST_TITLE:
        return not (before.text.endswith(":") or block.text.strip("*").endswith(CLAUSE_ENDS))
    is_bare = not (block.is_literal or block.text.endswith(CLAUSE_ENDS) or LIST_MARK.match(block.text))
    has_data = re.search(r"[\d@/]", block.text)
    is_short = len(block.text) <= _LONGEST_TITLE
    return is_bare and is_short and not has_data and before.text.endswith((".", "。"))


def passages_in(blocks: Sequence[TextBlock], taken: set[int]) -> Iterator[DocumentPassage]:
    """Groups blocks that are not `taken` into passages, each within one section if it is long enough."""
    headings: dict[int, str] = {}
    held, size, opening = list[str](), 0, (0, "", "")
    for position, block in enumerate(blocks):
        if position in taken:
            continue
        for piece in _pieces(block):
            if size + len(piece) > PASSAGE_CHARACTERS or (block.level and size > PASSAGE_CHARACTERS / 5):
                yield from _passage(opening, held, size)
                held, size = [], 0
            if block.level:
                headings = {n: h for n, h in headings.items() if n < block.level} | {block.level: piece[:100]}
            if not held:
                opening = position, block.place, " > ".join(headings.values())
            held.append(piece)
            is_leading_heading = block.level and len(held) < 10
            if not is_leading_heading:
                size += len(piece) + 1
    yield from _passage(opening, held, size)


def _passage(opening: tuple[int, str, str], held: list[str], size: int) -> Iterator[DocumentPassage]:
    if size >= _LEAST_PASSAGE:
        yield DocumentPassage(opening[0], opening[1], "\n".join(held), opening[2])


def _pieces(block: TextBlock) -> Iterator[str]:
    text, start = f"{block.text}\n{block.answer}" if block.answer else block.text, 0
    while len(text) - start > PASSAGE_CHARACTERS:
        found = _BREAK.match(text, start + PASSAGE_CHARACTERS // 2, start + PASSAGE_CHARACTERS)
        end = found.end() if found else start + PASSAGE_CHARACTERS
        yield text[start:end].strip()
        start = end
    yield text[start:]
