"""Running one case: sending what its user does, with retries where they are safe, and grading the replies.

A run has `concurrency` slots. A case needs one only while it sends and awaits a reply, and gives it up while
it waits out a quota or listens for late messages. A message that may have been delivered is never sent again.
The exception is a conversation that the platform throttled: it starts over, if that cannot repeat an effect.
"""

import asyncio
import random
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from turnproof.agents.base import Agent, Opener, SendGate, Session
from turnproof.agents.buttons import pressed
from turnproof.checks.base import Grading
from turnproof.checks.registry import build_check
from turnproof.grading.grader import STOPPED, Grader, ends_conversation, unreached
from turnproof.model.conversation import CallError, Cause, Conversation, Fault, Reply
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Result
from turnproof.model.testset import Case, Turn
from turnproof.store.files import StoredFiles
from turnproof.turns.users import CannotGoOn, ScriptedUser, User
from turnproof.workspace.running.circuit_breaker import CircuitBreaker, turned_away
from turnproof.workspace.running.pacing import Pacer
from turnproof.workspace.running.recorder import Recorder

_BACK_OFF = {Cause.UNREACHABLE: (0.25, 0.5, 1, 2), Cause.THROTTLED: (0.5, 1, 2, 4, 8, 16)}
_LONGEST_RETRYING = 300
_NO_REPLY_YET = "The run ended while this turn was under way. The agent may have received it."
_NOT_FINISHED = (
    "Not graded: the run ended during this conversation. Resuming the run sends its messages again."
)


class Stopped(BaseException):
    """The run is stopping, so nothing more is sent. Like a cancellation, it passes through agents' code."""


@dataclass(frozen=True, slots=True)
class AgentConnection:
    """What all conversations with one agent share."""

    agent: Agent
    open: Opener
    pacer: Pacer
    files: StoredFiles
    open_as: Mapping[str, Opener] = field(default_factory=dict)
    """For each profile that a case has as its own."""
    awaits_spans: bool = False
    """Whether each turn waits for its spans, so that many more conversations are open than speak."""

    def open_for(self, case: Case, gate: SendGate) -> Session:
        """A new conversation, as the case's own profile if it has one."""
        return (self.open_as[case.profile] if case.profile else self.open)(gate)

    async def with_contents(self, turn: Turn) -> Turn:
        """The turn as a session is given it, in which each attached file has its content."""
        attached = await asyncio.to_thread(self.files.loaded, turn.attach or ())
        return turn.model_copy(update={"attach": attached})


@dataclass(slots=True)
class RunState:
    """What the conversations of one slice share."""

    connection: AgentConnection
    grading: Grading
    recorder: Recorder
    slots: asyncio.Semaphore
    breaker: CircuitBreaker
    stopping: asyncio.Event
    abort: Callable[[str], None]


