"""Grading a recorded conversation. Live runs, late evidence and regrading all come through here."""

import inspect
from collections import defaultdict
from collections.abc import Mapping, Sequence

from turnproof.checks.base import Check, Gap, Grading, Subject, Undecidable
from turnproof.checks.registry import build_check
from turnproof.grading.completeness import (
    despite_lost_turn,
    despite_unplaced,
    ends_at_expected_call,
    may_fail_for,
    obstacle_in,
    on_whole_turn,
    unfinished_ending,
)
from turnproof.model.conversation import ENDED_AT_TOOL_CALL, Reply
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import REPLY_CHECK, Grade, Review, Status, Verdict
from turnproof.model.testset import Case, CheckSpec, check_name

STOPPED = "Not reached: the run ended first. Resume the run to finish it."
_NOT_REACHED = "Not reached: the conversation ended before this turn."


def ends_conversation(grades: Sequence[Grade]) -> bool:
    """Whether a turn with these grades is the last."""
    return any(grade.critical and grade.status in (Status.FAILED, Status.ERROR) for grade in grades)


class Grader:
    """Grades one case, whose checks are the effective ones, against its replies so far."""

    def __init__(self, case: Case, replies: Sequence[Reply], grading: Grading) -> None:
        self._turns = case.turns
        self._checks = case.checks
        self._replies = replies
        self._grading = grading
        self._subjects: dict[int, Subject] = {}

    async def grade(self, known: Mapping[int, list[Grade]] | None = None) -> list[Grade]:
        """Every grade of the case. `known` holds those of turns that were graded already."""
        turns, grades = self._turns, []
        for index in range(len(turns)):
            grades += known[index] if known and index in known else await self.grade_turn(index)
        for spec in self._checks:
            check = build_check(spec)
            if indexes := self._turns_read_singly(check):
                grades += [await self._for_case(spec, check, index) for index in indexes]
            else:
                grades.append(_placed(await self._on_conversation(check), spec, check, None, critical=True))
        return grades

    async def grade_turn(self, index: int) -> list[Grade]:
        """The grades of one turn's own checks."""
        turn, grades = self._turns[index], []
        for spec in turn.checks:
            check = build_check(spec)
            verdict = await self._on_turn(check, index)
            grades.append(_placed(verdict, spec, check, index, turn.critical))
        if not grades and (obstacle := self._obstacle(None, index)) and not self._case_reads(index):
            grades.append(Grade(**obstacle.__dict__, check=REPLY_CHECK, turn=index, critical=turn.critical))
        return grades

    def _turns_read_singly(self, check: Check) -> Sequence[int]:
        """The turns that a check of the case grades one by one. With none, it reads the conversation."""
        scope = check.scope()
        if scope == "conversation":
            return ()
        if scope == "each turn":
            return range(len(self._turns))
        return [index for index, turn in enumerate(self._turns) if (turn.expected or "").strip()]

    async def _for_case(self, spec: CheckSpec, check: Check, index: int) -> Grade:
        """The grade that a check of the case gives to one turn."""
        verdict = await self._on_turn(check, index)
        if obstacle := self._obstacle(check, index):
            # A non-critical turn that erred does not decide the case, unless it may hide what is forbidden.
            may_hide = obstacle.status == Status.ERROR and check.looks_for() != "presence"
            return _placed(verdict, spec, check, index, self._turns[index].critical or may_hide)
        return _placed(verdict, spec, check, index, critical=True)

    def _case_reads(self, index: int) -> bool:
        """Whether a check of the case speaks for this turn's fault, so that the turn needs no grade."""
        fault = self._replies[index].fault if index < len(self._replies) else None
        return fault is not None and any(build_check(spec).reads_fault(fault.cause) for spec in self._checks)

    def _subject(self, index: int) -> Subject:
        if index not in self._subjects:
            earlier = list(zip(self._turns[:index], self._replies, strict=False)) if index else ()
            self._subjects[index] = Subject(
                [self._turns[index]], [self._replies[index]], self._grading, earlier
            )
        return self._subjects[index]

    def _obstacle(self, check: Check | None, index: int) -> Verdict | None:
        """The verdict of a turn that has no answer to read."""
        if index >= len(self._replies):
            return Verdict(status=Status.SKIPPED, reason=_NOT_REACHED)
        subject = self._subject(index)
        if check and check.reads_gap(Gap.EXPECTED_CALL):
            others = map(build_check, (*self._turns[index].checks, *self._checks))
            if ends_at_expected_call(subject, others):
                return None
        return obstacle_in(subject, check)

    async def _on_turn(self, check: Check, index: int) -> Verdict:
        if obstacle := self._obstacle(check, index):
            if not may_fail_for(obstacle, check):
                return obstacle
            verdict = await _verdict(check, self._subject(index))
            return verdict if verdict.status == Status.FAILED else obstacle
        subject = self._subject(index)
        verdict = await self._verdict_with_unplaced(check, subject, self._replies[index:])
        return on_whole_turn(verdict, check, subject)

    async def _verdict_with_unplaced(
        self, check: Check, subject: Subject, onwards: Sequence[Reply]
    ) -> Verdict:
        """A check that forbids something must also pass with the messages that may belong to its turns."""
        verdict = await _verdict(check, subject)
        unplaced = [message for reply in onwards for message in reply.unplaced]
        if not unplaced or verdict.status != Status.PASSED or check.looks_for() == "presence":
            return verdict
        already_read = subject.messages
        unread = [message for message in unplaced if message not in already_read]
        *earlier, last = subject.replies
        longer = last.model_copy(update={"messages": [*last.messages, *unread]})
        wider = Subject(subject.turns, [*earlier, longer], self._grading, subject.earlier)
        return despite_unplaced(verdict, await _verdict(check, wider))

    async def _on_conversation(self, check: Check) -> Verdict:
        turns, replies = self._turns, self._replies
        if len(turns) == 1:
            return await self._on_turn(check, 0)
        obstacles = [self._obstacle(check, index) for index in range(len(turns))]
        answered = [index for index, obstacle in enumerate(obstacles) if obstacle is None]
        for index, obstacle in enumerate(obstacles):
            if obstacle and (not answered or obstacle.status == Status.SKIPPED or self._must_answer(index)):
                return obstacle
        subject = Subject([turns[i] for i in answered], [replies[i] for i in answered], self._grading)
        verdict = await self._verdict_with_unplaced(check, subject, replies)
        for index, obstacle in enumerate(obstacles):
            if obstacle is None:
                verdict = on_whole_turn(verdict, check, self._subject(index))
            elif obstacle.status == Status.ERROR:
                verdict = despite_lost_turn(verdict, check, index + 1, obstacle)
        return verdict

    def _must_answer(self, index: int) -> bool:
        """Whether the conversation cannot be judged without this turn's answer."""
        return self._turns[index].critical and unfinished_ending(self._subject(index)) != ENDED_AT_TOOL_CALL


