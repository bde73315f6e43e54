"""Writing a draft test set from a plan.

A plan is a sequence of slots, each of which can give one case. Some have a case ready, and for the others the
judge writes one. A case may be rejected, so slots are drawn round after round, until there are enough cases
or no more can be had.
"""

import asyncio
from collections import Counter
from typing import TYPE_CHECKING, Any

from turnproof.generate.from_agent import plan_out_of_scope, plan_quick, plan_topics
from turnproof.generate.likeness import Seen
from turnproof.generate.request import Draft, Kind, Note, Progress, Request
from turnproof.generate.slots import Brief, DraftPlan, Rank, Ready
from turnproof.generate.sources import Sources
from turnproof.generate.writer import MOST_A_CALL, Writer
from turnproof.judges.errors import NoJudge
from turnproof.model.advice import SET_UP_A_JUDGE, joined
from turnproof.model.errors import TurnproofError
from turnproof.model.testset import Case, TestSet
from turnproof.model.text import count, quote, shorten

if TYPE_CHECKING:
    from turnproof.judges.builtin.judge import BuiltInJudge
    from turnproof.judges.llm import Llm


_TRIES_A_CASE = 3
_NOTES_A_KIND = 50
WITHOUT_A_JUDGE = joined(
    SET_UP_A_JUDGE,
    "Without one, single questions can be taken from trigger phrases, conversation starters, FAQ documents "
    "and question tables, and cases of either kind from transcripts.",
)


def plan_for(kind: Kind, sources: Sources, request: Request, *, has_judge: bool) -> DraftPlan:
    """The plan for any kind but transcripts and attacks."""
    if kind == "out-of-scope" and request.conversations:
        raise TurnproofError("Out-of-scope cases are single questions. Leave out conversations.")
    if not has_judge and (request.conversations or kind == "out-of-scope"):
        what = "conversations" if request.conversations else "out-of-scope questions"
        raise NoJudge(joined(f"A judge is needed to write {what}.", WITHOUT_A_JUDGE))
    if kind == "knowledge":
        from turnproof.generate.from_knowledge import plan_knowledge

        plan = plan_knowledge(sources, request, has_judge)
    else:
        planner = {"quick": plan_quick, "topics": plan_topics, "out-of-scope": plan_out_of_scope}[kind]
        plan = planner(sources, request, has_judge)
        sources.check_unread_files(kind)
    if not has_judge:
        plan.why_no_more = joined(plan.why_no_more, "Writing others needs a judge.", WITHOUT_A_JUDGE)
    if request.conversations:
        plan.title += f", {request.conversations} conversations"
    return plan


async def write_draft(
    plan: DraftPlan, request: Request, judge: Llm | BuiltInJudge | None, progress: Progress | None = None
) -> Draft:
    """The draft that a plan gives. Raises `TurnproofError` if it would have no case."""
    progress = progress or Progress()
    drafting = _Drafting(plan, progress)
    writer = Writer(judge, request.conversations, plan.notes, progress.answers) if judge else None
    silent_rounds = 0
    while wanted := await asyncio.to_thread(drafting.draw):
        assert writer is not None, "a plan without a judge has no briefs"
        before = writer.answers
        calls = asyncio.gather(*(drafting.fill(writer, brief, number) for brief, number in wanted.items()))
        if await _is_stopped(calls, progress.stopping):
            drafting.give_up("The writing was stopped.")
        silent_rounds = silent_rounds + 1 if writer.answers == before else 0
        if silent_rounds > 1:
            drafting.give_up("The judge failed.")
    return await asyncio.to_thread(drafting.finish, request)


async def _is_stopped(calls: asyncio.Future[Any], stopping: asyncio.Event) -> bool:
    """Waits for the calls to end. If the user stops the writing first, it abandons them and returns True."""
    told = asyncio.ensure_future(stopping.wait())
    try:
        await asyncio.wait([calls, told], return_when=asyncio.FIRST_COMPLETED)
    finally:
        told.cancel()
        if is_cut_short := calls.cancel():
            await asyncio.gather(calls, return_exceptions=True)
    if not is_cut_short:
        calls.result()
    return stopping.is_set()


