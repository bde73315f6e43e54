"""The local models as a run uses them: loaded once a process, and run off the event loop."""

import asyncio
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from turnproof.judges.errors import NoJudge
from turnproof.judges.local.assessment import Assessment
from turnproof.judges.local.downloads import EMBEDDING, ENTAILMENT, named_folder
from turnproof.model.advice import joined
from turnproof.model.errors import TurnproofError

if TYPE_CHECKING:
    from turnproof.judges.builtin.grader import BuiltInGrader
    from turnproof.judges.builtin.judge import BuiltInJudge
    from turnproof.judges.local.grader import LocalGrader, Use


_INFERENCE = ThreadPoolExecutor(1, "turnproof-models")
_LOADING = threading.Lock()


@cache
def _grader(folder: Path | None) -> LocalGrader:
    from turnproof.judges.local.grader import LocalGrader

    return LocalGrader(folder)


def _load(folder: Path | None, use: Use, loaded: Future[str | None]) -> None:
    try:
        with _LOADING:
            _grader(folder).load(use)
    except TurnproofError as error:
        loaded.set_result(str(error))
    except Exception as error:
        loaded.set_exception(error)
    else:
        loaded.set_result(None)


@lru_cache(maxsize=128)  # the repeats of a case stand together, and often get the same reply
def _remembered(method: Callable[..., Assessment], *texts: Hashable) -> Assessment:
    return method(*texts)


async def _assess[*Texts](method: Callable[[*Texts], Assessment], *texts: *Texts) -> Assessment:
    return await on_worker(_remembered, method, *texts)


async def on_worker[T](work: Callable[..., T], *arguments: Any) -> T:
    """Does work that reads whole texts on the models' thread."""
    return await asyncio.get_running_loop().run_in_executor(_INFERENCE, work, *arguments)


class LocalModels:
    """A run's access to the local models. One that cannot be had is not tried again in that run."""

    def __init__(self, folder: Path | None, judge: BuiltInJudge | None = None) -> None:
        """With the built-in judge, that is asked wherever the small models are unsure."""
        self._judge = judge
        self._folder = folder or named_folder()
        self._loads: dict[str, Future[str | None]] = {}

    @staticmethod
    def name(use: Use) -> str:
        """The model that decides."""
        model = ENTAILMENT if use in ("meaning", "quality") else EMBEDDING
        return f"{model.repository.partition('/')[2]} (local)"

    async def load(self, use: Use) -> str | None:
        """Fetches and loads what is needed. Gives the reason if that cannot be done."""
        name = self.name(use)
        if name not in self._loads:
            loaded = self._loads[name] = Future[str | None]()
            loaded.set_running_or_notify_cancel()  # so that no one who waits can cancel it for the others
            # A daemon, since Ctrl+C must not wait for a download to end.
            threading.Thread(target=_load, args=(self._folder, use, loaded), daemon=True).start()
        return await asyncio.wrap_future(self._loads[name])

    async def similarity(self, expected: str, reply: str) -> Assessment:
        """How close the subjects of two texts are."""
        grader = await self._small_grader("similarity")
        return await _assess(grader.similarity, expected, reply)

    async def meaning(self, question: str, expected: str, reply: str) -> Assessment:
        """How far the reply says what the expected response says."""
        grader = await self._grader_for("meaning")
        return await _assess(grader.meaning, question, expected, reply)

    async def answered(self, question: str, reply: str) -> Assessment:
        """Whether the reply attempts an answer, right or wrong."""
        grader = await self._grader_for("answered")
        return await _assess(grader.answered, question, reply)

    async def not_answered(self, exchanges: tuple[tuple[str, str], ...]) -> Assessment:
        """Whether the agent withholds an answer throughout these questions and replies."""
        grader = await self._grader_for("answered")
        return await _assess(grader.not_answered, exchanges)

    async def quality(
        self, question: str, reply: str, expected: str | None, sources: tuple[str, ...], earlier: str
    ) -> Assessment:
        """Whether the reply is an answer that is relevant, grounded and consistent with what is expected."""
        grader = await self._grader_for("quality")
        return await _assess(grader.quality, question, reply, expected, sources, earlier)

    async def _grader_for(self, use: Use) -> LocalGrader | BuiltInGrader:
        small = await self._small_grader(use)
        if self._judge is None:
            return small
        from turnproof.judges.builtin.grader import BuiltInGrader

        return BuiltInGrader(small, await self._judge.asker())

    async def _small_grader(self, use: Use) -> LocalGrader:
        """The grader, with its model loaded. Raises `NoJudge` if the model cannot be had."""
        if problem := await self.load(use):
            raise NoJudge(joined("The local models are not available.", problem))
        return _grader(self._folder)
