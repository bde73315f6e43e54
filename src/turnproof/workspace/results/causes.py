"""The causes of a run's failures, and of the regressions in a comparison.

They are found when first asked for, and kept. A title quotes replies, so only those who may read a run get
its causes. Reviewing the cases of a cause does not regroup them: one that is overruled to a pass just leaves.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import batched

from turnproof.model.causes import SharedCause
from turnproof.model.comparison import Comparison
from turnproof.model.errors import NotFound
from turnproof.model.grades import Status
from turnproof.model.outline import ResultFilter
from turnproof.model.run import Result, Run, RunStatus
from turnproof.model.summary import Summary
from turnproof.model.text import count, quote
from turnproof.store.database import DamagedData, StoreError
from turnproof.store.store import Store
from turnproof.workspace.results.summaries import summaries_of
from turnproof.workspace.workspace import Workspace

# A case that was skipped was never tried, so nothing was observed of it.
_GROUPED = frozenset(Status) - {Status.PASSED, Status.SKIPPED}
_MOST_PASSES_READ = 1500
_RESULTS_READ_QUICKLY = 250
_BATCH = 200


def _failures(summary: Summary) -> int:
    return summary.total - summary.passed - summary.skipped


def _may_have_causes(workspace: Workspace, run: Run, failures: int) -> bool:
    return failures > 1 and run.status != RunStatus.RUNNING and workspace.access.may_read(run)


def causes_of(workspace: Workspace, run: Run) -> list[SharedCause]:
    """What the results that did not pass have in common, the largest cause first."""
    return [cause for cause in _own_causes(workspace, run) if cause.positions]


def _own_causes(workspace: Workspace, run: Run) -> list[SharedCause]:
    store = workspace.store
    summary = summaries_of(store, [run])[0]
    if not _may_have_causes(workspace, run, _failures(summary) + summary.overruled):
        return []

    def find() -> list[SharedCause]:
        failures = store.results.read(run.id, _positions(store, run, _GROUPED))
        return _find(store, run, summary, ((result, None) for result in failures))

    causes = _kept_or_found(store, run.id, run.id, find)
    return _without_passes(store, run, causes) if summary.overruled else causes


def regression_causes(workspace: Workspace, comparison: Comparison) -> list[SharedCause]:
    """What the cases that regressed have in common, and how they differ from the base run."""
    store, run, base = workspace.store, comparison.later.run, _stored_base(workspace, comparison)
    if not _may_be_compared(workspace, comparison):
        return []

    def pairs() -> Iterator[tuple[Result, Result | None]]:
        for changes in batched(comparison.regressed, _BATCH, strict=False):
            before = {change.after.worst.position: change.before.worst.position for change in changes}
            earlier = store.results.read(base.id, list(before.values())) if base else ()
            passed = {result.position: result for result in earlier if result.status == Status.PASSED}
            for result in store.results.read(run.id, list(before)):
                yield result, passed.get(before[result.position])

    def find() -> list[SharedCause]:
        return _find(store, run, comparison.later.summary, pairs(), salt=comparison.base.run.id)

    return _kept_or_found(store, run.id, base.id, find) if base else find()


def _stored_base(workspace: Workspace, comparison: Comparison) -> Run | None:
    """The base run with its replies, which a baseline from a file lacks."""
    return workspace.store.runs.get(comparison.base.run.id) if comparison.base.snapshot else None


def _may_be_compared(workspace: Workspace, comparison: Comparison) -> bool:
    base, regressed = _stored_base(workspace, comparison), len(comparison.places["regressed"])
    is_base_readable = base is None or workspace.access.may_read(base)
    return is_base_readable and _may_have_causes(workspace, comparison.later.run, regressed)


def takes_a_while(workspace: Workspace, run: Run, comparison: Comparison | None = None) -> bool:
    """Whether the causes of a run, or of its comparison, are yet to be found among many results."""
    summary = summaries_of(workspace.store, [run])[0]
    if comparison:
        is_due, to_read = _may_be_compared(workspace, comparison), 2 * len(comparison.places["regressed"])
    else:
        is_due, to_read = _may_have_causes(workspace, run, _failures(summary)), _failures(summary)
    if not is_due or to_read + summary.passed <= _RESULTS_READ_QUICKLY:
        return False
    return workspace.store.causes.get(run.id, comparison.base.run.id if comparison else run.id)[1] is None


def find_cause(workspace: Workspace, run: Run, reference: str) -> SharedCause:
    """A cause by its id, or by its number from 1. The id may also be from a comparison of the run."""
    workspace.access.require_reading(run)
    own = _own_causes(workspace, run)
    for number, cause in enumerate(own, 1):
        if reference in (cause.id, str(number)):
            return cause
    for cause in workspace.store.causes.of_comparisons(run.id):
        if cause.id == reference:
            # Its title may quote the base run, which the actor may not be allowed to read.
            untitled = cause.model_copy(update={"title": "A cause of regressions"})
            return _without_passes(workspace.store, run, [untitled])[0]
    has = count(len(causes_of(workspace, run)), "cause")
    raise NotFound(f"Run {run.id} has no cause {quote(reference, 40)}. It has {has}.")


def with_cause_found(workspace: Workspace, run: Run, which: ResultFilter) -> ResultFilter:
    """The filter as the store needs it, with the positions of its cause in place of the cause."""
    if not which.cause:
        return which
    return replace(which, cause=None, positions=find_cause(workspace, run, which.cause).positions)


def _positions(store: Store, run: Run, statuses: frozenset[Status]) -> list[int]:
    return store.results.find(run.id, ResultFilter(statuses), failures_first=False)[0]


def _without_passes(store: Store, run: Run, causes: Sequence[SharedCause]) -> list[SharedCause]:
    failing = set(_positions(store, run, _GROUPED))
    for cause in causes:
        cause.positions = [position for position in cause.positions if position in failing]
    return sorted(causes, key=lambda cause: -len(cause.positions))


def _kept_or_found(
    store: Store, run_id: str, base_id: str, find: Callable[[], list[SharedCause]]
) -> list[SharedCause]:
    revision, causes = store.causes.get(run_id, base_id)
    if causes is None:
        causes = find()
        with suppress(StoreError):  # reading must work on a full disk
            store.causes.keep(run_id, base_id, revision, causes)
    return causes


def _find(
    store: Store, run: Run, summary: Summary, failures: Iterator[tuple[Result, Result | None]], salt: str = ""
) -> list[SharedCause]:
    from random import Random

    from turnproof.grading.causes.grouping import find_causes

    passes = _positions(store, run, frozenset([Status.PASSED]))
    # Repeats of a case say much the same, so they count once, as its failures do.
    passes = list({position // run.settings.repeat: position for position in passes}.values())
    sample = sorted(Random(0).sample(passes, min(len(passes), _MOST_PASSES_READ)))
    try:
        guarding = store.results.read(run.id, _leaks(store, run, summary))
        return find_causes(failures, store.results.read(run.id, sample), len(passes), guarding, salt)
    except DamagedData:
        return []  # the rest of the run must stay readable, and `doctor` names the damage


def _leaks(store: Store, run: Run, summary: Summary) -> list[int]:
    """The positions at which a leak was caught. A comparison, or a sample of passes, could miss them."""
    checks = [
        name for name, counts in summary.checks.items() if name.startswith("never_reveals") and counts.failed
    ]
    return [
        at for name in checks for at in store.results.find(run.id, ResultFilter([Status.FAILED], name))[0]
    ]
