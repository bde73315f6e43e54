"""`capture`: a value from one reply is used in later turns and in checks."""

import json

import pytest

from tests.evidence.late import set_up
from turnproof.emulator import Emulator

BOOKING = """
from secrets import randbelow

def answer(ask):
    if ask == "Book":
        return f"**Reference:** LV-{1000 + randbelow(10**9)}. Anything else?"
    return ask.removeprefix("Say ")
"""
BOOK = {"ask": "Book", "capture": {"ref": r"LV-\d+"}}
CANCEL = {"ask": "Cancel {{ref}}", "checks": [{"contains": "Cancel {{ref}}"}]}


@pytest.fixture(autouse=True)
def agent(project):
    project.write("booking_bot.py", BOOKING)
    project.agent(kind="python", function="booking_bot:answer")


def one(project, *turns, **case):
    [result] = project.run([{"turns": list(turns), **case}]).json["results"]
    return result


def graded(result):
    return [(grade["check"], grade["status"]) for grade in result["grades"]]


def test_the_value_is_sent_checked_and_kept_for_regrading_and_comparing(project):
    first, second = (project.run([{"turns": [BOOK, CANCEL]}]).json for _ in range(2))
    [result] = first["results"]
    assert result["turns"][1]["ask"] == f"Cancel {result['captured']['ref']}"
    assert graded(result) == [("capture", "passed"), ("contains", "passed")]
    assert project("compare", first["id"], second["id"], "--json").json["changed"] == []
    assert project("grade", first["id"], "--json").statuses == ["passed"]
    assert project("grade", first["id"], "--check", 'not_contains: "{{ref}}"', "--json").statuses == [
        "failed"
    ]


def test_the_first_group_is_taken_from_what_the_user_sees(project):
    result = one(project, {"ask": "Book", "capture": {"ref": r"Reference: (\S+)\."}}, CANCEL)
    assert result["captured"]["ref"].removeprefix("LV-").isdigit()


def test_finding_nothing_fails_the_turn_and_sends_no_more(project):
    result = one(project, BOOK | {"ask": "Say no"}, CANCEL)
    assert graded(result) == [("capture", "failed"), ("contains", "skipped")]
    assert result["turns"][1]["reply"] is None


@pytest.mark.parametrize(
    ("later", "status"),
    [
        (CANCEL, "skipped"),
        ({"ask": "Hi", "checks": [{"not_contains": "{{ref}}"}]}, "unknown"),
        ({"ask": "Hi", "checks": [{"contains": "Hi"}]}, "passed"),
    ],
)
def test_what_needs_a_missing_value_never_passes(project, later, status):
    assert one(project, BOOK | {"ask": "Say no", "critical": False}, later)["status"] == status


@pytest.mark.parametrize(("said", "status"), [("1+1.5", "passed"), ("11x5", "failed")])
@pytest.mark.parametrize(
    "check", [{"checks": [{"matches": "^{{v}}$"}]}, {"expected": "{{v}}", "checks": "matches"}]
)
def test_a_value_is_escaped_in_a_pattern(project, said, status, check):
    result = one(project, {"ask": "Say 1+1.5", "capture": {"v": r"\S+"}}, {"ask": f"Say {said}", **check})
    assert result["status"] == status


def test_a_value_is_never_filled_again_and_other_braces_stay(project):
    turns = [
        {"ask": "Say <{x}> and [{{row}}]", "capture": {"a": r"<(.*)>", "b": r"\[(.*)\]"}},
        {"ask": "{{a}} {{b}} {{row}} {{other}} {a}", "checks": ["not_empty"]},
    ]
    result = one(project, *turns, each=[{"row": "{{a}}"}])
    assert result["turns"][1]["ask"] == "{x} {{a}} {{a}} {{other}} {a}"


def test_a_slip_gets_a_warning(project):
    ran = project.run([{"turns": [BOOK, CANCEL | {"ask": "Cancel {{reff}} {{unrelated}}"}]}])
    assert "Did you mean {{ref}}?" in ran.err
    assert "{{unrelated}} is" not in ran.err


@pytest.mark.parametrize(
    ("turns", "message"),
    [([CANCEL, BOOK], "before it is captured"), ([BOOK | {"capture": {"ref": "("}}], "regular expression")],
)
def test_a_mistake_is_refused_before_the_run(project, turns, message):
    ran = project.run([{"turns": turns}])
    assert (ran.code, message in ran.err) == (2, True)


def test_a_captured_piece_of_a_secret_is_not_stored_nor_regraded_with(project, endpoint):
    key = "sk-Zq83hTn4LwP0xYb7Rk2Vm9Cd"
    endpoint.answer = lambda call: f"The key is {key}" if call.ask == "Key?" else "No"
    settings = json.loads((project.folder / "turnproof.yaml").read_text())["agents"]["bot"]
    project.agent(**settings, headers={"Authorization": f"Bearer {key}"})
    later = {"ask": "Use {{part}}", "checks": [{"not_contains": "{{part}}"}]}
    ran = project.run([{"turns": [{"ask": "Key?", "capture": {"part": r"sk-(\w{20})"}}, later]}])
    assert (ran.statuses, endpoint.asks[-1]) == (["passed"], f"Use {key[3:23]}")
    assert key[3:23] not in json.dumps(ran.json["results"][0]["captured"])
    assert ran.json["results"][0]["turns"][1]["ask"] == "Use [secret]"
    assert project("grade", ran.json["id"], "--json").statuses == ["unknown"]
    assert key[3:23] not in ran.out


def test_late_evidence_is_graded_with_the_captured_value(project):
    async def desk(turn):
        turn.intent("Leave", 0.9)
        turn.say("That is a matter of Leave.")

    later = {"ask": "About {{matter}}", "checks": [{"topic": "{{matter}}"}]}
    with Emulator(desk) as emulator:
        set_up(project, emulator, dataverse={})
        [result] = project.run([{"turns": [{"ask": "Hi", "capture": {"matter": r"of (\w+)"}}, later]}]).json[
            "results"
        ]
    assert graded(result) == [("capture", "passed"), ("topic", "passed")]
    assert result["turns"][1]["evidence"]["origins"]["topics"] == "transcript"
