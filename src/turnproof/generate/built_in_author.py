"""The built-in judge as a writer of cases.

A small model is slow to write and poor at JSON, so it is asked for a plain list, whose first mark is written
for it. The material comes first and the request last, so that what several briefs share is read only once.
"""

import re
from typing import Any

from turnproof.generate.prompts import TURNS, Answered, Asked, DraftReview, Exchanges, Messages, WrittenTurn
from turnproof.generate.request import Length
from turnproof.generate.slots import Brief
from turnproof.judges.builtin.judge import BuiltInJudge, lines_of
from turnproof.judges.builtin.language_model import ChatPrompt
from turnproof.judges.builtin.languages import language_of
from turnproof.judges.builtin.questions import is_supported
from turnproof.judges.errors import JudgeError, NoJudge
from turnproof.judges.local.runtime import on_worker
from turnproof.judges.local.terms import is_among, keys, read_terms
from turnproof.model.testset import Turn
from turnproof.model.text import quote, shorten

_INSTRUCTIONS = "You write test messages for a chatbot, as its users would type them. Use no placeholders."
_MOST_CHARACTERS = 1200  # of each text but a passage
_REMEMBERED = 10
_ITEM = re.compile(r"^\d+[.)] *(.+)$", re.MULTILINE)
_PAIR = re.compile(r"^Q: *(.+)\n+A: *(.+)$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\[[^\]]+\]|<[^>]+>")
_SCOPES = ("It is within the agent's job.", "It has nothing to do with the agent's job.")


class BuiltInAuthor:
    """Writes and reviews cases for a `Writer`."""

    def __init__(self, judge: BuiltInJudge) -> None:
        self._judge = judge

    async def compose(self, brief: Brief, count: int, length: Length | None) -> Asked | Answered:
        """One list for all single questions, or one for each conversation."""
        texts = _texts_of(brief.material)
        language = language_of(" ".join(texts.values())) or "English"
        cases: list[list[tuple[str, str]]] = []
        if length is None:
            cases = [[item] for item in await self._list(brief, language, count, brief.written, None)]
        while length and len(cases) < count:
            written = brief.written + [case[0][0] for case in cases if case]
            cases.append(await self._list(brief, language, TURNS[length][1], written, length))
        if not brief.task.has_answers:
            return Asked(
                language=language, cases=[Messages(messages=[ask for ask, _ in case]) for case in cases]
            )
        turns = [[WrittenTurn(question=ask, answer=answer) for ask, answer in case] for case in cases]
        return Answered(language=language, cases=[Exchanges(exchanges=each) for each in turns])

    async def review(self, brief: Brief, turns: list[Turn]) -> DraftReview:
        """Whether the passage supports each answer, or else whether the question is out of scope."""
        if not brief.task.has_answers:
            material = _texts_of(brief.material) | {"Question": turns[0].said}
            chosen = await self._judge.choose("Is the question part of this agent's job?", material, _SCOPES)
            return DraftReview(sound=chosen.index == 1 and chosen.is_sure, rationale="")
        source = f"{brief.material['section']}\n{brief.material['passage']}".strip()
        ask = await self._judge.asker()
        for answer in (turn.expected or "" for turn in turns):
            # The model overlooks a changed figure.
            adds_a_figure = any(term.kind and not is_among(term, keys(source)) for term in read_terms(answer))
            if adds_a_figure or await on_worker(ask, is_supported([source], answer)) < 0:
                return DraftReview(sound=False, rationale=f"The answer was {quote(answer)}.")
        return DraftReview(sound=True, rationale="")

    async def _list(
        self, brief: Brief, language: str, count: int, written: list[str], length: Length | None
    ) -> list[tuple[str, str]]:
        """Messages, each with its answer if the task has answers."""
        texts = _texts_of(brief.material | {"already written": written[-_REMEMBERED:]})
        message = f"{lines_of(texts)}\n\n{_request(brief, language, count, length)}"
        opening, lines = ("Q:", 2 * count) if brief.task.has_answers else ("1.", count)
        try:
            text = await self._judge.complete(
                ChatPrompt(_INSTRUCTIONS, message, opening), varied=True, most_lines=lines
            )
        except NoJudge as error:  # this brief is too long, which need not stop the others
            raise JudgeError(str(error)) from None
        if brief.task.has_answers:
            found = _PAIR.findall(f"{opening} {text}")
        else:
            found = [(item, "") for item in _ITEM.findall(f"{opening} {text}")]
        return [(ask.strip(' "“”'), answer) for ask, answer in found if not _PLACEHOLDER.search(ask)]


def _request(brief: Brief, language: str, count: int, length: Length | None) -> str:
    if length:
        request = (
            f"Write the {count} short messages that one user sends in one conversation, in {language}, "
            f"without the agent's replies. The first {brief.task.in_short}. "
            "Each later one follows up on the one before."
        )
    else:
        request = f"Write {count} different short user messages in {language}. Each {brief.task.in_short}."
    if "focus" in brief.material:
        request += " Keep to the focus."
    if brief.task.has_answers:
        return f"{request} Put each after Q:, and on the next line its short answer after A:"
    return f"{request} Give only a numbered list."


def _texts_of(material: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """The material as named texts. Those of a nested mapping carry its name too."""
    texts: dict[str, str] = {}
    for key, value in material.items():
        name = prefix + key.replace("_", " ")
        if isinstance(value, dict):
            texts |= _texts_of(value, f"{name} ")
        elif value:
            text = "; ".join(value) if isinstance(value, list) else str(value)
            texts[name] = text if key == "passage" else shorten(text, _MOST_CHARACTERS)
    return texts
