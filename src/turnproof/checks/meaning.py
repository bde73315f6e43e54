"""Comparisons with an expected response that do not depend on its wording."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from turnproof.checks.base import CheckGroup, CheckTraits, Gap, Grading, MessageCheck, Scope, Sought, Subject
from turnproof.checks.by_model import (
    ModelCheck,
    Words,
    compare_locally,
    consult,
    local_verdict,
    material_of,
    prepare_to_compare,
)
from turnproof.checks.text import expected_of
from turnproof.judges.prompts import MEANING
from turnproof.model.grades import Verdict
from turnproof.model.reading.messages import paragraphs
from turnproof.model.testset import Turn
from turnproof.model.text import quote, readable

_SCORE = re.compile(r"\s*(-?\d*\.?\d+(?:[eE][-+]?\d+)?)\s*%?\s*")


def _not_a_fraction(score: float) -> float:
    if 0 < score <= 1:
        raise ValueError(f"scores go from 0 to 100, so {score:g} would pass anything. Write {score * 100:g}")
    return score


PassScore = Annotated[float, Field(ge=0, le=100), AfterValidator(_not_a_fraction)]


class ScoredComparison(ModelCheck, MessageCheck):
    """A score from 0 to 100 against a text: its own, or else the turn's expected response."""

    main = "pass_score"

    text: Words | None = Field(None, description="By default, the expected response.")
    pass_score: PassScore = Field(50, description="The lowest score that passes, from 0 to 100.")

    @classmethod
    def options_from(cls, value: Any) -> dict[str, Any]:
        if not isinstance(value, str):
            return super().options_from(value)
        score = _SCORE.fullmatch(value)
        return {"pass_score": score[1]} if score else {"text": value}

    def reads_gap(self, gap: Gap) -> bool:
        return gap == Gap.EMPTY

    def looks_for(self) -> Sought:
        return "presence"

    def scope(self) -> Scope:
        return "each expected" if self.text is None else "conversation"

    def expectations(self, turns: Sequence[Turn]) -> list[str]:
        """All that it will compare with."""
        texts = [self.text] if self.text else [turn.expected or "" for turn in turns]
        return [text for text in texts if text.strip()]

    def obvious(self, expected: str, reply: str) -> Verdict | None:
        """The verdict, where it takes no model to see it."""
        if reply and reply != expected:
            return None
        score, finding = (100, "is the expected response,") if reply else (0, "has no text; expected")
        return Verdict.of(
            score >= self.pass_score,
            f"The reply {finding} {quote(expected)}.",
            expected=expected,
            score=score,
            pass_score=self.pass_score,
        )


class Meaning(ScoredComparison):
    """The reply says what is expected, in any words."""

    traits = CheckTraits(
        group=CheckGroup.MEANING,
        studio_name="Compare meaning",
        reads=("messages",),
        may_read_expected=False,
        compares_whole_reply="by meaning",
    )

    async def prepare(self, grading: Grading, turns: Sequence[Turn]) -> None:
        await prepare_to_compare(grading, map(readable, self.expectations(turns)))

    async def assess(self, subject: Subject) -> Verdict:
        expected, reply = readable(self.text or expected_of(subject)), subject.text
        # "Offers a choice of regions" may be met by buttons alone, which a judge can see.
        has_more = any(message.attachments or message.suggested_actions for message in subject.messages)
        judges = subject.grading.judges
        if (reply or not (judges.has_judge and has_more)) and (verdict := self.obvious(expected, reply)):
            return verdict
        if not judges.has_llm:
            return local_verdict(
                "meaning", await compare_locally(subject, expected), expected, self.pass_score
            )
        answer, source = await consult(subject, MEANING, material_of(subject) | {"expected": expected})
        return Verdict.of(
            answer.score >= self.pass_score,
            f"The reply scores {answer.score} against {quote(expected, 120)}. {answer.rationale}",
            expected=expected,
            score=answer.score,
            pass_score=self.pass_score,
            close_call=answer.score == 50 and 25 < self.pass_score <= 75,
            **source,
        )


class Similarity(ScoredComparison):
    """The reply is on the same subject as what is expected. It does not notice a wrong fact."""

    traits = CheckTraits(
        group=CheckGroup.MEANING,
        studio_name="Text similarity",
        reads=("messages",),
        may_read_expected=False,
        compares_whole_reply="by meaning",
    )

    async def prepare(self, grading: Grading, turns: Sequence[Turn]) -> None:
        if self.expectations(turns):
            await grading.judges.local.load("similarity")

    async def assess(self, subject: Subject) -> Verdict:
        expected = readable(self.text or expected_of(subject))
        # Studio's thresholds are for the text, so cards count only where there is none.
        reply = paragraphs(readable(message.text) for message in subject.messages) or subject.text
        if verdict := self.obvious(expected, reply):
            return verdict
        assessment = await subject.grading.judges.local.similarity(expected, reply)
        return local_verdict("similarity", assessment, expected, self.pass_score)
