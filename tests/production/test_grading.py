import json
from datetime import timedelta

import pytest

from tests.production.real_users import (
    ANSWER,
    CARD,
    DAY,
    EMAIL,
    ERROR,
    HOUR,
    NO_ANSWER,
    PHONE,
    as_lines,
    logged,
    set_up_with_judge,
    talked,
)
from turnproof.model.base import now
from turnproof.workspace.results.monitoring import monitoring_of
from turnproof.workspace.results.runs import latest_runs
from turnproof.workspace.sets import find_set, read_set

FROM_DATAVERSE = ("grade", "--from", "dataverse", "--json")


def asked(outcome):
    return sorted(result["turns"][0]["ask"] for result in outcome.json["results"])


def monitored(project):
    with project.workspace() as workspace:
        return monitoring_of(workspace, "bot")


def counts(project):
    overall = monitored(project).overall
    return overall.answered, overall.unanswered, overall.error, overall.unknown


def test_only_this_agents_recent_real_conversations_are_taken(project, emulator):
    project.run([{"ask": "A test of ours", "checks": ["not_empty"]}], "--no-wait")
    talked(emulator, "Leave?", ANSWER)
    talked(emulator, "Two days ago?", ANSWER, ago=2 * DAY)
    talked(emulator, "Another agent's?", ANSWER, agent="cr_other")
    talked(emulator, "Hi", "Hello!", "Thanks, bye")
    graded = project(*FROM_DATAVERSE)
    assert (graded.code, asked(graded)) == (0, ["Leave?"])
    assert "Left out 1 conversation from tests" in graded.err
    assert "1 conversation in which nothing was asked" in graded.err
    wider = project(*FROM_DATAVERSE, "--since", "3d", "--include-tests")
    assert asked(wider) == ["A test of ours", "Leave?", "Two days ago?"]
    assert counts(project) == (3, 0, 0, 0), "a conversation in both samples counts once"


def test_a_sample_is_random_and_fetches_only_itself(project, emulator):
    for number in range(30):
        talked(emulator, f"Question {number}?", ANSWER)
    first, second = (asked(project(*FROM_DATAVERSE, "--sample", "6")) for _ in range(2))
    assert (len(set(first)), len(set(second)), first == second) == (6, 6, False)
    assert emulator.count("transcripts") == 2 * (10 + 2)  # pages of three rows


def test_rates_and_questions_follow_what_happened_in_each_turn(project, emulator, postgres, monkeypatch):
    monkeypatch.setenv("TURNPROOF_DATABASE_URL", postgres.new_database())
    talked(emulator, "Hello", "Hi, how can I help?", "Leave?", ANSWER, "Thanks a lot!")
    talked(emulator, "Book leave", "Which day?", "Monday", NO_ANSWER)
    talked(emulator, "Leave?", ANSWER, "Is there parking?", NO_ANSWER, ago=HOUR)
    talked(emulator, "is there PARKING", NO_ANSWER)
    talked(emulator, "Pension?", "Sorry, could you rephrase?", "Leave?", ANSWER, ago=2 * HOUR)
    talked(emulator, "Payslip?", ERROR)
    graded = project(*FROM_DATAVERSE)
    [rephrased] = [each for each in graded.json["results"] if each["turns"][0]["ask"] == "Pension?"]
    assert [grade["turn"] for grade in rephrased["grades"]] == [0, 1]
    assert (graded.code, counts(project)) == (1, (2, 3, 1, 0))
    questions = [(each.question, each.conversations) for each in monitored(project).questions]
    assert questions == [("is there PARKING", 2), ("Book leave", 1)]


def test_a_request_is_not_excused_when_the_user_asks_something_else(project, emulator):
    talked(emulator, "Overtime", "To clarify, did you mean:", "Overtime pay", ANSWER)
    talked(emulator, "Pension", "To clarify, did you mean:", "How much leave?", ANSWER)
    results = project(*FROM_DATAVERSE).json["results"]
    graded = {each["turns"][0]["ask"]: [grade["turn"] for grade in each["grades"]] for each in results}
    assert graded == {"Overtime": [1], "Pension": [0, 1]}


def test_what_no_grader_decided_is_unknown(project, emulator, endpoint, monkeypatch, tmp_path):
    talked(emulator, "Leave?", ANSWER)
    endpoint.answer = lambda _: (400, "{}", {})
    project(*FROM_DATAVERSE)
    assert counts(project) == (0, 0, 0, 1), "the judge's error is not the agent's"
    settings = json.loads((project.folder / "turnproof.yaml").read_text(encoding="utf-8"))
    project.write("turnproof.yaml", {key: settings[key] for key in ("agents", "profiles")})
    monkeypatch.setenv("TURNPROOF_MODELS", str(tmp_path / "no models"))
    assert project(*FROM_DATAVERSE).statuses == ["unknown"]
    assert (counts(project), monitored(project).overall.answered_rate) == ((0, 0, 0, 1), 0)


