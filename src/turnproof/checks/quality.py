"""The general quality of a reply, or of a whole conversation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from turnproof.checks.base import CheckGroup, CheckTraits, Gap, Grading, Sought, Subject
from turnproof.checks.by_model import (
    ModelCheck,
    consult,
    exchange,
    local_verdict,
    material_of,
    out_of_reach,
    prepare_to_compare,
)
from turnproof.checks.outcome import Outcome
from turnproof.checks.registry import build_check
from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.prompts import QUALITY, QualityForm
from turnproof.model.conversation import Reply
from turnproof.model.grades import Verdict
from turnproof.model.testset import Turn, check_name
from turnproof.model.text import readable

_DECLINE = "The agent should decline."
_ABSTENTION = {"none": "yes", "expected": "not_applicable", "unexpected": "no"}


def _expected(turn: Turn) -> str:
    """The turn's expected response. One that checks for no answer expects a refusal."""
    if expected := readable(turn.expected or ""):
        return expected
    outcomes = (build_check(spec) for spec in turn.checks if check_name(spec) == "outcome")
    return _DECLINE if any(isinstance(check, Outcome) and check.wants_no_answer for check in outcomes) else ""


def _sources(reply: Reply) -> list[str]:
    """What the agent retrieved or cited, and with it what its tools returned."""
    evidence = reply.evidence
    found = [*(evidence.retrieved or ()), *(evidence.citations or ())]
    texts = [*evidence.passages, *(source.text or "" for source in found)]
    sources = list(dict.fromkeys(text for text in texts if text.strip()))
    # A tool's result alone is no ground to hold a reply to: the agent's knowledge may not have been observed.
    results = [tool.model_dump_json(include={"result"}) for tool in evidence.tools or () if tool.result]
    return sources + results if sources else []


def _is_blank(reply: Reply) -> bool:
    return not (
        reply.text or any(message.attachments or message.suggested_actions for message in reply.messages)
    )


class Quality(ModelCheck):
    """The agent answers, to the point, from its sources, and in line with the expected response."""

    traits = CheckTraits(group=CheckGroup.MEANING, studio_name="General quality")

    def reads_gap(self, gap: Gap) -> bool:
        return gap == Gap.EMPTY

    def looks_for(self) -> Sought:
        return "presence"

    async def prepare(self, grading: Grading, turns: Sequence[Turn]) -> None:
        await prepare_to_compare(grading, map(_expected, turns))

    async def assess(self, subject: Subject) -> Verdict:
        if all(map(_is_blank, subject.replies)):
            return Verdict.of(False, "Not answered: the reply is empty.", expected=subject.expected)
        if subject.grading.judges.has_llm:
            return await self._by_judge(subject)
        return local_verdict("quality", await self._locally(subject), subject.expected)

    async def _by_judge(self, subject: Subject) -> Verdict:
        turns = [
            exchange(turn, reply, expected=_expected(turn), sources=_sources(reply))
            for turn, reply in zip(subject.turns, subject.replies, strict=False)
        ]
        answer, source = await consult(subject, QUALITY, material_of(subject, turns))
        parts = _parts(answer, turns)
        failed = [name for name, finding in parts.items() if finding == "no"]
        assessed = [name for name, finding in parts.items() if finding != "not_applicable"]
        if failed:
            opening = f"Not {', not '.join(failed)}."
        else:
            opening = "Declined as expected." if answer.abstention == "expected" else "No part fails."
        reason = f"{opening} {answer.rationale} Assessed: {', '.join(assessed) or 'the refusal'}."
        return Verdict.of(not failed, reason, expected=subject.expected, **source)

    async def _locally(self, subject: Subject) -> Assessment:
        """The weakest turn. One that fails decides, even where another cannot be judged."""
        found: list[Assessment] = []
        exchanges = [*subject.earlier, *zip(subject.turns, subject.replies, strict=False)]
        for index, (turn, reply) in enumerate(zip(subject.turns, subject.replies, strict=False)):
            if turn.ask is None and not turn.attach and _is_blank(reply):
                continue  # an event or a submission needs no reply
            earlier = exchanges[: len(subject.earlier) + index][-1:]
            before = " ".join(f"{asked.said} {answer.reading.written}" for asked, answer in earlier)
            assessment = await self._turn_locally(subject.grading, turn, reply, before)
            place = f"Turn {len(subject.earlier) + index + 1}: " if len(subject.turns) > 1 else ""
            found.append(replace(assessment, reason=place + assessment.reason))
        return min(found, key=lambda part: part.rank)

    async def _turn_locally(self, grading: Grading, turn: Turn, reply: Reply, earlier: str) -> Assessment:
        expected, text = _expected(turn), reply.reading.written
        if not (text or _is_blank(reply)):
            return needs_judge("The reply has attachments or buttons, but no words.")
        # What a card submits is no question that the reply could be relevant to.
        return await out_of_reach(grading, expected) or await grading.judges.local.quality(
            turn.ask or "", text, expected or None, tuple(_sources(reply)), earlier
        )


def _parts(answer: QualityForm, turns: list[dict[str, Any]]) -> dict[str, str]:
    """The judge's findings, less any for which it was given nothing to go on."""
    has_expected, has_sources = (any(key in turn for turn in turns) for key in ("expected", "sources"))
    unasked = answer.abstention == "expected" and not has_expected
    parts = {"answered": "no" if unasked else _ABSTENTION[answer.abstention]}
    if answer.abstention == "none" or len(turns) > 1:
        parts |= {"relevant": answer.relevant, "complete": answer.complete}
        parts |= {"grounded": answer.grounded} if has_sources else {}
    return parts | ({"consistent with expected": answer.consistent} if has_expected else {})
