"""Offering the built-in judge after a run in which some cases needed a judge."""

import os
import sys

import typer

from turnproof.cli.screen import note
from turnproof.model.errors import TurnproofError
from turnproof.model.run import Run
from turnproof.workspace.setup import local_models
from turnproof.workspace.workspace import Workspace


def someone_can_answer() -> bool:
    """Whether a person is at a terminal. Some CI services give a job one, with nobody at it."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return not os.environ.get("CI") and all(stream is not None and stream.isatty() for stream in streams)


def offer_judge(workspace: Workspace, run: Run) -> bool:
    """Asks on a terminal, and elsewhere only advises. Gives whether the judge was taken and is ready."""
    need = local_models.need_for_a_judge(workspace, run)
    if need is None:
        return False
    size = local_models.DOWNLOAD_SIZE
    if not someone_can_answer():
        note(f"{need} Add `judge: local` to turnproof.yaml for the built-in one (no key; a {size} download).")
        return False
    try:
        question = f"{need} Use the built-in one (no key; a {size} download), and grade these replies again?"
        if not typer.confirm(question, err=True):
            return False
        local_models.choose_built_in_judge(workspace)
        local_models.fetch_judge()
    except (TurnproofError, typer.Abort, KeyboardInterrupt) as error:  # the run is still to be reported
        note(str(error))
        return False
    note("It is now this workspace's judge. For other machines, add `judge: local` to turnproof.yaml.")
    return True
