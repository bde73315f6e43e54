"""Every public file is read to the right answer that its manifest gives."""

import json

import pytest

from tests.conftest import SHARED
from turnproof.formats.files import decode_text
from turnproof.formats.reading import read_file, read_path
from turnproof.formats.studio.components import read_loose_yaml
from turnproof.model.testset import check_name

DATA = SHARED / "data"
MANIFEST = DATA / "manifest.json"
ENTRIES = json.loads(MANIFEST.read_text(encoding="utf-8"))["files"] if MANIFEST.exists() else []
CHECKS = {
    "quality": ("GeneralQuality", "General quality", "Answer quality", "一般的な品質"),
    "meaning": ("CompareMeaning", "Compare meaning", "Meaning match"),
    "similarity": ("Text match",),
    "equals": ("Exact match", "完全一致"),
    "keywords": ("Keyword match", "キーワードマッチ"),
    "tools": ("Tool use",),
}
CHECK_OF = {name: check for check, names in CHECKS.items() for name in names}
STATUS_OF = {"Pass": "passed", "Fail": "failed", "Invalid": "invalid", "Error": "error", "": "error"}


def each(folder):
    entries = [entry for entry in ENTRIES if entry["file"].startswith(folder)]
    return pytest.mark.parametrize("entry", entries, ids=[entry["file"] for entry in entries])


def assert_cases(cases, answer):
    turns = [turn for case in cases for turn in case.turns]
    found = {
        "cases": len(cases),
        "turns": len(turns),
        "turns_per_case": [len(case.turns) for case in cases],
        "first_question": turns[0].ask,
        "last_question": turns[-1].ask,
        "rows_with_expected": sum(bool(turn.expected) for turn in turns),
        "longest_question": max(len(turn.ask) for turn in turns),
    }
    shared = found.keys() & answer.keys()
    assert {key: found[key] for key in shared} == {key: answer[key] for key in shared}
    if "method_per_row" in answer:
        wanted = [[CHECK_OF[method]] if method else [] for method in answer["method_per_row"]]
        assert [list(map(check_name, turn.checks)) for turn in turns] == wanted
    for turn, score in zip(turns, answer.get("passing_score_per_row", ()), strict=False):
        if score:
            assert turn.checks == ["meaning" if score == "50" else {"meaning": int(score)}]


@each("testsets/")
def test_a_test_set_is_read_to_its_answer(entry):
    imported = read_path(DATA / entry["file"])
    answer, detected = entry["answer"], imported.detected[0]
    assert detected.dialect == entry["dialect"]
    assert detected.separator == entry.get("delimiter")
    assert_cases([case for test_set in imported.sets for case in test_set.cases], answer)
    if "sheets" in answer:
        for test_set, sheet in zip(imported.sets, answer["sheets"], strict=True):
            assert test_set.name == sheet["sheet"]
            assert_cases(test_set.cases, sheet)


@each("results/")
def test_a_results_export_keeps_every_verdict(entry):
    imported = read_path(DATA / entry["file"])
    [recorded], answer = imported.recorded, entry["answer"]
    assert imported.detected[0].dialect == entry["dialect"]
    assert_cases(recorded.test_set.cases, answer)
    for column, method in enumerate(answer["methods"]):
        grades = [row[column] for row in recorded.grades]
        assert {grade.check for grade in grades} == {CHECK_OF[method["name"]]}
        assert [grade.status for grade in grades] == [STATUS_OF[word] for word in method["result_per_row"]]
    if "empty_responses" in answer:
        assert sum(not each.replies[0].text for each in recorded.conversations) == answer["empty_responses"]


@each("agents/request-tracker-solution")
def test_a_solution_gives_its_sets_as_a_folder_and_as_a_zip(entry, as_zip):
    folder = DATA / entry["file"]
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
    sets = read_path(folder).sets
    assert {test_set.name: len(test_set.cases) for test_set in sets} == entry["answer"]["test_sets"]
    assert all(test_set.checks == ["quality"] for test_set in sets)
    assert read_file("solution.zip", as_zip(files)).sets == sets


def test_every_agent_definition_is_read_and_valid_yaml_keeps_its_meaning(shared):
    from turnproof.formats.yaml_json import Document
    from turnproof.model.errors import BadInput

    agents, mended = shared / "data/agents", 0
    for path in [*agents.rglob("*.yml"), *agents.glob("*/botcomponents/*/data")]:
        text = decode_text(path.read_bytes())
        loose = read_loose_yaml(path.name, text)
        try:
            assert loose == Document(path.name, text).data, path
        except BadInput:
            assert "kind" in loose
            mended += 1
    assert mended == 11


def test_the_pass_rates_of_an_imported_run_equal_the_portals(shared, project):
    [run] = project("import", shared / "data/results/hr-five-methods.csv", "--json").json["runs"]
    rates = {name: int(counts["pass_rate"] + 0.5) for name, counts in run["summary"]["checks"].items()}
    assert rates == {"quality": 77, "equals": 7, "keywords": 63, "similarity": 80, "meaning": 80}
