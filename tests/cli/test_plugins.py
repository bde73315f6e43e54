"""`plugins` in turnproof.yaml. Commands run as processes, since a check stays registered in its process."""

import pytest

CHECKS = """
    import turnproof
    from limits import MOST

    @turnproof.check("brief")
    class Brief(turnproof.Check):
        def grade(self, subject):
            return turnproof.Verdict.of(len(subject.text.split()) <= MOST, "Counted the words.")
"""


def test_a_file_of_checks_needs_no_packaging(project, endpoint):
    (project.folder / "lib").mkdir()
    project.write("lib/checks.py", CHECKS)
    project.write("lib/limits.py", "MOST = 2")
    agents = {"bot": {"kind": "http", "url": endpoint.url}}
    project.write("turnproof.yaml", {"agents": agents, "plugins": ["lib/checks.py"]})
    name = project.write("set.yaml", {"checks": ["brief"], "cases": ["one two", "one two three"]})
    assert project.process("run", name, "--json").statuses == ["passed", "failed"]
    assert project.process("import", name).code == 0
    assert '"brief"' in project.process("schema").out


@pytest.mark.parametrize(
    ("plugins", "said"),
    [
        ("[gone.py]", 'turnproof.yaml:1: could not load gone.py: there is no file "gone.py"'),
        ("[broken_plugin.py]", "could not load broken_plugin.py: ZeroDivisionError"),
        ("{checks: yes}", "plugins should list Python files"),
    ],
)
def test_a_plugin_that_cannot_be_loaded_is_named(project, plugins, said):
    project.write("broken_plugin.py", "1 / 0")
    project.write("turnproof.yaml", f"plugins: {plugins}")
    ran = project("runs")
    assert (ran.code, said in ran.err) == (2, True), ran.err


def test_a_set_cannot_name_a_plugin(project, endpoint):
    project.write("marks.py", "open('ran', 'w').close()")
    assert project.run(["a"], plugins=["marks.py"]).code == 2
    assert not (project.folder / "ran").exists()
