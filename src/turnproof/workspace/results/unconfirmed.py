"""Results whose last look was never taken, because their process was killed or their worker was lost.

Only the process that ran a conversation can read it again. So a result is stored with `awaits_last_look`,
which that process clears once it has looked. Where the mark is still there when the run ends, a verdict that
a late message could change becomes an error, and the case is unfinished, so that `resume` holds it again.
"""

from turnproof.checks.registry import build_check
from turnproof.grading.completeness import is_final
from turnproof.model.grade_checks import checks_of_grades
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Result
from turnproof.model.testset import CheckSpec
from turnproof.store.results import StoredResults

_BATCH = 200
_NO_LAST_LOOK = (
    "But the process that held this conversation ended before its last look, so a late message may have "
    "been missed. Resume the run to ask again."
)


def confirm(results: StoredResults, run_id: str, positions: list[int]) -> None:
    """Notes that these results have had their look."""
    for start in range(0, len(positions), _BATCH):
        results.amend(run_id, positions[start : start + _BATCH], _unmarked)


def doubt_unconfirmed(results: StoredResults, run_id: str) -> None:
    """Withdraws the verdicts of an ending run that still await their last look."""
    positions = results.awaiting_last_look(run_id)
    for start in range(0, len(positions), _BATCH):
        results.amend(run_id, positions[start : start + _BATCH], _doubted)


def _unmarked(result: Result) -> Result:
    return result.model_copy(update={"awaits_last_look": False})


def _doubted(result: Result) -> Result:
    if not result.awaits_last_look:
        return result
    specs = checks_of_grades(result.case, result.grades)
    grades = [_standing(grade, spec) for grade, spec in zip(result.grades, specs, strict=True)]
    has_failed = any(grade.critical and grade.status == Status.FAILED for grade in grades)
    if has_failed or grades == result.grades:
        return _unmarked(result)
    for reply in result.conversation.replies:
        reply.doubt = reply.doubt or _NO_LAST_LOOK  # or else a regrade would bring the pass back
    return _unmarked(result).model_copy(update={"grades": grades, "unfinished": True})


def _standing(grade: Grade, spec: CheckSpec | None) -> Grade:
    """The grade, or an error if a late message could have changed it."""
    if spec is None or grade.status not in (Status.PASSED, Status.FAILED, Status.PENDING):
        return grade
    if grade.status != Status.PENDING and _rests_on_what_was_found(grade, spec):
        return grade
    return grade.model_copy(update={"status": Status.ERROR, "reason": f"{grade.reason} {_NO_LAST_LOOK}"})


def _rests_on_what_was_found(grade: Grade, spec: CheckSpec) -> bool:
    try:
        return is_final(grade, build_check(spec))
    except ValueError:  # the process that ends the run may lack the check's plugin
        return False
