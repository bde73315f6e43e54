"""Simulated users in whole runs."""

from collections import Counter

import pytest

from tests.agents.channels import CHANNELS, engine, one, run
from tests.evidence.late import set_up
from tests.simulation.booking import FACTS, BookingAgent, booking_case
from turnproof.emulator import Emulator
from turnproof.model.testset import Case
from turnproof.workspace.running.case_runner import messages_of


def said(result):
    return [exchange.turn.said for exchange in result.exchanges if exchange.simulated]


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (None, "passed"),
        ("mishears", "passed"),
        ("loops", "failed"),
        ("forgets", "failed"),
        ("forgets once", "failed"),
        ("wrong date", "failed"),
    ],
)
async def test_thirty_of_thirty(channel, fault, status):
    with Emulator(BookingAgent(fault), turn_complete=True) as emulator:
        results = await run(channel(emulator, concurrency=30), *[booking_case()] * 30)
    assert Counter(result.status for result in results) == {status: 30}
    assert len({tuple(said(result)) for result in results}) > 5


async def test_a_later_turn_uses_what_was_captured():
    cancelled = {"tools": {"arguments": {"CancelLeave": {"id": "{{ref}}"}}}}
    case = booking_case({"ask": "Cancel {{ref}}", "checks": [cancelled]}, capture={"ref": r"LV-\d+"})
    with Emulator(BookingAgent()) as emulator:
        result = await one(engine(emulator), case)
    assert result.status == "passed"
    assert result.exchanges[-1].turn.ask == "Cancel LV-42"
    assert [grade.check for grade in result.grades] == ["simulate", "tools", "capture", "tools"]


def test_late_evidence_decides_an_end_that_was_not_seen_live(project):
    async def classic(turn):
        if turn.text == "3":
            turn.intent("Booking", 0.9)
        turn.say("How many days?" if turn.text == "Book" else "Done. Anything else?")

    def case(topic):
        return {"turns": ["Book", {"simulate": {"facts": FACTS, "until": {"topic": topic}}}]}

    with Emulator(classic, transcript_delay=3600) as emulator:
        set_up(project, emulator, dataverse={})
        assert project.run([case("Booking"), case("Pay")], "--no-wait").statuses == ["pending"] * 2
        emulator.settings.transcript_delay = 0
        assert project("resume", "last", "--json").statuses == ["passed", "failed"]


def test_pacing_counts_the_most_that_it_may_send():
    assert messages_of(Case.model_validate(booking_case())) == 7


def converse(project, replies, *later_turns, simulate=None, checks=(), **more):
    """Runs a simulated turn against an agent that gives these replies, and then repeats the last."""
    project.write(
        "agent.py",
        f"REPLIES = {replies!r}\n"
        "def answer(ask, history):\n"
        "    return REPLIES[min(len(history) // 2, len(REPLIES) - 1)]\n",
    )
    project.agent(kind="python", function="agent.py:answer")
    simulate = {"facts": FACTS, "until": {"contains": "booked"}} | (simulate or {})
    turns = [{"ask": "Book leave"}, {"simulate": simulate, **more}, *later_turns]
    [result] = project.run([{"turns": turns, "checks": list(checks)}]).json["results"]
    return result


def test_every_message_is_an_entry_of_turns(project):
    result = converse(project, ["Who covers, and for how many days?", "When do you start?", "It is booked."])
    assert [(turn["turn"], turn["ask"], turn["simulated"]) for turn in result["turns"]] == [
        (0, "Book leave", False),
        (1, "stand-in: Maria, number of days: 3", True),
        (1, "1 March", True),
    ]
    assert [(grade["check"], grade["status"]) for grade in result["grades"]] == [("simulate", "passed")]


def test_a_lost_user_fails_nothing_and_passes_nothing(project):
    result = converse(
        project,
        ["How many days?", "What is your date of birth?"],
        {"ask": "Cancel it", "checks": [{"contains": "cancelled"}]},
        capture={"ref": r"LV-\d+"},
    )
    assert result["status"] == "unknown"
    assert "What is your date of birth?" in result["grades"][0]["reason"]
    assert [turn["reply"] for turn in result["turns"]][-1] is None


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ({"contains": "LV-"}, "unknown"),
        ({"not_contains": "oops"}, "unknown"),
        ({"not_contains": "birth"}, "failed"),
    ],
)
def test_only_what_was_found_counts_after_a_lost_user(project, check, status):
    result = converse(project, ["What is your date of birth?"], checks=[check])
    assert result["grades"][-1]["status"] == result["status"] == status


