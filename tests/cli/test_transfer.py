"""Importing, editing in Excel, running and exporting, through the command."""

import csv
import json

import openpyxl
import pytest

AGENT = """
def reply(message):
    awkward = {"Formula": "=1+1", "Markup": "<r>bold</r>", "Long": "x" * 40_000}
    return awkward.get(message, f"You said {message}")
"""
SET = """
name: "HR: leave"
cases:
  - {ask: Días, expected: You said Días, checks: [equals, {latency: 60}]}
  - {ask: Formula, checks: [{contains: two}]}
  - {ask: Markup, checks: [not_empty]}
  - {ask: Long, checks: [not_empty]}
  - name: Talk
    turns: [Hello, {ask: Bye, critical: false, checks: [{contains: "no"}]}]
    checks: [{contains: Hello}]
"""


@pytest.fixture
def ran(project, monkeypatch):
    project.write("transfer_bot.py", AGENT)
    project.agent(kind="python", function="transfer_bot:reply")
    outcome = project("run", project.write("hr.yaml", SET), "--json")
    assert outcome.statuses == ["passed", "failed", "passed", "passed", "passed"], outcome.err
    return project


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def stored(project):
    return [(each["name"], each["number"], each["cases"]) for each in project("sets", "--json").json["sets"]]


def test_import_lists_effective_checks_and_how_the_file_was_read(project):
    listing = project("import", project.write("hr.csv", "Question;Expected;Owner\nA;a;Ann\nB;;\n"), "--json")
    [test_set] = listing.json["sets"]
    assert [(case["name"], case["checks"]) for case in test_set["cases"]] == [
        ("A", ["meaning"]),
        ("B", ["quality"]),
    ]
    assert test_set["cases"][0]["turns"][0]["expected"] == "a"
    assert listing.json["detected"][0]["separator"] == ";"
    assert '"Owner"' in listing.err


def test_a_name_in_use_makes_a_new_set_unless_update_is_given(project):
    project("import", project.write("hr.csv", "question\nA\n"))
    project("import", "hr.csv")
    project("import", project.write("hr.csv", "question\nA\nB\n"), "--update")
    assert stored(project) == [("hr", 2, 2), ("hr (2)", 1, 1)]


def test_a_bad_file_or_a_dry_run_stores_nothing(project):
    assert project("import", project.write("bad.csv", "question,method\nA,Nope\n")).code == 2
    preview = project(
        "import", project.write("hr.csv", "Kysymys\nHei\n"), "--dry-run", "--column", "question=A"
    )
    assert "Hei" in preview.out
    assert stored(project) == []


def test_a_workbook_that_was_edited_updates_the_same_cases(project):
    project("import", project.write("hr.yaml", SET))
    before = project("import", "hr.yaml", "--json").json["sets"][0]
    project("export", before["name"], "-o", "edit.xlsx")
    book = openpyxl.load_workbook("edit.xlsx")
    sheet = book.active
    assert '"yes,no"' in [rule.formula1 for rule in sheet.data_validations.dataValidation]
    sheet["C4"], sheet["A8"] = "Days", "Chat"
    sheet.append([None, None, "New question"])
    book.save("edit.xlsx")
    after = project("import", "edit.xlsx", "--update", "--json").json["sets"][0]
    assert (after["id"], after["version"]) == (before["id"], 2)
    assert [case["name"] for case in after["cases"]] == [
        "Days",
        "Formula",
        "Markup",
        "Long",
        "Chat",
        "New question",
    ]
    assert [case["id"] for case in after["cases"][:5]] == [case["id"] for case in before["cases"]]


