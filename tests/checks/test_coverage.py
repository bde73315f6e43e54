"""An expected response that no check reads is pointed out."""

import pytest

from turnproof.checks.coverage import Coverage
from turnproof.model.testset import Case, TestSet, Turn


@pytest.mark.parametrize(
    ("checks", "is_read"),
    [
        ([], True),
        ([{"latency": 5}], True),
        (["keywords"], True),
        (["quality"], True),
        ([{"meaning": 70}, "not_empty"], True),
        ([{"contains": "20 weeks"}], True),
        ([{"keywords": ["weeks"]}], False),
        ([{"meaning": {"text": "It is paid"}}], False),
        (["not_empty"], False),
    ],
)
@pytest.mark.parametrize("holder", ["turn", "case", "set"])
def test_which_checks_read_the_expected_response(checks, is_read, holder):
    held = {"turn": [], "case": [], "set": []} | {holder: checks}
    case = Case(turns=[Turn(ask="Leave?", expected="20 weeks", checks=held["turn"])], checks=held["case"])
    assert Coverage(TestSet(name="Set", checks=held["set"])).unread_turns(case) == ([] if is_read else [0])


def test_another_turns_check_does_not_read_it():
    turns = [Turn(ask="One", expected="A", checks=["equals"]), Turn(ask="Two", expected="B")]
    assert Coverage(TestSet(name="Set")).unread_turns(Case(turns=turns)) == [1]


def test_the_command_line_and_the_report_say_so(project, endpoint):
    case = {"ask": "12 weeks", "expected": "20 weeks", "checks": [{"keywords": "weeks"}]}
    file = project.write("leave.yaml", {"cases": [case, {"ask": "Hi", "expected": "Hi", "checks": "equals"}]})
    for command in ("run", "import"):
        assert 'No check reads the expected response of 1 case ("12 weeks")' in project(command, file).err
    project("export", "last", "-o", "report.html")
    report = (project.folder / "report.html").read_text(encoding="utf-8")
    assert report.count("No check reads this expected response") == 1
