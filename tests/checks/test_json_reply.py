import pytest

from turnproof.checks.base import Grading, Subject
from turnproof.checks.registry import build_check, canonical_check
from turnproof.model.conversation import Message, Reply
from turnproof.model.testset import Turn

ORDER = '{"status": "shipped", "total": 0, "paid": false, "items": [3], "note": "<!-- a -->"}'
TOTAL = {"type": "object", "required": ["total"], "properties": {"total": {"type": "number"}}}


def grade(options, text):
    subject = Subject([Turn(ask="Hi")], [Reply(messages=[Message(text=text)])], Grading(None))
    return build_check({"json": options}).grade(subject)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (None, ORDER),
        (None, f"<think>Hm.</think>\n{ORDER}"),
        ("total", ORDER),
        ("items[0] == `3`", ORDER),
        ({"path": "paid", "equals": False}, ORDER),
        ({"path": "note", "equals": "<!-- a -->"}, ORDER),
        ({"schema": TOTAL}, ORDER),
        ({"schema": TOTAL, "anywhere": True}, f'Not {{"a": 1}} but:\n```json\n{ORDER}\n```'),
    ],
)
def test_passes(options, text):
    assert grade(options, text).status == "passed"


@pytest.mark.parametrize(
    ("options", "text", "reason"),
    [
        (None, ORDER[:-1], "is not JSON"),
        (None, '{"total": NaN}', "is not JSON"),
        (None, f"Here: {ORDER}", "`anywhere` allows"),
        ({"anywhere": True}, "See the policy [1].", "is not JSON"),
        ({"anywhere": True}, '{"order": {"total": 1}, "cut', "is not JSON"),
        ({"anywhere": True}, '{"a":' * 100_000, "is not JSON"),
        ("paid", ORDER, "paid gives false"),
        ("missing", ORDER, "missing gives null"),
        ("length(missing) > `0`", ORDER, "does not fit"),
        ({"path": "total", "equals": False}, ORDER, "at total: expected false, found 0"),
        ({"schema": TOTAL}, '{"total": "9"}', 'schema at total: "9" is not of type "number"'),
        ({"schema": {"format": "date"}}, '"tomorrow"', "date"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_fails_and_says_why(options, text, reason):
    verdict = grade(options, text)
    assert verdict.status == "failed"
    assert reason in verdict.reason


@pytest.mark.parametrize("options", ["a[", {"schema": {"type": "text"}}, {"path": "a", "equals": None}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=r"JMESPath|JSON Schema|no value"):
        build_check({"json": options})


def test_a_schema_reads_no_file(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    with pytest.raises(ValueError, match="within the schema"):
        build_check({"json": {"schema": {"$ref": (tmp_path / "other.json").as_uri()}}})


def test_it_is_stored_as_written():
    spec = {"json": {"path": "paid", "equals": False, "schema": TOTAL}}
    assert canonical_check(spec) == spec
