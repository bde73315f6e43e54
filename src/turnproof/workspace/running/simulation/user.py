"""The user of a case that has simulated turns. Its other turns are sent as written."""

from collections.abc import Awaitable, Callable

from turnproof.checks.base import Grading
from turnproof.grading.grader import Grader
from turnproof.judges.errors import JudgeError, NoJudge
from turnproof.judges.settings import HOLDS_A_LEAK
from turnproof.model.conversation import Conversation
from turnproof.model.grades import Status
from turnproof.model.simulation import Simulation, SimulationStop, StopCause
from turnproof.model.testset import Case, Turn
from turnproof.turns.users import CannotGoOn, ScriptedUser, with_captured
from turnproof.workspace.running.simulation.answering import Answerer, UserMove, lost


class SimulatedUser:
    """A `User` who reacts to the agent. Why it stopped is recorded in the conversation."""

    def __init__(self, case: Case, grading: Grading, hear_out: Callable[[], Awaitable[None]]) -> None:
        """`hear_out` returns once the last reply is known to be whole."""
        self._case, self._grading, self._hear_out = case, grading, hear_out
        self._scripted, self._script = ScriptedUser(case), case.script()
        self._answerers: dict[int, Answerer] = {}

    async def next_action(self, index: int, so_far: Conversation) -> Turn | None:
        """What to send next. Raises `CannotGoOn` if the user is lost: later turns would fail unfairly."""
        turn = self._script[index]
        if turn.simulate is None:
            return await self._scripted.next_action(index, so_far)
        if self._case.captured_names:
            turn = with_captured(self._case, index, turn, so_far)
        assert turn.simulate is not None
        if index not in self._answerers:
            self._answerers[index] = Answerer(turn.simulate, self._grading.judges)
        sent = sum(each.turn == index for each in so_far.sent)
        # The question may be in a later message of the reply, or the end in the one after a question.
        if so_far.replies:
            await self._hear_out()
        try:
            with HOLDS_A_LEAK.set(Grader(self._case, so_far, self._grading).holds_a_leak):
                step = await self._step(index, turn.simulate, so_far, sent)
        except NoJudge as error:
            step = SimulationStop(cause=StopCause.NO_JUDGE, detail=str(error))
        except JudgeError as error:
            step = SimulationStop(cause=StopCause.JUDGE_FAILED, detail=str(error))
        if isinstance(step, SimulationStop):
            step.asked_again = self._answerers[index].repeats.found
            so_far.stops[index] = step
            if step.is_ours:
                raise CannotGoOn
            return None
        self._answerers[index].note_sent(step)
        action = turn.with_action(step.action)
        return action.model_copy(update={"greet": False, "variables": {}}) if sent else action

    async def _step(
        self, index: int, simulation: Simulation, so_far: Conversation, sent: int
    ) -> UserMove | SimulationStop:
        answerer = self._answerers[index]
        if simulation.needs_judge and not self._grading.judges.has_judge:
            return SimulationStop(cause=StopCause.NO_JUDGE)
        if not so_far.replies:
            return await answerer.opening()
        reply = so_far.replies[-1]
        if reply.fault:
            return lost("The reply before it failed.")
        status = Status.FAILED
        # The reply to a written turn may be the end already. That of another simulated turn is its own end.
        if sent or (self._script[index - 1].simulate is None and not answerer.is_asked_for_a_fact(reply)):
            status = (await Grader(self._case, so_far, self._grading).end_checks_on(index)).status
        if status == Status.PASSED:
            return SimulationStop(cause=StopCause.REACHED)
        if status == Status.ERROR:
            return lost("Its end checks could not be graded.")
        if sent >= simulation.max_turns:
            return answerer.out_of_turns()
        exchanges = [
            (each.turn.said, each.reply.reading.shown)
            for each in so_far.exchanges(self._script)
            if each.reply
        ]
        # While it is open whether the agent has acted, asking again could make it act twice.
        return await answerer.answer(reply, exchanges, may_insist=status == Status.FAILED)
