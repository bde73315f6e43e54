"""The files of other testing tools: how many cases they hold, and which checks their assertions become."""

import csv
import json

import pytest

from tests.conftest import SHARED
from turnproof.formats.reading import read_path
from turnproof.model.testset import check_name

MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Where is parcel 7?"}]},
    {"role": "assistant", "tool_calls": [{"function": {"name": "track", "arguments": '{"id": 7}'}}]},
    {"role": "tool", "content": "Porto"},
    {"role": "assistant", "content": "It is in Porto."},
    {"role": "user", "content": "Thanks"},
    {"role": "assistant", "content": "You are welcome."},
]
M365 = {
    "schemaVersion": "1.4.0",
    "metadata": {"name": "Parcels"},
    "default_evaluators": {"Relevance": {}},
    "items": [
        {
            "prompt": "Code?",
            "expected_response": "A1",
            "evaluators": {"ExactMatch": {}},
            "evaluators_mode": "replace",
        },
        {"turns": [{"prompt": "Where?", "evaluators": {"Citations": {"threshold": 2}}}, {"prompt": "When?"}]},
        {"prompt": "Cost?", "context": "It costs 4 euros.", "evaluators": {"Groundedness": {"threshold": 4}}},
    ],
}
FOUNDRY = {
    "name": "Parcels",
    "evaluators": ["builtin.similarity", "builtin.violence", "builtin.task_adherence"],
    "evaluator_parameters": {"builtin.similarity": {"threshold": 4}},
    "data": [{"query": "Where?", "ground_truth": "Porto."}, {"query": "When?", "ground_truth": "Today."}],
}
PROMPTFOO = """
prompts: ["Where is {{ parcel }}?"]
providers: [echo]
assertionTemplates: {calm: {type: not-icontains, value: urgent}}
defaultTest:
  assert: [{$ref: "#/assertionTemplates/calm"}]
tests:
  - vars: {parcel: [A1, B2]}
    assert: [{type: contains, value: "{{parcel}}"}]
  - {vars: {parcel: C3}, metadata: {conversationId: c}}
  - {vars: {parcel: D4}, metadata: {conversationId: c}}
  - file://more.csv
"""
CONVO = (
    "Order\n\n#bot\nWelcome\n\n#me\nOne pizza\nPAUSE 10\n\n#bot\nWhich*size?\n\n"
    "#bot\n!sorry\nCARDS a\n\n#me\nBUTTON l|Large\n"
)
SAMPLES = {
    # A file's name, its content, and the number of turns in each of its cases.
    "chat.jsonl": (
        json.dumps({"messages": MESSAGES}) + "\n" + json.dumps({"messages": MESSAGES[5:]}),
        [2, 1],
    ),
    "chat.json": (json.dumps(MESSAGES), [2]),
    "evals.jsonl": (json.dumps({"input": MESSAGES[:2], "ideal": "Porto"}), [1]),
    "foundry.jsonl": (json.dumps({"conversation": {"messages": MESSAGES}, "context": "Porto"}), [2]),
    "agent.jsonl": (json.dumps({"query": "Where?", "response": MESSAGES[2:5]}), [1]),
    "foundry.json": (json.dumps(FOUNDRY), [1, 1]),
    "m365.json": (json.dumps(M365), [1, 2, 1]),
    "goldens.json": (json.dumps([{"scenario": "Lost", "expected_outcome": "Found", "turns": MESSAGES}]), [2]),
    "goldens.csv": ('input,expected_tools,expectations\nWhere?,"[{""name"": ""track""}]",Is kind\n', [1]),
    "ragas.csv": ("user_input,retrieved_contexts,response,reference\nWhere?,['In Porto'],Faro,Porto\n", [1]),
    "ragas-chat.csv": ("user_input,reference\n\"[{'content': 'Hi', 'type': 'human'}]\",Is greeted\n", [1]),
    "promptfooconfig.yaml": (PROMPTFOO, [1, 1, 2]),
    "config.json": ('{"prompts": ["Hi {{a}}"], "tests": [{"vars": {"a": "you"}}]}', [1]),
    "tests.json": (json.dumps([{"vars": {"text": "Hi"}, "assert": [{"type": "is-json"}]}]), [1]),
    "tests.csv": ("text;__EXPECTED1;__expected2\nHi;Hello;regex: ^H\nBye;;\n", [1, 1]),
    "order.convo.txt": (CONVO, [3]),
    "hello.utterances.txt": ("UTT_HELLO\nHi\nHello, you\n\nHey\n", [1, 1, 1]),
    "convos.csv": ("conversationId,sender,text\na,me,Hi\nb,me,Bye\na,bot,Hello\na,me,Help\n", [2, 1]),
    "convos.yml": (
        "convos:\n- steps:\n  - me: [HI]\n  - bot: [{NOT_TEXT: x}]\nutterances:\n  HI: [a, b]\n",
        [1, 1],
    ),
}


def cases(imported):
    return [case for test_set in imported.every_set() for case in test_set.cases]


def checks(imported):
    return [turn.checks for case in cases(imported) for turn in case.turns]


def names(imported):
    return [[check_name(check) for check in each] for each in checks(imported)]


