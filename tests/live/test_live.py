"""Tries the real services of the turnproof.yaml in the folder TURNPROOF_LIVE. Without one, all skip.

It uses your sign-ins and a store of its own. Each agent gets four messages, and the judge a few calls.
"""

import os
import tempfile
from pathlib import Path

import pytest

from tests.project import Project
from turnproof.workspace import connections

FOLDER = os.environ.get("TURNPROOF_LIVE") and Path(os.environ["TURNPROOF_LIVE"]).resolve()
PROFILE = ("--profile", name) if (name := os.environ.get("TURNPROOF_LIVE_PROFILE")) else ()
STUDIO_SET = os.environ.get("TURNPROOF_LIVE_STUDIO_SET")
# Read before the fixture that keeps other tests away from the user's sign-ins changes it.
HOME = os.environ.get("TURNPROOF_HOME")

pytestmark = [
    pytest.mark.skipif(not FOLDER, reason="TURNPROOF_LIVE names no folder"),
    pytest.mark.timeout(3600),
]


@pytest.fixture(scope="module")
def live():
    assert (FOLDER / "turnproof.yaml").is_file(), f"{FOLDER} has no turnproof.yaml"
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as scratch:
        patch.chdir(FOLDER)
        patch.setenv("TURNPROOF_DATABASE_URL", f"sqlite:///{Path(scratch, 'live.db')}")
        patch.delenv("TURNPROOF_HOME")
        if HOME:
            patch.setenv("TURNPROOF_HOME", HOME)
        yield Project(FOLDER)


@pytest.fixture(scope="module")
def findings(live):
    """The doctor's. Its report is left in the folder, to attach to a bug report."""
    found = live("doctor", *PROFILE, "--json", "--report", "live-shapes.json").json["findings"]
    return {each["subject"]: each for each in found}


def set_up(live, section, having=lambda settings: True):
    with live.workspace() as workspace:
        names = [
            name for name, each in connections.entries(workspace, section).items() if having(each.written)
        ]
    return names or pytest.skip(f"turnproof.yaml has no such {section}")


def test_entra_gives_each_profile_a_token(live, findings):
    names = set_up(live, "profiles", lambda settings: settings.get("kind") != "token")
    for name in names:
        if PROFILE[1:] in ((), (name,)):
            assert findings[f"profile {name}"]["status"] == "ok", findings[f"profile {name}"]["message"]


def test_the_doctor_finds_no_failure(findings):
    assert [
        f"{name}: {each['message']}" for name, each in findings.items() if each["status"] == "failed"
    ] == []


def test_each_agent_holds_a_conversation_and_can_fail(live, tmp_path):
    turns = [{"ask": ask, "checks": ["not_empty"]} for ask in ("Hello", "What can you help me with?")]
    impossible = {"ask": "Thank you", "checks": [{"equals": "7f3a9c, which no agent says"}]}
    Project(tmp_path).write("set.yaml", {"name": "Live", "cases": [{"turns": turns}, impossible]})
    for name in set_up(live, "agents"):
        ran = live("run", tmp_path / "set.yaml", "--agent", name, *PROFILE, "--no-wait", "--json")
        assert ran.statuses == ["passed", "failed"], (name, [each["grades"] for each in ran.json["results"]])


def test_the_judge_tells_a_right_answer_from_a_wrong_one(live, tmp_path):
    set_up(live, "judge")
    rows = "".join(f"What is the capital of France?,The capital is {city}.\n" for city in ("Paris", "Madrid"))
    Project(tmp_path).write("replies.csv", "question,response\n" + rows)
    check = "judge: The reply says that the capital of France is Paris."
    graded = live("grade", tmp_path / "replies.csv", "--check", check, "--json")
    assert graded.statuses == ["passed", "failed"], [each["grades"] for each in graded.json["results"]]


@pytest.mark.skipif(not STUDIO_SET, reason="TURNPROOF_LIVE_STUDIO_SET names no set")
def test_studio_evaluates_the_draft(live):
    name, *_ = set_up(live, "agents", lambda settings: "agent_id" in settings)
    statuses = live("studio", "run", STUDIO_SET, "--agent", name, *PROFILE, "--json").statuses
    assert {"passed", "failed"} & set(statuses) and "unknown" not in statuses, statuses
