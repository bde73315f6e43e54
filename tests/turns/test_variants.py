"""`each`, `wordings` and `vary`: one written case gives a result for every row and wording."""

import json
import subprocess
import sys
from typing import get_args

import pytest

import turnproof
from turnproof.formats.reading import read_file
from turnproof.formats.writing import SetEnding, write_set
from turnproof.model.errors import TurnproofError
from turnproof.model.typos import typos_of
from turnproof.web.authoring.forms.subjects import case_data, case_form
from turnproof.workspace.authoring.set_fields import checked_case
from turnproof.workspace.running.planning import RunOptions, plan_run
from turnproof.workspace.running.repeating import plan_again
from turnproof.workspace.workspace import Workspace

BOT = """
def answer(ask):
    if "forgot" in ask:
        return "Reset it"
    return "25 days" if "Spain" in ask else "30 days"
"""
ROWS = [{"country": "Spain", "days": "25"}, {"country": "France", "days": "30"}]
LEAVE = {"each": ROWS, "ask": "Leave in {{country}}?", "checks": [{"contains": "{{days}} days"}]}
PASSWORD = {
    "ask": "I forgot it",
    "wordings": ["Can't get in", "forgot pwd"],
    "checks": [{"contains": "Reset"}],
}


@pytest.fixture(autouse=True)
def agent(project):
    project.write("leave_bot.py", BOT)
    project.agent(kind="python", function="leave_bot:answer")


def ids(run):
    return {result["case"]: result["case_id"] for result in run.json["results"]}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("rows.csv", b"country,days\r\nSpain,25\r\n\r\nFrance,31\r\n"),
        ("rows.csv", "country;days;note\nSpain;25;año, más\nFrance;31;\n".encode("utf-16")),
        ("rows.jsonl", b'{"country": "Spain", "days": 25}\n{"country": "France", "days": 31}\n'),
        ("rows.yaml", b"- {country: Spain, days: 25}\n- {country: France, days: 31}\n"),
    ],
)
def test_each_row_of_a_file_is_a_result(project, name, data):
    (project.folder / name).write_bytes(data)
    ran = project.run([LEAVE | {"each": name}])
    assert list(ids(ran)) == ["Leave in Spain?", "Leave in France?"]
    assert ran.statuses == ["passed", "failed"]


def test_a_row_keeps_its_identity_when_rows_are_added_sorted_or_corrected(project):
    before = project.run([LEAVE])
    after = project.run(
        [LEAVE | {"each": [{"country": "Peru", "days": "30"}, ROWS[1] | {"days": "31"}, ROWS[0]]}]
    )
    assert ids(before).items() <= ids(after).items()
    changes = project("compare", before.json["id"], after.json["id"], "--json").json
    assert (changes["added"], changes["changed"]) == (["Leave in Peru?"], ["Leave in France?"])


def test_rows_that_ask_the_same_are_told_apart(project):
    rows = [ROWS[0], ROWS[0] | {"days": "26"}, ROWS[0]]
    assert len({each["case_id"] for each in project.run([LEAVE | {"each": rows}]).json["results"]}) == 3


def test_a_row_fills_the_sets_checks_tags_and_options_that_are_no_text(project):
    rows = [row | {"most": "60"} for row in ROWS]
    case = {"each": rows, "ask": LEAVE["ask"], "tags": ["{{country}}"], "checks": [{"latency": "{{most}}"}]}
    assert project.run([case], "--tag", "France", checks=[{"not_contains": "{{days}}"}]).statuses == [
        "failed"
    ]
    assert "Row 1 of" in project.run([case | {"each": [ROWS[0] | {"most": "soon"}]}]).err


@pytest.mark.parametrize(
    ("each", "message"),
    [
        ("missing.csv", 'there is no file "missing.csv"'),
        ([ROWS[0], {"country": "Peru"}], 'it has no "days"'),
        ([], "list of mappings"),
    ],
)
def test_bad_rows_are_refused_before_the_run(project, each, message):
    ran = project.run([LEAVE | {"each": each}])
    assert (ran.code, message in ran.err) == (2, True)


def test_the_limit_counts_expanded_cases(project):
    project.write("rows.csv", "country,days\n" + "".join(f"{n},1\n" for n in range(5000)))
    assert "100,000" in project.run([LEAVE | {"each": "rows.csv", "vary": {"typos": 20}}]).err


def test_a_set_that_is_uploaded_or_typed_in_cannot_name_a_file(project):
    case = LEAVE | {"each": str(project.folder / project.write("rows.csv", "country,days\nSpain,25\n"))}
    with pytest.raises(TurnproofError, match="cannot name a file"):
        read_file("set.json", json.dumps({"cases": [case]}).encode())
    with pytest.raises(TurnproofError, match="cannot name a file"):
        checked_case(case)


