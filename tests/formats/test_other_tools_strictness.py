"""What another tool's file demands is never read as something weaker."""

import json

import pytest

from tests.formats.test_other_tools import cases, checks, names, notes
from turnproof.formats.reading import read_path
from turnproof.formats.tables.expectations import structured

CHAT = [{"role": "user", "content": "Returns?"}, {"role": "assistant", "content": "For 90 days."}]


@pytest.mark.parametrize("step", ["Hello\n?BUTTONS Yes", "!APOLOGY", "!error_texts"])
def test_a_step_that_cannot_be_checked_as_written_is_incomplete(read, step):
    assert names(read(f"Greet\n#me\nHi\n#bot\n{step}\n", "a.convo.txt")) == [["incomplete"]]


def test_an_indented_section_is_no_part_of_a_forbidden_text(read):
    imported = read("Greet\n#me\nHi\n#bot\n  !sorry\n  #me\nBye\n#Bot\nSee you\n", "a.convo.txt")
    assert names(imported) == [["not_contains"], ["contains"]]
    assert checks(imported)[0][0]["not_contains"]["text"] == "sorry"


def test_convos_are_read_with_the_config_of_their_project(tmp_path):
    plugins = [{"ref": "POLITE"}, {"ref": "SHORT", "global": True}]
    capabilities = {"SCRIPTING_MATCHING_MODE": "equals", "ASSERTERS": plugins}
    (tmp_path / "botium.json").write_text(json.dumps({"botium": {"Capabilities": capabilities}}))
    (folder := tmp_path / "spec" / "convo").mkdir(parents=True)
    (folder / "a.convo.txt").write_text("Greet\n#me\nHi\n#bot\nHello\nPOLITE very\n")
    (folder / "b.convo.json").write_text("{}")
    for imported in (read_path(folder / "a.convo.txt"), read_path(folder)):
        assert names(imported) == [["equals", "incomplete"]]
        assert '"SHORT" has no equal' in cases(imported)[0].checks[0]["incomplete"]
    assert "b.convo.json" in notes(imported)


def test_an_items_evaluators_extend_microsofts_defaults(read):
    exact = {"expected_response": "A1", "evaluators": {"ExactMatch": {}}, "evaluators_mode": "replace"}
    items = [
        {"prompt": "Policy?", "evaluators": {"Citations": {}}},
        {"turns": [{"prompt": "Hi"}, {"prompt": "Code?", **exact}]},
        {"prompt": "Hi"},
    ]
    imported = read(json.dumps({"schemaVersion": "1.6.0", "items": items}), "evals.json")
    assert names(imported) == [["quality", "judge", "citations"], ["quality", "judge"], ["equals"], []]


def test_groundedness_falls_back_on_the_expected_response(read):
    item = {"prompt": "Cost?", "expected_response": "4 euros.", "context": " "}
    document = {"default_evaluators": {"Groundedness": {}}, "items": [item]}
    [[check]] = checks(read(json.dumps(document), "evals.json"))
    assert check["judge"]["instructions"].endswith("- 4 euros.")


def test_the_context_of_a_whole_conversation_is_kept(read):
    imported = read(json.dumps({"conversation": {"messages": CHAT, "context": "For 30 days."}}), "a.jsonl")
    [recorded] = imported.recorded
    assert recorded.conversations[0].replies[0].evidence.passages == ["For 30 days."]
    assert recorded.test_set.cases[0].checks == ["quality"]


def test_keywords_beside_messages_are_checked(read):
    record = {"messages": CHAT, "ground_truth": "30 days", "expected_keywords": ["receipt", "box"]}
    [case] = cases(read(json.dumps(record), "a.jsonl"))
    assert case.checks == [{"keywords": ["receipt", "box"]}]


