"""A case's last runs, and the cases of a set whose verdict comes and goes.

Both read only the narrow rows of results, so they show statuses and names, and never a reply.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from turnproof.model.case_history import CaseInRun, UnstableCase, UnstableCases
from turnproof.model.grades import PRECEDENCE, Status
from turnproof.model.outline import Outline, ResultFilter
from turnproof.model.run import Run, RunStatus
from turnproof.model.statistics import WRONG
from turnproof.model.variants import group_of
from turnproof.store.runs import RunFilter
from turnproof.workspace.access import Action
from turnproof.workspace.results.baselines import history_up_to, stands_for_its_set
from turnproof.workspace.results.visibility import knows_cases, outlines_seen
from turnproof.workspace.workspace import Workspace

RUNS_SHOWN = 10
_RUNS_SEARCHED = 30


def history_of_result(workspace: Workspace, run: Run, position: int) -> list[CaseInRun]:
    """The case of one result in the last runs of its set on the same agent, newest first."""
    workspace.access.require(Action.VIEW, run.agent)
    outlines = workspace.store.results.outlines(run.id, [position])
    if not outlines:
        return []
    agents = [run.agent] if run.agent else workspace.access.visible_agents()
    which = RunFilter(agents, run.set_id, set_name=None if run.set_id else run.set_name)
    others = [
        each for each in _asking_runs(workspace, which) if each.agent == run.agent and each.id != run.id
    ]
    # The run itself comes first, so that it is among those that are shown however old it is.
    return _history(workspace, [run, *others], outlines[0].case_id, position // run.settings.repeat)


def history_of_case(workspace: Workspace, set_id: str, case_id: str, number: int) -> list[CaseInRun]:
    """A set's case in the last runs on any agent, with its rows and wordings. `number` is its place now."""
    runs = _asking_runs(workspace, RunFilter(workspace.access.visible_agents(), set_id))
    return _history(workspace, runs, case_id, number, with_variants=True)


def _asking_runs(workspace: Workspace, which: RunFilter) -> list[Run]:
    """The newest runs, less regrades and the retries of a confirmation, which belong to another run."""
    newest = workspace.store.runs.newest(which, _RUNS_SEARCHED)
    return [run for run in newest if not (run.settings.regrades or run.settings.confirms)]


def _history(
    workspace: Workspace, runs: Iterable[Run], case_id: str, likely: int, *, with_variants: bool = False
) -> list[CaseInRun]:
    store, found = workspace.store, list[tuple[Run, list[Outline]]]()
    numbers_in: dict[str, list[int]] = {}
    for run in runs:
        if run.snapshot not in numbers_in:
            is_group = with_variants and run.settings.has_variants
            numbers_in[run.snapshot] = _numbers_of(workspace, run, case_id, likely, is_group=is_group)
        if numbers := numbers_in[run.snapshot]:
            likely = numbers[0]
            if outlines := store.results.outlines(run.id, _positions(run, numbers)):
                found.append((run, outlines))
        if len(found) == RUNS_SHOWN:
            break
    return _entries(workspace, sorted(found, key=lambda pair: pair[0].started_at, reverse=True))


def _numbers_of(workspace: Workspace, run: Run, case_id: str, likely: int, *, is_group: bool) -> list[int]:
    """Where a run has a case. Trying its likely place first spares reading all the ids of a large set."""
    store = workspace.store
    if is_group:
        group, ids = group_of(case_id), enumerate(store.snapshots.ids(run.snapshot))
        return [
            n for n, each in ids if each == case_id or (each.startswith(group) and group_of(each) == group)
        ]
    if any(each.case_id == case_id for each in store.results.outlines(run.id, _positions(run, [likely]))):
        return [likely]
    every = store.snapshots.ids(run.snapshot)
    return [every.index(case_id)] if case_id in every else []


def _positions(run: Run, numbers: Iterable[int]) -> list[int]:
    repeat = run.settings.repeat
    return [number * repeat + each for number in numbers for each in range(repeat)]


