"""Talking to an agent from a test, a turn at a time.

`Dialogue` is a blocking wrapper around the async `Chat` that the browser's chat page uses too. Some channels
deliver a message after the reply seemed whole. So every expectation that passed is remembered, and is graded
again on closing if more has arrived.
"""

from collections.abc import Coroutine
from contextlib import ExitStack
from typing import Any, Self

from turnproof.formats.reports.findings import Finding, as_text
from turnproof.library.blocking import LoopThread
from turnproof.library.results import Place, workspace_at
from turnproof.library.runs import AgentChoice, checks_from, named
from turnproof.model.conversation import CallError, Reply
from turnproof.model.grades import Status
from turnproof.model.testset import CheckSpec, Event, Turn
from turnproof.workspace.authoring.chat import Chat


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
    """One conversation with an agent, a turn at a time. It is not stored. Use it in a `with` block.

    Args:
        agent: A configured agent's name, a function or an `Agent`. Leave it out if only one is configured.
        profile: The name of the profile to test as.
        folder: Where to look for turnproof.yaml. By default, the current folder.

    Example:
        >>> with turnproof.Dialogue(lambda ask: "You get 25 days.") as dialogue:
        ...     dialogue.ask("How much leave do I get?").expect({"contains": "25 days"}).text
        'You get 25 days.'
    """

    def __init__(
        self, agent: AgentChoice = None, *, profile: str | None = None, folder: Place | None = None
    ) -> None:
        with ExitStack() as stack:
            self._workspace = stack.enter_context(workspace_at(folder))
            self._thread = stack.enter_context(LoopThread())
            self._chat = self._thread.call(Chat.open(self._workspace, named(agent), profile))
            stack.callback(lambda: self._thread.call(self._chat.close()))
            self._stack = stack.pop_all()
        self._turns = 0
        self._met: list[tuple[int, list[CheckSpec], str | None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        __tracebackhide__ = True
        if failure:
            self._met = []  # a second failure would bury the first
        self.close()

    def close(self) -> None:
        """Ends the conversation. Raises `AssertionError` if a late message breaks an expectation."""
        __tracebackhide__ = True
        met, self._met = self._met, []
        with self._stack:
            may_have_changed = bool(met) and self._thread.call(self._chat.look_again())
            if may_have_changed and (found := [each for checks in met for each in self.faults(*checks)]):
                raise AssertionError("After a last look for late messages:\n" + as_text(found))

    def greet(self, **variables: Any) -> Answer:
        """Sets variables, and asks for the agent's greeting."""
        return self._answer(self._chat.greet(variables))

    def ask(self, text: str) -> Answer:
        """Sends a message as the user."""
        return self.send(Turn(ask=text))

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
        """Raises `AssertionError` unless the checks pass on a turn, and remembers them for the last look."""
        __tracebackhide__ = True
        if found := self.faults(index, checks, expected):
            raise AssertionError("\n" + as_text(found))
        self._met.append((index, checks, expected))

    def faults(self, index: int, checks: list[CheckSpec], expected: str | None) -> list[Finding]:
        """The findings of those checks on a turn that do not pass."""
        result = self._thread.call(self._chat.grade(self._workspace, index, checks, expected))
        exchanges = result.exchanges
        return [Finding.of(grade, exchanges) for grade in result.grades if grade.status != Status.PASSED]