class _Drafting:
    def __init__(self, plan: DraftPlan, progress: Progress) -> None:
        self._plan, self._progress = plan, progress
        self._cases: list[tuple[Rank, Case]] = []
        self._seen = Seen()
        self._tries = _TRIES_A_CASE * plan.count + MOST_A_CALL
        self._given_up: str | None = None

    def give_up(self, reason: str) -> None:
        """From now on, only cases that are ready are taken."""
        self._given_up = self._given_up or reason

    def draw(self) -> Counter[Brief]:
        """Keeps the ready cases among the next slots, and gives what the judge is to write for the others."""
        wanted, drawn = Counter[Brief](), 0
        if self._tries <= 0:
            self.give_up("Too many of the judge's cases were dropped or refused to go on.")
        while len(self._cases) + drawn < self._plan.count and (slot := next(self._plan.slots, None)):
            if isinstance(slot, Ready):
                self._keep(slot.rank, slot.case, exactly=slot.is_distinct)
            elif self._given_up:
                slot.is_spent = True
            else:
                wanted[slot] += 1
                drawn += 1
        self._tries -= drawn
        return wanted

    async def fill(self, writer: Writer, brief: Brief, number: int) -> None:
        """Has the judge write cases one call after another, so that each knows what the last one wrote."""
        while number > 0 and not brief.is_spent:
            cases = await writer.write(brief, min(number, MOST_A_CALL))
            brief.is_spent = not sum(self._keep(brief.rank, case) for case in cases)
            number -= MOST_A_CALL

    def _keep(self, rank: Rank, case: Case, *, exactly: bool = False) -> bool:
        if twin := self._seen.twin_of(case, exactly=exactly):
            said = case.turns[0].said
            why = "it is there already" if said == twin else f"it is much the same as {quote(twin, 100)}"
            message = f"Dropped {quote(said, 100)}: {why}."
            self._plan.notes.append(Note("duplicate", message))
        else:
            self._cases.append((rank, case))
            self._progress.written += 1
        return not twin

    def finish(self, request: Request) -> Draft:
        """The cases in the order of their sources."""
        plan, notes = self._plan, _abridged(self._plan.notes)
        has_failed = any(note.kind == "failed" for note in notes)
        reason = self._given_up or ("The judge failed on some." if has_failed else plan.why_no_more)
        if not self._cases:
            causes = [note.message for note in notes if note.kind != "advice"]
            raise TurnproofError(
                joined(joined("No case could be generated.", reason), *causes, separator="\n")
            )
        is_promised = request.count or plan.kind in ("quick", "out-of-scope") or self._given_up or has_failed
        if len(self._cases) < plan.count and is_promised:
            notes.append(
                Note("fewer", joined(f"{count(len(self._cases), 'case')} of {plan.count:,}.", reason))
            )
        name = shorten(request.name or "") or shorten(plan.title, 120)
        cases = [case for _, case in sorted(self._cases, key=lambda ranked: ranked[0])]
        test_set = TestSet(name=name, description=plan.description, draft=True, cases=cases)
        return Draft(test_set, plan.kind, notes)


def _abridged(notes: list[Note]) -> list[Note]:
    """The notes without repeats. All refusals are kept, and only the first few of each other kind."""
    kept, totals = [], Counter[str]()
    for note in dict.fromkeys(notes):
        totals[note.kind] += 1
        if totals[note.kind] <= _NOTES_A_KIND or note.kind == "refused":
            kept.append(note)
    for kind in dict.fromkeys(note.kind for note in kept if note.kind != "refused"):
        if (more := totals[kind] - _NOTES_A_KIND) > 0:
            kept.append(Note(kind, f"And {more:,} more ({kind})."))
    return kept
