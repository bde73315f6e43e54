"""Each of the design's limits, for each reader. Far past a limit, a file is not read to its end."""

import json
import tracemalloc

import pytest

KIT = "Name,Parent,Test Type,Test Utterance\n"
CASES = "at most 100,000 cases"


@pytest.mark.parametrize(
    ("name", "head", "row", "rows", "said"),
    [
        ("a.yaml", "cases:\n", "- a\n", 100_001, f"a.yaml:100002: a set holds {CASES}"),
        ("a.jsonl", "", '{"question": "a"}\n', 100_001, f"a.jsonl:100001: a set holds {CASES}"),
        ("a.csv", KIT, "n,,1,a\n", 100_001, f"a.csv:100002: a set holds {CASES}"),
        ("a.csv", KIT + "P,,5,\n", "n,P,1,a\n", 201, "a.csv:203: a case holds at most 200 turns"),
        ("a.csv", "conversation,question\n", "1,a\n", 201, "a.csv:202: a case holds at most 200 turns"),
        ("a.csv", "question", ",a", 16_384, "at most 16,384 columns"),
        ("a.json", '{"cases": [', "{},", 5_000_000, "more than 500 MB"),
    ],
)
def test_reading_stops_at_the_limit(problems, name, head, row, rows, said):
    [problem] = problems(head + row * rows + '\n- "{ [ broken"\n]', name, encoding="utf-8")
    assert said in problem


@pytest.mark.parametrize(
    ("case", "times", "said"),
    [
        ("a", 100_001, CASES),
        ({"turns": ["a"] * 201}, 1, "at most 200 items, not 201. Shorten it."),
        ({"ask": "a" * 100_001}, 1, "at most 100000 characters. Shorten it."),
        ({"ask": "a", "variables": json.loads('{"a":' * 102 + "1" + "}" * 102)}, 1, "more than 100 deep"),
    ],
    ids=["cases", "turns", "characters", "depth"],
)
def test_json_past_a_limit_is_refused(problems, case, times, said):
    assert said in problems(json.dumps({"cases": [case] * times}), "a.json")[0]


def test_what_is_just_within_the_limits_is_read(read):
    [case] = read("conversation,question\n" + "1,a\n" * 199 + "1," + "a" * 100_000).sets[0].cases
    assert (len(case.turns), len(case.turns[-1].ask)) == (200, 100_000)


def test_aliases_that_expand_past_the_limit_are_refused(problems):
    levels = "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
    assert "expand to more than 500 MB" in problems("a0: &a0 x\n" + levels, "a.yaml")[0]


def test_short_lines_take_no_more_memory_than_a_few_copies_of_the_file(problems):
    data = b"conversation,question\n" + b"1,a\n" * 1_000_000
    problems(data[:2000], encoding="utf-8")  # loads the modules
    tracemalloc.start()
    try:
        assert "at most 200 turns" in problems(data, encoding="utf-8")[0]
        assert tracemalloc.get_traced_memory()[1] < 5 * len(data)
    finally:
        tracemalloc.stop()


def test_a_recorded_reply_past_the_limit_is_an_error(read):
    [recorded] = read("question,actual response\na," + "a" * (2**24 + 1), encoding="utf-8").recorded
    assert "16 MB" in recorded.conversations[0].replies[0].fault.message
