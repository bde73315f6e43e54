"""A live chat with an agent. Nothing of it is stored, but for the files that are sent."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from turnproof.agents.botframework.settings import BotSettings
from turnproof.agents.buttons import find_button, pressed
from turnproof.checks.base import Grading
from turnproof.checks.registry import effective_checks
from turnproof.formats.attached_files import FileFinder
from turnproof.formats.chat_recording import write_recording
from turnproof.grading.grader import Grader
from turnproof.model.base import MAX_TURNS
from turnproof.model.conversation import CallError, Cause, Conversation, Reply
from turnproof.model.errors import Conflict, TurnproofError
from turnproof.model.grades import Grade
from turnproof.model.run import Result
from turnproof.model.testset import Case, CheckSpec, Event, TestSet, Turn
from turnproof.net.http import Http
from turnproof.turns.actions import Feature, features_needed
from turnproof.workspace.authoring import chat_cases
from turnproof.workspace.connections import NamedAgent
from turnproof.workspace.running.case_runner import AgentConnection, fault_of
from turnproof.workspace.running.planning import agent_for, shared_rubrics
from turnproof.workspace.running.redaction import redacted_for_display
from turnproof.workspace.running.run_context import (
    connect_agent,
    file_text_reader,
    judges_for,
    prepare_checks,
    with_its_spans,
)
from turnproof.workspace.team.hosts import http_for
from turnproof.workspace.workspace import Workspace

_NOT_DELIVERED = (Cause.UNREACHABLE, Cause.THROTTLED, Cause.NO_BUTTON)


@dataclass(frozen=True, slots=True)
class ChatTurn:
    """A turn and its reply so far, without secrets."""

    turn: Turn
    reply: Reply
    under_way: bool = False

    @property
    def offered_checks(self) -> list[CheckSpec]:
        """Checks that would hold the agent to this reply."""
        return chat_cases.offered_checks(self.reply)


class Chat:
    """One conversation, which goes on listening between turns. It is its session's `SendGate`."""

    def __init__(self, named: NamedAgent, line: AgentConnection, http: Http) -> None:
        self.agent = named.name
        self.agent_settings = named.public
        self.secrets = named.secrets
        self.features = named.agent.features()
        self.ended: str | None = None
        """Why nothing more can be said, once it is closed."""
        self._named, self._line, self._http = named, line, http
        self._session = line.open(self)
        self._turns: list[Turn] = []
        self._sent: list[Turn] = []
        """The turns, with each press as what it sent."""
        self._replies: list[Reply] = []
        self._under_way: Turn | None = None
        self._sending: asyncio.Task[Reply] | None = None
        self._listening: asyncio.Task[None] | None = None

    @classmethod
    async def open(
        cls, workspace: Workspace, agent: str | NamedAgent | None = None, profile: str | None = None
    ) -> Self:
        """Connects, and says nothing yet. The caller closes it."""
        named = await asyncio.to_thread(agent_for, workspace, agent)
        http = await http_for(workspace, named.name)
        try:
            connection = await connect_agent(workspace, named, profile, http)
            return cls(named, await with_its_spans(workspace, named, connection, http), http)
        except BaseException:
            await http.__aexit__()
            raise

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self, reason: str = "This chat has ended. Start a new one.") -> None:
        """Ends the conversation. What was said can still be read and saved."""
        if self.ended:
            return
        self.ended = reason
        await _ended(self._sending)
        await _ended(self._listening)
        with suppress(Exception):
            await self._session.close()
        await self._http.__aexit__()

    async def pace(self) -> None:
        """Waits for the agent's rate, which a chat shares with runs."""
        await self._line.pacer.wait()

    def release(self) -> None:
        """A chat holds no slot."""

    async def greet(self, variables: dict[str, Any] | None = None) -> ChatTurn:
        """Asks for the agent's greeting, which may be none."""
        self._require("greet")
        return await self.send(
            Turn(event=Event(name=chat_cases.GREETING), variables=variables or {}, critical=False)
        )

    async def send(self, turn: Turn) -> ChatTurn:
        """Says, presses or submits. It raises, and the chat stays as it was, if nothing was delivered."""
        if self.ended:
            raise Conflict(self.ended)
        if turn.simulate:
            raise TurnproofError("A chat has no simulated user. Put `simulate` in a case, and run that.")
        for feature in features_needed(turn):
            self._require(feature)
        if turn.attach:
            turn = await self._with_files_stored(turn)
        if self._under_way:
            raise Conflict("The agent is still answering. Wait for its reply.")
        if len(self._turns) >= MAX_TURNS:
            raise TurnproofError(f"A chat holds at most {MAX_TURNS} turns. Save it, and start another.")
        self._session.so_far()
        sent = turn if turn.press is None else pressed(turn, self._replies)
        if turn.which is not None and turn.which.isdecimal():
            # A case that is saved from the chat should find its button in whatever order they are listed.
            turn = turn.model_copy(update={"which": find_button(turn, self._replies)[1] or turn.which})
        self._under_way = turn
        self._sending = asyncio.create_task(self._take(turn, sent))
        # A caller who gives up, as a closed page does, must not lose a turn that the agent has had.
        return ChatTurn(turn, self._named.secrets.scrub(await asyncio.shield(self._sending)))

    @property
    def listening(self) -> bool:
        """Whether more of a reply may still come."""
        return self._under_way is not None or not (self._listening is None or self._listening.done())

    async def settle(self) -> None:
        """Waits until the replies are whole, as a run would before it grades them."""
        while tasks := [task for task in (self._sending, self._listening) if task and not task.done()]:
            await asyncio.wait(tasks)

    async def look_again(self) -> bool:
        """Takes a last look for late messages, as a run does. False if the channel can bring none."""
        if not self._session.hears_late:
            return False
        await self.settle()
        await self._session.look_again(time.monotonic())
        await self._session.settle()
        return True

    def turns(self, first: int = 0) -> list[ChatTurn]:
        """The turns from an index on, with any late messages, and the one under way."""
        heard, scrub = self._session.so_far(), self._named.secrets.scrub
        turns = [ChatTurn(turn, reply) for turn, reply in zip(self._turns, self._replies, strict=True)]
        if self._under_way:
            begun = heard and not any(reply is heard[-1] for reply in self._replies)
            turns.append(ChatTurn(self._under_way, heard[-1] if begun else Reply(), under_way=True))
        # The traffic is most of a reply's size, and only a recording needs it.
        return [
            ChatTurn(each.turn, scrub(each.reply.model_copy(update={"raw": []})), each.under_way)
            for each in turns[first:]
        ]

    async def grade(
        self, workspace: Workspace, index: int, checks: list[CheckSpec], expected: str | None
    ) -> Result:
        """Grades one turn, once its reply is whole, by these checks or else the default one."""
        await self.settle()
        turn = self._turns[index].model_copy(update={"expected": expected, "checks": [], "critical": True})
        turn.checks = checks or effective_checks(Case(turns=[turn]), TestSet(name="Chat"))
        case, secrets = Case(turns=[*self._turns[:index], turn]), self._named.secrets
        async with await asyncio.to_thread(judges_for, workspace, secrets) as judges:
            rubrics = await asyncio.to_thread(shared_rubrics, workspace)
            grading = Grading(judges, rubrics, text_of_file=file_text_reader(workspace))
            await prepare_checks(TestSet(name="Chat", cases=[Case(turns=[turn])]), grading)
            grades = await Grader(case, Conversation(replies=self._replies), grading).grade_turn(index)
        conversation = Conversation(replies=self._replies[: index + 1])
        result = Result(position=0, case=case, conversation=conversation, grades=grades)
        return redacted_for_display(result, secrets)

    def as_result(self, case: Case, grades: list[Grade]) -> Result:
        """The chat as it stands, without secrets, for a case that has its turns."""
        self._session.so_far()
        conversation = Conversation(id=self._session.id, replies=self._replies)
        result = Result(position=0, case=case, conversation=conversation, grades=grades)
        return redacted_for_display(result, self._named.secrets)

    def as_conversation(self, name: str | None = None, chosen: chat_cases.Chosen | None = None) -> Case:
        """One case of the whole chat, with the chosen checks or else all that are offered."""
        return chat_cases.as_conversation(*self._finished(), name, chosen)

    def as_questions(self, chosen: chat_cases.Chosen | None = None) -> list[Case]:
        """A case for each chosen question, or else for all."""
        return chat_cases.as_questions(*self._finished(), chosen)

    def as_recording(self) -> bytes:
        """A scrubbed JSON file for a bug report, which `turnproof grade` reads."""
        if not self._turns:
            raise TurnproofError("The chat has no turn to record. Say something first.")
        self._session.so_far()
        in_activities = isinstance(self._named.agent, BotSettings)
        return write_recording(self._sent, self._replies, self._named.secrets, in_activities=in_activities)

    def _finished(self) -> tuple[list[Turn], list[Reply]]:
        turns = [each for each in self.turns() if not each.under_way]
        return [self._named.secrets.scrub(each.turn) for each in turns], [each.reply for each in turns]

    async def _with_files_stored(self, turn: Turn) -> Turn:
        """Its files are stored for a day, so that the chat can be saved as a case."""
        try:
            attached = FileFinder(None).find(turn.attach or ())
        except ValueError as error:
            raise TurnproofError(f"Nothing was sent: {error}.") from None
        await asyncio.to_thread(self._line.files.add, attached)
        return turn.model_copy(update={"attach": [file.read_by(None) for file in attached]})

    def _require(self, feature: Feature) -> None:
        if feature not in self.features:
            raise TurnproofError(f"{self.agent}: this agent cannot honour `{feature}`.")

    async def _take(self, turn: Turn, sent: Turn) -> Reply:
        try:
            await _ended(self._listening)
            reply = await self._exchange(sent)
            self._turns.append(turn)
            self._sent.append(sent)
            self._replies.append(reply)
            return reply
        finally:
            self._under_way = None
            self._listening = asyncio.create_task(self._listen())

    async def _exchange(self, turn: Turn) -> Reply:
        if turn.attach:
            turn = await self._line.with_contents(turn)
        await self.pace()
        try:
            return self._named.agent.priced(await self._session.send(turn))
        except CallError as error:
            if error.fault.cause in _NOT_DELIVERED:
                raise CallError(error.fault.cause, self._named.secrets.scrub(str(error))) from None
            return Reply(fault=error.fault, raw=error.raw)
        except Exception as error:
            return Reply(fault=fault_of(error))

    async def _listen(self) -> None:
        if self._replies and not self._session.settled:
            try:
                await self._session.settle()
            except Exception as error:
                self._replies[-1].fault = self._replies[-1].fault or fault_of(error)


async def _ended(task: asyncio.Task[Any] | None) -> None:
    if task:
        task.cancel()
        await asyncio.wait([task])
