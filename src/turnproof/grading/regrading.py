"""Grading a stored conversation again, and keeping what new grades cannot replace.

The verdict of a test's own code always outlasts a regrade. So do three things, wherever the turn and the
check are the same:

- people's reviews;
- Copilot Studio's verdicts that cannot be graded again, because its export lacks the settings or evidence;
- verdicts on a reply in which a secret has since been masked (see `masked_replies`).

A result that waits to be regraded carries those grades as `earlier_grades`. So any worker can finish the job,
even after the earlier run is deleted.
"""

from turnproof.checks.base import Grading
from turnproof.checks.registry import build_check, traits_of
from turnproof.grading.grader import Grader, skipped
from turnproof.grading.masked_replies import MaskedReplies, despite_personal_masks, masked_parts
from turnproof.model.grade_checks import checks_of_grades
from turnproof.model.grades import DECIDED, OWN_CODE, STUDIO, Grade, Review, Status
from turnproof.model.run import EarlierGrade, Result
from turnproof.model.testset import Case, CheckSpec, check_name

_NOT_GRADED = (Status.INVALID, Status.UNKNOWN, Status.PENDING)


def grades_to_keep(result: Result) -> list[EarlierGrade]:
    """The grades of a result that a regrade may need, each with its check."""
    if result.unfinished:
        return result.earlier_grades
    is_needed = any(
        grade.review or grade.judged_by == STUDIO or _is_own_code(grade) for grade in result.grades
    )
    if not (is_needed or any(map(masked_parts, result.conversation.replies))):
        return []
    specs = checks_of_grades(result.case, result.grades)
    return [EarlierGrade(check=spec, grade=grade) for spec, grade in zip(specs, result.grades, strict=True)]


async def regraded(result: Result, grading: Grading) -> Result:
    """The finished result of a conversation that waited to be graded."""
    case, conversation = result.case, result.conversation
    if case.skip:
        return result.model_copy(update={"grades": skipped(case), "earlier_grades": [], "unfinished": False})
    grades = await Grader(case, conversation, grading).grade()
    grades = await despite_personal_masks(case, conversation, grading, grades)
    masked = MaskedReplies(case, conversation, grading)
    if masked or result.earlier_grades:
        own_code = [each.grade for each in result.earlier_grades if _is_own_code(each.grade)]
        others = [each for each in result.earlier_grades if each.grade.check != OWN_CODE]
        grades = await _with_earlier(case, grades, others, masked) + own_code
    return result.model_copy(update={"grades": grades, "earlier_grades": [], "unfinished": False})


def _is_own_code(grade: Grade) -> bool:
    """Whether a test's code gave this verdict. `unknown` only says that it expected nothing."""
    return grade.check == OWN_CODE and grade.status != Status.UNKNOWN


async def _with_earlier(
    case: Case, grades: list[Grade], unused: list[EarlierGrade], masked: MaskedReplies
) -> list[Grade]:
    kept = []
    for spec, new in zip(checks_of_grades(case, grades), grades, strict=True):
        earlier = _take_earlier(unused, spec, new, is_one_turn=len(case.turns) == 1)
        if earlier and earlier.judged_by == STUDIO and _cannot_replace(new, spec, earlier):
            grade = earlier
        else:
            grade = await masked.trusted(new, spec, earlier)
        review = _review_for(grade, earlier) if earlier else None
        kept.append(grade.model_copy(update={"review": review, "turn": new.turn}))
    return kept


def _cannot_replace(new: Grade, spec: CheckSpec | None, studios: Grade) -> bool:
    """Whether a new grade says less than Studio's."""
    if spec and traits_of(check_name(spec)).defers_to_studio:
        if new.status == Status.ERROR:  # the reply is no answer, so no pass is kept
            return studios.status != Status.PASSED
        return new.status in _NOT_GRADED
    return new.status in _NOT_GRADED and studios.status != Status.INVALID


def _take_earlier(
    unused: list[EarlierGrade], spec: CheckSpec | None, grade: Grade, *, is_one_turn: bool
) -> Grade | None:
    """Removes and returns the earlier grade of the same check on the same turn."""
    for index, earlier in enumerate(unused):
        if (is_one_turn or earlier.grade.turn == grade.turn) and _is_same_check(earlier.check, spec):
            return unused.pop(index).grade
    return None


def _is_same_check(first: CheckSpec | None, second: CheckSpec | None) -> bool:
    if first is None or second is None or check_name(first) != check_name(second):
        return first == second
    try:
        return build_check(first) == build_check(second)
    except ValueError:  # the earlier one is no longer valid
        return False


def _review_for(grade: Grade, earlier: Grade) -> Review | None:
    """The earlier review. A thumb speaks of the machine's verdict, so it goes if that verdict changed."""
    review = earlier.review
    if review and not (grade.status == earlier.status and grade.status in DECIDED):
        return review.without("judged_well")
    return review
