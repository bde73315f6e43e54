import subprocess
import sys

import pytest


def case(ask, wanted="good", **more):
    return {"ask": ask, "checks": [{"contains": wanted}], **more}


def answers(endpoint, **by_ask):
    endpoint.answer = lambda call: by_ask.get(call.ask, "good")


def test_the_demo_shows_one_fix_and_two_causes_of_regressions_and_leaves_a_workspace(project):
    ran = project.process("demo")
    assert ran.code == 0
    assert "Regressed (5)" in ran.out
    assert '3  Goes to the topic "Wi-Fi" instead of "VPN"' in ran.out
    assert '2  No longer calls "SendResetLink"' in ran.out
    assert "Fixed (3)" in ran.out
    assert "Maria  (simulated)" in ran.out
    assert [run["summary"]["passed"] for run in project("runs", "--json").json["runs"]] == [26, 28]
    assert project("rerun", "last", "--only", "failed", "--json").json["summary"]["passed"] == 26


def test_the_demo_leaves_a_users_settings_alone(project, endpoint):
    before = (project.folder / "turnproof.yaml").read_bytes()
    assert project("demo", ".").code == 2
    assert (project.folder / "turnproof.yaml").read_bytes() == before


def test_init_writes_a_starter_that_passes_and_overwrites_nothing(project):
    assert project("init").code == 0
    assert project.process("run", "example.turnproof.yaml").code == 0
    assert project("init").code == 2
    assert (project.folder / ".turnproof" / ".gitignore").read_text(encoding="utf-8") == "*\n"


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], "pydantic sqlalchemy aiohttp rich asyncio"),
        (
            ["run", "set.yaml"],
            "alembic dbos fastapi jinja2 msal onnxruntime numpy rich cryptography xlsxwriter",
        ),
    ],
)
def test_a_command_imports_nothing_heavy_that_it_does_not_use(project, endpoint, arguments, unused):
    project.write("set.yaml", {"name": "s", "cases": [case("good")]})
    command = [sys.executable, "-X", "importtime", "-m", "turnproof", *arguments]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert imported & {"typer", *unused.split()} == {"typer"}


def test_a_bad_file_gives_every_problem_before_the_agent_is_called(project, endpoint):
    project.write("set.yaml", "name: s\ncases:\n  - ask: a\n    checks: [{contians: x}]\n  - expected: b\n")
    ran = project.process("run", "set.yaml")
    assert (ran.code, ran.out, endpoint.calls) == (2, "", [])
    assert 'set.yaml:4: unknown check "contians". Did you mean "contains"?' in ran.err
    assert "set.yaml:5:" in ran.err


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("kind: htp", 'turnproof.yaml:3: unknown kind of agent "htp". Did you mean "http"?'),
        ("kind: http\n    uri: x", 'turnproof.yaml:4: unknown setting "uri". Did you mean "url"?'),
        ("kind: http\n    url: ${NOT_SET}", "turnproof.yaml:4: the environment variable NOT_SET is not set"),
        (
            "kind: http\n    url: http://127.0.0.1\n    rate: fast",
            'turnproof.yaml:5: rate: "fast" is not a rate',
        ),
        ("kind: http\n    url: http://127.0.0.1\n    body: {q: '{{aks}}'}", 'Did you mean "ask"?'),
    ],
)
def test_bad_settings_name_their_line_and_fix(project, settings, said):
    project.write("turnproof.yaml", f"agents:\n  bot:\n    {settings}\n")
    ran = project.run([case("a")])
    assert ran.code == 2
    assert said in ran.err


def test_the_summary_then_the_failures_are_printed_as_inert_text(project, endpoint):
    answers(endpoint, b="bad \x1b[2J \x1b]0;title\x07 Привет")
    project.write("set.yaml", {"name": "s", "cases": [case("a"), case("b", name="Second")]})
    ran = project.process("run", "set.yaml", env={"PYTHONIOENCODING": "ascii"})
    assert ran.code == 1
    for words in ("50% (9 to 91)", "95th percentile", "2. Second", "Expected good", "Actual   bad", "Привет"):
        assert words in ran.out
    shown = project("show", "last", "second").out
    assert "User      b" in shown
    assert "\x1b" not in ran.out + shown