def test_the_csv_of_a_run_is_named_after_its_set_and_is_safe_in_excel(ran):
    ran("export", "last")
    path = ran.folder / "HR_ leave.csv"
    rows = table(path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    first = [rows[0][key] for key in ("Question", "Expected response", "Method", "Response", "Result")]
    assert first == ["Días", "You said Días", "equals", "You said Días", "passed"]
    assert float(rows[0]["Latency (ms)"]) >= 0
    assert (rows[2]["Response"], rows[2]["Result"]) == ("'=1+1", "failed")
    assert len(rows[4]["Response"]) < 32_767
    assert [(row["Turn"], row["Result"], row["Critical"]) for row in rows[5:]] == [
        ("1", "", ""),
        ("2", "failed", "no"),
        ("all", "passed", "yes"),
    ]


def test_the_workbook_of_a_run_holds_text_as_text_and_a_summary(ran):
    ran("export", "last", "-o", "run.xlsx")
    book = openpyxl.load_workbook("run.xlsx")
    assert [(cell.value, cell.data_type) for cell in book["Results"]["H"][3:5]] == [
        ("=1+1", "s"),
        ("<r>bold</r>", "s"),
    ]
    assert ("All cases", 80) in [row[:2] for row in book["Summary"].values]


def test_exports_use_a_persons_verdict_and_say_so(ran):
    assert ran("overrule", "last", "2", "passed", "--comment", "Close enough").code == 0
    ran("export", "last", "-o", "own.csv")
    row = table(ran.folder / "own.csv")[2]
    assert (row["Result"], row["Review"]) == (
        "passed",
        "Overruled by You; the check said failed. Close enough",
    )
    ran("export", "last", "-o", "studio.csv", "--layout", "studio")
    row = table(ran.folder / "studio.csv")[1]
    assert row["result_1"] == "Pass"
    assert "Overruled" in row["explanation_1"]


def test_a_run_in_studios_layout_comes_back_with_its_verdicts_and_can_be_compared_and_regraded(ran):
    original = ran("show", "last", "--json").json
    ran("export", "last", "-o", "studio.csv", "--layout", "studio")
    [run] = ran("import", "studio.csv", "--json").json["runs"]
    back = ran("show", run["id"], "--json")
    assert back.statuses == [result["status"] for result in original["results"]]
    assert back.json["results"][1]["turns"][0]["reply"] == "=1+1"
    assert ran("compare", run["id"], original["id"], "--json").json["regressed"] == []
    assert ran("grade", run["id"], "--check", "contains: said", "--json").statuses.count("passed") == 2


def test_results_never_replace_the_set_that_was_run(ran):
    ran("run", ran.write("few.csv", "question,checks\nHi,not_empty\n"))
    assert "Wrote few (2).csv." in ran("export", "last").out
    assert ran("export", "last", "-o", "few.csv").code == 2
    assert table(ran.folder / "few.csv") == [{"question": "Hi", "checks": "not_empty"}]


def test_studios_templates_are_split_at_its_limits_with_a_list_of_what_they_lack(project):
    cases = [{"ask": f"Q{n}", "checks": ["meaning"]} for n in range(101)] + [
        {"turns": ["A", "B"], "tags": ["t"]}
    ]
    cases += [
        {"name": "Card", "press": "Go"},
        {"name": "Wordy", "ask": "x" * 1001},
        {"turns": ["Chatty"] * 7},
    ]
    said = project(
        "export", project.write("big.json", {"cases": cases}), "-o", "out/s.csv", "--layout", "studio"
    ).err
    tables = {path.name: table(path) for path in (project.folder / "out").iterdir()}
    assert {name: len(rows) for name, rows in tables.items()} == {
        "s-1.csv": 100,
        "s-2.csv": 1,
        "s-conversations.csv": 2,
    }
    assert tables["s-2.csv"] == [{"question": "Q100", "expectedResponse": ""}]
    assert tables["s-conversations.csv"][1] == {"conversationNumber": "1", "question": "B", "response": ""}
    for loss in (
        '"Card" is left out',
        '"Wordy" is left out',
        '"Chatty" is left out',
        "meaning (101 cases)",
        "tags",
    ):
        assert loss in said


@pytest.mark.parametrize(
    ("name", "options", "row"),
    [
        ("own.csv", [], ",,Hi\r\n"),
        ("single.csv", ["--layout", "studio"], "Hi,\r\n"),
        ("talks.csv", ["--layout", "studio", "--conversations"], "1,Hi,\r\n"),
        ("set.yaml", [], "  - ask: Hi\n"),
    ],
)
def test_a_blank_template_can_be_filled_in_and_is_never_written_over_a_file(project, name, options, row):
    project("template", name, *options)
    assert project("import", name).code == 2
    with (project.folder / name).open("ab") as file:
        file.write(row.encode())
    assert project("template", name, *options).code == 2
    assert [case["name"] for case in project("import", name, "--json").json["sets"][0]["cases"]] == ["Hi"]


def test_saved_yaml_points_editors_to_the_schema(project):
    project("schema", "-o", "turnproof.schema.json")
    project("export", project.write("hr.csv", "question\nA\n"), "-o", "tests/hr.yaml")
    text = (project.folder / "tests/hr.yaml").read_text(encoding="utf-8")
    assert text == "# yaml-language-server: $schema=../turnproof.schema.json\nname: hr\ncases:\n- ask: A\n"


def test_a_set_or_a_case_can_be_duplicated(project):
    project("import", project.write("hr.yaml", SET), "--name", "HR")
    project("duplicate", "HR")
    project("duplicate", "HR", "Talk")
    assert stored(project) == [("HR", 2, 6), ("HR (copy)", 1, 5)]
    project("export", "HR", "-o", "hr.json")
    *_, original, copy = json.loads((project.folder / "hr.json").read_bytes())["cases"]
    assert copy == original | {"name": "Talk (copy)"}
    project("duplicate", "HR", "1", "--name", "Twin")
    project("export", "HR", "-o", "hr.json")
    assert json.loads((project.folder / "hr.json").read_bytes())["cases"][1]["name"] == "Twin"
    assert "Give a number: 1 to 7" in project("duplicate", "HR", "Nobody").err


def test_what_cannot_be_exported_is_refused_with_the_way_out(ran):
    assert "`turnproof sets`" in ran("export", "nothing").err
    assert ".yaml" in ran("export", "HR: leave", "-o", "set.pdf").err
    assert ".xlsx" in ran("export", "last", "-o", "run.pdf").err


def test_a_sheet_with_replies_is_run_too_and_one_without_is_named_in_grading(project, endpoint):
    book = openpyxl.Workbook()
    for name, reply in (("New", None), ("Done", "b")):
        sheet = book.create_sheet(name)
        sheet.append(["Question", "Checks", "Actual response"])
        sheet.append([name, "not_empty", reply])
    book.save("both.xlsx")
    assert project("run", "both.xlsx").code == 0
    assert sorted(endpoint.asks) == ["Done", "New"]
    graded = project("grade", "both.xlsx", "--json")
    assert (graded.statuses, '"New" holds no replies' in graded.err) == (["passed"], True)


def test_run_and_grade_take_the_overrides_of_import(project, endpoint):
    file = project.write("odd.csv", "Said:Want:Got\na:a:b\n")
    how = ["--separator", ":", "--column", "question=Said", "--column", "expected=Want", "--check", "equals"]
    assert project("run", file, *how, "--json").statuses == ["passed"]
    assert project("grade", file, *how, "--column", "response=Got", "--json").statuses == ["failed"]


def test_results_never_replace_the_replies_that_were_graded(project):
    file = project.write("replies.csv", text := "question,actual response\na,b\n")
    assert project("grade", file, "--check", "not_empty", "-o", file).code == 2
    assert (project.folder / file).read_text(encoding="utf-8") == text
    project("grade", file, "--check", "not_empty", "-o", "run.json")
    assert "this is an exported run" in project("grade", "run.json").err


@pytest.mark.parametrize(
    ("said", "wanted", "why"),
    [
        ("It is 25 Days", "25 days", "differ only in letter case"),
        ("It is 125 days", "25 days", "part of another number"),
        ("Yes [1].", "[1]", "a citation mark"),
    ],
)
def test_a_failure_that_looks_like_a_match_says_why(project, endpoint, said, wanted, why):
    [result] = project.run([{"ask": said, "checks": [{"contains": wanted}]}]).json["results"]
    assert (result["status"], why in result["grades"][0]["reason"]) == ("failed", True)
