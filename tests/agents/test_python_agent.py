import pytest

CODE = """
    import asyncio, time

    def sync(ask, history):
        print("noise")
        if ask == "hang":
            time.sleep(600)
        if ask == "raise":
            raise KeyError("no such thing")
        return None if ask == "nothing" else f"{len(history)} {ask}"

    async def a_sync(ask, history):
        return await asyncio.sleep(600) if ask == "hang" else {"reply": sync(ask, history)}
"""


@pytest.mark.parametrize("function", ["bot.py:sync", "bot:a_sync"])
def test_a_function_is_an_agent_and_its_faults_are_errors(project, function):
    project.write("bot.py", CODE)
    project.agent(kind="python", function=function, timeout=1)
    cases = [
        {"turns": [{"ask": "a", "checks": [{"equals": "0 a"}]}, {"ask": "b", "checks": [{"equals": "2 b"}]}]}
    ]
    cases += [{"ask": ask, "checks": [{"not_contains": "x"}]} for ask in ("hang", "raise", "nothing")]
    ran = project.process("run", project.write("set.json", {"name": "s", "cases": cases}), "--json")
    assert ran.statuses == ["passed", "error", "error", "error"]
    reasons = [result["grades"][0]["reason"] for result in ran.json["results"][1:]]
    assert ["timed out" in reasons[0], "KeyError" in reasons[1], "no message" in reasons[2]] == [True] * 3


def test_a_function_that_cannot_be_loaded_stops_the_command(project):
    project.agent(kind="python", function="absent.py:reply")
    ran = project.run([{"ask": "a", "checks": ["not_empty"]}])
    assert (ran.code, "could not load absent.py:reply" in ran.err) == (2, True)


def test_files_of_one_name_are_different_agents(project):
    for version in ("old", "new"):
        (project.folder / version).mkdir()
        project.write(f"{version}/twin.py", f"def reply(ask): return {version!r}")
    for version in ("old", "new", "old"):
        project.agent(kind="python", function=f"{version}/twin.py:reply")
        assert project.run([{"ask": "a", "checks": [{"equals": version}]}]).statuses == ["passed"]


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_the_pieces_that_a_function_yields_are_one_message(project, kind):
    project.write("stream.py", f"{kind} reply(ask):\n  yield 'Hel'\n  yield 'lo'")
    project.agent(kind="python", function="stream.py:reply")
    assert project.run([{"ask": "a", "checks": [{"equals": "Hello"}]}]).statuses == ["passed"]