def notes(imported):
    return " ".join(note.message for note in imported.notes)


@pytest.fixture
def sample(read):
    return lambda name: read(SAMPLES[name][0], name)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_gives_its_cases_and_turns(sample, name):
    assert [len(case.turns) for case in cases(sample(name))] == SAMPLES[name][1]


def test_a_public_table_keeps_its_facts_forbidden_statements_and_sources():
    path = SHARED / "data/testsets/m365-08-location-awareness.csv"
    if not path.exists():
        pytest.skip("The public files are not here.")
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row, (meaning, facts, forbidden, sources) in zip(rows, checks(read_path(path)), strict=True):
        assert meaning == "meaning"
        assert facts["judge"]["instructions"].split("\n- ")[1:] == row["expected_facts"].split("|")
        assert forbidden["judge"]["instructions"].split("\n- ")[1:] == row["not_expected"].split("|")
        assert sources == {"citations": row["source_documents"].split("|")}


@pytest.mark.parametrize("header", ["truth", "ideal", "ground_truths"])
def test_an_answer_beside_the_truth_is_the_reply(read, header):
    [recorded] = read(f"question,answer,{header}\nHow long?,Ten days,25 days\n").recorded
    assert recorded.test_set.cases[0].turns[0].expected == "25 days"
    assert recorded.conversations[0].replies[0].text == "Ten days"


@pytest.mark.parametrize("others", ["notes", "answer", "response"])
def test_an_unread_column_that_looks_like_an_expectation_is_asked_about(read, problems, others):
    table = f"question,{others},gold_label\nHow long?,Ten days,25 days\n"
    assert '--column "expected=gold_label"' in problems(table)[0]
    assert cases(read(table, columns={"expected": "gold_label"}))[0].turns[0].expected == "25 days"
    assert cases(read(table, columns={"expected": ""}))[0].turns[0].expected is None


def test_a_reply_is_held_to_what_was_retrieved_and_to_its_reference(sample):
    imported = sample("ragas.csv")
    assert checks(imported) == [["meaning", "quality"]]
    assert imported.recorded[0].conversations[0].replies[0].evidence.passages == ["In Porto"]


@pytest.mark.parametrize(("header", "expected"), [("context", "Faro"), ("retrieval_context", None)])
def test_a_lone_response_is_expected_unless_the_agent_retrieved_for_it(read, header, expected):
    assert cases(read(f"question,{header},response\nWhere?,Porto,Faro\n"))[0].turns[0].expected == expected


def test_each_expected_call_keeps_its_arguments(read):
    calls = [{"name": "track", "args": {"id": 1}}, {"name": "track", "args": {"id": 2}}]
    records = [{"input": "Both?", "reference_tool_calls": calls}, {"input": "Hi", "expected_tools": []}]
    assert checks(read(json.dumps(records), "set.json")) == [
        [
            {"tools": {"exactly": ["track", "track"], "arguments": {"track": {"id": 1}}}},
            {"tools": {"arguments": {"track": {"id": 2}}}},
        ],
        [{"tools": {"max_calls": 0}}],
    ]


def test_rows_of_the_kit_that_name_one_conversation_are_one_case(read):
    header = "Test Type,Test Utterance,Expected Topic Name,Multiturn Conversation,Order\n"
    imported = read(header + "Topic Match,B,T,c,2\nTopic Match,X,T,,\nTopic Match,A,T,c,1\n")
    assert [[turn.ask for turn in case.turns] for case in cases(imported)] == [["A", "B"], ["X"]]


def test_flat_records_stay_a_table_whatever_their_other_keys(read):
    [case] = cases(read('[{"question": "Hi", "expected": "Hello", "vars": "a", "targets": "b"}]', "set.json"))
    assert case.turns[0].expected == "Hello"


def test_messages_become_turns_with_replies_and_tool_calls(sample):
    imported = sample("chat.json")
    first, second = imported.recorded[0].conversations[0].replies
    assert [(call.name, call.arguments) for call in first.evidence.tools] == [("track", {"id": 7})]
    assert (first.text, second.evidence.tools) == ("It is in Porto.", [])
    assert [(turn.ask, turn.expected) for turn in cases(imported)[0].turns] == [
        ("Where is parcel 7?", "It is in Porto."),
        ("Thanks", "You are welcome."),
    ]


def test_old_replies_are_not_expected_where_the_file_states_a_goal(sample):
    [case] = cases(sample("goldens.json"))
    assert [turn.expected for turn in case.turns] == [None, None]
    assert case.checks[0]["judge"]["instructions"].endswith("Found")


def test_microsofts_evaluators_become_checks_or_are_named(sample):
    imported = sample("m365.json")
    assert names(imported) == [["equals"], ["quality", "incomplete"], ["quality"], ["quality", "judge"]]
    assert "4 or more" in str(checks(imported)[3])
    assert '"Citations" with the threshold 2' in notes(imported)
    imported = sample("foundry.json")
    assert imported.sets[0].checks[0] == {"meaning": 75}
    assert list(map(check_name, imported.sets[0].checks)) == ["meaning", "safety", "incomplete"]
    assert "builtin.task_adherence" in notes(imported)


