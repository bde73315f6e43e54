"""An agent that is a Python function, sync or async."""

import asyncio
import importlib
import inspect
import json
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from concurrent.futures import Future
from contextvars import copy_context
from copy import deepcopy
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from turnproof.agents.base import Agent, Context, Opener, Session
from turnproof.agents.replies import (
    Stopwatch,
    action_values,
    build_reply,
    history_of,
    new_conversation_id,
    without_history,
)
from turnproof.model.base import MAX_REPLY_BYTES
from turnproof.model.conversation import CallError, Cause, Reply
from turnproof.model.testset import Turn
from turnproof.net.http import TRACEPARENT, parse_json, too_large
from turnproof.net.loose_json import finish_reason_in, whole_characters
from turnproof.turns.actions import Feature

_OPTIONAL: dict[Feature, str] = {
    "variables": "variables",
    "submit": "submit",
    "event": "event",
    "attach": "files",
}
"""The parameter by which a function takes each feature."""


class SentFile(dict[str, Any]):
    """A file as a function gets it. `name`, `media_type` and `data` are its keys and its attributes."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(fields)
        vars(self).update(fields)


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
        file = (folder / source).resolve() if source.endswith(".py") else None
        if not file:
            _import_from(folder)
        try:
            self.function = getattr(module_at(file) if file else importlib.import_module(source), name)
        except (Exception, SystemExit) as error:
            raise CallError(Cause.FATAL, f"could not load {self.function}: {error!r}") from error

    def features(self) -> set[Feature]:
        assert callable(self.function), "features are known once it is connected"
        wanted = inspect.signature(self.function).parameters
        return {feature for feature, parameter in _OPTIONAL.items() if parameter in wanted}

    async def connect(self, context: Context) -> Opener:
        self.load(context.folder)
        function = self.function
        if not callable(function):
            raise CallError(Cause.FATAL, f"{function!r} is not a function.")
        wanted = list(inspect.signature(function).parameters)[1:]
        return lambda _gate: PythonSession(self, function, wanted)


def _import_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def module_at(file: Path) -> ModuleType:
    """The module in this very file, even if another agent's file or a library has the same name."""
    _import_from(file.parent)
    found = find_spec(file.stem) if file.stem.isidentifier() and file.stem != "__main__" else None
    if found and found.origin and Path(found.origin).resolve() == file:
        return importlib.import_module(file.stem)
    name = f"turnproof_agent_{crc32(bytes(file)):x}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, file)
        assert spec, "any .py file has one"
        assert spec.loader
        sys.modules[name] = module = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _as_json(returned: Any) -> bytes:
    try:
        return to_json(returned, inf_nan_mode="null")
    except PydanticSerializationError:
        # pydantic refuses half an emoji.
        text = json.dumps(returned, ensure_ascii=False, default=to_jsonable_python)
        return whole_characters(text).encode()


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
        # A press can turn into a submit, which the check before the run cannot foresee.
        if turn.submit is not None and "submit" not in self._wanted:
            raise CallError(
                Cause.CHANNEL, "The button submits a card. Give the function a `submit` parameter."
            )
        self._variables |= turn.variables
        offered: dict[str, Any] = {
            "conversation_id": self.id,
            "history": self._history,
            "traceparent": TRACEPARENT.get(),
            "variables": self._variables,
            **action_values(turn),
            "files": [
                SentFile(name=file.name, media_type=file.media_type, data=file.data)
                for file in turn.attach or ()
            ],
        }
        ask = offered.pop("ask")
        arguments = {name: deepcopy(offered[name]) for name in self._wanted if name in offered}
        seconds = self._agent.seconds_for(turn)
        stopwatch, deadline = Stopwatch(), asyncio.timeout(seconds)
        try:
            async with deadline:
                returned = await self._call(ask, arguments)
            timing = stopwatch.stop()
            data = _as_json(returned)
        except (Exception, SystemExit) as error:
            if deadline.expired():
                raise CallError(
                    Cause.TIMEOUT, f"The function timed out: no answer in {seconds:g} s."
                ) from None
            message = whole_characters(f"The function raised {type(error).__name__}: {error}")
            raise CallError(Cause.AGENT, message) from error
        if len(data) > MAX_REPLY_BYTES:
            raise too_large()
        answer = parse_json(data, "The function")
        parts = answer if isinstance(answer, Mapping) else {"reply": answer}
        raw = [{"sent": turn.said}, {"received": without_history(answer, self._history)}]
        reply = build_reply(parts, raw, timing, finish_reason_in(answer))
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
                returned = self._function(ask, **arguments)
                outcome.set_result("".join(returned) if isinstance(returned, Generator) else returned)
            except StopIteration as error:  # a future cannot carry it
                outcome.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                outcome.set_exception(error)

        # OpenTelemetry keeps the current trace in a context variable.
        context = copy_context() if TRACEPARENT.get() else None
        threading.Thread(target=call, daemon=True, context=context).start()
        returned = await asyncio.wrap_future(outcome)
        if isinstance(returned, AsyncGenerator):
            return "".join([piece async for piece in returned])
        return await returned if inspect.isawaitable(returned) else returned
