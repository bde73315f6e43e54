from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

HOSTILE = "`` <img src=x> | [link](https://example.com) @team \x00\x1b ]]> & \n# heading"


def case(ask, wanted="good", **more):
    return {"ask": ask, "checks": [{"contains": wanted}], **more}


@pytest.fixture
def base(project, endpoint):
    """A run in which all passed, then one with a failure, an error and a case without a verdict."""
    cases = [case("twin"), case("twin"), case("wrong", name=HOSTILE.replace("\x00", "")), case("broken")]
    endpoint.answer = lambda _: "good"
    first = project.run(cases).json["id"]
    endpoint.answer = lambda call: {"wrong": HOSTILE, "broken": (500, "", {})}.get(call.ask, "good")
    project.run([*cases, {"ask": "unseen", "checks": [{"topic": "T"}]}], "-o", "run.xml", "-o", "run.md")
    return first


def test_junit_failures_hold_the_question_expected_actual_and_reason(project, base):
    [suite] = ElementTree.parse("run.xml").getroot()
    cases = suite.findall("testcase")
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["5", "1", "2", "0"]
    assert [[child.tag for child in each] for each in cases] == [[], [], ["failure"], ["error"], ["error"]]
    assert [each.get("name") for each in cases[:2]] == ["twin", "twin [2]"]
    for words in ("Question: wrong", "Expected: good", "Actual: `` <img src=x>", "Reason: The reply"):
        assert words in cases[2][0].text


def test_markdown_keeps_a_reply_as_text(project, base):
    project("compare", base, "last", "-o", "changes.md")
    for name, heading in (("run.md", "40% passed"), ("changes.md", "2 regressed, 0 fixed")):
        html = (
            MarkdownIt("commonmark")
            .enable("table")
            .render((project.folder / name).read_text(encoding="utf-8"))
        )
        assert heading in html
        assert "&lt;img src=x&gt;" in html
        assert not any(live in html for live in ("<img", "<a ", "<h1>"))


def test_markdown_fits_a_pull_request_comment(project, endpoint):
    endpoint.answer = lambda _: "long " * 1000
    checks = [{"contains": f"{n} " * 200} for n in range(6)]
    project.run([{"ask": f"{n} " * 200, "checks": checks} for n in range(80)], "-o", "run.md")
    text = (project.folder / "run.md").read_text(encoding="utf-8")
    assert len(text) < 65_536
    assert text.endswith("more cases.\n")


def test_a_comparison_is_written_by_its_ending_also_against_an_exported_baseline(project, base):
    project("export", base, "-o", "base.json")
    project("delete", base)
    assert project("compare", "base.json", "last", "-o", "c.xml", "-o", "c.json", "-o", "c.html").code == 0
    [suite] = ElementTree.parse("c.xml").getroot()
    assert (suite.get("failures"), len(suite.findall("*/failure"))) == ("2", 2)
    assert "<html" in (project.folder / "c.html").read_text(encoding="utf-8")
    assert project("compare", "base.json", "last", "-o", "c.pdf").code == 2
