import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnproof.grading.calibration import Labelled, calibrate, mark_of
from turnproof.model.base import now
from turnproof.model.conversation import Conversation
from turnproof.model.grades import Grade, Review
from turnproof.model.testset import Case, Turn

CASE = Case(turns=[Turn(ask="Why?")])


def graded(right, wrong, check="meaning", pass_score=50):
    def pair(label, score):
        status = "unknown" if score is None else "passed" if score >= pass_score else "failed"
        grade = Grade(check=check, status=status, reason="", score=score, pass_score=pass_score)
        return Labelled(0, CASE, Conversation(), None, label), grade

    return [pair(True, score) for score in right] + [pair(False, score) for score in wrong]


def test_the_two_kinds_of_mistake_are_counted_apart():
    found = calibrate(graded(right=[90, 80, 70, 10, None], wrong=[60, 55, 0]))
    assert (found.agreement.count, found.agreement.total, found.undecided) == (4, 8, 1)
    assert (found.false_passes.count, found.false_passes.total) == (2, 3)
    assert (found.false_fails.count, found.false_fails.total) == (1, 5)
    assert found.kappa == pytest.approx(2 / 23)
    assert [(each.label, each.status) for each in found.disagreements] == [
        *(("passed", "failed"), ("passed", "unknown"), ("failed", "passed"), ("failed", "passed"))
    ]


def test_the_suggested_pass_score_lies_midway_between_right_and_wrong():
    found = calibrate(graded(right=[80, 85, 90, 95, 99], wrong=[10, 20, 55, 58, 60])).suggestion
    assert (found.pass_score, found.is_current, found.false_passes, found.false_fails) == (70, False, 0, 0)


@pytest.mark.parametrize(("mended", "beyond_noise"), [(5, False), (6, True)])
def test_a_suggestion_says_whether_its_gain_could_be_noise(mended, beyond_noise):
    assert calibrate(graded(right=[90] * 5, wrong=[60] * mended)).suggestion.beyond_noise == beyond_noise


def test_a_pass_score_that_does_as_well_as_any_is_kept():
    assert calibrate(graded(right=[99] * 5, wrong=[40] * 5)).suggestion.is_current


def test_the_commoner_label_does_not_decide_the_pass_score():
    found = calibrate(graded(right=[90] * 90 + [30] * 10, wrong=[40] * 5, pass_score=20)).suggestion
    assert (found.false_passes, found.false_fails) == (0, 10)


def test_a_rubric_gets_a_passing_grade():
    found = calibrate(graded([4, 4, 5, 5, 5], [1, 2, 3, 3, 3], "rubric", pass_score=5)).suggestion
    assert (found.option, found.pass_score) == ("pass_grade", 4)


def test_nothing_is_suggested_from_a_few_labels_or_for_a_check_without_a_pass_score():
    assert calibrate(graded([90] * 50, [60] * 4)).suggestion is None
    assert calibrate(graded([90] * 5, [60] * 5, "quality")).suggestion is None


scores = st.lists(st.integers(0, 100), min_size=5, max_size=30)


@settings(derandomize=True, deadline=None)
@given(scores, scores)
def test_no_pass_score_beats_the_suggested_one(right, wrong):
    def error_rates(pass_score):
        found = calibrate(graded(right, wrong, pass_score=pass_score))
        return found.false_passes.percent + found.false_fails.percent

    best = error_rates(calibrate(graded(right, wrong)).suggestion.pass_score)
    others = {score for score in right + wrong if score > max(1, min(right + wrong))}
    assert all(best <= error_rates(other) + 1e-9 for other in others)


@pytest.mark.parametrize(
    ("status", "review", "right"),
    [
        ("passed", {"judged_well": True}, True),
        ("passed", {"judged_well": False}, False),
        ("failed", {"judged_well": True}, False),
        ("failed", {"judged_well": False}, True),
        ("failed", {"judged_well": True, "verdict": "passed"}, True),
        ("unknown", {"verdict": "failed"}, False),
        ("passed", {"comment": "Hm."}, None),
    ],
)
def test_a_review_says_whether_the_reply_was_right(status, review, right):
    grade = Grade(check="meaning", status=status, reason="", review=Review(by="A", at=now(), **review))
    assert mark_of(grade) is right