def test_options_choose_the_cases_and_replace_the_checks(project, endpoint):
    ran = project.run(
        [case("007", tags=["x"]), case("b")],
        "--tag",
        "x",
        "--check",
        "equals: 007",
        checks=[{"contains": "z"}],
    )
    assert [(grade["check"], grade["status"]) for grade in ran.json["results"][0]["grades"]] == [
        ("equals", "passed")
    ]
    assert endpoint.asks == ["007"]
    assert project("run", "Set", "--tag", "y").code == 2
    assert project("run", "Set", "--check", "contians: 1").code == 2


def test_rerun_only_carries_the_other_results_over(project, endpoint):
    answers(endpoint, b="bad", c=(500, "", {}))
    first = project.run([case("a"), case("b"), case("c")])
    answers(endpoint, a="bad")
    again = project("rerun", first.json["id"][:6], "--only", "failed,error", "--json")
    assert (again.statuses, sorted(endpoint.asks[3:])) == (["passed"] * 3, ["b", "c"])
    assert project("show", first.json["id"], "--json").statuses == ["passed", "failed", "error"]


def test_grade_judges_stored_replies_into_a_new_run_without_the_agent(project, endpoint):
    answers(endpoint, b="bad", c=(500, "bad", {}))
    first = project.run([case("a"), case("b"), case("c")])
    regraded = project("grade", "last", "--check", "contains: bad", "--json")
    assert (regraded.statuses, len(endpoint.calls)) == (["failed", "passed", "error"], 3)
    assert regraded.json["id"] != first.json["id"]
    assert regraded.json["summary"]["latency"] == first.json["summary"]["latency"]


def test_compare_follows_cases_through_edits_and_reordering(project, endpoint):
    answers(endpoint, b="bad")
    base = project.run(
        [case("a"), case("b"), case("gone"), case("old", name="Named"), case("twin"), case("twin")]
    )
    answers(endpoint, a="bad")
    project.run([case("twin"), case("new"), case("reworded", name="Named"), case("b"), case("a")])
    compared = project("compare", base.json["id"], "last", "--json").json
    assert {kind: compared[kind] for kind in ("fixed", "regressed", "added", "removed", "changed")} == {
        "fixed": ["b"],
        "regressed": ["a"],
        "added": ["new"],
        "removed": ["gone", "twin"],
        "changed": ["Named"],
    }
    assert compared["beyond_noise"] is False


def test_repeats_show_the_unstable_cases_and_count_once_in_the_interval(project, endpoint):
    endpoint.answer = lambda call: "bad" if call.ask == "b" and endpoint.asks.count("b") % 2 else "good"
    ran = project.run([case("a"), case("b")], "--repeat", 4, "--concurrency", 1).json
    assert (ran["summary"]["total"], ran["unstable"]) == (8, ["b"])
    assert [each["passed"] for each in ran["repeats"]] == [4, 2]
    assert [round(end) for end in ran["summary"]["interval"]] == [20, 97]


def test_gates(project, endpoint):
    cases = [case("a"), case("b"), case("c"), case("d")]
    answers(endpoint, a="bad")
    assert project.run(cases, "-o", "base.json").code == 1
    assert project.run(cases, "--min-pass-rate", 75).code == 0
    assert project.run(cases, "--min-pass-rate", 75.1).code == 1
    assert project.run(cases, "--baseline", "base.json").code == 0
    answers(endpoint, b="bad")
    assert project.run(cases, "--baseline", "last").json["gate"]["objections"] == ["1 case regressed"]
    assert project.run(cases, "--baseline", "base.json", "--min-pass-rate", 50).code == 1
    assert project.run([case("other")], "--baseline", "base.json").code == 1
    assert project.run([{"ask": "a", "checks": ["equals"]}], "--min-pass-rate", 0).code == 1
    assert project.run(cases, "--baseline", project.write("other.json", {})).code == 2


@pytest.mark.parametrize("rate", ["0.9", "1", "nan"])
def test_a_least_pass_rate_that_is_no_percentage_is_refused_before_the_run(project, rate):
    project.agent(kind="python", function="builtins:str")
    ran = project.run([{"ask": "a", "checks": ["not_empty"]}], "--min-pass-rate", rate)
    assert (ran.code, project("runs", "--json").json["runs"]) == (2, [])


def test_a_baseline_in_which_nothing_passed_guards_nothing(project):
    project.agent(kind="python", function="html:escape")
    cases = [{"ask": "a"}, {"ask": "b"}]
    project.run(cases, "--check", "topic: x", "-o", "base.json")
    some = project.run(cases, "--check", "contains: a", "--baseline", "base.json")
    assert (some.code, "none could regress" in some.err) == (1, True)
    assert project.run(cases, "--check", "not_empty", "--baseline", "base.json").code == 0
