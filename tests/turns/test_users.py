"""A user who needs several exchanges for one turn is recorded, graded and shown like any other."""

import csv
import io

import pytest

from turnproof.model.conversation import Conversation, Message, Reply
from turnproof.model.testset import Turn
from turnproof.turns.users import ScriptedUser
from turnproof.workspace.running import case_runner

ANSWERS = {"Book": "Which day?", "Monday": "Booked for Monday.", "Thanks": "Goodbye."}


class AnswersQuestions(ScriptedUser):
    async def next_action(self, index, so_far):
        if so_far.replies and so_far.replies[-1].text.endswith("?"):
            return Turn(ask="Monday")
        return await super().next_action(index, so_far)


@pytest.fixture
def book(project, endpoint, monkeypatch):
    """Runs a booking of two turns and three exchanges, and gives its result."""
    monkeypatch.setattr(case_runner, "ScriptedUser", AnswersQuestions)
    endpoint.answer = lambda call: ANSWERS[call.ask]

    def run(*checks, of_case=()):
        first = {"ask": "Book", "expected": "Booked for Monday.", "checks": list(checks)}
        second = {"ask": "Thanks", "checks": [{"equals": "Goodbye."}]}
        return project.run([{"turns": [first, second], "checks": list(of_case)}]).json["results"][0]

    return run


def test_a_capture_reads_the_last_of_a_turns_exchanges(book, project):
    turns = [{"ask": "Book", "capture": {"word": r"^\w+"}}, {"ask": "Thanks", "checks": ["not_empty"]}]
    [result] = project.run([{"turns": turns}]).json["results"]
    assert (result["captured"], result["status"]) == ({"word": "Booked"}, "passed")


def test_every_exchange_is_recorded_and_a_grade_names_its_turn(book):
    result = book("equals")
    assert {turn["ask"]: turn["reply"] for turn in result["turns"]} == ANSWERS
    assert [turn["turn"] for turn in result["turns"]] == [0, 0, 1]
    assert [(grade["turn"], grade["status"]) for grade in result["grades"]] == [(0, "passed"), (1, "passed")]


@pytest.mark.parametrize("text", ["Which day", "Booked"])
def test_what_is_forbidden_fails_in_any_exchange_of_the_turn(book, endpoint, text):
    assert book({"not_contains": text})["status"] == "failed"
    assert endpoint.asks == ["Book", "Monday"]


def test_a_check_of_a_turn_does_not_read_the_next_turn(book):
    assert book({"not_contains": "Goodbye"})["status"] == "passed"
    assert book("equals", of_case=[{"not_contains": "Goodbye"}])["status"] == "failed"


def test_a_fault_in_a_later_exchange_is_an_error(book, endpoint):
    endpoint.answer = lambda call: ANSWERS[call.ask] if call.ask == "Book" else (500, "", {})
    assert book({"contains": "Which day"})["status"] == "error"


def test_a_regrade_and_the_reports_read_the_record(book, project):
    book("equals")
    assert project("grade", "last", "--json").statuses == ["passed"]
    assert "Monday\nAgent" in project("show", "last", 1).out
    project("export", "last", "-o", "run.csv")
    rows = csv.DictReader(io.StringIO((project.folder / "run.csv").read_text(encoding="utf-8-sig")))
    assert [(row["Turn"], row["Question"], row["Response"]) for row in rows] == [
        ("1", "Book", "Which day?"),
        ("1", "Monday", "Booked for Monday."),
        ("2", "Thanks", "Goodbye."),
    ]
    project("export", "last", "-o", "run.html")
    assert "</span>Monday</div>" in (project.folder / "run.html").read_text(encoding="utf-8")


def test_without_a_record_the_turns_were_sent_as_written():
    turns, reply = [Turn(ask="One"), Turn(ask="Two")], Reply(messages=[Message(text="1")])
    exchanges = Conversation(replies=[reply]).exchanges(turns)
    assert [(each.turn, each.reply) for each in exchanges] == [(turns[0], reply), (turns[1], None)]