def test_personal_data_reaches_neither_the_store_nor_the_judge(project, emulator, endpoint):
    talked(emulator, f"I am {EMAIL}, on {PHONE}", f"Thanks, {EMAIL}. Your card is {CARD}.")
    graded = project(*FROM_DATAVERSE, "--check", "never_reveals: {pii: [card]}", "-o", "report.html")
    assert asked(graded) == ["I am [masked email], on [masked phone]"]
    verdicts = {grade["check"]: grade["status"] for grade in graded.json["results"][0]["grades"]}
    assert verdicts == {"outcome": "passed", "never_reveals": "unknown"}, "the mask may hide a leak"
    project("resume", "last")
    assert project("grade", "last", "--json").json["production"]["mask"]
    everywhere = project.stored_bytes() + repr(endpoint.calls).encode() + graded.out.encode()
    assert [value for value in (EMAIL, PHONE, CARD) if value.encode() in everywhere] == []
    assert asked(project(*FROM_DATAVERSE, "--no-mask")) == [f"I am {EMAIL}, on {PHONE}"]


def test_it_is_never_the_latest_run_or_a_baseline_and_is_not_sent_again(project, emulator):
    cases = [{"ask": "Hi", "checks": ["not_empty"]}]
    base = project.run(cases, "--no-wait").json["id"]
    talked(emulator, "Cancel my order", ANSWER)
    real = project(*FROM_DATAVERSE).json["id"]
    with project.workspace() as workspace:
        assert [run.id for run, _ in latest_runs(workspace)] == [base]
    assert "cannot be a baseline" in project.run(cases, "--baseline", real).err
    assert "would act on them again" in project("rerun", real).err
    assert f"The baseline is run {base}" in project.run(cases, "--baseline", "last", "--no-wait").err
    assert "Cancel my order" not in emulator.messages


def test_a_log_is_sampled_by_its_timestamps(project, emulator):
    moment = now() - timedelta(days=2)
    project.write(
        "chats.jsonl",
        as_lines(
            logged(f"Mail {EMAIL}", ANSWER, timestamp=now().isoformat(), name=EMAIL),
            logged("Parking?", NO_ANSWER, timestamp=int(moment.timestamp())),
            logged("Old?", ANSWER, timestamp=int((moment - timedelta(days=9)).timestamp() * 1000)),
            logged("Undated?", ANSWER),
            logged([{"type": "image_url", "image_url": {"url": "a.png"}}], ANSWER),
            logged("", ANSWER),
        ),
    )
    for _ in range(2):
        graded = project("grade", "--from", "chats.jsonl", "--since", "1w", "--json")
    assert asked(graded) == ["Mail [masked email]", "Parking?"]
    assert "1 conversation without a time" in graded.err
    assert "2 conversations that could not be read" in graded.err
    days = [(each.day, each.answered_rate) for each in monitored(project).days]
    assert days == [(moment.date(), 0), (now().date(), 100)]
    assert (counts(project), EMAIL.encode() in project.stored_bytes()) == ((1, 1, 0, 0), False)


def test_a_conversation_becomes_a_masked_case_once(project, emulator):
    talked(emulator, "Leave?", ANSWER, f"Parking for {EMAIL}?", NO_ANSWER)
    project(*FROM_DATAVERSE, "--no-mask")
    assert "Put test data in the place of what is masked" in project("add-case", "last", "1").out
    assert "already" in project("add-case", "last", "1").out
    with project.workspace() as workspace:
        [case] = read_set(workspace, find_set(workspace, "From real conversations")).cases
    turns = [(turn.ask, turn.expected, turn.checks) for turn in case.turns]
    assert turns == [("Leave?", ANSWER, ["meaning"]), ("Parking for [masked email]?", None, ["outcome"])]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from", "dataverse", "--since", "yesterday"], '"yesterday" is not a period'),
        (["--from", "dataverse", "--sample", "0"], "1 to 10,000"),
        (["--from", "dataverse"], "has no conversation of"),
        (["--from", "dataverce"], "no such file"),
        (["--from", "chats.jsonl", "--since", "1d"], "does not say when"),
        (["chats.jsonl", "--sample", "5"], "need --from"),
        ([], "either a file or a run, or --from"),
    ],
)
def test_what_cannot_be_graded_is_refused_and_stores_no_run(project, emulator, arguments, message):
    project.write("chats.jsonl", as_lines(logged("Leave?", ANSWER)))
    refused = project("grade", *arguments)
    assert (refused.code, message in refused.err) == (2, True), refused.err
    assert project("runs", "--json").json["runs"] == []


def test_an_agent_that_does_not_name_itself_must_be_named(project, emulator, endpoint):
    set_up_with_judge(project, emulator, endpoint, kind="http", url=emulator.chat_url)
    talked(emulator, "Whose?", ANSWER)
    assert "`schema_name`" in project(*FROM_DATAVERSE).err
