"""The whole path, from the command line, with a tiny model."""

import pytest

from tests.judges.builtin.tiny_model import tiny_hub
from turnproof.judges.builtin.download import JUDGE_NAME
from turnproof.judges.builtin.judge import BuiltInJudge

AGENTS = {"bot": {"kind": "demo", "description": "Answers questions about leave and holidays."}}
DESCRIBED = {"ask": "Hello", "expected": "The agent should greet the user.", "checks": ["meaning"]}
CUSTOM = {"ask": "Hello", "checks": [{"judge": "The reply is polite."}]}


@pytest.fixture
def hub(published, tmp_path_factory, monkeypatch):
    with tiny_hub(published, tmp_path_factory.mktemp("cache"), monkeypatch) as hub:
        yield hub


def grades_of(ran):
    return [grade for result in ran.json["results"] for grade in result["grades"]]


def test_it_is_fetched_at_first_use_and_grades_every_method(project, hub):
    project.write("turnproof.yaml", {"agents": AGENTS, "judge": "local"})
    assert "downloaded at first use" in project("doctor").out
    assert not hub.requests
    labels = [{"name": "good", "passes": True}, {"name": "bad", "passes": False}]
    more = [{"outcome": {"instructions": "Greets."}}, "quality", {"rubric": "Tone"}, "safety"]
    more.append({"judge": {"instructions": "Sort it.", "labels": labels}})
    cases = [DESCRIBED, CUSTOM, {"ask": "Hello", "expected": "Hello <name>", "checks": more}]
    grades = grades_of(project.run(cases, rubrics={"Tone": {"grades": list("abcde")}}))
    assert [grade.get("judged_by") for grade in grades[:4]] == [JUDGE_NAME] * 4
    # The tiny model's odds are even, which must give no verdict.
    assert [grade["status"] for grade in grades[4:]] == ["unknown"] * 3
    assert all("The built-in judge cannot grade this" in grade["reason"] for grade in grades[4:])
    assert "The built-in judge loads" in project("doctor").out


def test_without_a_terminal_it_is_only_advised(project, hub):
    project.write("turnproof.yaml", {"agents": AGENTS})
    ran = project.run([DESCRIBED, CUSTOM, {"ask": "Hello", "checks": ["not_empty"]}], "--repeat", 2)
    assert "2 cases need a judge. Add `judge: local`" in ran.err
    assert not hub.requests


@pytest.mark.parametrize("typed", ["y\n", "\n"])
def test_on_a_terminal_it_is_offered_and_the_replies_are_graded_again(project, hub, monkeypatch, typed):
    monkeypatch.setattr("turnproof.cli.judge_offer.someone_can_answer", lambda: True)
    project.write("turnproof.yaml", {"agents": AGENTS})
    ran = project("run", project.write("set.yaml", {"name": "Set", "cases": [CUSTOM]}), typed=typed)
    assert "1 case needs a judge. Use the built-in one" in ran.err
    (grade,) = grades_of(project("show", "last", "--json"))
    assert (grade["status"] != "unknown") == bool(hub.requests) == (typed == "y\n")


def test_a_run_does_not_start_if_the_judge_cannot_be_had(project, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TURNPROOF_MODELS", str(tmp_path_factory.mktemp("empty")))
    project.write("turnproof.yaml", {"agents": AGENTS, "judge": "local"})
    ran = project.run([CUSTOM])
    assert ran.code == 2
    assert "turnproof models --judge FOLDER" in ran.err


def test_another_word_than_local_is_refused(project):
    project.write("turnproof.yaml", {"agents": AGENTS, "judge": "locale"})
    assert 'unknown judge "locale"' in project.run([CUSTOM]).err


def test_the_list_that_it_writes_becomes_cases(project, hub, monkeypatch):
    async def complete(self, chat, **_):
        return '"How much leave is left?"\n\n2. Can I take [date] off?\n3) Is Friday a holiday?\nGood luck!'

    monkeypatch.setattr(BuiltInJudge, "complete", complete)
    project.write("turnproof.yaml", {"agents": AGENTS, "judge": "local"})
    project("generate", "--from", "quick", "--count", 2, "-o", "draft.yaml")
    draft = (project.folder / "draft.yaml").read_text(encoding="utf-8")
    asked = [line.partition("ask: ")[2] for line in draft.splitlines() if "ask: " in line]
    assert asked == ["How much leave is left?", "Is Friday a holiday?"]
