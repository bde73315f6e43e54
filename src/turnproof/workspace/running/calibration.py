"""Measuring a check or a judge against people's marks on a run, or against a labelled file."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from turnproof.checks.judged import RubricCheck
from turnproof.checks.registry import build_check, effective_case
from turnproof.formats.imported import ReadOptions
from turnproof.formats.reading import read_path
from turnproof.formats.tables.cells import read_yes_or_no
from turnproof.grading.calibration import Calibration, Labelled, calibrate, mark_of
from turnproof.model.errors import BadInput, NotFound, Problem, TurnproofError, suggest
from turnproof.model.grades import Grade
from turnproof.model.run import Run
from turnproof.model.testset import Case, CheckSpec, TestSet, check_name
from turnproof.model.text import folded, quote
from turnproof.workspace.running.planning import Plan, RunOptions
from turnproof.workspace.running.replanning import plan_recorded, plan_regrade
from turnproof.workspace.running.run_context import open_run_context
from turnproof.workspace.workspace import Workspace

Progress = Callable[[int, int], None]
"""Is told how many replies are graded, and of how many."""

_LABELS = dict.fromkeys(("pass", "passed", "right", "correct", "good", "success"), True)
_LABELS |= dict.fromkeys(("fail", "failed", "wrong", "incorrect", "bad"), False)
_MOST_PROBLEMS = 20


def marks_of(workspace: Workspace, run: Run) -> dict[str, list[tuple[Labelled, Grade]]]:
    """The grades of a run that a person has overruled or marked, by their check's title."""
    workspace.access.require_reading(run)
    marks, results = defaultdict(list), workspace.store.results
    for result in results.read(run.id, results.reviewed(run.id)):
        for index, grade in enumerate(result.grades):
            if (right := mark_of(grade)) is not None:
                item = Labelled(result.position, result.case, result.conversation, grade.turn, right, index)
                marks[grade.title].append((item, grade))
    return marks


def calibrate_marks(workspace: Workspace, run: Run) -> list[Calibration]:
    """Each check's grades in a run, against the marks on them."""
    return [calibrate(graded) for graded in marks_of(workspace, run).values()]


async def calibrate_run(
    workspace: Workspace,
    run: Run,
    checks: Sequence[CheckSpec] = (),
    marks: str | None = None,
    progress: Progress | None = None,
) -> list[Calibration]:
    """The run's own grades against their marks; or other checks, which grade the marked replies afresh.

    `marks` is the title of the check whose marks are the labels.
    """
    marked = await asyncio.to_thread(marks_of, workspace, run)
    if not marked:
        raise TurnproofError(
            f"No grade of run {run.id} is marked. Use `turnproof review {run.id} CASE --up`, or --down."
        )
    if marks is not None:
        if marks not in marked:
            raise NotFound(f'No grade of "{marks}" is marked in run {run.id}. {suggest(marks, marked)}')
        marked = {marks: marked[marks]}
    if not checks:
        return [calibrate(graded) for graded in marked.values()]
    plan = await asyncio.to_thread(plan_regrade, workspace, run, RunOptions(checks=checks))
    return [await measure(workspace, plan, check, _marks_for(check, marked), progress) for check in checks]


def _marks_for(check: CheckSpec, marked: dict[str, list[tuple[Labelled, Grade]]]) -> list[Labelled]:
    """The marks on checks of one kind say nothing of another: a slow reply is not a wrong one."""
    alike = [graded for graded in marked.values() if graded[0][1].check == check_name(check)]
    candidates = alike or list(marked.values())
    if len(candidates) > 1:
        raise TurnproofError(f"Several checks have marks: {', '.join(marked)}. Name one with --marks.")
    return [item for item, _ in candidates[0]]


async def calibrate_file(
    workspace: Workspace,
    path: Path,
    checks: Sequence[CheckSpec] = (),
    label: str = "label",
    reading: ReadOptions | None = None,
    progress: Progress | None = None,
) -> list[Calibration]:
    """Checks against a file of questions, expected responses, responses and labels. No run is stored."""
    workspace.access.require_local("calibrate from a file")
    # Read in the role of tags, the labels stay with their cases whatever the file's layout.
    reading = reading or ReadOptions()
    imported = read_path(path, replace(reading, columns={**reading.columns, "tags": label}))
    if len(imported.recorded) != 1:
        problem = (
            "several sheets of replies. Name one with --sheet" if imported.recorded else "no response column"
        )
        raise TurnproofError(f"{path} has {problem}.")
    [recorded] = imported.recorded
    plan = plan_recorded(workspace, recorded, path.name, RunOptions(checks=checks))
    calibrations = []
    for check in checks or [_only_check(path, plan.test_set)]:
        rows = zip(
            recorded.test_set.cases,
            recorded.conversations,
            _labels(path, recorded.test_set, check),
            strict=True,
        )
        items = [
            Labelled(position, case, conversation, None, right)
            for position, (case, conversation, right) in enumerate(rows)
            if right is not None
        ]
        if not items:
            raise TurnproofError(f'{path}: the column "{label}" is empty. Write passed or failed in it.')
        calibrations.append(await measure(workspace, plan, check, items, progress))
    return calibrations


def _only_check(path: Path, test_set: TestSet) -> CheckSpec:
    cases = [effective_case(case, test_set) for case in test_set.cases]
    lists = [case.checks for case in cases] + [turn.checks for case in cases for turn in case.turns]
    specs = {repr(spec): spec for checks in lists for spec in checks}
    if len(specs) > 1:
        names = ", ".join(dict.fromkeys(map(check_name, specs.values())))
        raise TurnproofError(
            f"The rows of {path} call for different checks ({names}). Name one with --check."
        )
    return next(iter(specs.values()))


def _labels(path: Path, test_set: TestSet, spec: CheckSpec) -> Iterator[bool | None]:
    check, problems = build_check(spec), []
    for number, case in enumerate(test_set.cases, 1):
        try:
            yield _label(case, check.pass_grade if isinstance(check, RubricCheck) else None)
        except ValueError:
            message = (
                f"case {number}, {quote(case.title, 40)}, has the label {quote(', '.join(case.tags), 40)}."
            )
            problems.append(Problem(str(path), None, f"{message} Write passed or failed."))
            yield None
    if problems:
        raise BadInput(problems[:_MOST_PROBLEMS])


def _label(case: Case, pass_grade: int | None) -> bool | None:
    if not case.tags:
        return None
    [word] = map(folded, case.tags)
    if pass_grade and word in ("1", "2", "3", "4", "5"):
        return int(word) >= pass_grade
    return _LABELS[word] if word in _LABELS else read_yes_or_no(word)


async def measure(
    workspace: Workspace,
    plan: Plan,
    check: CheckSpec,
    items: Sequence[Labelled],
    progress: Progress | None = None,
) -> Calibration:
    """Grades labelled replies afresh with one check, by the plan's rubrics and today's judge."""
    grades: dict[int, Grade] = {}
    waiting = enumerate(items)

    async def work() -> None:
        for index, item in waiting:
            grade = await item.grade(check, context.grading)
            grades[index] = grade.model_copy(update={"reason": context.secrets.scrub(grade.reason)})
            if progress:
                progress(len(grades), len(items))

    async with open_run_context(workspace, plan.run, plan.test_set, None) as context:
        await build_check(check).prepare(
            context.grading, [turn for item in items for turn in item.case.turns]
        )
        await asyncio.gather(*(work() for _ in range(plan.run.settings.concurrency)))
    return calibrate([(item, grades[index]) for index, item in enumerate(items)])
