"""An agent that is a Python function, sync or async."""

import asyncio
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from copy import deepcopy
from pathlib import Path
from typing import Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import to_json

from turnproof.agents.base import Agent, Context, Feature, Opener, Session
from turnproof.agents.replies import Stopwatch, build_reply, history_of, new_conversation_id
from turnproof.model.conversation import CallError, Cause, Reply
from turnproof.model.limits import MAX_REPLY_BYTES
from turnproof.model.testset import Turn
from turnproof.net.http import parse_json, too_large

_OPTIONAL: tuple[Feature, ...] = ("variables", "submit", "event")


class PythonAgent(Agent):
    """A function that takes the question and returns the reply."""

    function: str | SkipJsonSchema[Callable[..., Any]] = Field(
        description="module:name, or path/to/file.py:name"
    )

    def load(self, folder: Path) -> None:
        """Replaces the function's name by the function."""
        if not isinstance(self.function, str):
            return
        source, _, name = self.function.rpartition(":")
        if not source:
            raise CallError(Cause.FATAL, f'write the function as module:name or file.py:name, not "{name}".')
        if source.endswith(".py"):
            folder, source = (folder / source).parent, Path(source).stem
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
        try:
            self.function = getattr(importlib.import_module(source), name)
        except Exception as error:
            raise CallError(Cause.FATAL, f"could not load {self.function}: {error!r}") from error

    def features(self) -> set[Feature]:
        assert callable(self.function), "features are known once it is connected"
        wanted = inspect.signature(self.function).parameters
        return {feature for feature in _OPTIONAL if feature in wanted}

    async def connect(self, context: Context) -> Opener:
        self.load(context.folder)
        function = self.function
        if not callable(function):
            raise CallError(Cause.FATAL, f"{function!r} is not a function.")
        wanted = list(inspect.signature(function).parameters)[1:]
        return lambda _floor: PythonSession(self, function, wanted)


class PythonSession(Session):
    """Calls the function with the question, and with whatever else its parameters name."""

    def __init__(self, agent: PythonAgent, function: Callable[..., Any], wanted: list[str]) -> None:
        self._agent = agent
        self._function = function
        self._wanted = wanted
        self._history: list[dict[str, str]] = []
        self._variables: dict[str, Any] = {}
        self.id = new_conversation_id()

    async def send(self, turn: Turn) -> Reply:
        self._variables |= turn.variables
        offered = {
            "conversation_id": self.id,
            "history": self._history,
            "variables": self._variables,
            "submit": turn.submit,
            "event": turn.event and turn.event.model_dump(),
        }
        arguments = {name: deepcopy(offered[name]) for name in self._wanted if name in offered}
        seconds = self._agent.seconds_for(turn)
        stopwatch, deadline = Stopwatch(), asyncio.timeout(seconds)
        try:
            async with deadline:
                returned = await self._call(turn.ask, arguments)
            timing = stopwatch.stop()
            data = to_json(returned, inf_nan_mode="null")
        except (Exception, SystemExit) as error:
            if deadline.expired():
                raise CallError(
                    Cause.TIMEOUT, f"The function timed out: no answer in {seconds:g} s."
                ) from None
            raise CallError(Cause.AGENT, f"The function raised {type(error).__name__}: {error}") from error
        if len(data) > MAX_REPLY_BYTES:
            raise too_large()
        answer = parse_json(data, "The function")
        parts = answer if isinstance(answer, Mapping) else {"reply": answer}
        reply = build_reply(parts, [{"sent": turn.said}, {"received": answer}], timing)
        self._history += history_of(turn, reply)
        return reply

    async def _call(self, ask: str | None, arguments: dict[str, Any]) -> Any:
        if inspect.iscoroutinefunction(self._function):
            return await self._function(ask, **arguments)
        # A pool would add its queue to the latency, and a call that hangs in it would block the exit.
        outcome: Future[Any] = Future()
        outcome.set_running_or_notify_cancel()

        def call() -> None:
            try:
                outcome.set_result(self._function(ask, **arguments))
            except StopIteration as error:  # a future cannot carry it
                outcome.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=call, daemon=True).start()
        returned = await asyncio.wrap_future(outcome)
        return await returned if inspect.isawaitable(returned) else returned
