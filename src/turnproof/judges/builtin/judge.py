"""The built-in judge as a run uses it: loaded once a process, run off the event loop, and cached."""

import asyncio
import hashlib
import json
import re
import secrets
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from turnproof.judges.builtin import probes
from turnproof.judges.builtin.described import Ask
from turnproof.judges.builtin.download import JUDGE, locate_judge, require_room_to_load
from turnproof.judges.builtin.language_model import ChatPrompt, LanguageModel
from turnproof.judges.builtin.questions import quoted
from turnproof.judges.errors import JudgeError, NoJudge
from turnproof.judges.local.downloads import named_folder
from turnproof.judges.local.runtime import on_worker
from turnproof.judges.settings import HOLDS_A_LEAK, JudgementCache, Selection
from turnproof.model.advice import joined
from turnproof.model.errors import TurnproofError
from turnproof.net.secrets import Secrets

SURE = 0.9
"""The odds from which a choice counts as sure. The model leans far, so 0.7 is already a doubt."""

_MOST_TOKENS_A_LINE = 100
_WHOLE_SENTENCES = re.compile(r".*(?:[.!?]\s|[。！？\n])", re.DOTALL)
_LOADING = threading.Lock()


@cache
def _language_model(folder: Path | None) -> LanguageModel:
    files = locate_judge(folder)
    require_room_to_load(files)
    return LanguageModel(files)


def _load(folder: Path | None, loaded: Future[LanguageModel]) -> None:
    try:
        with _LOADING:
            loaded.set_result(_language_model(folder))
    except Exception as error:
        loaded.set_exception(error)


def lines_of(material: Mapping[str, str]) -> str:
    """Each text on a line of its own, after its name."""
    return "\n".join(f"{name}: {quoted(text)}" for name, text in material.items())


class BuiltInJudge:
    """A run's access to the language model. If that cannot be had, it is not tried again in that run."""

    def __init__(self, folder: Path | None, cache: JudgementCache | None, known_secrets: Secrets) -> None:
        self._folder, self._cache, self._secrets = folder or named_folder(), cache, known_secrets
        self._loaded: Future[LanguageModel] | None = None
        # One request at a time, so that a repeat finds the first one's answer in the cache.
        self._turn = asyncio.Lock()

    async def load(self) -> LanguageModel:
        """Fetches and loads the model. Raises `NoJudge` if that cannot be done."""
        if self._loaded is None:
            self._loaded = Future()
            self._loaded.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others
            # A daemon, since Ctrl+C must not wait for a download to end.
            threading.Thread(target=_load, args=(self._folder, self._loaded), daemon=True).start()
        try:
            return await asyncio.wrap_future(self._loaded)
        except TurnproofError as error:
            raise NoJudge(joined("The built-in judge is not available.", error)) from None

    async def choose(
        self, instructions: str, material: Mapping[str, str], options: Sequence[str]
    ) -> Selection:
        """See `Judges.choose`."""
        odds = await self.odds_of_options(instructions, lines_of(material), options)
        return Selection(odds.index(max(odds)), is_sure=max(odds) >= SURE)

    async def odds_of_options(self, instructions: str, message: str, options: Sequence[str]) -> list[float]:
        """How likely each option is to be the right one."""
        if len(options) > len(ascii_uppercase):
            raise JudgeError(f"The built-in judge chooses among 26 options at most, not {len(options)}.")
        letters = ascii_uppercase[: len(options)]
        listing = [f"{letter}. {quoted(option)}" for letter, option in zip(letters, options, strict=True)]
        chat = ChatPrompt(instructions, "\n".join([message, *listing, "Answer with the letter only."]))
        return await self.odds(chat, list(letters))

    async def odds(self, chat: ChatPrompt, answers: Sequence[str]) -> list[float]:
        """How likely each answer is, of these alone. Each must begin with a different token."""
        return await self._answer(
            ["odds", repr(chat), answers], lambda model: on_worker(model.odds, chat, answers)
        )

    async def write(self, instructions: str, material: Mapping[str, str], *, varied: bool = False) -> str:
        """See `Judges.write`."""
        return await self.complete(ChatPrompt(instructions, lines_of(material)), varied=varied)

    async def complete(self, chat: ChatPrompt, *, varied: bool, most_lines: int | None = None) -> str:
        """What the model writes after the chat's opening. Blank lines do not count."""
        seed = secrets.randbits(32) if varied else None
        most_tokens = _MOST_TOKENS_A_LINE * (most_lines or 2)

        async def write(model: LanguageModel) -> str:
            return await _text_of(model.write(chat, most_tokens, seed), most_tokens, most_lines)

        return await self._answer(None if varied else ["write", repr(chat), most_lines], write)

    async def asker(self) -> Ask:
        """A function that answers narrow questions. It blocks, so call it on the models' thread."""
        return partial(probes.ask, model=await self.load(), kept=self._cache)

    async def _answer[T](self, request: list[Any] | None, ask: Callable[[LanguageModel], Awaitable[T]]) -> T:
        """The answer from the cache, or else from the model. With no `request` the cache is left out."""
        model = await self.load()
        async with self._turn:
            if request is None or self._cache is None:
                return await ask(model)
            digest = hashlib.sha256(json.dumps([JUDGE.folder_name, *request]).encode()).hexdigest()
            if body := await asyncio.to_thread(self._cache.get, digest):
                kept: T = json.loads(body)
                return kept
            answer = await ask(model)
            # A text may repeat a secret that the agent let slip.
            may_leak = isinstance(answer, str) and HOLDS_A_LEAK.get()(
                "\n\n".join(map(str, [*request, answer]))
            )
            if self._secrets.scrub(answer) == answer and not may_leak:
                await asyncio.to_thread(self._cache.put, digest, json.dumps(answer))
            return answer


async def _text_of(growing: Iterator[str], most_tokens: int, most_lines: int | None) -> str:
    """Takes one token at a time from the worker, so that writing can be stopped between any two."""
    text = ""
    for _ in range(most_tokens):
        longer = await on_worker(next, growing, None)
        if longer is None:
            return text.strip()
        text = longer
        finished = [line for line in text.split("\n")[:-1] if line.strip()]
        if most_lines and len(finished) >= most_lines:
            return "\n".join(finished).strip()
    # It was cut off, so the unfinished sentence goes.
    whole = _WHOLE_SENTENCES.match(text)
    return (whole[0] if whole else text).strip()
