"""The judge as a writer of cases, and as the reviewer of each."""

import asyncio
import hashlib
import json
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from turnproof.generate.prompts import TURNS, Answered, Asked, DraftReview, writing_prompt
from turnproof.generate.request import Length, Note
from turnproof.generate.slots import Brief
from turnproof.judges.errors import JudgeError, JudgeRefused
from turnproof.judges.settings import JudgementCache
from turnproof.model.advice import joined
from turnproof.model.base import MAX_MESSAGE_CHARACTERS
from turnproof.model.testset import Case, Turn
from turnproof.model.text import quote, shorten

if TYPE_CHECKING:
    from turnproof.judges.llm import Llm

MOST_A_CALL = 10
_REMEMBERED = 50


class Writer:
    """Has the judge write cases from briefs. A brief that fails becomes a note, and the others go on."""

    def __init__(
        self, llm: Llm, length: Length | None, notes: list[Note], kept: JudgementCache | None = None
    ) -> None:
        self._kept = kept
        self._llm = llm
        self._length = length
        self._notes = notes
        self.answers = 0
        """How many calls were answered or refused, which shows that the judge is there."""

    async def write(self, brief: Brief, count: int) -> list[Case]:
        """At most so many cases, each of which has passed its review."""
        try:
            scripts = await self._scripts(brief, count)
        except JudgeError as error:
            return await self._after(error, brief, count)
        self.answers += 1
        brief.written += [turns[0].said for turns in scripts]
        sound = await asyncio.gather(*(self._is_sound(brief, turns) for turns in scripts))
        return [brief.as_case(turns) for turns, is_sound in zip(scripts, sound, strict=True) if is_sound]

    async def _after(self, error: JudgeError, brief: Brief, count: int) -> list[Case]:
        # An agent's instructions often list what it must not do, which filters take for the thing itself.
        if isinstance(error, JudgeRefused) and brief.material.get("instructions") and len(brief.material) > 2:
            self._note(error, "The agent's instructions were left out")
            del brief.material["instructions"]
            return await self.write(brief, count)
        self._note(error, f"Nothing was written on {brief.label}")
        return []

    def _note(self, error: JudgeError, what: str) -> None:
        self.answers += isinstance(error, JudgeRefused)
        self._notes.append(
            Note("refused" if isinstance(error, JudgeRefused) else "failed", joined(f"{what}.", error))
        )

    async def _scripts(self, brief: Brief, count: int) -> list[list[Turn]]:
        instructions = writing_prompt(brief.task, count, self._length)
        material = brief.material | {"already_written": brief.written[-_REMEMBERED:]}
        cases: list[list[tuple[str, str | None]]]
        if brief.task.has_answers:
            answered = await self._ask(brief, instructions, material, Answered)
            cases = [[(e.question, e.answer) for e in case.exchanges] for case in answered.cases]
        else:
            asked = await self._ask(brief, instructions, material, Asked)
            cases = [[(message, None) for message in case.messages] for case in asked.cases]
        fewest, most = TURNS[self._length]
        scripts = []
        for case in (case[:most] for case in cases[:count]):
            texts = [text.strip() for pair in case for text in pair if text is not None]
            if len(case) >= fewest and all(0 < len(text) <= MAX_MESSAGE_CHARACTERS for text in texts):
                scripts.append(
                    [Turn(ask=ask.strip(), expected=answer and answer.strip()) for ask, answer in case]
                )
            else:
                message = f"Dropped a case on {brief.label}: it lacks a question, an answer or a turn."
                self._notes.append(Note("skipped", message))
        return scripts

    async def _ask[Form: BaseModel](
        self, brief: Brief, instructions: str, material: dict[str, Any], form: type[Form]
    ) -> Form:
        """The judge's answer, or the one that it gave to an earlier attempt at this draft."""
        digest = hashlib.sha256(json.dumps([brief.rank, instructions, material]).encode()).hexdigest()
        if self._kept and (body := await asyncio.to_thread(self._kept.get, digest)):
            return form.model_validate_json(body)
        answer = (await self._llm.ask(instructions, material, form, varied=True)).answer
        if self._kept:
            await asyncio.to_thread(self._kept.put, digest, answer.model_dump_json(by_alias=True))
        return answer

    async def _is_sound(self, brief: Brief, turns: list[Turn]) -> bool:
        if brief.task.review is None:
            return True
        case = [
            {"question": turn.ask} | ({"answer": turn.expected} if turn.expected else {}) for turn in turns
        ]
        what = f"Dropped {quote(turns[0].said, 100)} ({brief.label})"
        try:
            review = (
                await self._llm.ask(brief.task.review, brief.material | {"case": case}, DraftReview)
            ).answer
        except JudgeError as error:
            self._note(error, f"{what}, as it could not be checked")
            return False
        if not review.sound:
            fault = (
                "its passage does not support the answer" if brief.task.has_answers else "it may be in scope"
            )
            self._notes.append(Note("unsupported", f"{what}: {fault}. {shorten(review.rationale)}"))
        return review.sound
