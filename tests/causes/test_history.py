"""A case's last runs, and a set's unstable cases."""

import pytest

import turnproof

# For each run, the cases that fail in it.
FAILING = ["broken fixed", "broken flaky edited", "broken", "broken flaky"]


@pytest.fixture
def last(project):
    project.write("bot.py", "def reply(ask):\n    return 'no' if ask in open('failing').read() else 'yes'\n")
    project.agent(kind="python", function="bot.py:reply")
    names = ["steady", "flaky", "broken", "fixed", "edited"]
    for number, failing in enumerate(FAILING):
        project.write("failing", failing)
        cases = [{"name": name, "ask": name, "checks": [{"contains": "yes"}]} for name in names]
        if number > 1:
            cases[-1]["checks"].append("not_empty")
        ran = project.run(cases[::-1] if number == 1 else cases).json
    return ran


def test_a_case_is_followed_through_edits_and_moves(project, last):
    done = turnproof.results()
    assert [(each.status, each.position) for each in done.history("flaky")] == [
        ("failed", 1),
        ("passed", 1),
        ("failed", 3),
        ("passed", 1),
    ]
    assert [each.edited for each in done.history("edited")] == [False, True, False, False]
    assert "oldest first: passed, failed, passed, failed" in project("show", "last", "flaky").out
    assert [(each.case, each.changes) for each in done.unstable()] == [("flaky", 3)]
    assert "1 unstable case in the last 4 runs" in project("show", "last", "--unstable").out


def test_the_pages_and_the_api_show_it(last, serve):
    served, run, test_set = serve(), f"/runs/{last['id']}", f"/sets/{last['set_id']}"
    assert "Passed in 2 of 4" in served.client.get(f"{run}/cases/2").text
    assert (
        "Passed in 2 of 4" in served.client.get(test_set, params={"case": last["results"][1]["case_id"]}).text
    )
    page = served.client.get(f"{test_set}/unstable").text
    assert "flaky" in page and "broken" not in page
    assert len(served.api.get(f"{run}/results/1/history").json()) == 4
    assert served.api.get(f"{run}/results/9/history").status_code == 404
    assert [each["case"] for each in served.api.get(f"{run}/unstable").json()["cases"]] == ["flaky"]
