"""`import --update`, with files that a spreadsheet program saved too."""

import subprocess

import openpyxl
import pytest

from turnproof.workspace.authoring import editing
from turnproof.workspace.sets import find_set, read_set
from turnproof.workspace.workspace import Workspace

SET = """
name: Leave
description: "Congés, 休暇; and more"
checks: [not_empty, {latency: 10}]
cases:
  - {id: days, ask: "How many days?", expected: "25", tags: [hr, "2026"]}
  - {id: "007", name: "1/2", ask: "=1+1", expected: "007", checks: [{contains: "1.10"}, {meaning: 70}]}
  - {ask: " Padded ", expected: "Two\\nlines, \\"quoted\\"", greet: true, variables: {Language: fr}}
  - name: Talk
    turns: [Hello, {press: "Yes", submit: {agreed: true}, critical: false, wait: 2.5}]
    checks: [quality]
"""


def colleague_expects(text):
    with Workspace.open() as workspace:
        stored = find_set(workspace, "Leave")
        case = {"ask": "How many days?", "expected": text, "tags": ["hr", "2026"]}
        editing.change_case(workspace, stored.id, "days", case, based_on=stored.number)


def stored_set():
    with Workspace.open() as workspace:
        return read_set(workspace, find_set(workspace, "Leave"))


@pytest.fixture
def exported(project):
    project("import", project.write("leave.yaml", SET))
    project("export", "Leave", "-o", "edit.xlsx")
    return project.folder / "edit.xlsx"


def retype(path, old, new):
    book = openpyxl.load_workbook(path)
    [cell] = [cell for row in book.active for cell in row if cell.value == old]
    cell.value = new
    book.save(path)


def test_a_clash_stores_nothing_until_a_side_is_chosen(project, exported):
    retype(exported, "25", "26")
    colleague_expects("30")
    assert '"30" is "26" in the file' in project("import", "edit.xlsx", "--update", "--dry-run").out
    refused = project("import", "edit.xlsx", "--update")
    assert (refused.code, "--on-clash file" in refused.err) == (2, True)
    assert stored_set().cases[0].turns[0].expected == "30"
    assert "1 case changed" in project("import", "edit.xlsx", "--update", "--on-clash", "file").out
    assert stored_set().cases[0].turns[0].expected == "26"


def test_a_workbook_comes_back_from_libreoffice_with_only_its_edit(project, exported, soffice, tmp_path):
    retype(exported, "Hello", "Good morning")
    profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    convert = [soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved", exported]
    subprocess.run(convert, check=True, capture_output=True, timeout=180, cwd=project.folder)
    colleague_expects("30")
    wanted = stored_set()
    wanted.cases[3].turns[0].ask = "Good morning"
    [update] = project("import", "saved/edit.xlsx", "--update", "--json").json["updates"]
    assert (update["exported_from"], len(update["changes"]), update["clashes"]) == (1, 1, [])
    assert stored_set() == wanted
