import pytest

from turnproof.generate.likeness import Seen
from turnproof.generate.slots import spread
from turnproof.model.testset import Case, Turn

RESET = "Open the portal and choose Reset."


def are_twins(first, second, first_answer=None, second_answer=None):
    seen = Seen()
    assert seen.twin_of(Case(turns=[Turn(ask=first, expected=first_answer)])) is None
    return seen.twin_of(Case(turns=[Turn(ask=second, expected=second_answer)])) == first


@pytest.mark.parametrize(
    "texts",
    [
        ("Where is the office?", "where is  the OFFICE"),
        ("How do I reset my password?", "How can I reset my password?"),
        ("How do I reset my password?", "How can one reset a password?", RESET, RESET),
        ("パスワードを再設定する方法は？", "パスワードを再設定する方法"),
    ],
)
def test_near_duplicates_are_found(texts):
    assert are_twins(*texts)


@pytest.mark.parametrize(
    "texts",
    [
        ("What does a seat on plan A cost for students?", "What does a seat on plan B cost for students?"),
        ("What were the holidays in 2024?", "What were the holidays in 2025?"),
        ("Can I bring a dog?", "Can I bring a cat?", "Yes.", "Yes."),
        (
            "How many days of sick leave do I get?",
            "How many days of study leave do I get?",
            "10 days.",
            "5 days.",
        ),
        ("Is there a course on C++?", "Is there a course on C#?"),
        ("कल", "काल"),
        ("👍", "👎"),
    ],
)
def test_questions_about_different_things_are_kept(texts):
    assert not are_twins(*texts)


@pytest.mark.parametrize("size", [0, 1, 2, 7, 100])
def test_spreading_gives_each_item_once(size):
    assert sorted(spread(range(size))) == list(range(size))
