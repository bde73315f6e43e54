import time

import pytest

from tests.evidence.late import TOKEN, ask, reasons, set_up, stages, stored
from turnproof.emulator import Emulator, Source
from turnproof.model.grades import Status
from turnproof.workspace.results.reviews import review

JWT = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJzb21lb25lIn0.c2lnbmF0dXJl"


async def classic(turn):
    turn.intent(turn.text, 0.9)
    turn.say("Done.")


def topics(number):
    return [ask(f"Topic {n}", {"topic": f"Topic {n}"}) for n in range(number)]


def test_without_a_source_the_grade_is_unknown_and_says_what_to_set_up(project):
    with Emulator(classic) as emulator:
        set_up(project, emulator)
        ran = project.run(topics(1))
    assert (ran.statuses, "`dataverse` or `app_insights`" in reasons(ran)[0]) == (["unknown"], True)


def test_no_wait_leaves_grades_pending_for_resume_which_keeps_reviews(project):
    with Emulator(classic, transcript_delay=3600) as emulator:
        set_up(project, emulator, dataverse={})
        cases = [
            ask("A", {"contains": "Nope"}, {"topic": "A"}),
            ask("B", {"topic": "B"}, {"contains": "Done"}),
        ]
        assert project.run(cases, "--no-wait").statuses == ["failed", "pending"]
        assert stages(project) == {"dataverse": "pending"}
        review(project.workspace(), stored(project)[0], 1, 0, verdict=Status.FAILED)
        emulator.settings.transcript_delay = 0
        project("resume", "last")
    first, second = stored(project)[1]
    assert [grade.status for grade in first.grades] == ["failed", "passed"]
    assert [(grade.status, grade.final) for grade in second.grades] == [
        ("passed", "failed"),
        ("passed", "passed"),
    ]
    [topic] = first.conversation.replies[0].evidence.topics
    assert (topic.score, first.conversation.replies[0].evidence.origins["topics"]) == (0.9, "transcript")


def test_transcripts_are_fetched_in_batches_across_pages_and_split_rows(project):
    with Emulator(classic, transcript_row_size=400) as emulator:
        set_up(project, emulator, dataverse={})
        assert project.run(topics(45)).statuses == ["passed"] * 45
    queries = [call.url for call in emulator.calls if call.name == "transcripts"]
    assert sum("skiptoken" not in str(url) for url in queries) == 2 < len(queries)


@pytest.mark.parametrize("source", ["dataverse", "app_insights"])
@pytest.mark.parametrize(
    "fault", ["too_many_requests", "server_error", "disconnect", "expired_token", "malformed"]
)
def test_a_passing_fault_is_outlasted(project, source, fault):
    with Emulator(classic, retry_after=None) as emulator:
        emulator.faults.next(fault, on="transcripts" if source == "dataverse" else "query")
        set_up(project, emulator, **{source: {}})
        assert project.run(topics(2), "--no-wait").statuses == ["passed"] * 2
    assert emulator.faults.struck[fault] == 1


def test_retry_after_is_honoured(project):
    with Emulator(classic, retry_after=1) as emulator:
        emulator.faults.next("too_many_requests", on="transcripts")
        set_up(project, emulator, dataverse={})
        assert project.run(topics(1)).statuses == ["passed"]
    refused, served = [call.at for call in emulator.calls if call.name == "transcripts"]
    assert served - refused >= 0.95


def test_the_transcript_is_kept_only_if_asked_and_without_tokens(project):
    async def script(turn):
        turn.trace("VariableAssignment", {"name": "AccessToken", "newValue": f"Bearer {JWT} {TOKEN}"})
        await classic(turn)

    with Emulator(script) as emulator:
        set_up(project, emulator, dataverse={})
        project.run(topics(1))
        assert stored(project)[1][0].conversation.transcript is None
        set_up(project, emulator, dataverse={"keep_transcript": True})
        project.run([ask("Hello", "not_empty")])
    assert "VariableAssignment" in str(stored(project)[1][0].conversation.transcript)
    assert JWT.encode() not in project.stored_bytes()
    assert TOKEN.encode() not in project.stored_bytes()


def test_an_error_that_only_the_transcript_shows_makes_the_turn_an_error(project):
    async def script(turn):
        turn.trace("ErrorTraceData", {"errorCode": "Novel", "errorMessage": "Boom"})
        turn.say("Sorry, try again later.")

    with Emulator(script) as emulator:
        set_up(project, emulator, dataverse={})
        ran = project.run([ask("A", {"not_contains": "secret"}, {"tools": {"none": "Delete"}})])
    assert [grade["status"] for grade in ran.json["results"][0]["grades"]] == ["error", "error"]


