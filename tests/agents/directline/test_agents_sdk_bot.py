"""A real Copilot Studio test set, against a bot on Microsoft's Agents SDK behind offline-directline."""

import csv

from tests.agents.channels import ask, run_in


def test_a_studio_file_is_run_shown_compared_and_exported(shared, sdk_bot, project):
    questions = shared / "data" / "testsets" / "m365-04-search-query.csv"
    project.agent(kind="directline", url=sdk_bot, patience=1)

    first, second = (project.process("run", questions, "--json") for _ in range(2))
    assert first.code == 1, first.err
    held = first.json
    by_check = {"keywords": {}, "meaning": {}}
    for result in held["results"]:
        [grade] = result["grades"]
        by_check[grade["check"]][result["case"]] = result["status"]
    assert by_check["keywords"] == {
        "Show me all requests": "passed",
        "What are the high priority requests?": "passed",
        "List all blocked requests": "passed",
        "What requests are assigned to Marcus Chen?": "failed",
        "Find the request about the conference room booking": "passed",
        "Show me all requests due this week": "failed",
    }
    assert list(by_check["meaning"].values()) == ["unknown"] * 9

    assert "I can only search by team." in project("show", held["id"], "Marcus Chen").out

    compared = project("compare", held["id"], second.json["id"], "--json").json
    assert (compared["fixed"], compared["regressed"]) == ([], [])

    assert project("export", held["id"], "-o", "results.csv").code == 0
    with (project.folder / "results.csv").open(encoding="utf-8-sig", newline="") as exported:
        _, *rows = csv.reader(exported)
    assert len(rows) == 15
    assert {"What requests are assigned to Marcus Chen?", "I can only search by team."} <= set(rows[3])


async def test_the_bot_hears_each_turn_as_written_and_its_echo_is_not_taken_for_ours(sdk_bot, tmp_path):
    words = ['"Quoted" \\ and\nbroken', "Köln 🎉"]
    agent = {"kind": "directline", "url": sdk_bot, "secret": "unused-here", "patience": 1, "pause": 0.1}
    _, [result] = await run_in(tmp_path, agent, {"turns": [ask(word, {"equals": word}) for word in words]})
    assert [reply.text for reply in result.conversation.replies] == words
