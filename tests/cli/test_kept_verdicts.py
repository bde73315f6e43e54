"""Verdicts in Studio's layout that cannot be graded again are kept, and marked as Studio's."""

import csv

HEADER = "question,expectedResponse,actualResponse," + ",".join(
    f"{title}_{number}"
    for number in (1, 2)
    for title in ("testMethodType", "result", "passingScore", "explanation")
)
RESULTS = f"""{HEADER}
Leave?,25 days,25 days,Exact match,Fail,,Wrong,Keyword match,Fail,,No keywords were found
Book it,Done,Done,Exact match,Pass,,Same,Tool use,Fail,,Used (0/1); Unused (1/1); • Book leave
Find Hiro,Found,Found,Exact match,Pass,,Same,Tool use,Pass,,Used (1/1); • Find person
Pay?,Soon,,Exact match,Fail,,Wrong,Keyword match,Pass,,All keywords were found
"""


def verdicts(outcome, index):
    grades = [result["grades"][index] for result in outcome.json["results"]]
    return [(grade["check"], grade["status"], grade["judged_by"]) for grade in grades]


def test_grading_studios_results_keeps_keyword_match_and_tool_use(project):
    graded = project("grade", project.write("results.csv", RESULTS), "--json")
    assert "Its pass is not kept, as the agent gave no answer" in graded.err
    [imported] = project("import", "results.csv", "--json").json["runs"]
    for outcome in (graded, *(project("grade", run["id"], "--json") for run in (graded.json, imported))):
        assert outcome.statuses == ["failed", "failed", "passed", "error"]
        assert verdicts(outcome, 0)[0] == ("equals", "passed", None)
        assert verdicts(outcome, 1)[:3] == [
            ("keywords", "failed", "Copilot Studio"),
            ("tools", "failed", "Copilot Studio"),
            ("tools", "passed", "Copilot Studio"),
        ]
    assert project("grade", "results.csv", "--check", "not_empty", "--json").statuses[:3] == ["passed"] * 3


def test_our_own_export_in_studios_layout_is_graded_to_the_same_verdicts(project, endpoint):
    endpoint.answer = lambda call: call.body["message"]
    cases = [
        {"ask": "a b", "expected": "a b", "checks": ["equals", {"keywords": {"all": ["a", "zed"]}}]},
        {"ask": "a c", "expected": "a c", "checks": [{"keywords": ["a", "zed"]}, {"not_contains": "c"}]},
        {"ask": "a d", "expected": "a d", "checks": [{"equals": "other"}]},
        {
            "turns": [{"ask": "a e", "expected": "no", "checks": ["equals"], "critical": False}],
            "checks": ["not_empty"],
        },
    ]
    assert project.run(cases).statuses == ["failed", "failed", "failed", "passed"]
    for name in ("first.csv", "second.csv"):
        project("export", "last", "-o", name, "--layout", "studio")
        with (project.folder / name).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        assert (rows[0]["testMethodType_2"], rows[1]["testMethodType_1"]) == (
            "AllKeywordMatch",
            "AnyKeywordMatch",
        )
        assert project("grade", name, "--json").statuses == ["failed", "failed", "failed", "passed"]
