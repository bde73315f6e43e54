"""What `talk` and `Dialogue` say is stored as a run, with verdicts that agree with the tests'."""

import json

import pytest

import turnproof
from tests.pytest_plugin.test_plugin import pytest_

TESTS = """
    import pytest

    def test_passes(talk):
        dialogue = talk()
        dialogue.ask("hello")
        dialogue.ask("leave").expect({"contains": "leave"}).expect("not_empty")

    def test_check_fails(talk):
        talk().ask("a").expect({"equals": "b"})

    def test_own_assertion_fails(talk):
        assert talk().ask("a").expect("not_empty").text == "b"

    def test_crashes(talk):
        talk().ask("a").expect("not_empty")
        raise KeyError("oops")

    def test_skips(talk):
        talk().ask("a")
        pytest.skip("later")

    @pytest.mark.xfail(strict=True)
    def test_should_have_failed(talk):
        talk().ask("a").expect("not_empty")

    def test_two_people(talk):
        assert talk().ask("a").text != talk().ask("b").text

    def test_says_nothing(talk):
        talk()
"""


def test_a_session_is_one_run_even_with_xdist(project, endpoint):
    project.write("test_desk.py", TESTS)
    ran = pytest_("-n", "2", "--turnproof-output", "run.json", "--turnproof-output", "run.html")
    assert "Stored 8 conversations with bot" in ran.stdout
    results = json.loads((project.folder / "run.json").read_text())["results"]
    assert {each["case"].partition("::test_")[2]: each["status"] for each in results} == {
        "passes": "passed",
        "check_fails": "failed",
        "own_assertion_fails": "failed",
        "crashes": "error",
        "skips": "skipped",
        "should_have_failed": "failed",
        "two_people": "passed",
        "two_people (2)": "passed",
    }
    assert "oops" in (project.folder / "run.html").read_text(encoding="utf-8")
    assert len(project("runs", "--json").json["runs"]) == 1
    statuses = [each["status"] for each in results]
    for _ in range(2):  # a regrade of a regrade keeps them too
        assert project("grade", "last", "--json").statuses[:5] == statuses[:5]
    refused = project("rerun", "last")
    assert (refused.code, "Run those tests again" in refused.err) == (2, True)
    # The test whose check failed never ran to its end.
    assert project("grade", "last", "--check", "not_empty", "--json").statuses == ["skipped", *statuses[1:]]


def test_a_session_is_compared_with_the_one_before(project, endpoint):
    project.write("test_desk.py", "def test_leave(talk):\n    assert talk().ask('leave').text == 'leave'")
    assert "no earlier run" in pytest_("--turnproof-baseline", "last").stdout
    endpoint.answer = lambda _call: "no"
    assert "regressed: test_desk.py::test_leave" in pytest_("--turnproof-baseline", "last").stdout


def test_a_dialogue_is_stored_unless_it_is_told_not_to(project):
    with turnproof.Dialogue(lambda ask: "25 days", store=False) as unstored:
        unstored.ask("Leave?")
    with turnproof.Dialogue(lambda ask: "25 days", name="Leave") as dialogue:
        dialogue.ask("Leave?").expect("contains", expected="25")
    dialogue.close()
    assert (unstored.results, len(project("runs", "--json").json["runs"])) == (None, 1)
    [result] = turnproof.results()
    assert (result.status, result.case.name, result.case.turns[0].expected) == ("passed", "Leave", "25")
    assert result.conversation.replies[0].text == "25 days"

    with pytest.raises(AssertionError), turnproof.Dialogue(lambda ask: "20 days", name="Leave") as later:
        assert "25" in later.ask("Leave?").expect("not_empty").text
    assert later.results[0].status == "failed"


def test_a_dialogue_that_checks_nothing_or_errs_is_no_pass(project, endpoint):
    with turnproof.Dialogue() as unchecked:
        unchecked.ask("a")
    endpoint.answer = lambda call: (500, "boom", {}) if call.ask == "a" else call.ask
    with turnproof.Dialogue() as erring:
        erring.ask("a")
        erring.ask("b").expect("not_empty")
    assert (unchecked.results[0].status, erring.results[0].status) == ("unknown", "error")


def test_a_secret_is_not_stored_even_in_a_failed_assertion(project, endpoint, monkeypatch):
    monkeypatch.setenv("KEY", "sk-very-secret-value")
    project.agent(kind="http", url=endpoint.url, headers={"Authorization": "${KEY}"})
    endpoint.answer = lambda _call: "It is sk-very-secret-value"
    with pytest.raises(AssertionError), turnproof.Dialogue() as dialogue:
        assert dialogue.ask("a").text == "sk-very-secret-value"
    assert len(dialogue.results) == 1
    assert b"very-secret" not in project.stored_bytes()


def test_a_dialogue_that_passes_does_not_hide_the_last_run_of_a_set(project):
    failed = turnproof.run([{"ask": "Leave?", "checks": [{"contains": "25"}]}], lambda ask: "20 days")
    with turnproof.Dialogue(lambda ask: "Hello") as dialogue:
        dialogue.ask("Hi").expect("not_empty")
    assert turnproof.results().id == failed.id
    assert project("show", "last", "--json").statuses == ["failed"]
    assert turnproof.results(dialogue.results.id)[0].status == "passed"
