"""Finding the check, with its settings, that gave each grade of a case.

A grade stores only its check's name. But grades stand in the order of the checks: those of each turn, then
those of the case. A check of the case gives one grade, or one for each of several turns in rising order.
"""

from collections.abc import Sequence

from turnproof.model.grades import REPLY_CHECK, STUDIO, Grade
from turnproof.model.testset import Case, CheckSpec, check_name


def checks_of_grades(case: Case, grades: Sequence[Grade]) -> list[CheckSpec | None]:
    """The check of each grade, or None for a grade that came from no check of the case."""
    remaining = [(spec, False) for turn in case.turns for spec in turn.checks]
    remaining += [(spec, True) for spec in case.checks]
    remaining.reverse()

    found: list[CheckSpec | None] = []
    spec: CheckSpec | None = None
    is_of_case = False
    for index, grade in enumerate(grades):
        if is_of_case and _continues(grades[index - 1], grade):
            found.append(spec)
        elif remaining and _is_from(grade, remaining[-1][0]):
            spec, is_of_case = remaining.pop()
            found.append(spec)
        else:
            found.append(None)
    return found


def _continues(previous: Grade, grade: Grade) -> bool:
    """Whether a grade is from the same check as the one before it, on a later turn."""
    if previous.turn is None or grade.turn is None:
        return False
    return grade.check == previous.check and grade.turn > previous.turn


def _is_from(grade: Grade, spec: CheckSpec) -> bool:
    name = check_name(spec)
    if name == "incomplete" and grade.judged_by == STUDIO:
        return True  # it bears the name of the method whose settings the export lacked
    return grade.check == name != REPLY_CHECK
