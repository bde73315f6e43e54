import pytest

from turnproof.model.merging import Merge
from turnproof.model.testset import Case


def case(*turns, **fields):
    return Case(id="c", turns=[{"ask": each} if isinstance(each, str) else each for each in turns], **fields)


def answered(ask, expected):
    return {"ask": ask, "expected": expected}


@pytest.mark.parametrize(
    ("base", "one", "other", "both"),
    [
        (case("a"), case("A"), case(answered("a", "x")), case(answered("A", "x"))),
        (case("a", name="N"), case("a"), case("a", name="N", greet=True), case("a", greet=True)),
        (case("a", tags=["t"]), case("a", tags=[]), case("a", tags=["t", "u"]), case("a", tags=["u"])),
        (
            case("a", "b"),
            case("new", "a", "b"),
            case("a", answered("b", "x")),
            case("new", "a", answered("b", "x")),
        ),
        (case("a", "b"), case("a"), case(answered("a", "x"), "b"), case(answered("a", "x"))),
        (
            case("a", variables={"n": 1}),
            case("a", variables={"n": True}),
            case("a", variables={"n": 1, "m": 2}),
            case("a", variables={"n": True, "m": 2}),
        ),
    ],
)
def test_changes_to_different_fields_are_both_kept(base, one, other, both):
    for mine, theirs in ((one, other), (other, one)):
        merge = Merge()
        merged = merge.case("c", base, mine, theirs)
        assert (merged.model_dump_json(), merge.clashes) == (both.model_dump_json(), [])


@pytest.mark.parametrize(
    ("base", "one", "other", "field"),
    [
        (case("a"), case("b"), case({"press": "Yes"}), "action"),
        (case("a"), None, case("a", name="N"), "case"),
        (None, case("a"), case(answered("a", "x")), "case"),
        (case("a", "b"), case("a"), case("a", answered("b", "x")), "turns"),
        (case("a"), case("a", "b"), case("a", "c"), "turns"),
        (case("yes", "yes"), case("yes"), case(answered("yes", "x"), "yes"), "turns"),
        (case("a", checks=["meaning"]), case("a", checks=[{"meaning": 60}]), case("a", checks=[]), "checks"),
    ],
)
def test_changes_to_one_field_clash_and_the_chosen_side_wins(base, one, other, field):
    for mine, theirs in ((one, other), (other, one)):
        merge = Merge(choose=lambda _: "theirs")
        assert merge.case("c", base, mine, theirs) == theirs
        assert [clash.place.field for clash in merge.clashes] == [field]


def test_turns_that_were_swapped_never_get_each_others_edit():
    merge = Merge()
    merged = merge.case("c", case("a", "b", "c"), case("c", "b", "a"), case(answered("a", "x"), "b", "c"))
    assert merge.clashes or [turn.ask for turn in merged.turns if turn.expected] == ["a"]


@pytest.mark.parametrize(
    ("mine", "theirs", "merged", "clashes"),
    [
        ("abcx", "aybc", "aybcx", 0),
        ("cba", "abyc", "cbya", 0),
        ("xac", "cab", "xca", 0),
        ("bac", "acb", "bac", 1),
    ],
)
def test_the_order_follows_whoever_changed_it(mine, theirs, merged, clashes):
    merge = Merge()
    assert merge.order(list("abc"), list(mine), list(theirs), set(merged)) == list(merged)
    assert len(merge.clashes) == clashes
