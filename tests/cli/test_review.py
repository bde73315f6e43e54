import json
import os
import shutil
import subprocess
import sys

import pytest

REPLIES = """\
question,expected,response,label
How much leave?,25,You get 25 days.,passed
How much notice?,4 weeks,Four weeks.,passed
Where do I park?,Level B,Level A.,failed
"""


@pytest.fixture
def turnproof(tmp_path):
    (tmp_path / "replies.csv").write_text(REPLIES, encoding="utf-8")

    def command(*arguments, status=0, **variables):
        start = [sys.executable, "-c", "from turnproof.cli.main import main; main()"]
        options = {"cwd": tmp_path, "env": os.environ | variables, "encoding": "utf-8"}
        done = subprocess.run([*start, *arguments], capture_output=True, **options)
        assert done.returncode == status, done.stderr
        return done.stdout if status < 2 else done.stderr

    return command


def test_a_person_overrules_and_marks_grades_then_calibrates(turnproof):
    turnproof("grade", "replies.csv", "--check", "contains", status=1)
    shown = turnproof("overrule", "last", "notice", "passed", "--comment", "Four is 4.")
    assert "overruled, was failed" in shown and "Four is 4." in shown
    turnproof("review", "last", "3", "--up")
    assert json.loads(turnproof("show", "last", "--json"))["summary"]["passed"] == 2

    report = turnproof("calibrate", "last")
    assert "1 of 2" in report and "labelled passed, graded failed" in report

    turnproof("review", "last", "2", "--clear")
    assert json.loads(turnproof("show", "last", "--json"))["summary"]["passed"] == 1


def test_several_checks_are_calibrated_against_a_file(turnproof):
    document = turnproof("calibrate", "replies.csv", "--check", "contains", "--check", "not_empty", "--json")
    found = json.loads(document)["calibrations"]
    assert [(each["check"], each["false_passes"]["count"]) for each in found] == [
        ("contains", 0),
        ("not_empty", 1),
    ]


def test_a_folder_of_models_grades_on_a_machine_with_no_internet(turnproof, tmp_path):
    offline = {"TURNPROOF_MODELS": str(tmp_path / "models"), "HF_HUB_OFFLINE": "1"}
    grading = ("grade", "replies.csv", "--check", "similarity", "--json")
    assert json.loads(turnproof(*grading, status=1, **offline))["summary"]["unknown"] == 3
    turnproof("models", "models")
    summary = json.loads(turnproof(*grading, "--min-pass-rate", "0", **offline))["summary"]
    shutil.rmtree(tmp_path / "models")  # a gigabyte, and pytest keeps its folders
    assert summary["passed"] + summary["failed"] == 3
