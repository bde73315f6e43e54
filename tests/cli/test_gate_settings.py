"""Gates in settings, the cases that they leave out, and choosing what to run."""

import subprocess
from pathlib import Path

import pytest

from tests.cli.test_gates import faults_in
from tests.pytest_plugin.test_plugin import pytest_

asked = []


def agent(ask):
    asked.append(ask)
    if ask == "sometimes":
        return "yes" if asked.count(ask) % 2 else "no"
    return "no" if ask.startswith("bad") else "yes"


AGENT = {"kind": "python", "function": f"{__name__}:agent", "concurrency": 1}


@pytest.fixture(autouse=True)
def bot(project):
    project.agent(**AGENT)
    asked.clear()


def case(ask, **more):
    return {"ask": ask, "checks": [{"equals": "yes"}], **more}


MIXED = [case("a", tags="safety"), case("b"), case("c"), case("bad", tags="style")]


@pytest.mark.parametrize(
    ("shared", "own", "options", "objection"),
    [
        ({}, {"min_pass_rate": 75}, [], None),
        ({"min_pass_rate": 80}, None, [], "below 80%"),
        ({"min_pass_rate": 80}, {"min_pass_rate": 75}, [], None),
        ({}, {"min_pass_rate": 80}, ["--min-pass-rate", 75], None),
        ({}, {"min_pass_rate": 50}, ["--min-pass-rate", 80], "below 80%"),
        ({"tags": {"style": 100}}, {"tags": {"safety": 100}}, ["--min-pass-rate", 50], 'tag "style"'),
        ({}, {"tags": {"safety": 100}}, [], "1 case with none of the gate's tags did not pass"),
        ({"tags": {"safety": 100}}, None, ["--repeat", 2], "1 case with none of the gate's tags"),
        ({}, {"tags": {"safety": 100}, "min_pass_rate": 0}, [], None),
        ({}, {"tags": {"style": 0}}, [], None),
        ({}, {"tags": {"style": 0}}, ["--exclude-tag", "safety"], None),
        ({"tags": {"absent": 100}}, None, [], "1 case did not pass"),
        ({}, {"tags": {"safety": 100}}, ["--tag", "style"], "1 case did not pass"),
    ],
)
def test_options_win_over_the_set_and_the_set_over_the_workspace(project, shared, own, options, objection):
    project.write("turnproof.yaml", {"agents": {"bot": AGENT}, "gate": shared})
    ran = project.run(MIXED, *options, gate=own)
    assert ran.code == bool(objection)
    assert (objection or "") in "".join(ran.json["gate"]["objections"])


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"min_pass_rate": 0.9}, "write 90"),
        ({"tags": {"safty": 100}}, '"safety"'),
        ({"each": 80}, "each_case"),
    ],
)
def test_a_gate_that_could_never_fail_is_refused_before_anything_is_sent(project, gate, words):
    ran = project.run(MIXED, gate=gate)
    assert (ran.code, words in ran.err, asked) == (2, True, [])


@pytest.mark.parametrize(("least", "code"), [(50, 0), (51, 1)])
def test_each_case_needs_its_share_of_passes(project, least, code):
    assert project.run([case("a"), case("sometimes")], "--repeat", 4, gate={"each_case": least}).code == code


def test_known_issues_and_skips_are_shown_and_left_out_of_every_gate(project):
    project.run([case("a"), case("x", name="Broken"), case("d")], "-o", "base.json")
    asked.clear()
    cases = [
        case("a", tags="t", skip=False),
        case("bad", name="Broken", tags="t", known_issue="Ticket 4412"),
        case("mended", known_issue="Ticket 7"),
        case("d", tags="t", skip="Not on production"),
    ]
    gate = {"min_pass_rate": 100, "tags": {"t": 100}, "each_case": 100}
    ran = project.run(cases, "--baseline", "base.json", "-o", "j.xml", "-o", "r.md", gate=gate)
    assert (ran.code, asked) == (0, ["a", "bad", "mended"])
    assert ran.statuses == ["passed", "failed", "passed", "skipped"]
    assert round(ran.json["summary"]["pass_rate"]) == 67
    assert faults_in("j.xml") == []
    for text in (project("show", "last").out, Path("r.md").read_text(encoding="utf-8")):
        assert all(words in text for words in ("Ticket 4412", "now passes", "Not on production", "1 of 2"))
    assert project("grade", "last", "--json").statuses == ran.statuses
    assert project("rerun", "last").code == 0
    assert "d" not in asked


@pytest.mark.parametrize("ending", ["xlsx", "csv", "json"])
def test_they_survive_export(project, ending):
    cases = [case("a", tags="t"), case("bad", known_issue="Ticket 1"), case("d", skip="No")]
    cases.append(case("e", skip="Later"))
    project.write("s.yaml", {"name": "S", "cases": cases, "gate": {"tags": {"t": 95.5}}})
    project("export", "s.yaml", "-o", f"copy.{ending}")
    ran = project("run", f"copy.{ending}", "--json")
    assert (ran.code, asked) == (0, ["a", "bad", "d"])
    assert ran.json["settings"]["gate"]["tags"] == {"t": 95.5}
    assert ran.json["results"][1]["known_issue"] == "Ticket 1"


def test_cases_are_chosen_by_name_and_left_out_by_tag(project):
    cases = [case("a", name="Leave"), case("b", name="Leave early"), case("c", name="Pay", tags="slow")]
    project.run(cases, "--case", "Leave", "--case", "pay")
    project.run(cases, "--exclude-tag", "slow")
    for options in (["--case", "lea"], ["--case", "Tax"], ["--exclude-tag", "slw"]):
        assert project.run(cases, *options).code == 2
    assert asked == ["a", "c", "a", "b"]


