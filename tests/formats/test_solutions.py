import io
import zipfile

import pytest

from turnproof.formats.studio.components import read_loose_yaml
from turnproof.model.errors import BadInput

SET = """kind: EvaluationSet
graders:
  - kind: CompareMeaningGrader
    threshold: 0.75
  - kind: TextSimilarityGrader
  - kind: ContainsAllGrader
  - kind: ToolCallGrader
  - kind: CodeGrader
  - kind: PromptGrader
    name: Tone
    instructions: Decide: is it polite?
    labels:
      - {name: Polite, description: Courteous, outcome: Pass}
      - {name: Rude, outcome: Fail}
"""
QUESTION = """kind: EvaluationData
rows:
  - input: Note: where is room #5?
    expectedOutput: 007
    expectedKeywords: [floor, 5]
    expectedExecutionSteps:
      - {kind: ExpectedToolCallStep, schemaName: hr.action.FindRoom}
      - {kind: ExpectedTopicTriggeredStep, schemaName: hr.topic.Untitled}
extensionData:
  displayOrder: "10"
"""
CONVERSATION = """kind: MultiTurnEvaluationCase
activities:
  - activity: {value: {from: {role: user}}, text: [Hello]}
  - activity: {value: {from: {role: agent}}, text: [Hi there]}
  - activity: Goodbye
    expectedOutput: Bye
extensionData:
  displayOrder: 9
"""


def component(schema, name, data, kind=19, parent=""):
    xml = (
        f'<botcomponent schemaname="{schema}"><componenttype>{kind}</componenttype><name>{name}</name>'
        f"<parentbotcomponentid><schemaname>{parent}</schemaname></parentbotcomponentid></botcomponent>"
    )
    return {f"botcomponents/{schema}/botcomponent.xml": xml, f"botcomponents/{schema}/data": data}


def test_a_solution_keeps_graders_thresholds_keywords_tools_and_labels(read, as_zip):
    files = component("s", "Rooms", SET) | component("a", "a", QUESTION, parent="s")
    files |= component("b", "b", CONVERSATION, parent="s") | component("c", "Lost", QUESTION, parent="gone")
    files |= component("hr.action.FindRoom", "Find room", "", 9) | component(
        "hr.topic.Untitled", "Rooms", "", 9
    )
    imported = read(as_zip(files), "hr.zip")
    [test_set] = imported.sets
    conversation, question = test_set.cases
    labels = [
        {"name": "Polite", "description": "Courteous", "passes": True},
        {"name": "Rude", "passes": False},
    ]
    judge = {"name": "Tone", "instructions": "Decide: is it polite?", "labels": labels}
    assert test_set.checks == [{"meaning": 75}, {"similarity": 70}, {"judge": judge}]
    assert [(turn.ask, turn.expected) for turn in conversation.turns] == [
        ("Hello", "Hi there"),
        ("Goodbye", "Bye"),
    ]
    [turn] = question.turns
    assert (turn.ask, turn.expected) == ("Note: where is room #5?", "007")
    assert turn.checks == [
        {"keywords": {"all": ["floor", "5"]}},
        {"tools": ["Find room"]},
        {"topic": {"any": ["Rooms", "hr.topic.Untitled"]}},
    ]
    said = "\n".join(map(str, imported.notes))
    assert "CodeGrader is left out" in said
    assert "their set is not in the solution" in said


def test_a_bad_component_is_named(problems, as_zip):
    files = component("s", "S", SET) | component(
        "a", "a", "kind: EvaluationData\nrows:\n- source: Manual", parent="s"
    )
    assert problems(as_zip(files), "hr.zip") == ['hr.zip/botcomponents/a/data: "input" is missing. Add it.']


def test_nothing_is_unpacked_to_a_path_that_the_archive_names(read, as_zip, project):
    files = component("s", "S", SET) | component("a", "a", QUESTION, parent="s") | {"../escaped.txt": "x"}
    assert read(as_zip(files), "hr.zip").sets
    assert list(project.folder.parent.rglob("*.txt")) == []


def test_an_archive_that_unpacks_past_the_limit_is_refused(problems):
    data = io.BytesIO()
    with (
        zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a", "w") as member,
    ):
        for _ in range(501):
            member.write(bytes(1 << 20))
    assert "unpacks to more than 500 MB" in problems(data.getvalue(), "big.zip")[0]


def test_another_archive_is_refused_in_plain_words(problems, as_zip):
    assert (
        "neither an XLSX workbook nor a solution" in problems(as_zip({"word/document.xml": ""}), "a.docx")[0]
    )
    assert "no test sets" in problems(as_zip(component("t", "Topic", "", 9)), "a.zip")[0]


@pytest.mark.parametrize(
    "value",
    ["={a: b}", "Confirm: go?", "{Topic.name} is ready", "{Topic.name}", "**Bold**", "[a](b) link", "Say:"],
)
def test_a_value_that_yaml_would_refuse_is_read_as_text(value):
    text = f"a: {value}\r\nb: |-\r\n  keep: this: {value}\r\nc:\r\n  - d: {value}\r\n"
    assert read_loose_yaml("f", text) == {"a": value, "b": f"keep: this: {value}", "c": [{"d": value}]}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("CompareMeaningGrader # the usual one", "CompareMeaningGrader"),
        ("0.7 #70", "0.7"),
        ("How long: a week? # from HR", "How long: a week?"),
        ("reset my password  # the commonest", "reset my password"),
        ("[a, b] # both", ["a", "b"]),
        ("|- # as typed\n  b: c: d # e", "b: c: d # e"),
        ("Where is order #123? # from support", "Where is order #123?"),
        ("Order # 123", "Order # 123"),
        ("PO #4521 status", "PO #4521 status"),
        ("iPhone #2 is lost", "iPhone #2 is lost"),
        ("Order  #123", "Order  #123"),
        ("Issue: #12", "Issue: #12"),
        ("[Guide](a) or [b] #1", "[Guide](a) or [b] #1"),
        ('=Concat("a # b", x)', '=Concat("a # b", x)'),
    ],
)
def test_a_comment_is_no_part_of_a_value_and_a_number_sign_is(written, value):
    assert read_loose_yaml("f", f"a: {written}") == {"a": value}


@pytest.mark.parametrize("text", ["What is my employee # for payroll?", "Press # to go on", "PO # is needed"])
def test_a_hash_that_could_be_either_is_refused(text):
    with pytest.raises(BadInput, match='f:2: it is unclear whether "#" starts a comment'):
        read_loose_yaml("f", f"kind: Question # asks\ninput: {text}")
