"""Talking to an agent from a test, a turn at a time.

`Dialogue` is a blocking wrapper around the async `Chat` that the browser's chat page uses too. Some channels
deliver a message after the reply seemed whole. So every expectation that passed is remembered, and is graded
again on closing if more has arrived. The conversation and its grades are then stored as a run.
"""

from collections.abc import Coroutine, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from turnproof.formats.attached_files import FileFinder
from turnproof.formats.reports.findings import Finding, as_text
from turnproof.library.blocking import LoopThread
from turnproof.library.results import Place, Results, workspace_at
from turnproof.library.runs import AgentChoice, checks_from, named
from turnproof.model.base import now
from turnproof.model.conversation import CallError, Reply
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import REPLY_CHECK, Grade, Status
from turnproof.model.run import Result
from turnproof.model.testset import Case, CheckSpec, Event, Turn
from turnproof.model.text import shorten
from turnproof.workspace.authoring.chat import Chat
from turnproof.workspace.running.dialogues import EndedDialogue, store_dialogues


@dataclass(slots=True)
class _Expectation:
    """One call of `Answer.expect`, and its latest grades."""

    index: int
    checks: list[CheckSpec]
    expected: str | None
    graded: Result

    @property
    def faults(self) -> list[Finding]:
        """The findings of the checks that do not pass."""
        exchanges = self.graded.exchanges
        return [Finding.of(grade, exchanges) for grade in self.graded.grades if grade.status != Status.PASSED]


def ending_of(error: BaseException) -> tuple[Status, str]:
    """The verdict on a conversation whose program ended with an exception."""
    status = Status.FAILED if isinstance(error, AssertionError) else Status.ERROR
    return status, shorten(f"{type(error).__name__}: {error}".removesuffix(": "), 2000)


class Answer:
    """The agent's reply to one turn. Reading it waits until the reply is whole."""

    def __init__(self, dialogue: Dialogue, index: int) -> None:
        self._dialogue = dialogue
        self._index = index

    @property
    def reply(self) -> Reply:
        """Its messages, evidence and timing, and its fault if it has one."""
        return self._dialogue.whole_reply(self._index)

    @property
    def text(self) -> str:
        """What the user would read. An error is not an answer, so it raises `TurnproofError`."""
        reply = self.reply
        if reply.fault:
            raise CallError(reply.fault.cause, reply.fault.message)
        return reply.text

    def expect(self, *checks: CheckSpec, expected: str | None = None) -> Self:
        """Raises `AssertionError` unless each check passes. Returns this answer, so calls can be chained.

        Args:
            *checks: As in a test set: `"meaning"`, `{"contains": "25"}`. With none, the default applies.
            expected: The expected response, for the checks that compare with one.
        """
        __tracebackhide__ = True
        self._dialogue.require(self._index, checks_from(checks), expected)
        return self


