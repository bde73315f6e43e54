"""Grading a recorded conversation. Live runs, late evidence and regrading all come through here.

Checks read the exchanges that were recorded, and a grade names the turn of the case that it is for. A turn
usually has one exchange. If it has several, a check reads them as it would read a whole conversation: all
together, or each one, or the last against the expected response, as its scope says. This module
chooses those exchanges, and `exchanges.py` applies the check to them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from turnproof.checks.base import Check, CheckGroup, Grading
from turnproof.checks.registry import build_check, traits_of
from turnproof.grading.exchanges import ExchangeGrader
from turnproof.model.conversation import Conversation
from turnproof.model.grades import PRECEDENCE, REPLY_CHECK, Grade, Review, Status, Verdict
from turnproof.model.simulation import SIMULATE_CHECK
from turnproof.model.testset import Case, CheckSpec, check_name

STOPPED = "Not reached: the run ended first. Resume the run to finish it."
_NOT_REACHED = "Not reached: the conversation ended before this turn."


def ends_conversation(grades: Sequence[Grade]) -> bool:
    """Whether a turn with these grades is the last."""
    return any(grade.critical and grade.status in (Status.FAILED, Status.ERROR) for grade in grades)


class Grader:
    """Grades one case, whose checks are the effective ones, against its conversation so far."""

    def __init__(self, case: Case, conversation: Conversation, grading: Grading) -> None:
        self._turns = case.turns
        self._checks = case.checks
        self._filled = None
        if any(turn.capture for turn in case.turns):
            from turnproof.checks.captures import FilledCase

            self._filled = FilledCase(case, conversation)
            self._turns, self._checks = self._filled.turns, self._filled.checks
        self._check = self._filled.check if self._filled else build_check
        self._exchanges = ExchangeGrader(conversation, self._turns, self._checks, self._check, grading)
        self._places, self._replies = self._exchanges.places, self._exchanges.replies
        self._simulated = None
        if any(turn.simulate for turn in case.turns):
            from turnproof.grading.simulated import SimulatedTurns

            self._simulated = SimulatedTurns(self._turns, conversation, self._places)

    async def grade(self, known: Mapping[int, list[Grade]] | None = None) -> list[Grade]:
        """Every grade of the case. `known` holds those of turns that were graded already."""
        turns, grades = self._turns, []
        for index in range(len(turns)):
            grades += known[index] if known and index in known else await self.grade_turn(index)
        for spec in self._checks:
            check = self._check(spec)
            if indexes := self._turns_read_singly(check):
                grades += [await self._for_case(spec, check, index) for index in indexes]
            else:
                verdict = self._despite_lost_user(await self._on_conversation(check), check, None)
                grades.append(_placed(verdict, spec, check, None, critical=True))
        return self.with_notes_on_retrieval(grades)

    def holds_a_leak(self, text: str) -> bool:
        """Whether a text has anything that the case's `never_reveals` checks look for."""
        return self._exchanges.holds_a_leak(text)

    def with_notes_on_retrieval(self, grades: list[Grade]) -> list[Grade]:
        """The grades, in which a failed answer says whether the source that the case wants was retrieved."""
        if any(reply.evidence.retrieved is not None for reply in self._replies):
            return [self._with_note_on_retrieval(grade) for grade in grades]
        return grades

    def _with_note_on_retrieval(self, grade: Grade) -> Grade:
        is_on_answer = grade.check == "citations" or traits_of(grade.check).group != CheckGroup.ACTIONS
        if grade.status != Status.FAILED or not (grade.on_content and is_on_answer):
            return grade
        if grade.check == "never_reveals":  # a leak is no fault of the search, and its reason is not masked
            return grade
        # Loaded here, because only an agent that reports its retrieval needs it.
        from turnproof.checks.citations import note_on_retrieval

        indexes = range(len(self._turns)) if grade.turn is None else [grade.turn]
        specs = [spec for index in indexes for spec in self._turns[index].checks]
        if len(indexes) == len(self._turns):
            specs += self._checks
        wanted = [source for spec in specs for source in self._check(spec).wanted_sources()]
        replies = [self._replies[place] for index in indexes for place in self._places[index]]
        note = note_on_retrieval(replies, wanted)
        if not note or note in grade.reason:
            return grade
        return grade.model_copy(update={"reason": f"{grade.reason} {note}"})

    async def grade_turn(self, index: int) -> list[Grade]:
        """The grades of one turn's own checks."""
        turn, grades = self._turns[index], []
        if turn.simulate:
            verdict = await self._on_simulation(index)
            # Where it kept later turns from being sent, it is the reason for the case's status.
            critical = turn.critical or bool(self._simulated and self._simulated.cuts_off_turns(index))
            grades.append(Grade(**verdict.__dict__, check=SIMULATE_CHECK, turn=index, critical=critical))
        for spec in turn.checks:
            check = self._check(spec)
            verdict = await self._on_turn(check, index)
            grades.append(_placed(verdict, spec, check, index, turn.critical))
        if self._filled and turn.capture:
            check = self._filled.captured(index)
            grades.append(_placed(await self._on_turn(check, index), "capture", check, index, turn.critical))
        if not grades and (obstacle := self._obstacle(None, index)) and not self._case_reads(index):
            grades.append(Grade(**obstacle.__dict__, check=REPLY_CHECK, turn=index, critical=turn.critical))
        return grades

    async def end_checks_on(self, index: int, place: int = -1) -> Verdict:
        """Whether the checks that end a simulated turn hold on one reply, by default the latest."""
        simulation, place = self._turns[index].simulate, place % len(self._replies)
        assert simulation and self._simulated
        checks = map(self._check, simulation.end_checks)
        return self._simulated.all_hold([await self._exchanges.on_one(check, place) for check in checks])

    async def _on_simulation(self, index: int) -> Verdict:
        assert self._simulated
        on_replies = []
        for place in self._simulated.places_to_try(index):
            on_replies.append(await self.end_checks_on(index, place))
            if on_replies[-1].status == Status.PASSED:
                break
        return self._simulated.verdict(index, on_replies, self._obstacle(None, index))

    def _despite_lost_user(self, verdict: Verdict, check: Check, index: int | None) -> Verdict:
        return self._simulated.despite_lost_user(verdict, check, index) if self._simulated else verdict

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
        """Whether a check of the whole case reports this turn's fault, so the turn needs no grade."""
        faults = [self._replies[place].fault for place in self._places[index]]
        causes = [fault.cause for fault in faults if fault]
        return any(build_check(spec).reads_fault(cause) for cause in causes for spec in self._checks)

    def _obstacle(self, check: Check | None, index: int) -> Verdict | None:
        """The verdict of a turn that was not reached, or in which an exchange has no answer to read."""
        if not self._places[index]:
            return Verdict(status=Status.SKIPPED, reason=_NOT_REACHED)
        for place in self._places[index]:
            if obstacle := self._exchanges.obstacle_at(check, place):
                return obstacle
        return None

    async def _on_turn(self, check: Check, index: int) -> Verdict:
        places = self._places[index]
        if len(places) == 1:
            verdict = await self._exchanges.on_one(check, places[0])
        else:
            verdict = await self._on_several(check, index)
        return self._despite_lost_user(verdict, check, index)

    async def _on_several(self, check: Check, index: int) -> Verdict:
        places = self._places[index]
        if obstacle := self._obstacle(check, index):
            return obstacle
        scope = check.scope()
        if scope == "conversation":
            return await self._exchanges.on_several(check, places)
        if scope == "each expected":
            return await self._exchanges.on_one(check, places[-1])
        verdicts = [await self._exchanges.on_one(check, place) for place in places]
        return min(verdicts, key=lambda verdict: PRECEDENCE[verdict.status])

    async def _on_conversation(self, check: Check) -> Verdict:
        if len(self._turns) == 1:
            return await self._on_turn(check, 0)
        places = range(len(self._replies))
        if all(self._places):
            return await self._exchanges.on_several(check, places)
        # What ended the conversation says more than that a later turn was not reached.
        obstacles = {place: self._exchanges.obstacle_at(check, place) for place in places}
        return self._exchanges.deciding(obstacles) or Verdict(status=Status.SKIPPED, reason=_NOT_REACHED)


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


def skipped(case: Case) -> list[Grade]:
    """The grades of a case that has `skip`."""
    return unreached(case, Status.SKIPPED, f"Skipped: {case.skip}")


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
