"""However a file is damaged, it is read or refused in words: never a crash."""

import random
import zipfile
from contextlib import suppress
from io import BytesIO

import pytest

from tests.formats import test_kit, test_round_trip, test_solutions, test_studio_results
from turnproof.checks.registry import canonical_check
from turnproof.formats.writing import write_set
from turnproof.model.errors import BadInput
from turnproof.model.testset import Case, TestSet, Turn

ROUNDS = 200
SIGNS = [
    b"",
    b",",
    b'"',
    b"\n",
    b":",
    b"[",
    b"{",
    b"}",
    b"- ",
    b"1e999",
    b"null",
    b"\\ud800",
    b"\xff",
    b"<",
    b"-1",
]


def damaged(data, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data = data[:at] + chance.choice(SIGNS) + data[at + chance.choice((0, 1, 5, 20)) :]
    return data


@pytest.fixture
def samples(as_csv):
    checks = list(map(canonical_check, test_round_trip.EVERY_CHECK[-6:]))
    turns = [Turn(ask="Hi", expected="Ho", checks=checks, wait=2), Turn(submit={"a": 1}, critical=False)]
    test_set = TestSet(name="S", checks=["quality"], cases=[Case(tags=["t"], turns=turns)])
    kit = test_kit.view(
        {"name": "F", "type": "Multi-turn"},
        {"parent": "F", "order": 1, "type": test_kit.CARDS, "json": '[{"a": 1}]', "variables": '{"b": 2}'},
        {"type": "Plan Validation", "tools": "A", "percent": 50, "wait": 3},
    )
    results = [
        test_studio_results.SINGLE,
        ["c", "Q", "E", "R", "Text match", "Pass", "70", "Similarity score: 9/100"],
    ]
    return {ending: b"".join(write_set(test_set, ending)) for ending in test_round_trip.ENDINGS} | {
        "kit.csv": as_csv(kit).encode(),
        "results.csv": as_csv(results).encode(),
        ".jsonl": b'{"question": "Q", "response": "R", "tags": ["a"]}\n{"ask": "Q", "checks": ["quality"]}',
    }


@pytest.mark.parametrize("name", [".yaml", ".json", ".csv", ".jsonl", "kit.csv", "results.csv"])
def test_a_damaged_text_is_read_or_refused(read, samples, name):
    chance, refused = random.Random(name), 0
    for _ in range(ROUNDS):
        try:
            read(damaged(samples[name], chance), f"a{name}")
        except BadInput:
            refused += 1
    assert 0 < refused < ROUNDS


def test_an_archive_with_a_damaged_member_is_read_or_refused(read, samples, as_zip):
    book = zipfile.ZipFile(BytesIO(samples[".xlsx"]))
    parts = test_solutions.component("s", "S", test_solutions.SET)
    parts |= test_solutions.component("a", "a", test_solutions.QUESTION, parent="s")
    parts |= test_solutions.component("b", "b", test_solutions.CONVERSATION, parent="s")
    chance = random.Random(1)
    for files in (
        {name: book.read(name) for name in book.namelist()},
        {k: v.encode() for k, v in parts.items()},
    ):
        survived = 0
        for name in chance.choices(list(files), k=ROUNDS):
            with suppress(BadInput):
                survived += bool(read(as_zip(files | {name: damaged(files[name], chance)}), "a.zip").sets)
        assert 0 < survived < ROUNDS
