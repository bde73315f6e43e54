"""The grades that a person should review next: close calls, then a random sample.

Close calls say most about where the pass score belongs. The sample finds the mistakes that a grader was sure
of. A review can change a result's status, and so the filters that it passes. The queue is therefore drawn
once, and the caller keeps it.
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from turnproof.checks.by_model import ModelCheck
from turnproof.checks.registry import CHECKS
from turnproof.grading.calibration import mark_of
from turnproof.model.errors import NotFound
from turnproof.model.grades import DECIDED, Grade, Status
from turnproof.model.outline import ResultFilter
from turnproof.model.run import Result, Run
from turnproof.workspace.results.reviews import review
from turnproof.workspace.results.runs import find_results, read_results, summary_of
from turnproof.workspace.workspace import Workspace

MOST_CLOSE_CALLS = 20
SAMPLE_SIZE = 20
_MOST_READ = 400
"""How many results are looked through for each part, so that a queue opens quickly on any run."""


class GradePlace(NamedTuple):
    """A result's position, and the index of one of its grades."""

    position: int
    grade: int


def review_queue(workspace: Workspace, run: Run, which: ResultFilter) -> list[GradePlace]:
    """Grades that nobody has marked yet, among the results that pass a filter."""
    workspace.access.require_reading(run)
    close_calls = (
        GradePlace(result.position, index)
        for result in _at_random(workspace, run, replace(which, close_calls=True))
        for index in _unmarked(result, which)
        if result.grades[index].close_call
    )
    queue = list(islice(close_calls, MOST_CLOSE_CALLS if summary_of(workspace, run).close_calls else 0))
    if which.close_calls:
        return queue
    size = len(queue) + SAMPLE_SIZE
    for result in _at_random(workspace, run, which):
        places = [GradePlace(result.position, index) for index in _to_sample(result, which)]
        if others := [place for place in places if place not in queue]:
            queue.append(random.choice(others))
        if len(queue) == size:
            break
    return queue


def _at_random(workspace: Workspace, run: Run, which: ResultFilter) -> Iterator[Result]:
    positions, total = find_results(workspace, run, which)
    yield from workspace.store.results.read(run.id, random.sample(positions, min(total, _MOST_READ)))


def _is_by_model(grade: Grade) -> bool:
    kind = CHECKS.get(grade.check)
    return bool(grade.judged_by) or (kind is not None and issubclass(kind, ModelCheck))


def _unmarked(result: Result, which: ResultFilter) -> list[int]:
    """The grades that a person could mark. Leaving out those of which a model was unsure would flatter it."""
    if result.unfinished:
        return []
    indexes = []
    for index, grade in enumerate(result.grades):
        if which.check and (grade.title != which.check or grade.final not in (which.statuses or Status)):
            continue
        can_be_marked = grade.status in DECIDED or (grade.status == Status.UNKNOWN and _is_by_model(grade))
        if can_be_marked and mark_of(grade) is None:
            indexes.append(index)
    return indexes


def _to_sample(result: Result, which: ResultFilter) -> list[int]:
    """The unmarked grades of a result that are worth a person's time."""
    indexes, grades = _unmarked(result, which), result.grades
    if which.check:
        return indexes
    if which.cause or which.statuses:  # the question is then whether the case deserves its status
        return [index for index in indexes if grades[index].final == result.status]
    if any(map(_is_by_model, grades)):  # an exact check seldom needs a second opinion
        return [index for index in indexes if _is_by_model(grades[index])]
    return indexes


def grade_at(workspace: Workspace, run: Run, place: GradePlace) -> tuple[Result, Grade]:
    """A grade with its result."""
    for result in read_results(workspace, run, [place.position]):
        if 0 <= place.grade < len(result.grades):
            return result, result.grades[place.grade]
    raise NotFound(f"Case {place.position + 1} of this run has no grade {place.grade + 1}.")


def mark(workspace: Workspace, run: Run, place: GradePlace, *, is_right: bool, comment: str = "") -> Result:
    """Records whether a reply should pass a check. It overrules the grade only if that says otherwise."""
    _, grade = grade_at(workspace, run, place)
    verdict = Status.PASSED if is_right else Status.FAILED
    agrees = verdict == grade.status
    changes: dict[str, Any] = {
        "verdict": None if agrees else verdict,
        "judged_well": agrees if grade.status in DECIDED else None,
    }
    return review(workspace, run, *place, comment=comment, comment_based_on="", **changes)