@pytest.mark.parametrize("source", ["dataverse", "app_insights"])
def test_each_turn_gets_its_own_outcome_although_the_words_repeat(project, source):
    outcomes = ["moderated", "answered", "no_search_results"]

    async def script(turn):
        turn.search([Source("Policy")] if turn.number == 1 else [], outcome=outcomes[turn.number])
        turn.say("Hm.")

    turns = [ask("yes", {"outcome": "moderated"}, {"outcome": "no_search_results"}, critical=False)] * 3
    with Emulator(script) as emulator:
        set_up(project, emulator, **{source: {}})
        [result] = project.run([{"turns": turns, "greet": True}]).json["results"]
    passed = [grade["status"] == "passed" for grade in result["grades"] if grade["check"] == "outcome"]
    assert passed == [True, False, False, False, False, True]
    if source == "app_insights":
        assert (
            stored(project)[1][0].conversation.replies[2].evidence.app_insights_result == "No Search Results"
        )


def test_a_conversation_without_a_generative_answer_ends_unknown(project):
    with Emulator(classic) as emulator:
        set_up(project, emulator, dataverse={}, app_insights={})
        ran = project.run([ask("A", {"outcome": "moderated"})])
    assert (ran.statuses, "does not show this" in reasons(ran)[0]) == (["unknown"], True)
    assert stages(project) == {"dataverse": "completed", "app_insights": "completed"}


def test_telemetry_that_may_still_be_arriving_passes_a_topic_but_fails_none(project):
    with Emulator(classic) as emulator:
        set_up(project, emulator, app_insights={"settle": 3600})
        cases = [ask("A", {"topic": "A"}), ask("A", {"topic": "B"}), ask("A", {"topic": {"none": "B"}})]
        assert project.run(cases, "--no-wait").statuses == ["passed", "pending", "pending"]
        set_up(project, emulator, app_insights={})
        assert project("resume", "last", "--json").statuses == ["passed", "failed", "passed"]


def test_direct_line_turns_with_variables_consent_and_a_button_are_found_in_the_transcript(project):
    async def script(turn):
        if turn.text == "Files" and not turn.require_consent("OneDrive"):
            return
        turn.tool(turn.text)
        turn.say("More?", suggest=["Archive"])

    turns = [
        ask("Files", {"tools": "Files"}),
        {"press": "Archive", "checks": [{"tools": {"all": "Archive", "none": "Files"}}]},
    ]
    with Emulator(script, live_traces=False, turn_complete=True) as emulator:
        set_up(
            project,
            emulator,
            dataverse={},
            kind="directline",
            url=emulator.url,
            secret=emulator.settings.secret,
            allow_consent=True,
            patience=0.5,
        )
        assert project.run([{"turns": turns, "variables": {"Language": "fr"}}]).statuses == ["passed"]


def test_stopping_a_run_ends_its_wait_and_leaves_the_grades_to_resume(project):
    with Emulator(classic, transcript_delay=3600) as emulator:
        set_up(project, emulator, dataverse={"deadline": 3600})
        project.write("set.yaml", {"name": "Set", "cases": topics(1)})
        with project.start("run", "set.yaml") as process:
            while not emulator.count("transcripts") and process.poll() is None:
                time.sleep(0.05)
            project.workspace().store.runs.update(stored(project)[0].id, stop_requested=True)
            process.communicate(timeout=60)
        assert (stages(project), stored(project)[1][0].status) == ({"dataverse": "pending"}, "pending")
        emulator.settings.transcript_delay = 0
        assert project("resume", "last", "--json").statuses == ["passed"]


def test_late_evidence_says_whether_a_failed_answers_source_was_retrieved(project):
    async def script(turn):
        turn.search([Source("Leave policy")])
        turn.say("30 days.")

    with Emulator(script, transcript_delay=3600, live_traces=False) as emulator:
        set_up(project, emulator, dataverse={})
        ran = project.run([ask("Leave?", {"contains": "25"}, {"retrieved": "Leave policy"})], "--no-wait")
        assert [grade["status"] for grade in ran.json["results"][0]["grades"]] == ["failed", "pending"]
        emulator.settings.transcript_delay = 0
        project("resume", "last")
    assert stored(project)[1][0].grades[0].reason.endswith("so look at how the answer was written.")
