"""Getting the local models and the built-in judge ahead of a run.

The built-in judge is fetched only once someone has asked for it: by `judge: local`, by choosing it under
Settings, or by accepting the offer that is made after a run that needed a judge.
"""

import threading
from dataclasses import dataclass
from pathlib import Path

from turnproof.judges.builtin import download
from turnproof.judges.local.downloads import named_folder
from turnproof.judges.local.grader import LocalGrader, write_models_folder
from turnproof.judges.settings import BUILT_IN
from turnproof.model.advice import SET_UP_A_JUDGE
from turnproof.model.errors import Conflict, TurnproofError
from turnproof.model.grades import Status
from turnproof.model.outline import ResultFilter
from turnproof.model.run import Run, RunStatus
from turnproof.model.text import count
from turnproof.workspace.config import Config
from turnproof.workspace.connections import entries
from turnproof.workspace.setup.setups import JUDGE, add_setup
from turnproof.workspace.workspace import Workspace

DOWNLOAD_SIZE = f"{download.JUDGE.megabytes / 1000:.1f} GB"
_MOST_RESULTS_READ = 2000


def fetch_models(folder: Path | None = None, *, with_judge: bool = False) -> None:
    """Downloads the models if need be, and proves that they load. With a folder, copies them into it."""
    if folder:
        write_models_folder(folder)
    LocalGrader(folder).load("meaning", "similarity")
    if with_judge and folder:
        download.copy_judge(folder)
    elif with_judge:
        fetch_judge()


def fetch_judge() -> None:
    """Downloads the built-in judge if need be."""
    download.locate_judge(named_folder())


def uses_built_in_judge(workspace: Workspace) -> bool:
    """Whether the workspace's judge is the built-in one."""
    return any(entry.written == BUILT_IN for entry in entries(workspace, "judge").values())


def file_names_built_in_judge() -> bool:
    """Whether turnproof.yaml has `judge: local`. Unlike opening the workspace, asking makes no store."""
    return any(
        entry.written == BUILT_IN for entry in Config(Config.find(Path.cwd())).entries("judge").values()
    )


def choose_built_in_judge(workspace: Workspace) -> None:
    """Makes it the workspace's judge, unless the machine has no room for it. Nothing is fetched yet."""
    workspace.access.require_administrator()
    if entries(workspace, "judge") and not uses_built_in_judge(workspace):
        raise Conflict("There is a judge already. Delete it first.")
    if named_folder():
        fetch_judge()  # a named folder is only read, so this raises if it lacks the judge
    elif not download.has_judge_model(None):
        download.require_room_to_download()
    if not entries(workspace, "judge"):
        add_setup(workspace, "judge", JUDGE, BUILT_IN)


def need_for_a_judge(workspace: Workspace, run: Run) -> str | None:
    """Says how many of a run's cases have no verdict for want of a judge, if any."""
    if run.status == RunStatus.RUNNING or run.settings.judge or not workspace.access.may_read(run):
        return None
    results = workspace.store.results
    positions, total = results.find(run.id, ResultFilter([Status.UNKNOWN]), limit=_MOST_RESULTS_READ)
    (advice,) = SET_UP_A_JUDGE.advice
    cases = set()
    for result in results.read(run.id, positions):
        if any(advice in grade.advice for grade in result.grades):
            cases.add(result.position // run.settings.repeat)
    if not cases:
        return None
    opening = "At least " if total > len(positions) else ""
    return f"{opening}{count(len(cases), 'case')} {'needs' if len(cases) == 1 else 'need'} a judge."


@dataclass(frozen=True, slots=True)
class DownloadState:
    """How far the built-in judge is from being ready."""

    is_ready: bool
    is_under_way: bool
    share: float
    problem: TurnproofError | None


class BackgroundDownload:
    """Fetches the built-in judge while a server goes on answering."""

    def __init__(self) -> None:
        self._running = threading.Lock()
        self._problem: TurnproofError | None = None

    def start(self) -> None:
        """Starts or resumes it, unless it is under way."""
        if self._running.acquire(blocking=False):
            self._problem = None
            threading.Thread(target=self._fetch, daemon=True).start()

    def state(self) -> DownloadState:
        """Where it stands."""
        is_ready = download.has_judge_model(named_folder())
        return DownloadState(is_ready, self._running.locked(), download.share_downloaded(), self._problem)

    def _fetch(self) -> None:
        try:
            fetch_judge()
            fetch_models()  # the judge is only asked where the small models are unsure
        except TurnproofError as error:
            self._problem = error
        finally:
            self._running.release()


JUDGE_DOWNLOAD = BackgroundDownload()