@pytest.mark.parametrize(
    ("replies", "status", "sent"),
    [
        (["How many days?", "Sorry, that cannot be done."], "failed", ["3"]),
        (["How many days?", "Noted.", "It is booked."], "passed", ["3", "OK"]),
        (["Kostenstelle angeben."], "unknown", ["OK"]),
        (["It is booked. Anything else?"], "passed", []),
        (["Before it is booked: how many days?", "Sorry, no."], "failed", ["3"]),
        (["How many days?", ""], "error", ["3"]),
    ],
)
def test_how_it_ends(project, replies, status, sent):
    result = converse(project, replies)
    assert (result["status"], [turn["ask"] for turn in result["turns"] if turn["simulated"]]) == (
        status,
        sent,
    )


TABLE = {"date": "14 June", "guests": "4", "city": "Lyon", "problem": "cracked screen"}


@pytest.mark.parametrize(
    ("replies", "status"),
    [
        (["What date?", "How many guests?", "Sorry, which date was it?", "booked"], "failed"),
        (["What date?", "I didn't catch that. What date?", "booked"], "passed"),
        (["What date?", "How many guests?", "Please confirm the date.", "booked"], "passed"),
        (["What date?", "15 June, is that right?", "What date?", "booked"], "passed"),
        (["What date, and how many guests?", "How many guests?", "booked"], "passed"),
        (["From which city?", "To which city?", "booked"], "unknown"),
        (["Problem: Display damage. Is that right?", "Then it is cancelled."], "unknown"),
        (["15 June, is that right?", "Then it is cancelled."], "failed"),
    ],
)
def test_whose_mistake_it_was(project, replies, status):
    result = converse(project, replies, simulate={"facts": TABLE})
    assert result["status"] == status, result["grades"]
    assert project("grade", "last", "--json").statuses == [status]


def test_a_lost_user_is_the_reason_even_in_a_turn_that_is_not_critical(project):
    later = {"ask": "Cancel it", "checks": ["not_empty"]}
    assert converse(project, ["What is your date of birth?"], later, critical=False)["status"] == "unknown"


def test_an_old_value_does_not_stand_in_for_one_that_was_not_captured_again(project):
    capture = {"ref": r"LV-\d"}
    again = {"ask": "Book another", "capture": capture, "critical": False}
    cancel = {"ask": "Cancel {{ref}}", "checks": ["not_empty"]}
    result = converse(project, ["How many days?", "booked: LV-7", "No."], again, cancel, capture=capture)
    assert (result["status"], result["turns"][-1]["reply"]) == ("skipped", None)


def test_it_captures_from_a_reply_that_needed_no_answer(project):
    result = converse(
        project, ["It is booked: LV-7", "Gone"], {"ask": "Cancel {{ref}}"}, capture={"ref": r"LV-\d"}
    )
    assert (result["status"], result["turns"][-1]["ask"]) == ("passed", "Cancel LV-7")


def test_one_simulated_turn_does_not_end_the_next(project):
    again = {"simulate": {"facts": FACTS, "until": {"contains": "booked"}}}
    assert converse(project, ["How many days?", "It is booked."], again)["status"] == "unknown"


def test_checks_that_cannot_be_observed_are_unknown(project):
    result = converse(project, ["How many days?", "Done."], simulate={"until": {"tools": "BookLeave"}})
    assert result["status"] == "unknown"


def test_a_goal_needs_a_judge(project):
    result = converse(project, ["How many days?"], simulate={"goal": "Book leave"})
    assert result["status"] == "unknown"
    assert "needs a judge" in result["grades"][0]["reason"]


def test_a_regrade_gives_the_same_verdict(project):
    first = converse(project, ["How many days?"], simulate={"max_turns": 2})
    assert 'limit. "number of days" was given 2 times.' in first["grades"][0]["reason"]
    [again] = project("grade", "last", "--json").json["results"]
    assert (again["status"], again["grades"], again["turns"]) == ("failed", first["grades"], first["turns"])


def test_rows_fill_the_facts_and_the_end_checks(project):
    project.write(
        "agent.py", "def answer(ask):\n    return 'Where to?' if ask == 'Fly' else f'Off to {ask}'\n"
    )
    project.agent(kind="python", function="agent.py:answer")
    simulate = {"facts": {"destination": "{{city}}"}, "until": {"matches": "to {{city}}$"}}
    case = {"each": [{"city": "Oslo"}, {"city": "Rome (FCO)"}], "turns": ["Fly", {"simulate": simulate}]}
    assert project.run([case]).statuses == ["passed", "passed"]


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        ({"simulate": {"facts": FACTS}}, "must know when to stop"),
        ({"simulate": {"until": "contians"}}, 'Did you mean "contains"'),
        ({"simulate": {"until": "not_empty", "facts": {"day": ""}}}, "needs a name and a value"),
        ({"ask": "Hi", "simulate": {"until": "not_empty"}}, "a turn of its own"),
    ],
)
def test_a_bad_turn_is_refused(project, turn, message):
    project.agent(kind="demo")
    ran = project.run([turn])
    assert (ran.code, message in ran.err) == (2, True), ran.err
