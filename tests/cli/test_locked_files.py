"""Excel's lock reaches Python as a `PermissionError`, which a file's mode gives on other systems."""

import os
import shutil
import subprocess
import sys

import pytest

AS_ROOT = os.name != "nt" and os.geteuid() == 0
pytestmark = pytest.mark.skipif(AS_ROOT and not shutil.which("setpriv"), reason="no mode keeps root out")


def turnproof(*arguments):
    plainly = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if AS_ROOT else []
    command = [*plainly, sys.executable, "-m", "turnproof", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


@pytest.mark.skipif(os.name == "nt", reason="no mode keeps a reader out")
def test_a_set_that_cannot_be_opened_says_to_close_excel(project, endpoint):
    (project.folder / project.write("set.csv", "question\na\n")).chmod(0)
    ran = turnproof("run", "set.csv")
    assert (ran.returncode, endpoint.calls) == (2, [])
    assert "set.csv" in ran.stderr and "open in Excel" in ran.stderr


def test_a_report_that_cannot_be_replaced_says_to_close_excel_and_the_run_is_kept(project, endpoint):
    project.write("set.yaml", "cases: [{ask: a, checks: [not_empty]}]")
    (reports := project.folder / "reports").mkdir()
    report = project.folder / project.write("reports/run.csv", "Case,Case result,Turn")
    reports.chmod(0o500)
    with report.open("rb"):
        ran = turnproof("run", "set.yaml", "-o", "reports/run.csv")
    reports.chmod(0o700)
    assert (ran.returncode, report.read_bytes()) == (2, b"Case,Case result,Turn")
    assert "run.csv" in ran.stderr and "open in Excel" in ran.stderr
    assert project("show", "last", "--json").statuses == ["passed"]
