import json

import pytest

from tests.generate.documents import zipped
from turnproof.formats.archives import Bundle, files_at
from turnproof.formats.studio.agent_files import read_definitions

CLONES = ["educoach", "finance-statement", "returns-new-harness"]


def answer_for(shared, agent):
    files = json.loads((shared / "data/manifest.json").read_bytes())["files"]
    return next(entry["answer"] for entry in files if entry["file"] == f"agents/{agent}/")


def read(shared, agent, packing):
    files = files_at([shared / "data/agents" / agent])
    if packing != "folder":
        members = {name.partition("/")[2] if packing == "flat zip" else name: data for name, data in files}
        files = [("agent.zip", zipped(members | {"__MACOSX/._agent.mcs.yml": b"\0\5"}))]
    [definition] = read_definitions(Bundle(files))
    assert not definition.notes
    return definition


@pytest.mark.parametrize("packing", ["folder", "zip", "flat zip"])
@pytest.mark.parametrize("agent", CLONES)
def test_a_cloned_agent_is_read_to_its_right_answer(shared, agent, packing):
    found, right = read(shared, agent, packing), answer_for(shared, agent)
    assert found.name == right["name"]
    assert right["description"] in (None, found.description)
    assert found.instructions.startswith(right["instructions_start"])
    assert len(found.instructions) == right["instructions_chars"]
    assert len(found.topics) == right["topic_files"]
    # The manifest knows the components of an older clone by their file names.
    called = (lambda part: part.key) if agent == "finance-statement" else (lambda part: part.name)
    assert {called(topic): len(topic.phrases) for topic in found.topics if topic.phrases} == right[
        "trigger_queries"
    ]
    assert sorted(map(called, found.tools)) == sorted(right["tools"])
    assert sorted(map(called, found.knowledge)) == right["knowledge"]


@pytest.mark.parametrize("packing", ["folder", "flat zip"])
def test_a_solution_is_read_to_its_right_answer(shared, packing):
    found = read(shared, "request-tracker-solution", packing)
    right = answer_for(shared, "request-tracker-solution")
    assert (found.name, len(found.topics)) == (right["name"], right["topic_components"])
    assert [each.name for each in found.knowledge] == right["knowledge"]
    assert found.description.startswith("A conversational assistant")
    assert [len(topic.examples) for topic in found.topics if topic.is_offered] == [5, 4, 4]


def test_an_older_clone_has_its_names_in_comments(shared):
    found = read(shared, "finance-statement", "folder")
    assert found.description.startswith("This agent analyzes financial reports")
    assert {topic.name for topic in found.topics if topic.is_offered} == {
        "Document ProcessorV2",
        "Generate Excel",
        "HITL Review",
    }
    assert sum(tool.is_offered for tool in found.tools) == 3


def clone(**members):
    return read_definitions(
        Bundle([(f"bot/{name}.mcs.yml", text.encode()) for name, text in members.items()])
    )


def test_a_child_agent_is_one_tool_of_its_parent():
    [found] = clone(
        **{
            "agent": "kind: GptComponentMetadata\ndisplayName: Desk",
            "agents/Pay/agent": "kind: AgentDialog\nbeginDialog:\n  description: Answers on pay",
            "agents/Pay/actions/Slip": "kind: TaskDialog",
        }
    )
    assert (found.name, [(tool.key, tool.description) for tool in found.tools]) == (
        "Desk",
        [("Pay", "Answers on pay")],
    )


def test_a_broken_component_costs_only_itself():
    [found] = clone(agent="kind: GptComponentMetadata\ndisplayName: Desk", bad="a: 1\n   b:\n- c")
    assert found.name == "Desk" and found.notes[0].file == "bot/bad.mcs.yml"


def test_only_the_examples_of_what_starts_a_topic_are_taken():
    described = "Examples: 'what's my pay', 'payslip'. Do NOT use for 'tax'. Bad examples: 'leave'."
    [found] = clone(Pay=f"kind: AdaptiveDialog\nmodelDescription: {described}")
    assert found.topics[0].examples == ["what's my pay", "payslip"]
