"""The base class and helpers of the checks that a model decides.

Such a check asks the remote judge if one is set up. Otherwise it asks the local models where they can do the
job, which with the built-in judge is nearly everywhere. A model that fails or is missing never gives a pass
or a failure.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from turnproof.checks.base import Check, Grading, MessageCheck, Subject
from turnproof.judges.errors import JudgeError, NoJudge
from turnproof.judges.local.assessment import PASS_SCORE, Assessment
from turnproof.judges.local.precheck import beyond_local_models
from turnproof.judges.local.runtime import LocalModels, on_worker
from turnproof.judges.prompts import AnswerForm, Prompt
from turnproof.model.advice import SET_UP_A_JUDGE, advise, joined
from turnproof.model.conversation import Message, Reply
from turnproof.model.figures import JUDGE_COST, JUDGE_TOKENS
from turnproof.model.grades import Status, Verdict
from turnproof.model.testset import Turn

if TYPE_CHECKING:
    from turnproof.judges.local.grader import Use

USE_A_REMOTE_JUDGE = advise("A larger, remote judge may be able to tell.", page="judge")
# One message that passes is enough, and one that could not be judged might have been it.
_BEST_FIRST = (Status.PASSED, Status.ERROR, Status.PENDING, Status.UNKNOWN, Status.FAILED, Status.INVALID)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("the text is blank")
    return text


Words = Annotated[str, AfterValidator(_not_blank)]


class ModelCheck(Check):
    """A judge that fails makes its grade an error, and one that is missing makes it unknown."""

    @abstractmethod
    async def assess(self, subject: Subject) -> Verdict:
        """Decides. It may let the judges' errors through."""

    async def prepare(self, grading: Grading, turns: Sequence[Turn]) -> None:
        await grading.judges.prepare()

    async def grade(self, subject: Subject) -> Verdict:
        parts = [subject]
        if isinstance(self, MessageCheck) and self.message is not None:
            parts = [_narrowed(subject, group[0]) if group else subject for group in self.groups(subject)]
        verdicts = []
        for part in parts:
            try:
                verdicts.append(await self.assess(part))
            except JudgeError as error:
                verdicts.append(Verdict.explained(Status.ERROR, str(error)))
            except NoJudge as error:
                verdicts.append(Verdict.explained(Status.UNKNOWN, str(error)))
            if verdicts[-1].status == Status.PASSED:
                break
        return min(verdicts, key=lambda verdict: (_BEST_FIRST.index(verdict.status), -(verdict.score or 0)))


def _narrowed(subject: Subject, message: Message) -> Subject:
    """The one turn that has the message, as if the reply were that message alone."""
    exchanges = list(zip(subject.turns, subject.replies, strict=False))
    holders = (at for at, (_, reply) in enumerate(exchanges) if any(m is message for m in reply.messages))
    index = next(holders, 0)  # a message of the greeting is in no reply
    turn, reply = exchanges[index]
    alone = reply.model_copy(update={"messages": [message]})
    return replace(subject, turns=[turn], replies=[alone], earlier=[*subject.earlier, *exchanges[:index]])


def exchange(turn: Turn, reply: Reply, **more: Any) -> dict[str, Any]:
    """A turn as the judge reads it. What is empty is left out."""
    cards = [card for message in reply.messages for card in message.attachments]
    optional = {
        "attachment_types": [card.get("contentType") or card.get("type") for card in cards],
        "suggested_actions": [item.title for message in reply.messages for item in message.suggested_actions],
    }
    spoken = {"user": turn.said, "agent": reply.reading.written}
    return spoken | {key: value for key, value in (optional | more).items() if value}


def material_of(subject: Subject, turns: Iterable[dict[str, Any]] | None = None) -> dict[str, Any]:
    """The turns under a check, after those that came before."""
    earlier = [exchange(turn, reply) for turn, reply in subject.earlier]
    turns = map(exchange, subject.turns, subject.replies, strict=False) if turns is None else turns
    return ({"earlier_turns": earlier} if earlier else {}) | {"turns": list(turns)}


async def consult[Filled: AnswerForm](
    subject: Subject, prompt: Prompt[Filled], material: Mapping[str, Any]
) -> tuple[Filled, dict[str, Any]]:
    """The judge's answer, and the fields of a verdict that record where it came from."""
    judgement = await subject.grading.judges.llm.ask(prompt.instructions, material, prompt.form)
    details = judgement.answer.model_dump() | {
        "prompt": prompt.version,
        "tokens": {"input": judgement.input_tokens, "output": judgement.output_tokens},
        "cached": judgement.cached,
    }
    # An answer from the cache costs nothing, and some servers do not count tokens.
    spent = 0 if judgement.cached else judgement.input_tokens + judgement.output_tokens
    figures = {JUDGE_TOKENS.name: float(spent)} if spent else {}
    if spent and (prices := subject.grading.judges.prices):
        figures[JUDGE_COST.name] = prices.cost(judgement.input_tokens, judgement.output_tokens)
    return judgement.answer, {"judged_by": judgement.model, "details": details, "figures": figures}


async def prepare_to_compare(grading: Grading, expectations: Iterable[str]) -> None:
    """Loads the local models if no remote judge is set up and they can use one of these expectations."""
    await grading.judges.prepare()
    usable = (beyond_local_models(expected) is None for expected in expectations)
    if grading.judges.built_in or (not grading.judges.has_llm and await on_worker(any, usable)):
        await grading.judges.local.load("meaning")


async def compare_locally(subject: Subject, expected: str) -> Assessment:
    """How far the reply means what is expected, by the local models if they can tell."""
    judges = subject.grading.judges
    reply = with_buttons(subject.text, subject.messages) if judges.built_in else subject.text
    return await out_of_reach(subject.grading, expected) or await judges.local.meaning(
        subject.question, expected, reply
    )


async def out_of_reach(grading: Grading, expected: str) -> Assessment | None:
    """Why the models on this machine cannot hold a reply to this, where that is plain without them."""
    return None if grading.judges.built_in else await on_worker(beyond_local_models, expected)


def with_buttons(text: str, messages: Iterable[Message]) -> str:
    """A reply as the built-in judge reads it."""
    titles = [action.title for message in messages for action in message.suggested_actions if action.title]
    return f"{text}\n\nButtons: {', '.join(titles)}".strip() if titles else text


def spoken(exchanges: Iterable[tuple[Turn, Reply]]) -> list[tuple[str, str]]:
    """Turns as the built-in judge reads them."""
    return [(turn.said, with_buttons(reply.reading.written, reply.messages)) for turn, reply in exchanges]


def local_verdict(
    use: Use, assessment: Assessment, expected: str | None, pass_score: float = PASS_SCORE
) -> Verdict:
    """The verdict that an assessment by the local models amounts to."""
    if assessment.score is None:
        advice = USE_A_REMOTE_JUDGE if assessment.judged_by else SET_UP_A_JUDGE
        return Verdict.explained(Status.UNKNOWN, joined(assessment.reason, advice), expected=expected)
    from turnproof.judges.local.grader import is_close

    return Verdict.of(
        assessment.score >= pass_score,
        assessment.reason,
        expected=expected,
        score=assessment.score,
        pass_score=pass_score,
        judged_by=assessment.judged_by or LocalModels.name(use),
        close_call=assessment.is_doubtful or is_close(assessment.score, pass_score),
    )
