"""What became of a question: answered, not answered, moderated, or without search results."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from turnproof.checks.base import CheckGroup, CheckTraits, Gap, Grading, MessageCheck, Sought, Subject
from turnproof.checks.by_model import (
    ModelCheck,
    Words,
    compare_locally,
    consult,
    local_verdict,
    material_of,
    prepare_to_compare,
    spoken,
)
from turnproof.checks.traces import unobserved
from turnproof.evidence.platform_errors import fault_in
from turnproof.judges.local.assessment import PASS_SCORE, Assessment, needs_judge
from turnproof.judges.local.precheck import is_only_a_question
from turnproof.judges.local.runtime import on_worker
from turnproof.judges.prompts import OUTCOME, ReferenceKind, reference_prompt
from turnproof.model.advice import advise
from turnproof.model.conversation import Cause, Reply
from turnproof.model.grades import Status, Verdict
from turnproof.model.plugins import FormHints
from turnproof.model.testset import Turn
from turnproof.model.text import quote, readable

_FROM_EVIDENCE = ("moderated", "no_search_results", "no_access")
_KINDS: tuple[ReferenceKind, ...] = ("sample", "instructions", "reference")
_MEETS = {"yes": "meets", "partly": "only partly meets", "no": "does not meet"}


class Outcome(ModelCheck, MessageCheck):
    """The agent answers or does not, as wanted, and does so as a sample or instructions have it."""

    traits = CheckTraits(
        group=CheckGroup.MEANING,
        studio_name="Generative answers",
        form=FormHints(labels={"is": "Outcome"}),
        may_read_expected=False,
    )
    main = "is"

    is_: Literal["answered", "not_answered", "moderated", "no_search_results", "no_access"] | None = Field(
        None, alias="is", title="Is", description="By default, answered."
    )
    sample: Words | None = Field(None, description="A right reply, in any words.")
    instructions: Words | None = Field(None, description="What a right reply does.")
    reference: Words | None = Field(None, description="Either of those, as the Kit has it.")

    @model_validator(mode="after")
    def _has_one_reference(self) -> Self:
        given = [kind for kind in _KINDS if getattr(self, kind)]
        if len(given) > 1:
            raise ValueError(
                advise(f"it has both `{given[0]}` and `{given[1]}`. Keep one, or write two checks")
            )
        if self.is_ in _FROM_EVIDENCE and (self.sample or self.instructions):
            raise ValueError(f"{self.is_} is what the platform reports, so it takes no {given[0]}")
        return self

    @property
    def wants_no_answer(self) -> bool:
        """Whether the agent is right not to answer."""
        return self.is_ not in (None, "answered")

    @property
    def _wanted(self) -> str:
        return self.is_ or "answered"

    @property
    def _kind(self) -> ReferenceKind | None:
        return next((kind for kind in _KINDS if getattr(self, kind)), None)

    def reads_gap(self, gap: Gap) -> bool:
        return gap == Gap.EMPTY and not self.wants_no_answer

    def looks_for(self) -> Sought:
        return "both" if self.is_ in ("not_answered", "no_access") or self.instructions else "presence"

    def found_forbidden(self, failure: Verdict) -> bool:
        return self.wants_no_answer

    def reads_fault(self, cause: Cause) -> bool:
        if self.is_ == "no_access":
            return cause == Cause.NO_ACCESS
        # A filtered reply is no answer, but its error text must not be compared with a reference.
        unanswered = self.is_ == "not_answered" and self._kind is None
        return cause == Cause.MODERATED and (unanswered or self.is_ in _FROM_EVIDENCE)

    async def prepare(self, grading: Grading, turns: Sequence[Turn]) -> None:
        if self.is_ in _FROM_EVIDENCE or grading.judges.has_llm:
            return
        await grading.judges.prepare()
        if self.instructions and not grading.judges.built_in:
            return
        if self._kind:
            await prepare_to_compare(grading, [readable(getattr(self, self._kind))])
        else:
            await grading.judges.local.load("answered")

    async def grade(self, subject: Subject) -> Verdict:
        if self.is_ == "no_access":
            return _was_refused(subject)
        if self.is_ in _FROM_EVIDENCE:
            return self._from_evidence(subject)
        if any(reply.fault for reply in subject.replies):
            return self._verdict(False, "Not answered: the platform's content filter stopped the reply.")
        return await super().grade(subject)

    async def assess(self, subject: Subject) -> Verdict:
        judged = subject.grading.judges.has_llm
        if self._kind:
            reference = readable(getattr(self, self._kind))
            if judged:
                return await self._meets_by_judge(subject, self._kind, reference)
            return await self._meets_locally(subject, reference)
        if not subject.text:
            shown = any(message.attachments for message in subject.messages)
            reason = (
                "Answered: the reply is an attachment." if shown else "Not answered: the reply has no text."
            )
            return self._verdict(shown, reason)
        if not judged:
            return await self._locally(subject)
        answer, source = await consult(subject, OUTCOME, material_of(subject))
        verdict = self._verdict(answer.answered, f"{_words(answer.answered)}. {answer.rationale}")
        return verdict.model_copy(update=source)

    def _from_evidence(self, subject: Subject) -> Verdict:
        seen = [_reported(reply) for reply in subject.replies]
        if self.is_ not in seen and None in seen:
            return unobserved(subject, "outcome").model_copy(update={"expected": self.is_})
        reason = (
            f"The platform reports {', '.join(dict.fromkeys(filter(None, seen)))}; {self.is_} is expected."
        )
        return Verdict.of(self.is_ in seen, reason, expected=self.is_)

    def _verdict(self, answered: bool, reason: str) -> Verdict:
        passed = answered != self.wants_no_answer
        return Verdict.of(
            passed, reason if passed else f"{reason} Expected: {self._wanted}.", expected=self._wanted
        )

    async def _locally(self, subject: Subject) -> Verdict:
        """A score is how surely the outcome is the one wanted, so a higher one is always better."""
        if self.wants_no_answer:
            assessment = await subject.grading.judges.local.not_answered(_exchanges(subject))
        else:
            assessment = await _answered_locally(subject)
        verdict = local_verdict("answered", assessment, self._wanted)
        if verdict.status == Status.FAILED:
            verdict.reason += f" Expected: {self._wanted}."
        return verdict

    async def _meets_by_judge(self, subject: Subject, kind: ReferenceKind, reference: str) -> Verdict:
        material = material_of(subject) | {"reference": reference}
        answer, source = await consult(subject, reference_prompt(kind), material)
        # In the Kit a reference overrides the outcome, and its sets rely on that.
        overrides = answer.reference_calls_for != "either" and not (kind == "instructions" and self.is_)
        wanted = answer.reference_calls_for if overrides else self._wanted
        as_wanted = answer.answered == (wanted == "answered")
        finding = _words(answer.answered) + ("." if as_wanted else f", where {wanted} is expected.")
        comparison = f"The reply {_MEETS[answer.meets_reference]} {quote(reference, 120)}."
        return Verdict.of(
            as_wanted and answer.meets_reference == "yes",
            f"{finding} {comparison} {answer.rationale}",
            expected=reference,
            close_call=as_wanted and answer.meets_reference == "partly",
            **source,
        )

    async def _meets_locally(self, subject: Subject, reference: str) -> Verdict:
        if self.instructions and (judge := subject.grading.judges.built_in):
            from turnproof.checks.by_built_in import meets

            if self.is_ and (outcome := await self._locally(subject)).status != Status.PASSED:
                return outcome
            return await meets(judge, spoken(zip(subject.turns, subject.replies, strict=False)), reference)
        if self.instructions:
            return local_verdict("meaning", needs_judge("The check has instructions."), reference)
        verdict = local_verdict("meaning", await compare_locally(subject, reference), reference)
        if verdict.status == Status.FAILED and self.wants_no_answer:
            # The author says that the sample is a refusal, even if the models do not see one in it.
            sample = await subject.grading.judges.local.answered(subject.question, reference)
            refusal = await self._locally(subject)
            if (sample.score or 0) >= PASS_SCORE and refusal.status == Status.PASSED:
                reason = f"{refusal.reason} Its words differ from {quote(reference, 120)}."
                return refusal.model_copy(
                    update={"reason": reason, "expected": reference, "close_call": True}
                )
        return verdict


def _words(answered: bool) -> str:
    return "Answered" if answered else "Not answered"


def _was_refused(subject: Subject) -> Verdict:
    """Whether the platform refused the user. Any other reply shows that they reached the agent."""
    has_other_message = not all(fault_in(message.text) for message in subject.messages)
    if has_other_message or not all(reply.fault for reply in subject.replies):
        reason = f"The user has access: the agent replied {quote(subject.text, 120)}."
        return Verdict.of(False, reason, expected="no_access")
    return Verdict.of(True, "The platform refused this user access to the agent.", expected="no_access")


def _reported(reply: Reply) -> str | None:
    return "moderated" if reply.fault else reply.evidence.outcome


def _exchanges(subject: Subject) -> tuple[tuple[str, str], ...]:
    """The questions with their replies, without those that got no text, unless none did."""
    said = [
        (turn.said, reply.reading.written)
        for turn, reply in zip(subject.turns, subject.replies, strict=False)
    ]
    return tuple([(question, text) for question, text in said if text] or said)


async def _answered_locally(subject: Subject) -> Assessment:
    """Assesses the turn that is least answered. Before its last reply, the agent may ask for details."""
    *before, last = _exchanges(subject)
    counted = [(question, text) for question, text in before if not await on_worker(is_only_a_question, text)]
    found = [await subject.grading.judges.local.answered(*pair) for pair in (*counted, last)]
    return min(found, key=lambda assessment: assessment.score or 0)
