import pytest

from tests.generate.documents import zipped
from turnproof.checks.naming import is_named
from turnproof.evidence.steps import short_name
from turnproof.model.evidence import Topic

FAQ = "## How much leave do I get?\n25 days.\n## Where is the café?\nOn floor 3.\n"


def topic(name, *phrases):
    queries = "".join(f"\n      - {phrase}" for phrase in phrases)
    trigger = f"beginDialog:\n  kind: OnRecognizedIntent\n  intent:\n    triggerQueries:{queries}"
    return f"mcs.metadata:\n  componentName: {name}\nkind: AdaptiveDialog\n{trigger}\n"


def clone(project, **topics):
    members = {f"desk/topics/{key}.mcs.yml": text for key, text in topics.items()}
    members |= {"desk/settings.mcs.yml": "displayName: Desk", "desk/README.md": FAQ}
    members |= {"desk/knowledge/files/help.md": "Q: Who pays?\nA: We do."}
    (project.folder / "desk.zip").write_bytes(zipped(members))
    return "desk.zip"


def cases_of(outcome):
    assert outcome.code == 0, outcome.err
    return outcome.json["sets"][0]["cases"]


def test_topics_run_and_only_the_misrouted_fail(project):
    source = clone(
        project,
        Leave=topic("Time off", "book leave", "holiday", "help me"),
        Pay=topic("Pay", "payslip", "Help me!"),
        Greeting=topic("Saludo", "hola"),
    )
    routes = {"book leave": "Leave", "holiday": "Time off", "payslip": "Leave"}
    project.write("bot.py", f"def reply(ask):\n    return {{'reply': 'Yes.', 'topics': [{routes}[ask]]}}")
    project.agent(kind="python", function="bot.py:reply")
    made = project("generate", source, "-o", "draft.yaml")
    assert 'Left out "help me": it triggers "Time off" and "Pay"' in made.err
    for test_set in ("draft.yaml", made.out.split()[-1]):
        assert project("run", test_set, "--json").statuses == ["passed", "passed", "failed"]


def test_a_name_that_another_topic_once_had_is_not_expected(project):
    source = clone(project, Old=topic("Pay", "payslip"), Pay=topic("Archive", "archive"))
    assert cases_of(project("generate", source, "--json"))[0]["turns"][0]["checks"] == [{"topic": "Old"}]


@pytest.mark.parametrize(
    ("agent", "cases", "schema_name", "title"),
    [
        ("educoach", 119, "edu_EduCoach.topic.CheckPrerequisites.topic", "Check Prerequisites"),
        ("finance-statement", 10, "cree1_Finance.topic.DocumentProcessorV2", "Document ProcessorV2"),
        ("request-tracker-solution", 13, "cre1b_agentOACIod.topic._NewRequestItem", "_New Request Item"),
    ],
)
def test_real_topics_are_expected_as_either_orchestration_reports_them(
    project, shared, agent, cases, schema_name, title
):
    found = cases_of(project("generate", shared / "data/agents" / agent, "--json"))
    wanted = [case["turns"][0]["checks"][0]["topic"] for case in found]
    names = [each["any"] if isinstance(each, dict) else [each] for each in wanted]
    assert len(found) == cases
    for seen in (
        Topic(name=short_name(schema_name), schema_name=schema_name),
        Topic(name=title, display_name=title),
    ):
        matches = [any(is_named(seen, name) for name in each) for each in names]
        assert matches == [f'"{title}"' in case["source"] for case in found] and matches[0]


def test_without_a_judge_an_agent_with_no_phrases_gives_nothing(project, shared):
    outcome = project("generate", shared / "data/agents/returns-new-harness")
    assert outcome.code == 2 and "no trigger phrases" in outcome.err and "FAQ documents" in outcome.err
    assert project("sets", "--json").json == {"sets": []}


def test_a_count_is_spread_over_the_topics_and_never_padded(project):
    source = clone(project, Leave=topic("Leave", "a", "b", "c"), Pay=topic("Pay", "d"))
    assert [c["turns"][0]["ask"] for c in cases_of(project("generate", source, "-n", 2, "--json"))] == [
        "a",
        "d",
    ]
    outcome = project("generate", source, "-n", 9, "--json")
    assert len(cases_of(outcome)) == 4 and outcome.json["notes"][-1]["message"].startswith("4 cases of 9.")


