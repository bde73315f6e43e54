from hypothesis import given, settings
from hypothesis import strategies as st

from turnproof.model.base import now
from turnproof.model.grades import Grade, Review, Status, roll_up
from turnproof.model.testset import Case, Turn, case_ids

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def grade(status, **more):
    return Grade(check="c", status=status, reason="r", **more)


grades = st.lists(st.builds(grade, st.sampled_from(Status), critical=st.booleans(), on_content=st.booleans()))


def test_a_case_takes_the_first_status_in_the_designed_order():
    order = ["failed", "error", "pending", "unknown", "skipped", "passed"]
    for index, status in enumerate(order):
        assert roll_up([grade(each) for each in reversed(order[index:])]) == status


def test_invalid_grades_are_set_aside_unless_no_check_on_content_is_left():
    assert roll_up([grade("invalid"), grade("passed")]) == "passed"
    assert roll_up([grade("invalid"), grade("passed", on_content=False)]) == "invalid"
    assert roll_up([grade("passed", critical=False)]) == "invalid"


def test_a_persons_verdict_counts_in_place_of_the_machines():
    assert roll_up([grade("failed", review=Review(by="me", at=now(), verdict="passed"))]) == "passed"


@seeded
@given(grades)
def test_a_case_passes_only_if_every_grade_that_counts_passed(found):
    if roll_up(found) == "passed":
        assert {each.status for each in found if each.critical} - {"invalid"} == {"passed"}


@seeded
@given(grades, st.randoms(use_true_random=False))
def test_neither_order_nor_non_critical_grades_change_the_status(found, random):
    critical = [each for each in found if each.critical]
    random.shuffle(critical)
    assert roll_up(critical) == roll_up(found)


@seeded
@given(st.lists(st.tuples(st.sampled_from([None, "a", "b"]), st.sampled_from(["x", "y"]), st.booleans())))
def test_every_case_has_an_identity_of_its_own(rows):
    pinned = case_ids([Case(name="a", turns=[Turn(ask="x")])])[0]
    cases = [Case(id=pinned if pin else None, name=name, turns=[Turn(ask=ask)]) for name, ask, pin in rows]
    assert len(set(case_ids(cases))) == len(cases)