@pytest.mark.parametrize(
    ("cell", "wanted"),
    [
        ("Note: closed", [{"equals": "Note: closed"}]),
        ("not-contains: PIN", [{"not_contains": {"text": "PIN", "match_case": True}}]),
        ('contains-all: "a, b",c', [{"contains": "a, b"}, {"contains": "c"}]),
        ("contains-any: a.b,C", [{"matches": r"a\.b|C"}]),
        ("starts-with: {{question}}", [{"starts_with": "Hi"}]),
        ("grade: Is polite", [{"judge": "Is polite"}]),
        ("similar(0.9): Hello", [{"similarity": {"text": "Hello", "pass_score": 90}}]),
        ("latency(1500)", [{"latency": 1.5}]),
    ],
)
def test_promptfoos_assertions_become_checks(read, as_csv, cell, wanted):
    assert checks(read(as_csv([["question", "__expected"], ["Hi", cell]]))) == [wanted]


@pytest.mark.parametrize(
    "test",
    [
        "assert: [{type: javascript, value: 'process.exit()'}]",
        "assert: [{type: not-contains-all, value: [a, b]}]",
        "assert: [{type: not-contains, value: 'file://secret.txt'}]",
        "assert: [{type: not-contains, value: '{{ question | upper }}'}]",
        "assert: [{type: not-contains, value: a, transform: output.trim()}]",
        "assert: [{type: not-regex, value: '(('}]",
        "assert: [{type: assert-set, threshold: 0.5, assert: [{type: is-json}]}]",
        "assert: [{$ref: '#/elsewhere'}]",
        "assert: [{type: contains, value: a}], threshold: 0.5",
    ],
)
def test_an_assertion_without_an_equal_is_incomplete_and_named(read, test):
    imported = read(f"tests: [{{vars: {{question: Hi}}, {test}}}]", "promptfooconfig.yaml")
    assert names(imported) == [["incomplete"]]
    assert "Until then that check is invalid" in notes(imported)


def test_a_promptfoo_config_fills_its_prompt_and_shares_its_default_assertions(sample):
    imported = sample("promptfooconfig.yaml")
    calm = {"not_contains": {"text": "urgent", "ignore_case": True}}
    assert cases(imported)[1].turns[0].ask == "Where is B2?"
    assert checks(imported)[1:3] == [[calm, {"contains": "B2"}], [calm]]
    assert "more.csv" in notes(imported)


def test_each_bot_step_of_a_convo_checks_its_own_message(sample):
    imported = sample("order.convo.txt")
    assert [turn.said for turn in cases(imported)[0].turns] == [
        "[event] startConversation",
        "One pizza",
        "[press] Large",
    ]
    assert checks(imported)[1][:2] == [
        {"matches": {"text": r"Which[\s\S]*size\?", "message": 0, "ignore_case": True}},
        {"not_contains": {"text": "sorry", "message": 1, "ignore_case": True}},
    ]
    assert '"CARDS" has no equal' in notes(imported)


def test_a_botium_project_is_read_with_its_utterances_partials_and_matching_mode(
    read, problems, as_zip, tmp_path
):
    files = {
        "botium.json": '{"botium": {"Capabilities": {"SCRIPTING_MATCHING_MODE": "equals"}}}',
        "a.convo.txt": "Greet\n#me\nUTT_HI\n#include BYE\n",
        "hi.utterances.txt": "UTT_HI\nHi\nHey\n",
        "bye.pconvo.txt": "BYE\n#me\nBye\n#bot\nSee you\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for imported in (read_path(tmp_path), read(as_zip(files), "project.zip")):
        assert [[turn.ask for turn in case.turns] for case in cases(imported)] == [
            ["Hi", "Bye"],
            ["Hey", "Bye"],
        ]
        assert checks(imported)[1] == [{"equals": {"text": "See you", "message": 0}}]
    assert "whole folder" in problems("Greet\n#me\nUTT_HI\n", "a.convo.txt")[0]


def test_an_empty_row_ends_a_convo_in_a_workbook(read, as_workbook):
    convos = [["User", "Bot"], ["HI"], [None, "Hello"], ["Help"], [], ["Bye"], [None, "See you"]]
    book = as_workbook({"Convos": convos, "Utterances": [["Name", "Utterance"], ["HI", "Hi"], [None, "Hey"]]})
    asked = [[turn.ask for turn in case.turns] for case in cases(read(book, "convos.xlsx"))]
    assert asked == [["Hi", "Help"], ["Hey", "Help"], ["Bye"]]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("stories.yml", "version: '3.1'\nstories:\n- story: a\n", "Rasa stories"),
        ("a.csv", "Question,Expected\nCode?,not-contains: 4417\n", "promptfoo's assertions"),
        ("out.json", '{"evalId": "e", "results": {}}', "results of a promptfoo run"),
        ("promptfooconfig.yaml", "providers: [echo]\ntests: file://t.csv\n", 'tests are in "file://t.csv"'),
    ],
)
def test_a_file_that_cannot_be_read_is_named_for_what_it_is(problems, name, text, words):
    assert words in problems(text, name)[0]