def test_reports_show_which_cases_hold_in_only_some_wordings(project):
    alone = project.run([PASSWORD | {"wordings": []}])
    ran = project.run(
        [PASSWORD, LEAVE | {"each": [ROWS[0], ROWS[1] | {"days": "9"}], "wordings": "In {{country}}?"}]
    )
    assert ran.statuses == ["passed", "failed", "passed", "passed", "passed", "failed", "failed"]
    assert ids(alone).items() <= ids(ran).items()
    groups = [(each["case"], each["passed"], each["depends_on_wording"]) for each in ran.json["groups"]]
    assert groups == [("I forgot it", 2, True), ("Leave in {{country}}?", 2, False)]
    assert (
        "I forgot it: 2 of 3 results passed; holds in only some wordings"
        in project("show", ran.json["id"]).out
    )
    for name, words in (
        ("r.md", "only some wordings"),
        ("r.html", "only some wordings"),
        ("r.xml", "Set.I forgot it"),
    ):
        project("export", ran.json["id"], "-o", name)
        assert words in (project.folder / name).read_text(encoding="utf-8")


def test_one_row_or_its_whole_case_is_run_again_and_regraded(project):
    ran = project.run([LEAVE | {"each": [ROWS[0], ROWS[1] | {"days": "9"}]}, PASSWORD])
    assert project("grade", ran.json["id"], "--json").statuses == ran.statuses
    assert project("rerun", ran.json["id"], "--only", "failed", "--json").statuses == ran.statuses
    row = ran.json["results"][1]
    with Workspace.open(project.folder) as workspace:
        earlier = workspace.store.runs.get(ran.json["id"])
        one = plan_again(workspace, earlier, [row["case_id"]])
        whole = plan_run(workspace, "Set", RunOptions(case_ids=[row["variant"]["case_id"]]))
    assert ([case.title for case in one.test_set.cases], one.notices) == (["Leave in France?"], [])
    assert whole.run.planned == 2


def test_typos_are_seeded_and_spare_numbers_and_names():
    spared = (
        "Maria LV-1234 three march 2026 ana@example.com {{country}} 'annual plan' https://example.com/leave"
    )
    typos = typos_of(f"please book {spared}", 20)
    assert len(set(typos)) == len(typos) > 10
    assert all(typo.endswith(spared) and not typo.startswith("please book ") for typo in typos)
    assert typos_of("I forgot my password", 2) == ["I forgot my passwword", "I foorgot my password"]


def test_paraphrases_need_a_judge_unless_they_are_kept_beside_the_set(project):
    case = PASSWORD | {"wordings": [], "vary": {"paraphrases": 1}}
    assert "A judge is needed" in project.run([case]).err
    project.write("set.yaml.paraphrases", {"I forgot it": ["Oops, forgot"]})
    assert list(ids(project.run([case]))) == ["I forgot it", "Oops, forgot"]


@pytest.mark.parametrize("rows", [ROWS, [{"a": ' x, "y"\n', "b": ""}], [{"a": "=1"}, {"a": ""}]])
def test_files_and_the_editor_keep_the_rows(rows):
    test_set = turnproof.load([LEAVE | {"each": rows, "checks": [{"latency": {"seconds": "{{days}}"}}]}])
    for ending in get_args(SetEnding):
        [back] = read_file(f"set{ending}", b"".join(write_set(test_set, ending))).sets
        assert back.identify().cases == test_set.cases
    edited = checked_case(case_data(case_form(test_set.cases[0])))
    assert (edited.each, edited.turns) == (rows, test_set.cases[0].turns)


def test_a_workbook_takes_rows_from_another_of_its_sheets(tmp_path):
    from xlsxwriter import Workbook

    sheets = {
        "Cases": [["Case id", "Turn", "Question", "Each"], ["", 1, "Leave in {{country}}?", "Countries"]],
        "Countries": [["country", "days"], ["Spain", 25], ["France", 30]],
    }
    with Workbook(tmp_path / "set.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    imported = read_file("set.xlsx", (tmp_path / "set.xlsx").read_bytes())
    assert (imported.sets[0].cases[0].each, imported.notes) == (ROWS, [])


def test_a_plain_tables_other_columns_are_its_rows_data():
    table = (
        "question,checks,country,days\n"
        'Leave in {{country}}?,matches: {{days}},Spain,"2.5\nsafety"\n'
        "In {{contry}}?,latency: {{days}},Peru,30\n"
    )
    imported = read_file("set.csv", table.encode())
    first, second = (case.turns[0] for case in imported.sets[0].cases)
    assert (first.ask, first.checks) == ("Leave in Spain?", [{"matches": "2\\.5\\\nsafety"}])
    assert second.checks == [{"latency": 30}]
    assert ["Did you mean {{country}}?" in note.message for note in imported.notes] == [True]


def test_pytest_has_a_test_for_each_row_and_wording(project):
    project.write("set.turnproof.yaml", {"cases": [LEAVE, PASSWORD]})
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    out = subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    for line in (
        "Leave in France? PASSED",
        "I forgot it PASSED",
        "Can't get in FAILED",
        "1 failed, 4 passed",
    ):
        assert line in out
