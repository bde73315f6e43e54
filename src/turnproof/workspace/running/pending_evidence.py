"""Which results await late evidence, and storing what arrives with the grades that follow from it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from turnproof.checks.base import Grading
from turnproof.checks.traces import AWAITS
from turnproof.evidence.finder import Finder, FoundEvidence, ended_at
from turnproof.evidence.merging import merged
from turnproof.grading.grader import Grader, with_reviews
from turnproof.grading.masked_replies import MaskedReplies
from turnproof.model.advice import advice_in, joined
from turnproof.model.grade_checks import checks_of_grades
from turnproof.model.grades import Grade, Status
from turnproof.model.outline import ResultFilter
from turnproof.model.run import Result, Run
from turnproof.model.testset import check_name
from turnproof.net.secrets import Secrets
from turnproof.store.store import Store
from turnproof.workspace.running.redaction import redacted

_UNDECIDED = (Status.PENDING, Status.UNKNOWN)
_TRANSCRIPT = "transcript"


@dataclass(slots=True, eq=False)
class Want:
    """A result that late evidence could change."""

    position: int
    conversation_id: str | None
    ended_at: datetime
    fields: set[str]
    unavailable: dict[str, str]
    closed: dict[str, str] = field(default_factory=dict)
    """The stages that have no more to give it, each with the reason."""


def _awaited_fields(grades: Sequence[Grade]) -> set[str]:
    return {
        grade.details[AWAITS] for grade in grades if grade.status in _UNDECIDED and AWAITS in grade.details
    }


class Ledger:
    """Which results wait for what. It is the only writer, so two stages never overwrite each other."""

    def __init__(
        self,
        store: Store,
        run: Run,
        finders: Mapping[str, Finder[Any, Any]],
        grading: Grading,
        secrets: Secrets,
    ) -> None:
        self.store, self.run = store, run
        self._grading, self.secrets = grading, secrets
        self._supplies = {
            name: finder.source.supplies | ({_TRANSCRIPT} if finder.keeps_transcripts else set())
            for name, finder in finders.items()
        }
        self._keeps_transcripts = any(finder.keeps_transcripts for finder in finders.values())
        self._wants: list[Want] = []
        self._writing = asyncio.Lock()

    def load(self) -> None:
        """Finds the results that wait."""
        for result in self.store.results.read(self.run.id, self._candidates()):
            conversation = result.conversation
            if conversation.replies and not result.unfinished and (fields := self._fields(result)):
                ended = ended_at(conversation) or self.run.started_at
                unavailable = conversation.replies[0].evidence.unavailable
                self._wants.append(Want(result.position, conversation.id, ended, fields, unavailable))

    def _candidates(self) -> list[int]:
        results, run_id = self.store.results, self.run.id
        tallies = [tally for tally, _, _ in results.tallies(run_id)]
        # A tally hides a waiting grade that a person has overruled.
        if self._keeps_transcripts or any(tally.overruled for tally in tallies):
            return results.positions(run_id)
        # By check, because a case that has failed may still have a grade that waits.
        checks = {check for tally in tallies for check, status in tally.grades if status in _UNDECIDED}
        found = (results.find(run_id, ResultFilter(_UNDECIDED, check))[0] for check in checks)
        return sorted(set().union(*found))

    def _fields(self, result: Result) -> set[str]:
        conversation = result.conversation
        heard = conversation.id and any(reply.messages for reply in conversation.replies)
        lacks_transcript = self._keeps_transcripts and heard and conversation.transcript is None
        return _awaited_fields(result.grades) | ({_TRANSCRIPT} if lacks_transcript else set())

    def open_for(self, stage: str) -> list[Want]:
        """The results to which a stage may yet bring something."""
        return [
            want for want in self._wants if stage not in want.closed and want.fields & self._supplies[stage]
        ]

    def waiting(self) -> int:
        """How many results wait for any stage."""
        return len({want for stage in self._supplies for want in self.open_for(stage)})

    def _unavailable(self, want: Want) -> dict[str, str]:
        reasons = {}
        for name in sorted(want.fields - {_TRANSCRIPT}):
            stages = [stage for stage, fields in self._supplies.items() if name in fields]
            if stages and all(stage in want.closed for stage in stages):
                reasons[name] = joined(*dict.fromkeys(want.closed[stage] for stage in stages))
        return reasons

    async def update(
        self,
        wants: Sequence[Want],
        finding_for: Callable[[Want, Result], FoundEvidence | None],
        found: set[Want],
    ) -> None:
        """Stores what was found, and why the rest will not be, with the grades that follow."""
        async with self._writing:
            due = {
                want.position: want
                for want in wants
                if want in found or self._unavailable(want) != want.unavailable
            }
            stored = await asyncio.to_thread(list, self.store.results.read(self.run.id, list(due)))
            changed = {}
            for result in stored:
                want = due[result.position]
                amended = _with_finding(result, finding_for(want, result))
                want.unavailable = self._unavailable(want)
                for reply in amended.conversation.replies:
                    reply.evidence.unavailable = want.unavailable
                    reply.evidence.advice = advice_in(*want.unavailable.values())
                if amended != result:
                    amended.grades = await _trusted_grades(result, amended, self._grading)
                    changed[result.position] = redacted(self.run.id, amended, self.secrets)[0]
                    want.fields = self._fields(amended)

            def keeping_reviews(current: Result) -> Result:
                new = changed[current.position]
                return new.model_copy(update={"grades": with_reviews(new.grades, current.grades)})

            if changed:
                await asyncio.to_thread(self.store.results.amend, self.run.id, list(changed), keeping_reviews)


def _with_finding(result: Result, finding: FoundEvidence | None) -> Result:
    amended = result.model_copy(deep=True)
    if finding:
        conversation = amended.conversation
        pairs = zip(conversation.replies, finding.replies, strict=True)
        conversation.replies = [merged(reply, late) if late else reply for reply, late in pairs]
        conversation.transcript = finding.transcript or conversation.transcript
    return amended


async def _trusted_grades(before: Result, after: Result, grading: Grading) -> list[Grade]:
    """The grades that follow from late evidence, but for those that a mask in the stored reply could sway."""
    grades = await _regraded(before, after, grading)
    masked = MaskedReplies(before.case, before.conversation, grading)
    if not masked:
        return grades
    earlier: list[Grade | None] = [*before.grades]
    if [grade.check for grade in grades] != [grade.check for grade in before.grades]:
        earlier = [None] * len(grades)
    specs = checks_of_grades(after.case, grades)
    return [await masked.trusted(*each) for each in zip(grades, specs, earlier, strict=True)]


async def _regraded(before: Result, after: Result, grading: Grading) -> list[Grade]:
    """Asks again only the checks that waited, and so no judge, unless a turn has proved to be an error."""
    case, replies = after.case, after.conversation.replies
    if [reply.fault for reply in replies] != [reply.fault for reply in before.conversation.replies]:
        return await Grader(case, after.conversation, grading).grade()
    waited = {grade.check for grade in before.grades if AWAITS in grade.details}
    turns = [
        turn.model_copy(update={"checks": [spec for spec in turn.checks if check_name(spec) in waited]})
        for turn in case.turns
    ]
    checks = [spec for spec in case.checks if check_name(spec) in waited]
    grades = await Grader(
        case.model_copy(update={"turns": turns, "checks": checks}), after.conversation, grading
    ).grade()
    fresh = (grade for grade in grades if grade.check in waited)
    grades = [next(fresh) if grade.check in waited else grade for grade in before.grades]
    return Grader(case, after.conversation, grading).with_notes_on_retrieval(grades)
