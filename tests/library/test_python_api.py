import asyncio
import json
import subprocess
import sys

import pytest

import turnproof

CASES = [
    {"ask": "a", "checks": [{"equals": "a"}]},
    {"name": "Second", "ask": "b", "checks": [{"equals": "x"}]},
]


def echo(ask):
    return ask


def test_a_function_is_run_without_any_settings_and_the_run_is_stored(project):
    results = turnproof.run(CASES, echo)
    assert [result.status for result in results] == ["passed", "failed"]
    assert (len(results), results.summary.pass_rate) == (2, 50)
    assert results["Second"] == results[-1] == results.failures()[0]
    assert project("show", results.id, "--json").statuses == ["passed", "failed"]
    assert turnproof.results().id == results.id


def test_a_file_runs_against_the_configured_agent_with_the_commands_options(project, endpoint):
    project.write("set.yaml", {"name": "s", "cases": [{"ask": "a", "tags": ["x"]}, {"ask": "b"}]})
    results = turnproof.run("set.yaml", tags=["x"], checks=[{"contains": "a"}], repeat=2)
    assert (results.summary.passed, endpoint.asks) == (2, ["a", "a"])


async def test_both_forms_work_inside_a_running_loop_as_in_a_notebook(project):
    async def agent(ask):
        return await asyncio.sleep(0, ask)

    built = turnproof.TestSet(
        name="Built", cases=[turnproof.Case(turns=[turnproof.Turn(ask="a", checks=["not_empty"])])]
    )
    assert turnproof.run(built, agent).summary.passed == 1
    assert (await turnproof.run_async(built, agent)).summary.passed == 1
    assert built.cases[0].id is None


async def test_cancelling_stops_the_run_and_keeps_what_is_done(project):
    reached = asyncio.Event()

    async def agent(ask):
        if ask == "3":
            reached.set()
        return await asyncio.sleep(0.05, ask)

    cases = [{"ask": str(n), "checks": ["not_empty"]} for n in range(200)]
    task = asyncio.create_task(turnproof.run_async(cases, agent, concurrency=1))
    await reached.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    stopped = turnproof.results()
    assert (stopped.run.status, stopped.summary.passed, stopped.summary.skipped) == ("stopped", 4, 196)


def test_runs_are_compared_and_gated(project):
    base = turnproof.run(CASES, echo)
    base.export("base.json")
    later = turnproof.run(CASES, lambda _ask: "x")
    changes = turnproof.compare(base, later)
    assert ([c.name for c in changes.fixed], [c.name for c in changes.regressed]) == (["Second"], ["a"])
    later.assert_passed(min_pass_rate=50)
    with pytest.raises(AssertionError, match=r"(?s)1 case regressed.*Expected: a.*Actual: x"):
        later.assert_passed(baseline="base.json")


def test_a_custom_check_is_a_small_class_and_its_crash_is_an_error(project):
    @turnproof.check("at_most_words")
    class AtMostWords(turnproof.Check):
        main = "words"
        words: int

        def grade(self, subject):
            used = len(subject.text.split())
            return turnproof.Verdict.of(used / self.words <= 1, f"{used} words")

    results = turnproof.run([{"ask": "one two", "checks": [{"at_most_words": n}]} for n in (2, 1, 0)], echo)
    assert [result.status for result in results] == ["passed", "failed", "error"]
    assert (
        json.loads(project.process("show", "last", "--json").out)["summary"]["checks"]["at_most_words"][
            "total"
        ]
        == 3
    )


def test_bad_input_and_an_agent_that_refuses_us_raise(project, endpoint):
    with pytest.raises(turnproof.TurnproofError, match='Did you mean "contains"'):
        turnproof.run([{"ask": "a", "checks": ["contians"]}])
    endpoint.answer = lambda _: (401, "", {})
    with pytest.raises(turnproof.TurnproofError, match="refuses our credentials"):
        turnproof.run(CASES)


def test_every_exported_name_loads():
    assert all(getattr(turnproof, name).__name__ == name for name in turnproof.__all__)


def test_one_value_may_stand_where_a_list_is_due(project):
    cases = [{"ask": "a", "expected": "a", "tags": ["smoke"]}, {"ask": "b"}]
    [result] = turnproof.run(cases, echo, tags="smoke", checks={"contains": "z"})
    assert (result.status, result.grades[0].expected) == ("failed", "z")


def test_an_empty_cell_of_a_data_frame_is_no_text(project):
    [result] = turnproof.run([{"ask": "a", "expected": float("nan"), "checks": ["not_contains"]}], echo)
    assert result.status == "invalid"


def test_a_folder_or_a_result_that_is_not_there_is_refused(project):
    results = turnproof.run(CASES, echo)
    with pytest.raises(turnproof.TurnproofError, match="stagin: there is no such folder"):
        turnproof.results(folder="stagin")
    with pytest.raises(IndexError, match="from 0 to 1"):
        results[2]


def test_the_interpreter_of_the_host_is_never_tuned(project):
    host = """
        import gc, sys

        changes, finders = [], list(sys.meta_path)
        for name in ("set_threshold", "disable", "enable", "freeze"):
            setattr(gc, name, lambda *_, name=name: changes.append(name))
        sys.setswitchinterval = changes.append

        import turnproof

        results = turnproof.run(turnproof.load("cases.csv"), lambda ask: ask, checks=["equals"])
        turnproof.compare(results, results)
        print(len(results.failures()), changes, sys.meta_path == finders)
    """
    project.write("cases.csv", "question,expected\na,a\nb,x\n")
    printed = subprocess.check_output([sys.executable, project.write("host.py", host)], encoding="utf-8")
    assert printed.strip() == "1 [] True"


@pytest.mark.parametrize("rate", [0.9, float("nan")])
def test_a_pass_rate_that_would_let_anything_through_is_refused(project, rate):
    with pytest.raises(turnproof.TurnproofError, match="percent"):
        turnproof.run(CASES, echo).assert_passed(rate)