class CaseRunner:
    """Runs one case. The caller has acquired a slot for it. It is also its session's `SendGate`."""

    def __init__(self, state: RunState, position: int, case: Case) -> None:
        self._state, self._position, self._case = state, position, case
        self._has_slot = True
        self._sent = 0
        self._sent_at = 0.0
        self._current = 0, case.turns[0]
        """The index of the turn under way, and what the user does in it."""
        self._awaits_reply = False
        self._throttle_noted: float | None = None
        self.session: Session | None = None
        self._conversation = Conversation()
        self._known: dict[int, list[Grade]] = {}

    @property
    def _replies(self) -> list[Reply]:
        return self._conversation.replies

    @property
    def messages_left(self) -> int:
        """How many messages of its script it has yet to send."""
        return max(messages_of(self._case) - self._sent, 0)

    async def pace(self) -> None:
        """Waits for the right to send a message."""
        pacer = self._state.connection.pacer
        while (sent_at := await pacer.wait(first=not self._replies)) is None:
            self.release()
            await pacer.recovery()
            await self._take_slot()
        self._sent, self._sent_at = self._sent + 1, sent_at
        await self._state.recorder.clear_to_send(self._position)
        if self._state.stopping.is_set():
            raise Stopped

    async def _take_slot(self) -> None:
        if not self._has_slot:
            await self._state.slots.acquire()
            self._has_slot = True

    def release(self) -> None:
        """Gives the slot back."""
        if self._has_slot:
            self._has_slot = False
            self._state.slots.release()

    async def run(self) -> Result:
        """Has the conversation, and grades it."""
        try:
            while not await self._converse():
                self._conversation, self._known, self._sent = Conversation(), {}, 0
        except Stopped:
            return self.cut_short()
        # Replies come in bursts. Grading them one after another, apart from reading them, is quicker.
        await asyncio.sleep(0)
        fatal = self._fault(Cause.FATAL)
        if fatal:
            self._state.abort(fatal.explanation)
        refused = len(self._replies) == 1 and turned_away(self._unexpected(self._replies[0].fault, 0))
        unfinished = fatal is not None or refused
        return self._result(await self._grader().grade(self._known), unfinished=unfinished)

    def cut_short(self) -> Result:
        """What was said before the run ended. It is not graded, because a reply may not be whole."""
        if self._awaits_reply:
            self._awaits_reply = False
            no_reply = Reply(fault=Fault(cause=Cause.INTERRUPTED, message=_NO_REPLY_YET))
            self._conversation.add(*self._current, no_reply)
        reason = _NOT_FINISHED if self._replies else STOPPED
        return self._result(unreached(self._case, Status.SKIPPED, reason), unfinished=True)

    def _result(self, grades: list[Grade], *, unfinished: bool) -> Result:
        self._conversation.id = self.session.id if self.session else None
        return Result(
            position=self._position,
            case=self._case,
            conversation=self._conversation,
            grades=grades,
            unfinished=unfinished,
        )

    def _grader(self) -> Grader:
        return Grader(self._case, self._conversation, self._state.grading)

    async def _converse(self) -> bool:
        """Has the conversation once. False if it was throttled and must start over."""
        session = self.session = self._state.connection.open_for(self._case, self)
        user, last = self._new_user(session), len(self._case.turns) - 1
        try:
            for index in range(last + 1):
                try:
                    await self._take_turn(session, user, index)
                except CannotGoOn:
                    break
                if index == last or self._must_restart() or await self._ends_here(session, index):
                    break
            await self._settle(session)
            if not self._fault(Cause.QUOTA):
                return True
            self.release()
            await self._note_throttled()  # it may have come only while the session settled
            singled_out = self._state.connection.pacer.overtakings.is_singled_out(self._position)
            return singled_out or not self._must_restart()
        finally:
            self.release()
            with suppress(Exception):
                await session.close()

    def _new_user(self, session: Session) -> User:
        if not any(turn.simulate for turn in self._case.turns):
            return ScriptedUser(self._case)
        from turnproof.workspace.running.simulation.user import SimulatedUser

        return SimulatedUser(self._case, self._state.grading, lambda: self._settle(session))

    async def _take_turn(self, session: Session, user: User, index: int) -> None:
        """Sends what the user does in one turn of the case, until they are done or a reply fails."""
        while turn := await user.next_action(index, self._conversation):
            reply = await self._exchange(session, index, turn)
            self._conversation.add(index, turn, reply)
            if reply.fault:
                return
        if self._case.turns[index].capture:
            await self._capture(session, index)

    async def _capture(self, session: Session, index: int) -> None:
        from turnproof.checks.captures import capture

        if not await capture(self._case, index, self._conversation) and not session.settled:
            await self._settle(session)  # the value may be in a message that is still on its way
            await capture(self._case, index, self._conversation)

    async def _ends_here(self, session: Session, index: int) -> bool:
        """Whether this turn went so wrong that the later ones are not sent."""
        sent = self._conversation.sent
        fault = self._replies[-1].fault if sent and sent[-1].turn == index else None
        if fault and (fault.cause == Cause.FATAL or self._case.turns[index].critical):
            return True
        if not self._case.turns[index].critical:
            return False
        whole, grades = session.settled, await self._grader().grade_turn(index)
        if ends_conversation(grades) and not whole:
            await self._settle(session)  # what the checks missed may still be on its way
            whole, grades = True, await self._grader().grade_turn(index)
        if whole and not session.hears_late:
            self._known[index] = grades
        return ends_conversation(grades)

    async def _settle(self, session: Session) -> None:
        if session.settled:
            return
        self.release()
        try:
            await session.settle()
        except Exception as error:
            self._replies[-1].fault = self._replies[-1].fault or fault_of(error)

    def _fault(self, cause: Cause) -> Fault | None:
        for reply in self._replies:
            if reply.fault and reply.fault.cause == cause:
                return reply.fault
        return None

    def _unexpected(self, fault: Fault | None, index: int) -> Fault | None:
        """A turn's fault, unless it is the refusal that the case tests for."""
        if fault is None or fault.cause != Cause.NO_ACCESS:
            return fault
        checks = map(build_check, (*self._case.turns[index].checks, *self._case.checks))
        return None if any(check.reads_fault(fault.cause) for check in checks) else fault

    def _must_restart(self) -> bool:
        """Whether a turn was throttled, and nothing that may have acted would be said twice."""
        if not self._fault(Cause.QUOTA):
            return False
        tools = self._replies[0].evidence.tools or []
        harmless = len(self._replies) == 1 and all(tool.outcome == "planned" for tool in tools)
        return harmless or self._state.connection.agent.safe_to_repeat

    async def _note_throttled(self) -> None:
        if self._throttle_noted == self._sent_at:
            return
        self._throttle_noted = self._sent_at
        self._state.connection.pacer.overtakings.throttled(self._position, self._sent_at)
        try:
            await self._state.connection.pacer.note_throttled(self._sent_at)
        except CallError as error:
            self._state.abort(error.fault.explanation)

    async def _exchange(self, session: Session, index: int, turn: Turn) -> Reply:
        to_send = turn
        if turn.press is not None and not turn.greet:
            try:
                to_send = await self._resolve_press(session, turn)
            except CallError as error:
                earlier = next((reply.fault for reply in self._replies if reply.fault), None)
                # The button may have been in a reply that never came, which is not the agent's failure.
                return Reply(fault=earlier or error.fault)
        await self._take_slot()
        if turn.attach:
            try:
                to_send = await self._state.connection.with_contents(turn)
            except TurnproofError as error:
                return Reply(fault=Fault(cause=Cause.FATAL, message=str(error)))
        self._current = index, turn
        reply = await self._send_with_retries(session, to_send)
        self._state.breaker.note(self._unexpected(reply.fault, index))
        if reply.fault and reply.fault.cause == Cause.QUOTA:
            await self._note_throttled()
        elif not turned_away(reply.fault):
            self._state.connection.pacer.note_accepted(self._sent_at)
        return reply

    async def _resolve_press(self, session: Session, turn: Turn) -> Turn:
        with suppress(CallError):
            return pressed(turn, self._replies)
        await self._settle(session)
        return pressed(turn, self._replies)

    async def _send(self, session: Session, turn: Turn) -> Reply:
        """Sends a turn. If the run ends meanwhile, `_awaits_reply` stays set for `cut_short` to record."""
        self._awaits_reply = True
        try:
            reply = await session.send(turn)
        except (Exception, asyncio.CancelledError) as error:
            self._awaits_reply = _cancels_us(error)
            raise
        self._awaits_reply = False
        return self._state.connection.agent.priced(reply)

    async def _send_with_retries(self, session: Session, turn: Turn) -> Reply:
        pacer, attempt, waited = self._state.connection.pacer, 0, 0.0
        while True:
            await self.pace()
            accepted = pacer.accepted
            try:
                return await self._send(session, turn)
            except CallError as error:
                delays = _BACK_OFF.get(error.fault.cause, ())
                if attempt >= len(delays):
                    return Reply(fault=error.fault, raw=error.raw)
                delay = max(error.retry_after or 0, delays[attempt] * random.uniform(0.8, 1))
                if waited + delay > _LONGEST_RETRYING:
                    return Reply(fault=error.fault, raw=error.raw)
                busy = error.fault.cause == Cause.THROTTLED
            except (Exception, asyncio.CancelledError) as error:
                if _cancels_us(error):
                    raise
                return Reply(fault=fault_of(error))
            await asyncio.sleep(delay)
            waited += delay
            # While the agent takes other cases' messages it is only busy, and our turn will come.
            attempt = min(attempt + 1, 2) if busy and pacer.accepted > accepted else attempt + 1


def messages_of(case: Case) -> int:
    """How many messages a case sends, greetings included. A simulated turn counts as its limit."""
    return sum((turn.simulate.max_turns if turn.simulate else 1) + turn.greet for turn in case.script())


def _cancels_us(error: BaseException) -> bool:
    """An agent's code that awaits a cancelled task raises a cancellation too, which is not ours."""
    task = asyncio.current_task()
    return isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling() > 0


def fault_of(error: BaseException) -> Fault:
    """Any failure of a session, as a fault."""
    if isinstance(error, CallError):
        return error.fault
    return Fault(cause=Cause.CHANNEL, message=f"Talking to the agent failed: {type(error).__name__}: {error}")
