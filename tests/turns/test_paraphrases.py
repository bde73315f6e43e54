"""A judge writes a question's paraphrases once, and they stay with the set."""

import json

import pytest
from anyio.from_thread import start_blocking_portal

from tests.judges.scripted import answers, says, scripted_judge
from turnproof.workspace.authoring import editing
from turnproof.workspace.sets import find_set, read_set

CASE = {
    "each": [{"who": "Ana"}],
    "ask": "Book 3 days for {{who}}",
    "vary": {"paraphrases": 2},
    "checks": "not_empty",
}
OFFERED = [
    "book 3 days for {{who}}!",
    "{{who}} needs 4 days",
    "I need 3 days",
    "Cancel 3 days for {{who}}",
    "{{who}} needs 3 days",
    "3 days off for {{who}}, please",
]
ASKED = ["Book 3 days for Ana", "Ana needs 3 days", "3 days off for Ana, please"]


def author(call):
    if "paraphrase" in call.material:
        return answers(same_request="Cancel" not in call.material["paraphrase"])(call)
    return says(json.dumps({"paraphrases": OFFERED}))(call)


def configure(project, **more):
    project.write("echo_bot.py", "def answer(ask):\n    return ask\n")
    project.write(
        "turnproof.yaml", {"agents": {"bot": {"kind": "python", "function": "echo_bot:answer"}}, **more}
    )


@pytest.fixture(autouse=True)
def judge(project):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(scripted_judge()) as judge:
        judge.will(author)
        configure(project, judge={"base_url": f"{judge.url}/v1", "model": "scripted"})
        yield judge


def asked(ran):
    return [result["turns"][0]["ask"] for result in ran.json["results"]]


def test_those_of_a_file_are_kept_beside_it_and_unsound_ones_are_dropped(project):
    assert asked(project.run([CASE])) == ASKED
    assert json.loads((project.folder / "set.yaml.paraphrases").read_text()) == {CASE["ask"]: OFFERED[-2:]}
    configure(project)
    assert asked(project.run([CASE])) == ASKED
    assert "A judge is needed" in project.run([CASE | {"ask": "Book 5 days for {{who}}"}]).err


def test_those_of_a_stored_set_are_saved_until_the_question_changes(project):
    with project.workspace() as workspace:
        editing.create_set(workspace, "bot", {"name": "Leave"}, [CASE])
    ran = project("run", "Leave", "--json")
    assert (asked(ran), ran.json["set_version"]) == (ASKED, 2)
    configure(project)
    assert asked(project("run", "Leave", "--json")) == ASKED
    with project.workspace() as workspace:
        [turn] = read_set(workspace, find_set(workspace, "Leave")).cases[0].turns
    assert turn.model_copy(update={"ask": "Something else"}).lacks_paraphrases


def test_a_run_with_too_few_is_refused(project):
    ran = project.run([CASE | {"vary": {"paraphrases": 3}}])
    assert (ran.code, "The judge wrote 2 sound paraphrases" in ran.err) == (2, True)