def test_an_agents_knowledge_is_its_uploads(project):
    [case] = cases_of(project("generate", clone(project), "--from", "knowledge", "--json"))
    assert case["turns"][0]["expected"] == "We do."


def test_an_faq_is_stored_as_a_generated_draft(project):
    [first, _] = cases_of(project("generate", project.write("faq.md", FAQ), "--json"))
    assert first["source"] == "faq.md, line 1: How much leave do I get?\n25 days."
    [stored] = project("sets", "--json").json["sets"]
    assert (stored["name"], stored["draft"], stored["origin"], stored["cases"]) == (
        "faq",
        True,
        "generated",
        2,
    )


def test_a_question_with_two_answers_is_left_out(project):
    other = project.write("b.md", "Q: Where is the café?\nA: In the basement.")
    outcome = project("generate", project.write("a.md", FAQ), other, "--json")
    assert len(cases_of(outcome)) == 1 and outcome.err.count("another answer elsewhere") == 2


def test_one_bad_file_in_a_folder_is_noted(project):
    (project.folder / "docs").mkdir()
    (
        project.write("docs/faq.md", FAQ),
        project.write("docs/bad.pdf", "no"),
        project.write("docs/~$faq.docx", "x"),
    )
    project.write("docs/slides.pptx", "x")
    outcome = project("generate", "docs", "--json")
    assert "docs/slides.pptx" in outcome.err
    assert len(cases_of(outcome)) == 2 and "docs/bad.pdf" in outcome.err and "~$" not in outcome.err


def test_transcripts_give_questions_or_conversations_with_what_was_seen(project, shared):
    recording = shared / "data/recordings/04-mcp-connectors-multiplan.json"
    questions = cases_of(project("generate", recording, "--json"))
    [whole] = cases_of(project("generate", recording, "--conversations", "--json"))
    assert all(len(case["turns"]) == 1 and recording.name in case["source"] for case in questions)
    assert len(whole["turns"]) >= len(questions)
    assert any("tools" in check for turn in whole["turns"] for check in turn["checks"])


def test_a_reply_to_the_agents_own_question_is_no_case_alone(project, shared):
    outcome = project("generate", shared / "data/recordings/05-dataverse-teams-29-turns.json", "--json")
    assert {"Yes", "/debug clearstate"}.isdisjoint(case["name"] for case in cases_of(outcome))
    assert 'Left out "Yes"' in outcome.err


@pytest.mark.parametrize("options", [(), ("--conversations",)])
def test_every_real_recording_is_taken_or_noted(project, shared, options):
    outcome = project("generate", shared / "data/recordings", "--json", "-o", "draft.yaml", *options)
    assert len(cases_of(outcome)) >= 10 and "07-greeting-only" in outcome.err
    assert project("import", "draft.yaml").code == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["faq.md", "--conversations"], "A judge is needed to write conversations"),
        (["--from", "out-of-scope"], "A judge is needed"),
        (["prose.txt"], "1 passage of prose left out"),
        (["faq.md", "--only", "fax.md"], 'Did you mean "faq.md"'),
        (["faq.md", "-o", "faq.md"], "would replace it"),
        (["faq.md", "-o", "draft.doc"], ".doc"),
        (["slides.pptx"], "cannot be generated from"),
        (["missing.md"], "no such file"),
        (["faq.md", "--from", "transcripts"], "no transcript"),
        (["faq.md", "--from", "topics"], "no topics"),
        (["turnproof.yaml"], "needs a judge"),
    ],
)
def test_what_cannot_be_done_says_why_and_stores_nothing(project, arguments, said):
    project.agent(kind="demo", description="Helps.")
    project.write("faq.md", FAQ), project.write("slides.pptx", "x")
    project.write("prose.txt", "Staff may work from home on two days of each week.")
    outcome = project("generate", *arguments)
    assert outcome.code == 2 and said in outcome.err
    assert project("sets", "--json").json == {"sets": []}
