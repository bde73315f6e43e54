"""Comparing two runs, and writing the comparison to a file."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from turnproof.formats.files import decode_text, read_bytes, write_atomically
from turnproof.formats.run_json import RunReport, read_side
from turnproof.formats.writing import comparison_ending, write_comparison
from turnproof.model.comparison import Comparison, Pairing, Side, Standing, compare, pairing, standings
from turnproof.model.errors import TurnproofError
from turnproof.model.run import Run
from turnproof.workspace.overwriting import check_report_target
from turnproof.workspace.results.baselines import last_accepted, last_not_refused
from turnproof.workspace.results.causes import regression_causes
from turnproof.workspace.results.runs import find_run, report_of, summary_of
from turnproof.workspace.results.visibility import outlines_seen
from turnproof.workspace.workspace import Workspace

_latest_pairing: dict[object, Pairing] = {}
"""Each page and tab of a comparison needs the same one, and no review changes it."""


def side_of(workspace: Workspace, reference: str) -> Side:
    """A run to compare: a stored one, or one that was exported as JSON."""
    if reference.lower().endswith(".json"):
        workspace.access.require_local("read a baseline from a file")
        return read_side(reference, decode_text(read_bytes(Path(reference)), reference))
    return _stored_side(workspace, find_run(workspace, reference))


def baseline_of(workspace: Workspace, reference: str) -> Side:
    """The run that a gate compares with. Here `last` skips the runs that missed their gate."""
    side = side_of(workspace, last_baseline(workspace).id if reference == "last" else reference)
    require_test_run(side.run)
    return side


def require_test_run(baseline: Run) -> None:
    """Raises if a run graded real users' conversations. It shares no case with any other run."""
    if baseline.production:
        raise TurnproofError(
            f"Run {baseline.id} graded real users' conversations, so it cannot be a baseline. "
            "Choose a run of the test set."
        )


def last_baseline(workspace: Workspace) -> Run:
    """What `last` means as a baseline: it passes over runs that missed a gate, or got worse without one."""
    last = last_not_refused(workspace)
    accepted = last_accepted(workspace, last)
    if accepted and accepted.id != last.id and changes_between(workspace, accepted, last).got_worse:
        return accepted
    return last


def compare_runs(workspace: Workspace, base: str, later: str) -> Comparison:
    """What changed between two runs. It reads cases when asked for them, so keep the workspace open."""
    return compare(side_of(workspace, base), side_of(workspace, later))


def changes_between(workspace: Workspace, base: Run, later: Run) -> Comparison:
    """What changed between two stored runs that the caller has already found."""
    key = base.id, base.finished_at, later.id, later.finished_at
    paired = _latest_pairing.get(key)
    if paired or base.snapshot == later.snapshot:
        return compare(_stored_side(workspace, base), _stored_side(workspace, later), paired)
    # The database finds the definitions on another core, while this one reads and pairs the ids.
    with ThreadPoolExecutor(1) as pool:
        asked = [(run, pool.submit(workspace.store.results.definitions, run)) for run in (base, later)]
        old, new = (replace(_stored_side(workspace, run), definitions=its.result) for run, its in asked)
        paired = pairing(old, new)
    if base.finished_at and later.finished_at:
        _latest_pairing.clear()
        _latest_pairing[key] = paired
    return compare(old, new, paired)


def _stored_side(workspace: Workspace, run: Run) -> Side:
    store, repeat = workspace.store, run.settings.repeat

    def standings_of(numbers: Sequence[int]) -> dict[int, Standing]:
        some = (number * repeat + each for number in numbers for each in range(repeat))
        positions = None if numbers == range(run.cases) else list(some)
        return standings(outlines_seen(workspace, run, store.results.outlines(run.id, positions)), repeat)

    return Side(
        run,
        summary_of(workspace, run),
        store.results.outcomes(run),
        lambda: store.snapshots.ids(run.snapshot),
        lambda: store.results.definitions(run),
        standings_of,
        run.snapshot,
        partial(regression_causes, workspace),
    )


def check_comparison_ending(path: Path) -> None:
    """Raises if a comparison cannot be written to a file of this name."""
    comparison_ending(path.suffix)


def export_comparison(workspace: Workspace, comparison: Comparison, path: Path) -> None:
    """Writes a comparison in the format that the file's ending names."""
    workspace.access.require_local("write a file")
    ending = comparison_ending(path.suffix)
    check_report_target(path)
    base, later = _report(workspace, comparison.base), _report(workspace, comparison.later)
    write_atomically(path, write_comparison(comparison, base, later, ending))


def _report(workspace: Workspace, side: Side) -> RunReport | None:
    """The run's replies, unless it is known only from an exported file."""
    run = workspace.store.runs.get(side.run.id)
    return report_of(workspace, run) if run else None