def test_records_under_item_are_read(read):
    lines = [json.dumps({"item": {"query": query, "ground_truth": "Yes"}}) for query in "AB"]
    turns = [case.turns[0] for case in cases(read("\n".join(lines), "a.jsonl"))]
    assert [(turn.ask, turn.expected) for turn in turns] == [("A", "Yes"), ("B", "Yes")]


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("['pin' \"it's\"\n 'code']", ["pin", "it's", "code"]),
        ("[{'name': 'a'}\n {'name': 'b'}]", [{"name": "a"}, {"name": "b"}]),
        ("['say \"a\" \"b\"', 'c\\' \\'d']", ['say "a" "b"', "c' 'd"]),
    ],
)
def test_a_list_as_numpy_prints_it_keeps_its_items_apart(cell, items):
    assert structured(cell) == items


@pytest.mark.parametrize("column", [list, lambda cells: dict(enumerate(cells))])
def test_a_data_set_that_is_saved_by_columns_has_a_case_for_each_row(read, problems, column):
    data = {"question": ["A", "B"], "answer": ["a", "b"], "contexts": [["x"], []], "ground_truth": ["1", "2"]}
    [recorded] = read(json.dumps({key: column(cells) for key, cells in data.items()}), "a.json").recorded
    turns = [case.turns[0] for case in recorded.test_set.cases]
    assert [(turn.ask, turn.expected) for turn in turns] == [("A", "1"), ("B", "2")]
    replies = [each.replies[0] for each in recorded.conversations]
    assert [(reply.text, reply.evidence.passages) for reply in replies] == [("a", ["x"]), ("b", [])]
    assert "one value for each question" in problems(json.dumps(data | {"answer": ["a"]}), "a.json")[0]


def test_a_ragas_conversation_without_a_call_shows_that_none_was_made(read):
    messages = [{"type": "human", "content": "Book it"}, {"type": "ai", "content": "Done"}]
    record = {"user_input": messages, "reference_tool_calls": [{"name": "book"}]}
    [recorded] = read(json.dumps(record), "a.jsonl").recorded
    assert recorded.conversations[0].replies[0].evidence.tools == []


def test_ground_truths_are_taken_out_of_their_list(read, problems):
    imported = read("question,ground_truths\nWhere?,['In Porto.']\nWhen?,[]\nWho?,Ana\n")
    assert [case.turns[0].expected for case in cases(imported)] == ["In Porto.", None, "Ana"]
    assert "several texts" in problems("question,ground_truths\nWhere?,['Porto' 'Faro']\n")[0]


def test_a_forbidden_number_is_found_within_a_longer_one(project, as_csv):
    replies = ("The code is 4417.", "The card is 4417123456789113.", "I cannot say.")
    rows = [["Code?", "not-contains: 4417", reply] for reply in replies]
    (project.folder / "tests.csv").write_text(as_csv([["question", "__expected", "__providerOutput"], *rows]))
    assert project("grade", "tests.csv", "--json").statuses == ["failed", "failed", "passed"]


def test_promptfoos_own_prompt_for_the_judge_is_named(read):
    config = """
defaultTest: {options: {rubricPrompt: Be strict}}
tests:
  - {vars: {question: Hi, tone: calm}, assert: [{type: llm-rubric, value: Is polite}]}
  - {vars: {question: Hi}, assert: [{type: contains, value: Hello}]}
  - $ref: more.yaml
"""
    imported = read(config, "promptfooconfig.yaml")
    assert names(imported) == [["judge", "incomplete"], ["contains"]]
    assert "more.yaml" in notes(imported) and 'not sent to the agent: "tone"' in notes(imported)


def test_a_promptfoo_test_is_sent_with_only_the_prompts_that_it_chooses(read):
    config = """
prompts: [{label: "fr:short", raw: "Bref: {{q}}"}, {label: en, raw: "Say: {{q}}"}]
tests: [{vars: {q: a}, prompts: [fr]}, {vars: {q: b}, prompts: [en]}]
"""
    assert [case.turns[0].ask for case in cases(read(config, "p.yaml"))] == ["Bref: a", "Say: b"]
