"""Finding, reading and managing stored runs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

from turnproof.formats.run_json import RunReport
from turnproof.model.advice import advise, joined
from turnproof.model.comparison import standings
from turnproof.model.errors import Conflict, NotFound, TurnproofError, suggest
from turnproof.model.grades import Status
from turnproof.model.outline import Outline, ResultFilter
from turnproof.model.run import Result, Run, RunStatus
from turnproof.model.summary import Summary
from turnproof.model.text import quote
from turnproof.store.runs import RunFilter
from turnproof.workspace.access import Action
from turnproof.workspace.results.causes import causes_of, with_cause_found
from turnproof.workspace.results.finalize import close_if_orphaned, conclude
from turnproof.workspace.results.summaries import summaries_of
from turnproof.workspace.results.visibility import as_seen, outlines_seen, reviews_seen
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace

_PAGE = 100


def newest_first(workspace: Workspace, which: RunFilter) -> Iterator[Run]:
    """Runs, read from the store a page at a time."""
    for offset in count(0, _PAGE):
        page = workspace.store.runs.newest(which, _PAGE, offset)
        yield from page
        if len(page) < _PAGE:
            return


def last_run(workspace: Workspace, which: RunFilter) -> Run | None:
    """The newest run. A run of dialogues counts only if there is no other kind.

    A dialogue is stored without being asked for. If it were `last`, one that passed would hide the failures
    of the test set that was run just before it.
    """
    newest = next(iter(workspace.store.runs.newest(which, limit=1)), None)
    if newest is None or not newest.settings.from_dialogues:
        return newest
    return next((run for run in newest_first(workspace, which) if not run.settings.from_dialogues), newest)


def find_run(workspace: Workspace, reference: str) -> Run:
    """The run with this id or unique prefix of one, or the `last`."""
    which = RunFilter(workspace.access.visible_agents())
    if reference == "last":
        found = [last] if (last := last_run(workspace, which)) else []
    else:
        found = workspace.store.runs.newest(replace(which, prefix=reference), limit=5) if reference else []
    if not found and reference == "last":
        advice = advise("Run a test set first.", command="turnproof run SET")
        raise NotFound(joined("There are no runs yet.", advice))
    if not found:
        advice = advise("Look in the list of runs.", command="turnproof runs", page="runs")
        raise NotFound(joined(f'There is no run "{reference}".', advice))
    if len(found) > 1:
        raise TurnproofError(f'Several runs start with "{reference}": {", ".join(run.id for run in found)}.')
    return as_seen(workspace, close_if_orphaned(workspace.store, found[0]))


def list_runs(
    workspace: Workspace,
    *,
    agent: str | None = None,
    set_id: str | None = None,
    limit: int = 20,
    offset: int = 0,
) -> tuple[list[tuple[Run, Summary]], int]:
    """A page of runs with their figures, newest first, and how many there are in all."""
    store, which = workspace.store, _visible(workspace, agent, set_id)
    return with_figures(workspace, store.runs.newest(which, limit, offset)), store.runs.count(which)


def _visible(workspace: Workspace, agent: str | None, set_id: str | None = None) -> RunFilter:
    if agent is not None:
        workspace.access.require(Action.VIEW, agent)
    return RunFilter(workspace.access.visible_agents() if agent is None else [agent], set_id)


def with_figures(workspace: Workspace, found: Sequence[Run]) -> list[tuple[Run, Summary]]:
    """Runs as the actor may see them, each with its summary."""
    runs = [as_seen(workspace, close_if_orphaned(workspace.store, run)) for run in found]
    return list(zip(runs, summaries_of(workspace.store, runs), strict=True))


def latest_runs(workspace: Workspace, agent: str | None = None) -> list[tuple[Run, Summary]]:
    """The newest run of each set on each agent, or on one, newest first. Agents need not be set up still."""
    which = replace(_visible(workspace, agent), production=False)
    return with_figures(workspace, workspace.store.runs.latest_of_each_set(which))


def runs_like(workspace: Workspace, run: Run, limit: int = 20) -> list[tuple[Run, Summary]]:
    """Other runs of the same test set to compare with, newest first: the latest, and those just before it."""
    if run.production:
        return []  # no two samples have the same cases
    set_name = None if run.set_id else run.set_name
    which = RunFilter(workspace.access.visible_agents(), run.set_id, set_name=set_name, production=False)
    newest = workspace.store.runs.newest
    found = newest(which, limit // 2) + newest(replace(which, before=run.started_at), limit // 2)
    return with_figures(workspace, list({each.id: each for each in found if each.id != run.id}.values()))


def summary_of(workspace: Workspace, run: Run) -> Summary:
    """A run's figures."""
    workspace.access.require(Action.VIEW, run.agent)
    return summaries_of(workspace.store, [run])[0]


