"""Simulated cases as they are generated, imported, demonstrated and turned into scripts."""

import json

import yaml

from tests.generate.conftest import author, generate, judge  # noqa: F401
from tests.judges.scripted import says
from turnproof.emulator.help_desk import TEST_SET
from turnproof.formats.reading import read_file

AGENT = """
def answer(ask, history):
    ticket = len(open("runs").read())
    return [f"Your ticket is T-{ticket}.", "Which ticket?", "Who covers?", "Done"][len(history) // 2]
"""


def test_the_demo_simulates_with_no_model(project, monkeypatch):
    monkeypatch.setenv("TURNPROOF_MODELS", str(project.folder))
    project.agent(kind="demo")
    cases = [case for case in yaml.safe_load(TEST_SET.read_bytes())["cases"] if case["name"] == "Book leave"]
    ran = project.run(cases, "--repeat", 20)
    assert ran.statuses == ["passed"] * 20
    assert ran.json["results"][0]["turns"][-1]["ask"] == "[press] Yes"


def test_a_script_replays_the_failure(project):
    project.write("agent.py", AGENT)
    project.write("runs", "x")
    project.agent(kind="python", function="agent.py:answer")
    simulate = {"facts": {"ticket": "{{ref}}", "stand-in": "Maria"}, "until": {"contains": "booked"}}
    checks = [{"not_contains": "oops"}, {"contains": "ticket"}]
    turns = [{"ask": "Hi", "capture": {"ref": r"T-\d"}}, "Book", {"simulate": simulate, "checks": checks}]
    first = project.run([{"turns": turns}])
    assert first.statuses == ["failed"]

    script = project("show", first.json["id"], 1, "--script").out
    [case] = yaml.safe_load(script)["cases"]
    assert case["turns"][2:] == [
        {"ask": "{{ref}}", "checks": [{"not_contains": "oops"}]},
        {"ask": "Maria", "checks": [{"contains": "booked"}, {"not_contains": "oops"}]},
    ]
    assert case["checks"] == [{"contains": "ticket"}]
    project.write("runs", "xx")
    again = project("run", project.write("replay.yaml", script), "--json")
    assert again.statuses == ["failed"]
    assert [turn["ask"] for turn in again.json["results"][0]["turns"]] == ["Hi", "Book", "T-2", "Maria"]
    assert "nothing to script" in project("show", again.json["id"], 1, "--script").err


def test_scenarios_without_turns_become_simulated_users():
    golden = {
        "scenario": "Lost parcel",
        "user_description": "Angry",
        "expected_outcome": "Refund",
        "turns": None,
    }
    [deepeval] = read_file("goldens.json", json.dumps([golden]).encode()).sets[0].cases
    simulation = deepeval.turns[0].simulate
    assert (simulation.goal, simulation.persona) == ("Lost parcel", "Angry")
    assert simulation.until[0]["judge"]["instructions"].endswith("outcome: Refund")

    seed = {"id": "a", "test_case_description": "Return shoes", "desired_num_turns": 14}
    [foundry] = read_file("seeds.jsonl", json.dumps(seed).encode()).sets[0].cases
    assert foundry.turns[0].action_fields() == {"simulate": {"goal": "Return shoes", "max_turns": 14}}


async def test_conversations_are_generated_from_questions_and_inputs(judge, author, generate):  # noqa: F811
    def write(call):
        detail = call.material.get("Detail")
        return says(json.dumps({"text": f"value for {detail}"}))(call) if detail else author(call)

    judge.will(write)
    question = {"kind": "Question", "prompt": "Which day, {Topic.Name}?"}
    trigger = {"kind": "OnRecognizedIntent", "intent": {"triggerQueries": ["Book"]}, "actions": [question]}
    tool = {
        "kind": "TaskDialog",
        "modelDescription": "Orders a laptop.",
        "inputs": [{"kind": "AutomaticTaskInput", "propertyName": "model"}],
    }
    files = {
        "agent.mcs.yml": {"kind": "GptComponentMetadata", "displayName": "Desk"},
        "settings.mcs.yml": {"configuration": {"settings": {"GenerativeActionsEnabled": True}}},
        "topics/Leave.mcs.yml": {"kind": "AdaptiveDialog", "beginDialog": trigger},
        "actions/Order.mcs.yml": tool,
    }
    named = [(f"Desk/{name}", yaml.safe_dump(data)) for name, data in files.items()]
    cases = (await generate(*named, kind="topics", conversations="short", count=2)).test_set.cases
    (opening, for_topic), (_, for_tool) = (case.turns for case in cases)
    assert opening.checks == [{"topic": "Leave"}]
    assert (for_topic.simulate.goal, for_topic.simulate.facts) == (
        opening.ask,
        {"Which day": "value for Which day"},
    )
    assert (for_tool.simulate.until, for_tool.simulate.facts) == (
        [{"tools": "Order"}],
        {"model": "value for model"},
    )


def test_a_script_has_a_placeholder_only_where_the_captured_value_was_said(project):
    project.write(
        "agent.py",
        "def answer(ask, history):\n"
        "    return ['Desk 1. Which desk?', 'What date?', 'Done'][len(history) // 2]\n",
    )
    project.agent(kind="python", function="agent.py:answer")
    simulate = {"facts": {"desk": "{{desk}}", "date": "1 March"}, "until": {"contains": "Done"}}
    case = {"turns": [{"ask": "Book", "capture": {"desk": r"\d"}}, {"simulate": simulate}]}
    assert project.run([case]).statuses == ["passed"]
    script = project("show", "last", "1", "--script").out
    assert (script.count("{{desk}}"), "1 March" in script) == (1, True)

    case["each"], simulate["facts"]["date"] = [{"date": "{{desk}} March"}], "{{date}}"
    project.run([case])
    assert "has braces" in project("show", "last", "1", "--script").err
