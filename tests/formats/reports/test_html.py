"""The self-contained reports."""

import re

from tests.kept_runs import answered, kept_run
from turnproof.formats.reports.html import MOST_IN_FULL, write, write_comparison
from turnproof.workspace.results.comparing import compare_runs
from turnproof.workspace.results.runs import report_of


def test_a_long_report_lists_every_case_and_has_the_failures_whole(project):
    results = [answered(f"Question {number}") for number in range(MOST_IN_FULL + 5)]
    with project.workspace() as workspace:
        run = kept_run(workspace, [*results, answered("The last", "failed", reason="Wrong figure.")])
        html = b"".join(write(report_of(workspace, run))).decode()
    entries = re.findall(r'<(details|p) class="entry".*?<b[^>]*>(.*?)</b>', html, re.S)
    assert entries[0] == ("details", "The last") and "Wrong figure." in html
    assert [name for _, name in entries[1:]] == [result.case.title for result in results]
    assert [kind for kind, _ in entries].count("details") == MOST_IN_FULL


def test_a_baseline_without_replies_is_compared_by_status(project):
    with project.workspace() as workspace:
        base = kept_run(workspace, [answered("Leave?", reply="The old reply")])
        run = kept_run(workspace, [answered("Leave?", "failed", "The new reply")])
        comparison = compare_runs(workspace, base.id, run.id)
        html = b"".join(write_comparison(comparison, None, report_of(workspace, run))).decode()
    assert "1 regressed" in html and "The new reply" in html and "The old reply" not in html