def report_of(workspace: Workspace, run: Run) -> RunReport:
    """A run with all its results."""
    workspace.access.require_reading(run)
    results = workspace.store.results
    readers = (
        lambda: reviews_seen(workspace, results.every(run.id)),
        partial(results.outlines, run.id),
        lambda positions: reviews_seen(workspace, results.read(run.id, positions)),
    )
    return RunReport(run, summary_of(workspace, run), *readers, causes=partial(causes_of, workspace, run))


def find_results(
    workspace: Workspace,
    run: Run,
    which: ResultFilter,
    *,
    failures_first: bool = True,
    offset: int = 0,
    limit: int | None = None,
) -> tuple[list[int], int]:
    """A page of the positions whose results pass a filter, and how many do in all."""
    workspace.access.require_reading(run)
    which = with_cause_found(workspace, run, which)
    return workspace.store.results.find(
        run.id, which, failures_first=failures_first, offset=offset, limit=limit
    )


def find_outlines(
    workspace: Workspace, run: Run, which: ResultFilter, *, offset: int = 0, limit: int | None = None
) -> tuple[list[Outline], int]:
    """A page of results as names and statuses. A search reveals what replies say, so it needs more rights."""
    workspace.access.require(Action.VIEW, run.agent)
    if which.text:
        workspace.access.require_reading(run)
    which = with_cause_found(workspace, run, which)
    positions, total = workspace.store.results.find(run.id, which, offset=offset, limit=limit)
    found = {each.position: each for each in workspace.store.results.outlines(run.id, positions=positions)}
    return outlines_seen(workspace, run, (found[each] for each in positions if each in found)), total


def neighbours_of(
    workspace: Workspace, run: Run, which: ResultFilter, position: int, status: Status
) -> tuple[int | None, int | None]:
    """The positions before and after a result in a filtered list, where it stood while it had this status."""
    workspace.access.require_reading(run)
    return workspace.store.results.neighbours(
        run.id, with_cause_found(workspace, run, which), position, status
    )


def read_results(workspace: Workspace, run: Run, positions: Sequence[int]) -> list[Result]:
    """The results at some positions, in that order."""
    workspace.access.require_reading(run)
    return list(reviews_seen(workspace, workspace.store.results.read(run.id, positions)))


def find_result(workspace: Workspace, run: Run, case: str) -> Result:
    """One result, by its number from 1, its case's name or id, or a unique part of the name."""
    workspace.access.require_reading(run)
    if case.isdecimal() and len(case) < 10 and (found := read_results(workspace, run, [int(case) - 1])):
        return found[0]
    cases = [
        standing.worst
        for standing in standings(workspace.store.results.outlines(run.id), run.settings.repeat).values()
    ]
    named = [each for each in cases if case in (each.name, each.case_id)]
    named = named or [each for each in cases if case.casefold() in each.name.casefold()]
    if not named:
        advice = suggest(case, {each.name for each in cases}) if len(cases) <= 20 else "Give its number."
        raise NotFound(f'Run {run.id} has no case "{case}". {advice}')
    if len(named) > 1:
        numbers = ", ".join(str(each.position + 1) for each in named[:20])
        raise TurnproofError(f'Several cases match "{case}". Give the number of one: {numbers}.')
    return read_results(workspace, run, [named[0].position])[0]


def stop_run(workspace: Workspace, run: Run) -> None:
    """Asks whoever holds the run to stop. What is done is kept."""
    workspace.access.require(Action.MANAGE_RUNS, run.agent)
    workspace.store.runs.update(run.id, stop_requested=True)
    # With no worker at work on it, nobody else would end it.
    if lease := workspace.store.slices(run).take_to_end(expiry=math.inf):
        conclude(workspace, run, lease)


def rename_run(workspace: Workspace, run: Run, name: str) -> None:
    """Gives a run another name."""
    workspace.access.require(Action.MANAGE_RUNS, run.agent)
    if not 0 < len(name.strip()) <= 200:
        raise TurnproofError("A run's name needs 1 to 200 characters.")
    workspace.store.runs.update(run.id, name=name.strip())


def delete_run(workspace: Workspace, run: Run) -> None:
    """Deletes a run that has ended, with its results."""
    workspace.access.require(Action.MANAGE_RUNS, run.agent)
    if run.status == RunStatus.RUNNING:
        raise Conflict(f"Run {run.id} is still running. Stop it first.")
    for other in workspace.store.runs.newest(RunFilter(status=RunStatus.RUNNING)):
        reads_it = (
            other.settings.regrades == run.id and other.settings.shares_replies and not other.background
        )
        # A regrade whose command has died copies the replies that it still needs as it is closed.
        if reads_it and close_if_orphaned(workspace.store, other).status == RunStatus.RUNNING:
            raise Conflict(f"Run {other.id} is regrading run {run.id}. Wait for it, or stop it.")
    workspace.store.runs.delete(run.id)
    record(workspace, AuditEvent.DELETED, f"Run {run.id}, {quote(run.name, 80)}", run.agent)
