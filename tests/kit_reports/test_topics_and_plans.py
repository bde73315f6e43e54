"""What users of the Copilot Studio Kit report about topics, plans and the stages that fetch them."""

from tests.evidence.late import ask, reasons, set_up, stages
from turnproof.emulator import Emulator


async def classic(turn):
    turn.intent(turn.text)
    turn.say("Done.")


async def generative(turn):
    turn.topic(turn.text)
    turn.say("Done.")


RIGHT_AND_WRONG = [ask("Book leave", {"topic": "Book leave"}), ask("Payslip", {"topic": "Book leave"})]


def test_report_11_live_traces_decide_without_waiting_for_a_transcript(project):
    with Emulator(generative, transcript_delay=3600) as emulator:
        set_up(project, emulator, dataverse={})
        assert project.run(RIGHT_AND_WRONG).statuses == ["passed", "failed"]
    assert emulator.count("transcripts") == 0


def test_report_11_a_slow_transcript_is_polled_for(project):
    with Emulator(classic, transcript_delay=1.5) as emulator:
        set_up(project, emulator, dataverse={})
        ran = project.run(RIGHT_AND_WRONG)
    assert ran.statuses == ["passed", "failed"]
    assert "Waiting for evidence on 2 cases" in ran.err
    assert emulator.count("transcripts") > 1


def test_report_11_a_transcript_that_comes_after_the_deadline_is_fetched_by_resume(project):
    with Emulator(classic, transcript_delay=3600) as emulator:
        set_up(project, emulator, dataverse={"deadline": 0.3})
        assert project.run(RIGHT_AND_WRONG).statuses == ["unknown", "unknown"]
        assert stages(project) == {"dataverse": "error"}
        emulator.settings.transcript_delay = 0
        assert project("resume", "last", "--json").statuses == ["passed", "failed"]
    assert stages(project) == {"dataverse": "completed"}
    assert len(emulator.messages) == 2


def test_report_12_an_environment_without_transcripts_is_found_out_up_front(project):
    with Emulator(classic, transcripts=False) as emulator:
        set_up(project, emulator, dataverse={"deadline": 0})
        assert "warning agent bot, dataverse: It holds no transcript" in " ".join(
            project("doctor").out.split()
        )
        assert "Developer environments write none" in reasons(project.run(RIGHT_AND_WRONG))[0]


def test_report_12_topics_come_from_app_insights_where_there_are_no_transcripts(project):
    with Emulator(classic, transcripts=False) as emulator:
        set_up(project, emulator, dataverse={}, app_insights={})
        assert project.run(RIGHT_AND_WRONG).statuses == ["passed", "failed"]
    assert stages(project) == {"dataverse": "completed", "app_insights": "completed"}


def test_report_13_each_turn_has_its_own_topics_from_both_intents_and_plans(project):
    async def script(turn):
        if turn.number == 0:
            turn.intent("Sign in")
        turn.topic(["Book leave", "Confirm dates", "Submit"][turn.number])
        turn.say("Done.")

    turns = [
        ask("Leave", {"topic": "Book leave"}),
        ask("yes", {"topic": {"all": "Confirm dates", "none": "Sign in"}}),
        ask("yes", {"topic": {"all": "Submit", "none": "Confirm dates"}}),
    ]
    with Emulator(script, live_traces=False) as emulator:
        set_up(project, emulator, dataverse={})
        [result] = project.run([{"turns": turns, "greet": True}]).json["results"]
    assert result["status"] == "passed"
    assert [turn["topics"] for turn in result["turns"]] == [
        ["Sign in", "BookLeave"],
        ["ConfirmDates"],
        ["Submit"],
    ]


def test_report_14_no_step_is_dropped_and_planned_differs_from_executed(project):
    async def script(turn):
        turn.plan("Send mail")
        turn.tool("MCP:shared_collection.topic.Crm:find_account", {"name": "Contoso"})
        turn.say("Found it.")

    cases = [
        ask(
            "Contoso?", {"tools": {"all": "find_account", "arguments": {"find_account": {"name": "Contoso"}}}}
        ),
        ask(
            "Contoso?", {"tools": {"all": ["tp_agent.action.SendMail", "Crm:find_account"], "planned": True}}
        ),
        ask("Contoso?", {"tools": "Send mail"}),
    ]
    with Emulator(script) as emulator:
        set_up(project, emulator)
        ran = project.run(cases)
    assert ran.statuses == ["passed", "passed", "failed"]
    assert '"SendMail" (planned)' in reasons(ran)[2]


def test_report_14_a_connected_agents_calls_are_checked_on_their_own_turn(project):
    async def script(turn):
        with turn.connected_agent("Payroll") as child:
            child.tool(turn.text, {"month": 3})
        turn.say("Done.")
        await turn.pause(0.01)

    turns = [
        ask("GetPayslip", {"tools": {"all": ["Payroll", "GetPayslip"], "ordered": True, "none": "PayBonus"}}),
        ask("PayBonus", {"tools": {"arguments": {"PayBonus": {"month": 3}}, "none": "GetPayslip"}}),
    ]
    with Emulator(script) as emulator:
        set_up(project, emulator, dataverse={})
        ran = project.run([{"turns": turns}, ask("PayBonus", {"tools": {"none": "PayBonus"}})])
    assert ran.statuses == ["passed", "failed"]


def test_report_18_a_stage_that_is_refused_fails_alone_and_says_so_where_it_matters(project):
    async def script(turn):
        turn.tool("Lookup")
        turn.search(outcome="moderated")
        turn.say("I cannot help with that.")

    cases = [
        ask("A", {"contains": "cannot"}),
        ask("B", {"tools": "Lookup"}),
        ask("C", {"outcome": "moderated"}),
    ]
    with Emulator(script, live_traces=False) as emulator:
        set_up(project, emulator, dataverse={}, app_insights={"app_id": "not-ours"})
        assert project.run(cases).statuses == ["passed"] * 3

        emulator.settings.accepts_token = lambda token: token == "agent-token"
        set_up(project, emulator, app_insights={})
        ran = project.run([cases[0], cases[2]])
        assert (ran.statuses, stages(project)) == (["passed", "unknown"], {"app_insights": "error"})
        assert all(
            words in reasons(ran)[1] for words in ("Application Insights failed", "role Reader", "resume")
        )

        emulator.settings.accepts_token = bool
        assert project("resume", "last", "--json").statuses == ["passed", "passed"]
    assert stages(project) == {"app_insights": "completed"}
