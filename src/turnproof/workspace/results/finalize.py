"""Ending a run so that every case has exactly one result, and finding the cases that lack one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import batched

from turnproof.checks.registry import effective_case
from turnproof.grading.grader import STOPPED, unreached
from turnproof.grading.regrading import grades_to_keep
from turnproof.model.conversation import Cause, Conversation, Fault, Reply
from turnproof.model.errors import Conflict
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run, RunStatus, Stage
from turnproof.model.testset import Case, TestSet
from turnproof.store.database import DamagedData, StoreError
from turnproof.store.leases import Lease
from turnproof.store.results import Rows
from turnproof.store.store import Store
from turnproof.workspace.results.unconfirmed import doubt_unconfirmed
from turnproof.workspace.workspace import Workspace

COPYING = "copying"
"""The stage in which a new run gets the results that it starts with. A resume cannot supply them."""
_NOT_COPIED = (
    "The run ended while its recorded replies were being stored, so it cannot be resumed. Start anew."
)

_REPLIES_DELETED = "The run that it regrades was deleted or is damaged, so it cannot be resumed."

_BATCH = 1000
_POSITIONS_AT_ONCE = 10_000
_INTERRUPTED = (
    "Interrupted: its worker was lost after the conversation may have begun, so it was not sent again. "
    "Resume the run to do that."
)


def missing_positions(store: Store, run: Run, within: range) -> list[int]:
    """The positions that have no result."""
    missing: list[int] = []
    for start in range(0, len(within), _POSITIONS_AT_ONCE):
        part = within[start : start + _POSITIONS_AT_ONCE]
        stored = set(store.results.positions(run.id, part))
        missing += (position for position in part if position not in stored)
    return missing


def cases_at(
    test_set: TestSet, positions: Sequence[int], repeat: int, first: int = 0
) -> Iterator[tuple[int, Case]]:
    """The effective case at each position, from a set whose cases start at number `first`."""
    return (
        (position, effective_case(test_set.cases[position // repeat - first], test_set))
        for position in positions
    )


def stored_cases_at(store: Store, run: Run, positions: Sequence[int]) -> Iterator[tuple[int, Case]]:
    """The same from the run's frozen set, a batch in memory at a time."""
    repeat = run.settings.repeat
    for start in range(0, len(positions), _BATCH):
        batch = positions[start : start + _BATCH]
        first = batch[0] // repeat
        yield from cases_at(
            store.snapshots.read(run.snapshot, first, batch[-1] // repeat + 1), batch, repeat, first
        )


def without_conversation(position: int, case: Case, status: Status, reason: str) -> Result:
    """The result of a case whose conversation never began."""
    grades = unreached(case, status, reason)
    return Result(position=position, case=case, conversation=Conversation(), grades=grades, unfinished=True)


def not_yet_graded(result: Result) -> Result:
    """A recorded conversation as it is stored while it waits to be graded."""
    grades = unreached(result.case, Status.PENDING, "Not graded yet. Resume the run to grade it.")
    return result.model_copy(update={"grades": grades})


def to_regrade(earlier: Result, case: Case) -> Result:
    """An earlier run's result without its grades, and with the case by which to grade it now."""
    cut_short = earlier.unfinished and earlier.status == Status.SKIPPED
    return Result(
        position=earlier.position,
        case=case,
        conversation=Conversation() if cut_short else earlier.conversation,
        grades=[],
        unfinished=True,
        earlier_grades=grades_to_keep(earlier),
    )


def read_to_regrade(store: Store, run: Run, cases: Mapping[int, Case]) -> list[Result]:
    """What is to be graded at some positions: the run's own copies, or else the earlier run's results."""
    found = list(store.results.read(run.id, list(cases)))
    if run.settings.shares_replies and run.settings.regrades:
        not_copied = sorted(cases.keys() - {result.position for result in found})
        for earlier in store.results.read(run.settings.regrades, not_copied):
            found.append(to_regrade(earlier, cases[earlier.position]))
    return found


def _copy_ungraded(store: Store, run: Run, lease: Lease) -> None:
    """Gives a regrade that ends early the replies that it has not graded, so that it can be resumed."""
    everything = range(run.planned)
    if not (missing := missing_positions(store, run, everything)):
        return
    with suppress(DamagedData):  # the run must still end
        for positions in batched(missing, _BATCH, strict=False):
            waiting = read_to_regrade(store, run, dict(stored_cases_at(store, run, positions)))
            rows = [Rows.of(run.id, not_yet_graded(result), with_words=False) for result in waiting]
            store.leases.commit(lease, rows)
    if missing_positions(store, run, everything):
        store.runs.set_stage(run.id, COPYING, Stage(status="error", message=_REPLIES_DELETED))


def _not_reached(position: int, case: Case) -> Result:
    return without_conversation(position, case, Status.SKIPPED, STOPPED)


def _interrupted(position: int, case: Case) -> Result:
    result = without_conversation(position, case, Status.ERROR, _INTERRUPTED)
    # Without a reply, the first turn would be shown as never sent.
    result.conversation.replies.append(Reply(fault=Fault(cause=Cause.INTERRUPTED, message=_INTERRUPTED)))
    return result


def _fill(
    store: Store, run: Run, lease: Lease, positions: Sequence[int], result_of: Callable[[int, Case], Result]
) -> None:
    for start in range(0, len(positions), _BATCH):
        cases = stored_cases_at(store, run, positions[start : start + _BATCH])
        store.leases.commit(lease, [Rows.of(run.id, result_of(*at)) for at in cases])


def mark_interrupted(store: Store, run: Run, lease: Lease, positions: Sequence[int]) -> None:
    """Gives an error to conversations that a lost worker may have begun."""
    _fill(store, run, lease, positions, _interrupted)


def close_run(store: Store, run: Run, lease: Lease, early: RunStatus, message: str | None = None) -> Run:
    """Ends a run: as `early` if it has a message or cases that were not reached, or else as completed."""
    if run.settings.shares_replies:
        _copy_ungraded(store, run, lease)
    else:
        doubt_unconfirmed(store.results, run.id)
    for begun in lease.abandoned:
        mark_interrupted(store, run, lease, missing_positions(store, run, begun))
    missing = missing_positions(store, run, range(run.planned))
    unfinished = store.results.positions(run.id, unfinished=True) if early != RunStatus.COMPLETED else []
    _fill(store, run, lease, missing, _not_reached)
    ended_early = RunStatus.INTERRUPTED if early == RunStatus.COMPLETED else early
    reached_the_end = RunStatus.STOPPED if run.settings.regrades_unfinished else RunStatus.COMPLETED
    store.leases.close(lease, ended_early if message or missing or unfinished else reached_the_end, message)
    return store.runs.get(run.id) or run


def close_if_orphaned(store: Store, run: Run) -> Run:
    """The run, ended as interrupted if the command that held it has died. Workers recover their own."""
    if run.status != RunStatus.RUNNING or run.background or store.leases.held(run):
        return run
    with suppress(Conflict, StoreError):
        if lease := store.leases.adopt(run):
            if COPYING in (store.runs.get(run.id) or run).stages:
                store.runs.set_stage(run.id, COPYING, Stage(status="error", message=_NOT_COPIED))
            close_run(store, run, lease, RunStatus.INTERRUPTED)
        return store.runs.get(run.id) or run
    return run


def abort(workspace: Workspace, run: Run, reason: str) -> None:
    """Stops every holder of a run that cannot go on."""
    workspace.store.runs.update(run.id, stop_requested=True, message=reason)


def conclude(workspace: Workspace, run: Run, lease: Lease, *, stopped: bool = False) -> Run:
    """Ends a run, under a lease on all of it."""
    store = workspace.store
    message = (store.runs.get(run.id) or run).explanation or None
    stopped = stopped or store.runs.stop_requested(run.id)
    if message:
        ending = RunStatus.ABORTED
    elif stopped:
        ending = RunStatus.STOPPED
    else:
        ending = RunStatus.COMPLETED
    return close_run(store, run, lease, ending, message)