def test_a_dry_run_counts_messages_and_time_and_sends_and_stores_nothing(project):
    project.agent(**AGENT, rate="2/minute")
    cases = [{"turns": ["a", "b"], "greet": True}, case("c", wordings=["d"]), case("e", skip="Later")]
    planned = project.run(cases, "--dry-run", "--repeat", 2).json
    assert (planned["messages"], planned["conversations"], planned["seconds"]) == (10, 6, 240)
    assert "at least 4 min" in project("run", "set.yaml", "--dry-run", "--repeat", 2).out
    assert (asked, project("runs", "--json").json["total"], project("sets", "--json").json["sets"]) == (
        [],
        0,
        [],
    )


def test_a_folder_is_one_run_in_which_each_set_keeps_its_gate(project):
    Path("sets/more").mkdir(parents=True)
    project.write(
        "sets/lenient.yaml", {"gate": {"min_pass_rate": 75, "tags": {"safety": 100}}, "cases": MIXED}
    )
    project.write(
        "sets/more/rows.turnproof.yaml", {"cases": [case("a"), case("{{question}}", each="rows.csv")]}
    )
    project.write("sets/more/rows.csv", "question\nrow\n")
    project.write("sets/table.csv", "question,checks\ntable,equals: yes\n")
    project.write("sets/compose.yaml", "services: {}")
    assert project("run", "sets", "-o", "sets/base.json", "-o", "sets/results.csv").code == 0
    assert asked == ["a", "b", "c", "bad", "a", "row", "table"]
    project.write("sets/strict.yaml", {"cases": [case("a"), case("bad", tags="safety")]})
    [objection] = project("run", "sets", "--json").json["gate"]["objections"]
    assert objection == "in strict.yaml, 1 case did not pass"
    changes = project("run", "sets", "--json", "--baseline", "sets/base.json").json["comparison"]
    assert (changes["added"], changes["removed"]) == (["a", "bad"], [])
    project.write("sets/broken.yaml", "cases:\n  - ask: [")
    assert project("run", "sets").code == 2


def test_a_run_records_its_commit_branch_and_labels(project):
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-qb", "fix/leave"], check=True)
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    settings = project.run([case("a")], "--label", "build=7").json["settings"]
    assert settings["commit"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert (settings["branch"], settings["labels"]) == ("fix/leave", ["build=7"])


def test_reports_hold_the_baseline_the_trend_and_the_changes_by_tag(project):
    project.run([case("a", name="A", tags="<b>"), case("b")])
    later = [case("bad", name="A", tags="<b>"), case("b")]
    project.run(later, "--baseline", "last", "-o", "r.html", "-o", "r.md")
    project("export", "last", "-o", "again.html")
    for page in (Path(name).read_text(encoding="utf-8") for name in ("r.html", "again.html")):
        assert all(words in page for words in ("Since the baseline", 'class="trend"', "1 case regressed"))
    assert "| `<b>` | 100% | 0% | -100 points |" in Path("r.md").read_text(encoding="utf-8")


def test_pytest_goes_by_the_same_gate(project, endpoint):
    endpoint.answer = lambda call: agent(call.ask)
    cases = [*MIXED, case("bad too", known_issue="Ticket 1"), case("d", skip="Later")]
    project.write("s.turnproof.yaml", {"cases": cases, "gate": {"min_pass_rate": 75}})
    assert "3 passed, 1 skipped, 2 xfailed" in pytest_().stdout
    project.write("s.turnproof.yaml", {"cases": cases, "gate": {"min_pass_rate": 76}})
    assert "1 failed, 3 passed, 1 skipped, 1 xfailed" in pytest_().stdout
    assert "d" not in asked


def test_in_a_folder_a_tag_excuses_only_the_cases_of_the_set_that_gates_it(project):
    Path("sets").mkdir()
    project.write("sets/a.yaml", {"gate": {"tags": {"style": 0}}, "cases": MIXED})
    project.write("sets/b.yaml", {"gate": {"tags": {"safety": 100}}, "cases": MIXED})
    for command in (["run", "sets"], ["rerun", "last"], ["grade", "last"]):
        [objection] = project(*command, "--json").json["gate"]["objections"]
        assert objection == "in b.yaml, 1 case with none of the gate's tags did not pass"


@pytest.mark.parametrize("between", [["run", "set.yaml"], ["resume", "last"], ["rerun", "last"]])
def test_meeting_a_lenient_setting_does_not_accept_a_regression(project, between):
    def run_with(ask, *options):
        return project.run([case("a"), case(ask, id="b")], *options, gate={"min_pass_rate": 50})

    assert run_with("b").code == 0
    assert run_with("bad", "--baseline", "last").code == 1
    assert project(*between).code == (1 if "resume" in between else 0)
    assert run_with("bad", "--baseline", "last").code == 1


def test_no_set_is_left_out_of_a_folder_by_a_comment_or_a_link(project):
    Path("sets").mkdir()
    Path("shared").mkdir()
    project.write("sets/a.yaml", "# once, each: faq.csv\ncases: [{ask: a, checks: [not_empty]}]")
    project.write("sets/faq.csv", "question,checks\ntable,equals: yes\n")
    project.write("shared/b.yaml", {"cases": [case("linked")]})
    try:
        Path("sets/more").symlink_to(Path("shared").resolve(), target_is_directory=True)
        Path("shared/back").symlink_to(Path("sets").resolve(), target_is_directory=True)
    except OSError:
        pytest.skip("This account may not make links.")
    assert (project("run", "sets").code, sorted(asked)) == (0, ["a", "linked", "table"])
