"""The judge as a writer of cases, and as the reviewer of each."""

import asyncio
import hashlib
import json
from typing import TYPE_CHECKING, Any

from turnproof.generate.prompts import FACT, TURNS, Answered, Asked, DraftReview, writing_prompt
from turnproof.generate.request import Length, Note
from turnproof.generate.slots import Brief
from turnproof.judges.errors import JudgeError, JudgeRefused
from turnproof.judges.settings import JudgementCache
from turnproof.model.advice import joined
from turnproof.model.base import MAX_MESSAGE_CHARACTERS
from turnproof.model.simulation import Simulation
from turnproof.model.testset import Case, Turn
from turnproof.model.text import quote, shorten

if TYPE_CHECKING:
    from turnproof.generate.built_in_author import BuiltInAuthor
    from turnproof.judges.builtin.judge import BuiltInJudge
    from turnproof.judges.llm import Llm

MOST_A_CALL = 10
_REMEMBERED = 50
_LONGEST_FACT = 200


class _RemoteAuthor:
    """A large model, which is given the whole task and fills in a form."""

    def __init__(self, llm: Llm) -> None:
        self._llm = llm

    async def compose(self, brief: Brief, count: int, length: Length | None) -> Asked | Answered:
        form: type[Asked | Answered] = Answered if brief.task.has_answers else Asked
        instructions = writing_prompt(brief.task, count, length)
        return (await self._llm.ask(instructions, _material_of(brief), form, varied=True)).answer

    async def review(self, brief: Brief, turns: list[Turn]) -> DraftReview:
        case = [
            {"question": turn.ask} | ({"answer": turn.expected} if turn.expected else {}) for turn in turns
        ]
        material = brief.material | {"case": case}
        return (await self._llm.ask(brief.task.review or "", material, DraftReview)).answer


def _author_for(judge: Llm | BuiltInJudge) -> _RemoteAuthor | BuiltInAuthor:
    from turnproof.judges.llm import Llm

    if isinstance(judge, Llm):
        return _RemoteAuthor(judge)
    from turnproof.generate.built_in_author import BuiltInAuthor

    return BuiltInAuthor(judge)


def _material_of(brief: Brief) -> dict[str, Any]:
    return brief.material | {"already_written": brief.written[-_REMEMBERED:]}


class Writer:
    """Has the judge write cases from briefs. A brief that fails becomes a note, and the others go on."""

    def __init__(
        self,
        judge: Llm | BuiltInJudge,
        length: Length | None,
        notes: list[Note],
        kept: JudgementCache | None = None,
    ) -> None:
        self._kept = kept
        self._judge, self._author = judge, _author_for(judge)
        self._length = length
        self._notes = notes
        self.answers = 0
        """How many calls were answered or refused, which shows that the judge is there."""

    async def write(self, brief: Brief, count: int) -> list[Case]:
        """At most so many cases, each of which has passed its review."""
        try:
            scripts = await self._scripts(brief, count)
            if brief.facts_wanted:
                scripts = [[opening, await self._simulated(brief, opening.said)] for [opening] in scripts]
        except JudgeError as error:
            return await self._after(error, brief, count)
        self.answers += 1
        brief.written += [turns[0].said for turns in scripts]
        sound = await asyncio.gather(*(self._is_sound(brief, turns) for turns in scripts))
        return [brief.as_case(turns) for turns, is_sound in zip(scripts, sound, strict=True) if is_sound]

    def _length_of(self, brief: Brief) -> Length | None:
        return None if brief.facts_wanted else self._length

    async def _simulated(self, brief: Brief, request: str) -> Turn:
        """A user who wants what was requested. Each fact has a call of its own, so none can be misplaced."""
        facts = {}
        for name in brief.facts_wanted:
            value = await self._judge.write(FACT, {"Request": request, "Detail": name})
            if value := shorten(value.strip().partition("\n")[0].strip('"'), _LONGEST_FACT):
                facts[name] = value
        return Turn(simulate=Simulation(facts=facts, goal=request, max_turns=len(facts) + 5))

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
        composed = await self._compose(brief, count)
        cases: list[list[tuple[str, str | None]]]
        if isinstance(composed, Answered):
            cases = [[(e.question, e.answer) for e in case.exchanges] for case in composed.cases]
        else:
            cases = [[(message, None) for message in case.messages] for case in composed.cases]
        fewest, most = TURNS[self._length_of(brief)]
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

    async def _compose(self, brief: Brief, count: int) -> Asked | Answered:
        """The judge's answer, or the one that it gave to an earlier attempt at this draft."""
        length = self._length_of(brief)
        request = [brief.rank, writing_prompt(brief.task, count, length), _material_of(brief)]
        digest = hashlib.sha256(json.dumps(request).encode()).hexdigest()
        if self._kept and (body := await asyncio.to_thread(self._kept.get, digest)):
            return (Answered if brief.task.has_answers else Asked).model_validate_json(body)
        answer = await self._author.compose(brief, count, length)
        if self._kept:
            await asyncio.to_thread(self._kept.put, digest, answer.model_dump_json(by_alias=True))
        return answer

    async def _is_sound(self, brief: Brief, turns: list[Turn]) -> bool:
        if brief.task.review is None:
            return True
        what = f"Dropped {quote(turns[0].said, 100)} ({brief.label})"
        try:
            review = await self._author.review(brief, turns)
        except JudgeError as error:
            self._note(error, f"{what}, as it could not be checked")
            return False
        if not review.sound:
            fault = (
                "its passage does not support the answer" if brief.task.has_answers else "it may be in scope"
            )
            self._notes.append(Note("unsupported", f"{what}: {fault}. {shorten(review.rationale)}"))
        return review.sound