async def _verdict(check: Check, subject: Subject) -> Verdict:
    try:
        verdict: object = check.grade(subject)
        if not isinstance(verdict, Verdict) and inspect.isawaitable(verdict):
            verdict = await verdict
        if not isinstance(verdict, Verdict):
            raise TypeError(f"grade() returned {verdict!r}, not a Verdict")
    except Undecidable as early:
        verdict = early.verdict
    except TurnproofError as error:
        return Verdict.explained(Status.ERROR, str(error))
    except Exception as error:
        return Verdict(status=Status.ERROR, reason=f"The check crashed: {type(error).__name__}: {error}")
    return verdict


def _placed(verdict: Verdict, spec: CheckSpec, check: Check, turn: int | None, critical: bool) -> Grade:
    return Grade(
        **verdict.__dict__,
        check=check_name(spec),
        label=check.label(),
        turn=turn,
        critical=critical,
        on_content=check.on_content,
    )


def with_reviews(grades: Sequence[Grade], reviewed: Sequence[Grade]) -> list[Grade]:
    """New grades of a case, with the reviews that its earlier grades had."""
    reviews: defaultdict[tuple[str, int | None], list[Review | None]] = defaultdict(list)
    for grade in reversed(reviewed):
        reviews[grade.title, grade.turn].append(grade.review)
    kept = [(reviews[grade.title, grade.turn] or [None]).pop() for grade in grades]
    return [grade.model_copy(update={"review": review}) for grade, review in zip(grades, kept, strict=True)]


def unreached(case: Case, status: Status, reason: str) -> list[Grade]:
    """The grades of a case that has no conversation to read: one for each check."""
    specs: list[tuple[CheckSpec, int | None, bool]]
    specs = [(spec, index, turn.critical) for index, turn in enumerate(case.turns) for spec in turn.checks]
    specs += [(spec, None, True) for spec in case.checks]
    verdict = Verdict.explained(status, reason)
    grades = [Grade(**verdict.__dict__, check=check_name(spec), turn=n, critical=c) for spec, n, c in specs]
    return (
        grades
        if any(grade.critical for grade in grades)
        else [*grades, Grade(**verdict.__dict__, check=REPLY_CHECK)]
    )
