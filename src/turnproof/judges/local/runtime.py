"""The local models as a run uses them: loaded once a process, and run off the event loop."""

import asyncio
import threading
from collections.abc import Callable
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
def _assess(folder: Path | None, use: Use, *texts: Any) -> Assessment:
    assessment: Assessment = getattr(_grader(folder), use)(*texts)
    return assessment


async def on_worker[T](work: Callable[..., T], *arguments: Any) -> T:
    """Does work that reads whole texts on the models' thread."""
    return await asyncio.get_running_loop().run_in_executor(_INFERENCE, work, *arguments)


class LocalModels:
    """A run's access to the local models. One that cannot be had is not tried again in that run."""

    def __init__(self, folder: Path | None) -> None:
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

    async def assess(self, use: Use, *texts: str | tuple[str, ...] | None) -> Assessment:
        """Calls the method of `LocalGrader` that `use` names. Raises `NoJudge` without its model."""
        if problem := await self.load(use):
            raise NoJudge(joined("The local models are not available.", problem))
        return await on_worker(_assess, self._folder, use, *texts)
