import json

import pytest

VIEW = [
    *("(Do Not Modify) Agent Test", "(Do Not Modify) Row Checksum", "(Do Not Modify) Modified On"),
    *("Agent Test Set", "Name", "Parent", "Critical", "Order", "Test Utterance", "Test Type", "Rubric"),
    *(
        "Passing Grade",
        "Expected Response",
        "Send startConversation Event",
        "Expected Generative Answers Outcome",
    ),
    *("Expected Topic Name", "Expected Position of the Response Message", "Expected Attachments JSON"),
    *("Validation Instructions", "External Variables JSON"),
]
DROPPED = [
    *("Comparison Operator", "Operation Type", "Adaptive Card Payload", "Expected Tools", "Pass Threshold %"),
    "Seconds Before Getting Answer",
]
KEYS = "id sum on set name parent critical order ask type rubric grade expected greet outcome topic position"
KEYS = [
    *KEYS.split(),
    *("json", "text", "variables", "operator", "operation", "payload", "tools", "percent", "wait"),
]
CARDS = "Attachments (Adaptive Cards, etc.)"
CARD = [{"contentType": "application/vnd.microsoft.card.adaptive", "content": {"version": "1.5", "n": 1}}]


def view(*tests, header=VIEW + DROPPED):
    usual = {"id": "1", "set": "Smoke", "name": "T", "ask": "Hi", "type": "Response Match"}
    return [header, *([(usual | test).get(key) for key in KEYS[: len(header)]] for test in tests)]


@pytest.fixture(params=["csv", "xlsx"])
def saved(request, as_csv, as_workbook):
    return as_csv if request.param == "csv" else lambda rows: as_workbook({"ExportImport View": rows})


@pytest.mark.parametrize(
    ("test", "check"),
    [
        ({"expected": "A"}, {"equals": {"message": 0}}),
        ({"expected": "A", "operator": "Doesn't contain", "position": 1}, {"not_contains": {"message": 1}}),
        ({"expected": "A", "operator": 5, "type": 1}, {"starts_with": {"message": 0, "ignore_case": True}}),
        (
            {"operator": "Contains data", "greet": "Yes", "position": 2},
            {"not_empty": {"message": "2 counting the greeting"}},
        ),
        ({"type": "Topic Match", "topic": "Leave, Pay"}, {"topic": ["Leave", "Pay"]}),
        ({"type": CARDS, "json": json.dumps(CARD)}, {"attachments": {"message": 0, "equals": CARD}}),
        (
            {"type": CARDS, "operator": "Contains", "text": "Allow"},
            {"attachments": {"message": 0, "contains": "Allow"}},
        ),
        (
            {"type": CARDS, "operator": "Equals", "operation": "AI Validation", "text": "Has a button"},
            {"judge": {"message": 0, "instructions": "Has a button", "on": "cards"}},
        ),
        (
            {"type": "Generative Answers", "outcome": "Not Answered", "expected": "It should decline."},
            {"outcome": {"message": 0, "is": "not_answered", "reference": "It should decline."}},
        ),
        ({"type": "Generative Answers", "outcome": "Moderated"}, {"outcome": "moderated"}),
        (
            {"type": "Generative Answers", "rubric": "Tone", "grade": "4 - (Strong)"},
            {"rubric": {"message": 0, "name": "Tone", "pass_grade": 4}},
        ),
        (
            {"type": "Plan Validation", "tools": "Weather, Calendar", "percent": 50},
            {"tools": {"all": ["Weather", "Calendar"], "pass_percent": 50, "planned": True}},
        ),
    ],
)
def test_each_type_of_test_becomes_its_check(read, saved, test, check):
    assert read(saved(view(test))).sets[0].cases[0].turns[0].checks == [check]


def test_children_join_their_parent_in_order_wherever_they_stand(read, saved):
    allow = {"type": CARDS, "operation": "Invoke Actions", "payload": '{"action": "Allow"}', "ask": None}
    rows = view(
        {"name": "Second", "parent": "Flow", "order": 10, "critical": "Yes", "expected": "Done", **allow},
        {"set": "Other", "name": "Flow", "expected": "A"},
        {"name": "Flow", "type": "Multi-turn", "ask": None},
        {
            "name": "First",
            "parent": "flow",
            "order": 2,
            "expected": "A",
            "greet": "Yes",
            "variables": '{"n": 1}',
        },
    )
    smoke, other = read(saved(rows)).sets
    [case] = smoke.cases
    assert (smoke.name, other.name, case.name, case.greet, case.variables) == (
        "Smoke",
        "Other",
        "Flow",
        True,
        {"n": 1},
    )
    assert [(turn.name, turn.critical, turn.submit) for turn in case.turns] == [
        ("First", False, None),
        ("Second", True, {"action": "Allow"}),
    ]


def test_what_is_ambiguous_is_named_by_its_row(problems, as_csv):
    parent = {"name": "Flow", "type": "Multi-turn"}
    found = problems(
        as_csv(view(parent, parent, {"parent": "Flow"}, {"parent": "Gone"}, {"type": "Topic Mach"}))
    )
    assert found[0] == 'set.csv:4: the parent "Flow" is ambiguous: rows 2 and 3 have that name. Rename one.'
    assert found[1].startswith('set.csv:5: the set "Smoke" has no Multi-turn test named "Gone"')
    assert found[2] == 'set.csv:6: Test Type: unknown value "Topic Mach". Did you mean "Topic Match"?'


def test_without_the_dropped_columns_nothing_is_guessed_or_lost_in_silence(read, saved):
    tests = (
        {"expected": "A"},
        {"type": "Plan Validation"},
        {"type": CARDS, "text": "Allow"},
        {"type": CARDS, "ask": None},
    )
    imported = read(saved(view(*tests, header=VIEW)))
    assert [list(case.turns[0].checks[0]) for case in imported.sets[0].cases] == [
        ["equals"],
        *[["incomplete"]] * 2,
    ]
    assert [note.line for note in imported.notes] == [2, 3, 4, 5]


def test_seconds_before_getting_the_answer_are_the_turns_wait(read, saved):
    assert read(saved(view({"expected": "A", "wait": 20}))).sets[0].cases[0].turns[0].wait == 20


def test_the_layout_of_2024_is_read(read):
    text = (
        "Copilot Test Set,Name,Test Utterance,Test Type,Expected Topic Name\nOld,T,Hi,Topic Match,Greeting\n"
    )
    [test_set] = read(text).sets
    assert (test_set.name, test_set.cases[0].turns[0].checks) == ("Old", [{"topic": ["Greeting"]}])


def test_the_hidden_map_names_columns_in_any_language(read, as_workbook):
    hidden = "cat_copilottest:c2ln==:cat_name=Nimi&cat_testutterance=Testin%20lause&cat_testtypecode=Laji"
    sheets = {
        "View": [["Nimi", "Testin lause", "Laji"], ["T", "Hei", "Generative Answers"]],
        "hiddenSheet": [[hidden]],
    }
    [case] = read(as_workbook(sheets)).sets[0].cases
    assert (case.name, case.turns[0].ask) == ("T", "Hei")


def test_a_view_without_the_test_type_is_refused_rather_than_read_as_plain_questions(read, problems):
    text = "Name,Test Utterance,Expected Response,Comparison Operator\nT,Hi,secret,Does not contain\n"
    assert problems(text)[0].startswith('set.csv:1: the Kit\'s tests have no column "Test Type"')
    assert "is read only in the Kit's view" in problems(text.replace("Test Utterance", "Question"))[0]
    assert read("Test Utterance,Expected Response\nHi,Hello\n").sets[0].cases[0].turns[0].expected == "Hello"