def _entries(workspace: Workspace, found: Sequence[tuple[Run, list[Outline]]]) -> list[CaseInRun]:
    """An entry for each run, given the case's results in it, newest first."""
    entries = []
    for run, outlines in found:
        worst = min(outlines, key=lambda each: PRECEDENCE[each.status])
        entry = CaseInRun(
            run_id=run.id,
            run_name=run.name,
            agent=run.agent,
            started_at=run.started_at,
            status=worst.status,
            position=worst.position,
            passed=sum(each.status == Status.PASSED for each in outlines),
            total=len(outlines),
            readable=workspace.access.may_read(run),
        )
        entries.append(entry)
    definitions = [{each.case_id: each.definition for each in outlines} for _, outlines in found]
    for entry, (now, before) in zip(entries, pairwise(definitions), strict=False):
        entry.edited = any(before.get(case_id, digest) != digest for case_id, digest in now.items())
    return entries


def latest_whole_runs(workspace: Workspace, set_id: str) -> list[Run]:
    """For each agent, the newest run that stands for a set."""
    which = RunFilter(workspace.access.visible_agents(), set_id, status=RunStatus.COMPLETED)
    latest: dict[str | None, Run] = {}
    for run in filter(stands_for_its_set, workspace.store.runs.newest(which, 10 * _RUNS_SEARCHED)):
        latest.setdefault(run.agent, run)
    return list(latest.values())


def unstable_cases(workspace: Workspace, run: Run, limit: int | None = None) -> UnstableCases:
    """The cases that are unstable over a run and those before it that it can be measured against."""
    workspace.access.require(Action.VIEW, run.agent)
    runs = [each for each, _ in history_up_to(workspace, run, RUNS_SHOWN)]
    if not knows_cases(workspace, run):
        workspace.access.require_reading(run)
    ids = {snapshot: workspace.store.snapshots.ids(snapshot) for snapshot in {each.snapshot for each in runs}}
    suspects = _suspects(workspace, runs, ids)
    numbers = {
        snapshot: [number for number, case_id in enumerate(its) if case_id in suspects]
        for snapshot, its in ids.items()
    }
    by_case: defaultdict[str, list[tuple[Run, list[Outline]]]] = defaultdict(list)
    for each in runs:
        in_run = defaultdict(list)
        outlines = workspace.store.results.outlines(each.id, _positions(each, numbers[each.snapshot]))
        for outline in outlines_seen(workspace, each, outlines):
            in_run[outline.case_id].append(outline)
        for case_id, its_outlines in in_run.items():
            by_case[case_id].append((each, its_outlines))
    counted = [(_changes(since := _since_last_edit(found)), since) for found in by_case.values()]
    unstable = sorted(
        ((changes, since) for changes, since in counted if changes > 1), key=lambda pair: -pair[0]
    )
    cases = []
    for changes, since in unstable[:limit]:
        newest = since[0][1][0]
        history = _entries(workspace, since)
        cases.append(UnstableCase(case=newest.name, case_id=newest.case_id, changes=changes, history=history))
    return UnstableCases(runs=len(runs), total=len(unstable), cases=cases)


def _suspects(workspace: Workspace, runs: Sequence[Run], ids: dict[str, list[str]]) -> Collection[str]:
    """The newest run's cases that may be unstable. Only the index of failures is read."""
    wrong = []
    for run in runs:
        positions = workspace.store.results.find(run.id, ResultFilter(WRONG))[0]
        wrong.append({ids[run.snapshot][position // run.settings.repeat] for position in positions})
    once, twice = set[str](), set[str]()
    for now, before in pairwise(wrong):
        twice |= once & (changed := now ^ before)
        once |= changed
    for run, its_wrong in zip(runs, wrong, strict=True):
        if run.settings.repeat > 1:
            twice |= its_wrong
    return twice.intersection(ids[runs[0].snapshot]) if twice else twice


def _since_last_edit(found: list[tuple[Run, list[Outline]]]) -> list[tuple[Run, list[Outline]]]:
    definition = found[0][1][0].definition
    edits = (index for index, (_, outlines) in enumerate(found) if outlines[0].definition != definition)
    return found[: next(edits, None)]


def _changes(found: Sequence[tuple[Run, list[Outline]]]) -> int:
    """How often a case went between passing and failing. A result with no verdict changes nothing."""
    verdicts, mixed = list[bool](), 0
    for _, outlines in found:
        passes = {each.status == Status.PASSED for each in outlines if each.status in (Status.PASSED, *WRONG)}
        mixed += len(passes) > 1
        if len(passes) == 1:
            verdicts += passes
    return 2 * mixed + sum(now != before for now, before in pairwise(verdicts))
