"""Getting the local models ahead of a run."""

from pathlib import Path

from turnproof.judges.local.grader import LocalGrader, write_models_folder


def fetch_models(folder: Path | None = None) -> None:
    """Downloads the models if need be, and proves that they load. With a folder, copies them into it."""
    if folder:
        write_models_folder(folder)
    LocalGrader(folder).load("meaning", "similarity")
