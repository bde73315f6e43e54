"""The files that `turnproof init` writes."""

from importlib.resources import files
from pathlib import Path

from turnproof.model.errors import TurnproofError

STARTER_SET = "example.turnproof.yaml"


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
