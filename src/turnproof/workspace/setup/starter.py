"""The files that `turnproof init` and `turnproof demo` write."""

from importlib.resources import files
from pathlib import Path

from turnproof.emulator.help_desk import TEST_SET
from turnproof.model.errors import TurnproofError
from turnproof.workspace.config import FILE_NAME
from turnproof.workspace.workspace import Workspace, local_database

STARTER_SET = "example.turnproof.yaml"
DEMO_SET = "help-desk.turnproof.yaml"
_MORE_CASES = TEST_SET.with_name("help_desk_more.yaml")
"""The demo adds these to the sample set, so that each fault fails several cases and shows as a cause."""
_SETTINGS = """\
agents:
  helpdesk:
    kind: demo      # a sample agent that Turnproof serves on this machine
    version: {}      # version 2 fixes one answer and breaks two
    description: Answers staff questions on leave, expenses, passwords, the network and equipment.
"""


def write_starter(folder: Path) -> list[Path]:
    """Writes a small agent, its settings and a test set that passes. Nothing is overwritten."""
    sources = sorted(
        (files("turnproof.workspace.setup") / "starter_files").iterdir(), key=lambda source: source.name
    )
    targets = {folder / source.name.removesuffix(".txt"): source for source in sources}
    if there := [target.name for target in targets if target.exists()]:
        raise TurnproofError(
            f"{', '.join(there)}: already there, so nothing was written. Use an empty folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for target, source in targets.items():
        target.write_bytes(source.read_bytes())
    return list(targets)


def _is_the_demos(folder: Path) -> bool:
    settings = folder / FILE_NAME
    return settings.is_file() and settings.read_bytes() in (_SETTINGS.format(v).encode() for v in (1, 2))


def demo_folder() -> Path:
    """The current folder if the demo would disturb nothing in it, or else a new one below it."""
    here = Path()
    return here if _is_the_demos(here) or not any(here.iterdir()) else here / "turnproof-demo"


def demo_workspace(folder: Path, version: int) -> Workspace:
    """A workspace of its own, whose agent is one version of the help desk."""
    if (folder / FILE_NAME).exists() and not _is_the_demos(folder):
        raise TurnproofError(
            f"{folder / FILE_NAME} has settings of yours. Name another folder: `turnproof demo FOLDER`."
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FILE_NAME).write_bytes(_SETTINGS.format(version).encode())
    if not (folder / DEMO_SET).exists():
        (folder / DEMO_SET).write_bytes(TEST_SET.read_bytes() + _MORE_CASES.read_bytes())
    return Workspace.open(folder, database_url=local_database(folder.resolve()))
