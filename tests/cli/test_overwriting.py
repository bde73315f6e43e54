"""A report may replace an earlier report. No command destroys any other file unasked."""

import os
from pathlib import Path

import pytest

ENDINGS = (".csv", ".xlsx", ".json", ".xml", ".md", ".html")
CASES = [{"ask": "a", "checks": ["not_empty"]}]


@pytest.fixture(autouse=True)
def one_run(project):
    project.agent(kind="python", function="html:escape")
    project.run(CASES)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def outputs(stem, endings=ENDINGS):
    return [word for ending in endings for word in ("-o", stem + ending)]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_report_replaces_an_earlier_one_but_no_other_file(project, ending):
    name = f"report{ending}"
    commands = [["run", "set.yaml"], ["export", "last"], ["rerun", "last"]]
    commands += [] if ending in (".csv", ".xlsx") else [["compare", "last", "last"]]
    Path(name).touch()
    for command in commands * 2:
        assert project(*command, "-o", name).code == 0
    Path(name).unlink()
    if ending in (".csv", ".xlsx", ".json"):
        assert project("export", "set.yaml", "-o", name).code == 0
    else:
        project.write(name, "## My notes\n")
    before = files()
    for command in commands:
        refused = project(*command, "-o", name)
        assert (refused.code, "is not an earlier report" in refused.err) == (2, True)
    assert files() == before
    assert project("export", "last", "-o", name, "--force").code == 0
    assert files() != before


@pytest.mark.parametrize(
    "command",
    [
        "export set.yaml -o two.yaml",
        "export Set -o two.yaml",
        "export Set -o commented.yaml",
        "export set.yaml -o turnproof.yaml",
        "export set.yaml -o turnproof.yaml --force",
        "export set.yaml -o set.yaml --force",
        "export set.yaml -o results.csv",
        "schema -o two.yaml",
        "schema -o run.json",
        "compare run.json last -o run.json",
        "run results.csv -o results.csv",
        "grade results.csv -o ./results.csv",
        "export last --layout studio -o questions.csv",
    ],
)
def test_nothing_else_is_replaced(project, command):
    project.write("two.yaml", {"name": "Set", "cases": [{"ask": "another"}]})
    project.write("commented.yaml", "name: Set\ncases:\n- ask: a  #ask HR\n  checks: [not_empty]\n")
    project.write("questions.csv", "question\na\n")
    project.run(CASES, "-o", "run.json", "-o", "results.csv")
    before = files()
    refused = project(*command.split())
    assert (refused.code, "Choose another name" in refused.err) == (2, True)
    assert files() == before


@pytest.mark.parametrize("ending", [".yaml", ".json", ".csv", ".xlsx"])
def test_a_set_replaces_an_unchanged_export_of_itself_and_anything_by_force(project, ending):
    name = f"copy{ending}"
    for source in ("set.yaml", "set.yaml", "Set"):
        assert project("export", source, "-o", name).code == 0
    project.run([*CASES, {"ask": "b", "checks": ["not_empty"]}])
    assert project("export", "Set", "-o", name).code == 0
    project.write("edited.yaml", {"name": "Set", "cases": [{"ask": "c"}, {"ask": "d"}]})
    assert project("export", "edited.yaml", "-o", name, "--force").code == 0
    assert project("export", "Set", "-o", name).code == 2


def test_the_schema_and_studios_layout_replace_their_own_kind(project):
    for command in ("schema -o schema.json", "export last --layout studio -o studio.csv") * 2:
        assert project(*command.split()).code == 0
    assert project("export", "last", "-o", "studio.csv").code == 2


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [
        (None, "missing.yaml"),
        (None, "set.yaml --check contians"),
        (None, "set.yaml --min-pass-rate 0.9"),
        (None, "set.yaml -o report.pdf"),
        ("agents: [", "set.yaml"),
    ],
)
def test_no_old_report_outlives_a_command_that_could_not_run_but_the_baseline_does(
    project, settings, arguments
):
    project("run", "set.yaml", *outputs("report"), "-o", "base.json")
    if settings:
        project.write("turnproof.yaml", settings)
    ran = project("run", *arguments.split(), *outputs("report"), "--baseline", "base.json", "-o", "base.json")
    assert (ran.code, sorted(files())) == (2, ["base.json", "set.yaml", "turnproof.yaml"])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_new_report_is_as_private_as_the_old_one(project):
    project("run", "set.yaml", "-o", "run.json")
    Path("run.json").chmod(0o600)
    project("run", "set.yaml", "-o", "run.json")
    assert Path("run.json").stat().st_mode & 0o777 == 0o600


def kept_reports():
    return [path.read_bytes() for path in Path(".turnproof/earlier-reports").glob("*/*")]


def test_an_earlier_report_is_deleted_only_when_a_whole_run_replaces_it(project):
    for _ in range(2):
        project("run", "set.yaml", "-o", "base.json")
    assert kept_reports() == []
    earlier = Path("base.json").read_bytes()
    refused = project("run", "missing.yaml", "-o", "base.json")
    assert (refused.code, "The earlier base.json is kept as" in refused.err) == (2, True)
    assert kept_reports() == [earlier]


def test_retries_that_the_agent_refuses_do_not_lose_the_earlier_report(project, endpoint):
    project("run", "set.yaml", "-o", "base.json")
    earlier = Path("base.json").read_bytes()
    project.agent(kind="http", url=endpoint.url)
    endpoint.answer = lambda _call: (401, "{}", {})
    for _ in range(2):
        assert project("run", "set.yaml", "-o", "base.json").code == 2
    assert earlier in kept_reports()
    assert earlier not in files().values()
