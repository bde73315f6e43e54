import subprocess
import sys
import threading

import pytest

SET = """
    name: Help desk
    cases:
      - {name: Leave, ask: leave, tags: [smoke, human resources], checks: [{equals: leave}]}
      - {name: Password, ask: password, tags: [smoke, timeout], checks: [{equals: reset}]}
      - {ask: twin, checks: [not_empty]}
      - {ask: twin, checks: [{topic: Twins}]}
"""


def pytest_(*arguments, python=()):
    command = [
        sys.executable,
        *python,
        "-m",
        "pytest",
        "--strict-markers",
        "-p",
        "no:cacheprovider",
        *arguments,
    ]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_each_case_is_a_test_and_the_conversations_run_at_once(project, endpoint):
    together = threading.Barrier(4, timeout=30)
    endpoint.answer = lambda call: (together.wait(), call.ask)[1]
    project.write("desk.turnproof.yaml", SET)
    ran = pytest_("-v")
    for line in ("Leave PASSED", "Password FAILED", "twin PASSED", "twin (2) FAILED"):
        assert f"desk.turnproof.yaml::{line}" in ran.stdout
    for words in ("Expected: reset", "Actual: password", "topic: unknown", "turnproof show"):
        assert words in ran.stdout
    assert [run["planned"] for run in project("runs", "--json").json["runs"]] == [4]


def test_only_the_selected_cases_reach_the_agent(project, endpoint):
    project.write("desk.turnproof.yaml", SET)
    assert pytest_("-m", "smoke and human_resources").returncode == 0
    assert pytest_("-k", "Password").returncode == 1
    assert endpoint.asks == ["leave", "password"]


def test_with_xdist_no_case_is_held_twice(project, endpoint):
    project.write("desk.turnproof.yaml", SET)
    assert "2 failed, 2 passed" in pytest_("-n", "2").stdout
    assert len(endpoint.calls) == 4


def test_a_bad_file_is_a_collection_error_with_its_line(project):
    project.write("desk.turnproof.yaml", "cases:\n  - {ask: a, checks: [contians]}\n")
    ran = pytest_()
    assert (ran.returncode, 'desk.turnproof.yaml:2: unknown check "contians"' in ran.stdout) == (2, True)


def test_a_project_that_does_not_use_it_loads_none_of_the_product(project):
    code = (
        "import sys\ndef test_it():\n    print(sorted(m for m in sys.modules if m.startswith('turnproof')))"
    )
    ran = pytest_("-s", project.write("test_plain.py", code))
    assert "['turnproof', 'turnproof.pytest_plugin', 'turnproof.pytest_plugin.hooks']" in ran.stdout


def test_the_fixture_talks_and_asserts_with_any_check(project, talk):
    project.agent(kind="demo")
    dialogue = talk()
    dialogue.ask("I forgot my password").expect({"topic": "Password reset"}, {"latency": 30})
    answer = dialogue.press("Send me a link").expect({"tools": ["SendResetLink"]})
    assert "reset link" in answer.text
    answer.expect("contains", expected="15 minutes")
    with pytest.raises(AssertionError, match="does not contain"):
        answer.expect({"contains": "your password is"})


def test_an_error_is_never_an_answer_for_the_fixture(project, endpoint, talk):
    endpoint.answer = lambda _: (500, "boom", {})
    answer = talk().ask("a")
    with pytest.raises(AssertionError, match="HTTP 500"):
        answer.expect({"not_contains": "secret"})
    with pytest.raises(Exception, match="HTTP 500"):
        _ = answer.text


def test_every_case_has_a_name_of_its_own(project):
    project.write("desk.turnproof.yaml", "cases: [a, a, a (2), a]")
    names = [line.partition("::")[2] for line in pytest_("--co", "-q").stdout.splitlines() if "::" in line]
    assert names == ["a", "a (2)", "a (2) (2)", "a (3)"]


def test_a_test_that_a_plugin_runs_again_holds_its_case_again(project, endpoint):
    retry = """
        from _pytest.runner import runtestprotocol

        def pytest_runtest_protocol(item, nextitem):
            if item.name == "Password":
                runtestprotocol(item, log=False, nextitem=item.parent)
    """
    project.write("conftest.py", retry)
    project.write("desk.turnproof.yaml", SET)
    endpoint.answer = lambda call: "reset" if endpoint.asks.count("password") == 2 else call.ask
    assert pytest_("-m", "smoke").returncode == 0
    assert sorted(endpoint.asks) == ["leave", "password", "password"]


def test_a_case_that_left_the_file_after_collection_does_not_pass(project, endpoint):
    edit = """
        def pytest_collection_finish(session):
            session.items[0].path.write_text("cases: [{ask: a, checks: [not_empty]}]")
    """
    project.write("conftest.py", edit)
    project.write("desk.turnproof.yaml", "checks: [not_empty]\ncases: [a, b]")
    assert "FAILED desk.turnproof.yaml::b" in pytest_().stdout


def test_the_plugin_changes_neither_the_garbage_collector_nor_the_import_system(project, endpoint):
    watching = """
        import gc, sys

        gc.changes = []
        for name in ("set_threshold", "disable", "enable", "freeze"):
            setattr(gc, name, lambda *_, name=name: gc.changes.append(name))
        sys.setswitchinterval = gc.changes.append
    """
    last_test = """
        import gc, sys

        def test_it(talk):
            talk().ask("a")
            assert gc.changes == []
            assert not [finder for finder in sys.meta_path if "turnproof" in finder.__module__]
    """
    project.write("conftest.py", watching)
    project.write("desk.turnproof.yaml", "checks: [not_empty]\ncases: [a]")
    project.write("test_last.py", last_test)
    assert "2 passed" in pytest_().stdout


def test_a_mistake_with_the_fixture_shows_none_of_our_frames(project, endpoint):
    code = """
        def test_agent(talk):
            talk("nobody")

        def test_check(talk):
            talk().ask("a").expect("contians")
    """
    said = pytest_(project.write("test_talk.py", code)).stdout
    assert 'There is no agent "nobody"' in said
    assert 'TurnproofError: unknown check "contians"' in said
    assert "library" not in said