class Dialogue:
    """One conversation with an agent, a turn at a time. Use it in a `with` block.

    When it ends, it is stored as a run of one case, and `results` gives that run.

    Args:
        agent: A configured agent's name, a function or an `Agent`. Leave it out if only one is configured.
        profile: The name of the profile to test as.
        folder: Where to look for turnproof.yaml. By default, the current folder.
        name: What its case and its run are called. By default, its first message.
        store: Whether to store it.
        evidence: For a function or an `Agent` that exports spans: `{"otlp": {"port": 4318}}`.

    Example:
        >>> with turnproof.Dialogue(lambda ask: "You get 25 days.") as dialogue:
        ...     dialogue.ask("How much leave do I get?").expect({"contains": "25 days"}).text
        'You get 25 days.'
    """

    def __init__(
        self,
        agent: AgentChoice = None,
        *,
        profile: str | None = None,
        folder: Place | None = None,
        name: str | None = None,
        store: bool = True,
        evidence: Mapping[str, Any] | None = None,
    ) -> None:
        with ExitStack() as stack:
            self._workspace = stack.enter_context(workspace_at(folder))
            self._thread = stack.enter_context(LoopThread())
            self._chat = self._thread.call(Chat.open(self._workspace, named(agent, evidence), profile))
            stack.callback(lambda: self._thread.call(self._chat.close()))
            self._stack = stack.pop_all()
        self._turns = 0
        self._expectations: list[_Expectation] = []
        self._name, self._profile, self._stores, self._started_at = name, profile, store, now()
        self._is_open = True
        self.results: Results | None = None
        """Its stored run, once it has ended."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, failure: BaseException | None, _traceback: object) -> None:
        __tracebackhide__ = True
        self._end(failure)

    def close(self) -> None:
        """Ends the conversation. Raises `AssertionError` if a late message breaks an expectation."""
        __tracebackhide__ = True
        self._end(None)

    def _end(self, failure: BaseException | None) -> None:
        __tracebackhide__ = True
        if not self._is_open:
            return
        self._is_open = False
        with self._stack:
            late_faults = [] if failure else self._look_again()  # a second failure would bury the first
            self._thread.call(self._chat.close())
            if self._stores and (ended := self.as_ended(*(ending_of(failure) if failure else (None, "")))):
                run = store_dialogues(self._workspace, ended.result.case.label, [ended])
                self.results = Results.of(self._workspace, run)
        if late_faults:
            raise AssertionError("After a last look for late messages:\n" + as_text(late_faults))

    def _look_again(self) -> list[Finding]:
        met = [each for each in self._expectations if not each.faults]
        may_have_changed = bool(met) and self._thread.call(self._chat.look_again())
        if not may_have_changed:
            return []
        for each in met:
            each.graded = self._grade(each.index, each.checks, each.expected)
        return [fault for each in met for fault in each.faults]

    def as_ended(self, ending: Status | None, reason: str) -> EndedDialogue | None:
        """The closed conversation, with the verdict of the program's own code. None if nothing was said."""
        said = self._chat.turns()
        turns = [each.turn.model_copy(update={"checks": []}) for each in said if not each.under_way]
        if not turns:
            return None
        grades: list[Grade] = []
        for index, turn in enumerate(turns):
            expectations = [each for each in self._expectations if each.index == index]
            for each in expectations:
                as_graded = each.graded.case.turns[index]
                turn.checks += as_graded.checks
                turn.expected, turn.critical = as_graded.expected or turn.expected, True
                grades += each.graded.grades
            if (fault := said[index].reply.fault) and not expectations:
                error = {"status": Status.ERROR, "reason": fault.message, "advice": fault.advice}
                grades.append(Grade(**error, check=REPLY_CHECK, turn=index, critical=turn.critical))
        ended = EndedDialogue(
            folder=self._workspace.folder,
            agent=self._chat.agent,
            agent_settings=self._chat.agent_settings,
            profile=self._profile,
            started_at=self._started_at,
            result=self._chat.as_result(Case(name=self._name, turns=turns), grades),
        )
        if ending:
            ended.add_ending(ending, self._chat.secrets.scrub(reason))
        elif not self._expectations:
            ended.add_ending(Status.UNKNOWN, "Nothing was expected of this conversation.")
        return ended

    def greet(self, **variables: Any) -> Answer:
        """Sets variables, and asks for the agent's greeting."""
        return self._answer(self._chat.greet(variables))

    def ask(self, text: str | None = None, *, attach: Any = None) -> Answer:
        """Sends a message as the user. `attach` is a path, a mapping with `name` and `data`, or a list."""
        return self.send(Turn(ask=text, attach=attach))

    def press(self, title: str, **inputs: Any) -> Answer:
        """Presses a button or suggested action, with the values of its card's inputs."""
        self._thread.call(self._chat.settle())
        return self.send(Turn(press=title, submit=inputs or None))

    def press_one(self, title: str, which: str | int, /, **inputs: Any) -> Answer:
        """Presses one of several buttons of a title: by a text that is shown with it, or its place from 1.

        For example, `dialogue.press_one("Approve", "Chair for Bob")`.
        """
        self._thread.call(self._chat.settle())
        return self.send(Turn(press=title, which=str(which), submit=inputs or None))

    def submit(self, data: dict[str, Any]) -> Answer:
        """Submits a card's data."""
        return self.send(Turn(submit=data))

    def event(self, name: str, value: Any = None) -> Answer:
        """Sends an event."""
        return self.send(Turn(event=Event(name=name, value=value)))

    def send(self, turn: Turn) -> Answer:
        """Sends any `Turn`. The turn's own checks are not graded: use `Answer.expect`."""
        if turn.attach:
            try:
                turn = turn.model_copy(update={"attach": FileFinder(Path()).find(turn.attach)})
            except ValueError as error:
                raise TurnproofError(f"Nothing was sent: {error}.") from None
        return self._answer(self._chat.send(turn))

    def _answer(self, sending: Coroutine[Any, Any, object]) -> Answer:
        self._thread.call(sending)
        self._turns += 1
        return Answer(self, self._turns - 1)

    def whole_reply(self, index: int) -> Reply:
        """Waits until no more can come, and returns the reply to a turn."""

        async def read() -> Reply:
            await self._chat.settle()
            return self._chat.turns(index)[0].reply

        return self._thread.call(read())

    def require(self, index: int, checks: list[CheckSpec], expected: str | None) -> None:
        """Raises `AssertionError` unless the checks pass on a turn, and remembers them."""
        __tracebackhide__ = True
        expectation = _Expectation(index, checks, expected, self._grade(index, checks, expected))
        self._expectations.append(expectation)
        if found := expectation.faults:
            raise AssertionError("\n" + as_text(found))

    def _grade(self, index: int, checks: list[CheckSpec], expected: str | None) -> Result:
        return self._thread.call(self._chat.grade(self._workspace, index, checks, expected))
