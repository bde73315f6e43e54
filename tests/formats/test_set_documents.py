import json
import sys

import pytest

from turnproof.formats.files import read_bytes, write_atomically
from turnproof.model.base import MAX_FILE_BYTES
from turnproof.model.errors import BadInput, TurnproofError


def test_the_short_form_gives_its_checks_to_the_turn(read):
    [test_set] = read(
        "checks: {latency: 10}\ncases:\n"
        "- {name: A, greet: true, ask: Hi, critical: false, checks: [{equals: null}]}\n"
        "- Just a question\n- turns: [Hello, {press: Go}]\n  checks: not_empty\n",
        "help desk.yaml",
    ).sets
    first, second, third = test_set.cases
    assert (test_set.name, test_set.checks) == ("help desk", [{"latency": 10}])
    assert (first.name, first.greet, first.checks) == ("A", True, [])
    assert (first.turns[0].checks, first.turns[0].critical) == (["equals"], False)
    assert second.turns[0].ask == "Just a question"
    assert (third.checks, [turn.said for turn in third.turns]) == (["not_empty"], ["Hello", "[press] Go"])


@pytest.mark.parametrize("written", ["007", "1.50", "true", "no", "2026-01-02", "9:30", "1e3"])
def test_an_unquoted_value_stays_as_written_in_a_text(read, written):
    text = f"cases:\n- ask: {written}\n  expected: {written}\n  checks:\n  - contains: {written}\n"
    [turn] = read(text, "set.yaml").sets[0].cases[0].turns
    assert (turn.ask, turn.expected, turn.checks) == (written, written, [{"contains": written}])


def test_every_problem_is_given_at_once_with_its_line_and_fix(problems):
    text = (
        "nmae: Help\ncases:\n- ask: Hi\n  checks:\n  - contians: x\n  - latency: soon\n"
        "- ask: Hi\n  expeted: x\n- expected: x\n- turns: [Hi]\n  expected: x\n- ask: Hi\n  wait: -1\n"
    )
    found = problems(text, "hr.yaml")
    assert [line.split(": ")[0] for line in found] == [f"hr.yaml:{n}" for n in (1, 5, 6, 8, 9, 11, 13)]
    assert found[1] == 'hr.yaml:5: unknown check "contians". Did you mean "contains"?'
    assert found[2].startswith('hr.yaml:6: check "latency": seconds should be a valid number')
    assert 'Did you mean "expected"?' in found[3]
    assert "belongs to a turn" in found[5]


def test_json_names_its_lines_too(problems):
    text = json.dumps({"cases": [{"ask": "Hi"}, {"ask": "Hi", "checks": ["nope"]}]}, indent=1)
    assert problems(text, "set.json")[0].startswith('set.json:9: unknown check "nope".')


def test_content_decides_where_the_name_does_not(read):
    assert read("cases:\n- ask: Hi\n", "upload").detected[0].dialect == "yaml"
    assert read('{"cases": [{"ask": "Hi"}]}', "set.txt").detected[0].dialect == "json"
    assert read('[{"ask": "Hi", "checks": ["quality"]}]', "set.json").sets[0].cases[0].turns[0].checks == [
        "quality"
    ]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.yaml", "", "the file is empty"),
        ("a.yaml", "agents: {}", "not a test set"),
        ("a.yaml", "cases: []", "at least one case"),
        ("a.yaml", "cases:\n- ask: a: b", "a.yaml:2: not valid YAML"),
        ("a.yaml", "cases: " + "[" * 200 + "]" * 200, "nested more than 100"),
        ("a.json", '{"other": 1}', "not a test set"),
        ("a.json", '{"cases": [', "a.json:1: not valid JSON"),
        ("a.jsonl", '{"question": "a"}\n{"question"\n', "a.jsonl:2: not valid JSON"),
        ("a.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text or a workbook"),
    ],
)
def test_a_file_that_is_no_set_is_refused_in_plain_words(problems, name, text, said):
    assert said in problems(text, name)[0]


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    with pytest.raises(BadInput, match="no such file"):
        read_bytes(tmp_path / "gone.csv")
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(BadInput, match="larger than 100 MB"):
        read_bytes(tmp_path / "big.csv")


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    def failing():
        yield b"half"
        raise TurnproofError("no more")

    path = tmp_path / "out.csv"
    path.write_bytes(b"old")
    with pytest.raises(TurnproofError):
        write_atomically(path, failing())
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("- ask: Where is order #123?", 'cuts the text at "#123"'),
        ("- contains: #1", 'cuts the text at "#1"'),
        ("- {ask: Hello, world}", "put quotes around a text that holds a comma"),
        ("- {ask: Hi, checks: [not_contains: null]}", 'such as "null"'),
        ("\t- ask: Hi", "not tabs"),
    ],
)
def test_what_yaml_would_lose_is_refused_with_the_fix(problems, case, said):
    [problem] = problems(f"name: Café 🙂\r\ncases:\r\n{case}\r\n", "a.yaml")
    assert (problem.startswith("a.yaml:3:"), said in problem) == (True, True)


def test_comments_and_quoted_number_signs_are_read(read):
    text = "cases:\n- ask: 'Order #1' #2nd\n  wait: 5 #5 s\n  expected: Yes # 1 word\n"
    turn = read(text, "a.yaml").sets[0].cases[0].turns[0]
    assert (turn.ask, turn.wait, turn.expected) == ("Order #1", 5, "Yes")


def test_a_set_is_not_named_after_the_ending_that_pytest_needs(read):
    assert read("cases: [Hello]\n", "hr.turnproof.yaml").sets[0].name == "hr"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_private_file_is_private_while_it_is_written(tmp_path):
    def chunks():
        yield b"%o" % (next(tmp_path.glob(".*.tmp")).stat().st_mode & 0o777)

    write_atomically(tmp_path / "backup", chunks(), private=True)
    assert (tmp_path / "backup").read_bytes() == b"600"
