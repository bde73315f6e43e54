"""Applying one check to some exchanges of a conversation, whatever turns they belong to.

A check is given only replies that it can read. A reply that failed, was cut off or may have more to come is
allowed for here, by the rules in `completeness.py`.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence

from turnproof.checks.base import Check, Gap, Grading, Subject, Undecidable
from turnproof.checks.registry import build_check
from turnproof.grading.completeness import (
    despite_lost_turn,
    despite_unplaced,
    ends_at_expected_call,
    is_whole_answer,
    may_fail_for,
    obstacle_in,
    on_whole_turn,
    unfinished_ending,
)
from turnproof.judges.settings import HOLDS_A_LEAK
from turnproof.model.conversation import ENDED_AT_TOOL_CALL, Conversation, Reply
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Status, Verdict
from turnproof.model.testset import CheckSpec, Turn, check_name


class ExchangeGrader:
    """The answered exchanges of one conversation, and the verdict of a check on any of them."""

    def __init__(
        self,
        conversation: Conversation,
        turns: list[Turn],
        checks: list[CheckSpec],
        build: Callable[[CheckSpec], Check],
        grading: Grading,
    ) -> None:
        """`checks` are those of the whole case. `build` makes any check of the case from its spelling."""
        self._turns, self._checks, self._check = turns, checks, build
        self._exchanges: list[tuple[Turn, Reply]] = []
        """What was sent and what came back. A *place* is an index into this list."""
        self.replies: list[Reply] = []
        """The reply at each place."""
        self._indexes: list[int] = []
        """The turn that each exchange belongs to."""
        self.places: list[list[int]] = [[] for _ in turns]
        """The exchanges of each turn: none if it was not reached."""
        for exchange in conversation.exchanges(turns):
            if exchange.reply is not None:
                self.places[exchange.index].append(len(self._exchanges))
                self.replies.append(exchange.reply)
                self._indexes.append(exchange.index)
                self._exchanges.append((exchange.turn, exchange.reply))
        self._grading = grading
        self._subjects: dict[int, Subject] = {}
        self._whole: dict[int, bool] = {}
        self._has_unplaced = any(reply.unplaced for reply in conversation.replies)

    def holds_a_leak(self, text: str) -> bool:
        """Whether a text has anything that the case's `never_reveals` checks look for."""
        specs = [*self._checks, *(spec for turn in self._turns for spec in turn.checks)]
        checks = [self._check(spec) for spec in specs if check_name(spec) == "never_reveals"]
        if not checks:
            return False
        from turnproof.checks.leaks import NeverReveals, reading_of

        # One whose secret is yet to be captured could be looking for anything.
        return any(
            not isinstance(check, NeverReveals) or any(check.found_in(reading_of(text))) for check in checks
        )

    async def on_one(self, check: Check, place: int) -> Verdict:
        """The verdict on one exchange."""
        subject = self._subject(place)
        if self._is_whole(place) and not self._has_unplaced:
            return await self._verdict(check, subject)
        if obstacle := self.obstacle_at(check, place):
            if not may_fail_for(obstacle, check):
                return obstacle
            verdict = await self._verdict(check, subject)
            return verdict if verdict.status == Status.FAILED else obstacle
        verdict = await self._verdict_with_unplaced(check, subject, place)
        return on_whole_turn(verdict, check, subject)

    async def on_several(self, check: Check, places: Sequence[int]) -> Verdict:
        """The verdict on several exchanges, read together."""
        obstacles = {place: self.obstacle_at(check, place) for place in places}
        if deciding := self.deciding(obstacles):
            return deciding
        answered = [self._exchanges[place] for place in places if obstacles[place] is None]
        turns, replies = [turn for turn, _ in answered], [reply for _, reply in answered]
        subject = Subject(turns, replies, self._grading, self._exchanges[: places[0]])
        verdict = await self._verdict_with_unplaced(check, subject, places[0])
        for place, obstacle in obstacles.items():
            if obstacle is None:
                verdict = on_whole_turn(verdict, check, self._subject(place))
            elif obstacle.status == Status.ERROR:
                verdict = despite_lost_turn(verdict, check, self._indexes[place] + 1, obstacle)
        return verdict

    def obstacle_at(self, check: Check | None, place: int) -> Verdict | None:
        """The verdict on an exchange that has no answer for the check to read."""
        if self._is_whole(place):
            return None
        subject = self._subject(place)
        if check and check.reads_gap(Gap.EXPECTED_CALL):
            others = map(build_check, (*subject.turns[0].checks, *self._checks))
            if ends_at_expected_call(subject, others):
                return None
        return obstacle_in(subject, check)

    def deciding(self, obstacles: Mapping[int, Verdict | None]) -> Verdict | None:
        """The first obstacle that keeps these exchanges from being judged together, if there is one."""
        none_answered = all(obstacles.values())
        for place, obstacle in obstacles.items():
            if obstacle and (none_answered or self._must_answer(place)):
                return obstacle
        return None

    async def _verdict(self, check: Check, subject: Subject) -> Verdict:
        with HOLDS_A_LEAK.set(self.holds_a_leak):
            return await _verdict_of(check, subject)

    async def _verdict_with_unplaced(self, check: Check, subject: Subject, first: int) -> Verdict:
        """A check that forbids something must also pass with the messages that may belong to its turns."""
        verdict = await self._verdict(check, subject)
        unplaced = [message for _, reply in self._exchanges[first:] for message in reply.unplaced]
        if not unplaced or verdict.status != Status.PASSED or check.looks_for() == "presence":
            return verdict
        already_read = subject.messages
        unread = [message for message in unplaced if message not in already_read]
        *earlier, last = subject.replies
        longer = last.model_copy(update={"messages": [*last.messages, *unread]})
        wider = Subject(subject.turns, [*earlier, longer], self._grading, subject.earlier)
        return despite_unplaced(verdict, await self._verdict(check, wider))

    def _subject(self, place: int) -> Subject:
        if place not in self._subjects:
            turn, reply = self._exchanges[place]
            self._subjects[place] = Subject([turn], [reply], self._grading, self._exchanges[:place])
        return self._subjects[place]

    def _is_whole(self, place: int) -> bool:
        if place not in self._whole:
            self._whole[place] = is_whole_answer(self._subject(place))
        return self._whole[place]

    def _must_answer(self, place: int) -> bool:
        """Whether the conversation cannot be judged without this exchange's answer."""
        subject = self._subject(place)
        return subject.turns[0].critical and unfinished_ending(subject) != ENDED_AT_TOOL_CALL


async def _verdict_of(check: Check, subject: Subject) -> Verdict:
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
