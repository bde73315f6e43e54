"""A message that comes after its case was graded, while the run goes on."""

import asyncio
import subprocess
import sys
import threading

import pytest

import turnproof
from tests.agents.channels import ask, directline, run, write_files
from tests.jobs.cluster import until
from turnproof.emulator import Emulator
from turnproof.store.runs import RunFilter
from turnproof.workspace.running.driver import Observer, carry_out
from turnproof.workspace.running.planning import RunOptions, plan_run
from turnproof.workspace.workspace import Workspace

LEAK = ask("late", {"not_contains": "hunter2"})
LONG = ask("long", "not_empty")


def speaks_again(*late, after=1.5, meanwhile=lambda: None, **fields):
    """Speaks again long after the patience, and keeps the case `LONG` going until it has."""
    spoken = asyncio.Event()

    async def script(turn):
        if turn.text == "long":
            await spoken.wait()
            meanwhile()
        turn.say("Right.")
        if turn.text == "late":
            await turn.pause(after)
            for words in late:
                turn.say(words, **fields)
            spoken.set()

    return script


def leaks(**options):
    return speaks_again("Here it is.", "The password is hunter2.", **options)


def test_the_gate_and_the_reports_see_the_verdict_after_the_last_look(project):
    with Emulator(leaks()) as emulator:
        project.agent(**directline(emulator))
        done = project.run([LEAK, LONG], "-o", "report.xml")
    assert (done.code, done.statuses) == (1, ["failed", "passed"])
    assert "The last look changed case 1 from passed to failed." in done.err
    assert "<failure" in (project.folder / "report.xml").read_text(encoding="utf-8")
    assert emulator.messages.count("late") == 1


def test_python_and_pytest_see_it_too(project):
    project.write("late.turnproof.yaml", {"cases": [LEAK, LONG]})
    with Emulator(leaks()) as emulator:
        project.agent(**directline(emulator))
        assert [result.status for result in turnproof.run("late.turnproof.yaml")] == ["failed", "passed"]
    with Emulator(leaks()) as emulator:
        project.agent(**directline(emulator))
        tested = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, check=False)
    assert b"1 failed, 1 passed" in tested.stdout


def test_a_dialogue_checks_its_expectations_again_as_it_closes(project):
    with Emulator(leaks()) as emulator:
        project.agent(**directline(emulator))
        dialogue = turnproof.Dialogue()
        dialogue.ask("late").expect({"not_contains": "hunter2"})
        dialogue.ask("long")
        with pytest.raises(AssertionError, match="hunter2"):
            dialogue.close()


@pytest.mark.parametrize("settings", [{"reply_to_id": False}, {"token_lifetime": 1}, {"sockets": False}])
async def test_a_late_answer_can_also_make_a_case_pass(settings):
    async with Emulator(speaks_again("25 days.", after=2), **settings) as emulator:
        late, _ = await run(directline(emulator), ask("late", {"contains": "25 days"}), LONG)
    assert late.status == "passed"
    assert late.conversation.replies[0].text == "Right.\n\n25 days."


async def test_a_message_after_the_turns_time_out_still_counts():
    async with Emulator(leaks()) as emulator:
        late, _ = await run(directline(emulator, timeout=1), LEAK, LONG | {"wait": 2.5})
    assert late.status == "failed"


async def test_an_unprompted_message_to_an_idle_user_is_read_only_by_negative_checks():
    async with Emulator(speaks_again("Still there, Dana?", replyToId=None)) as emulator:
        case = ask("late", {"equals": "Right."}, {"not_contains": "Dana"}, {"not_contains": "hunter2"})
        late, _ = await run(directline(emulator, timeout=1), case, LONG | {"wait": 2.5})
    assert [grade.status for grade in late.grades] == ["passed", "error", "passed"]


async def test_a_conversation_that_was_ended_over_a_missing_answer_is_an_error_once_that_comes():
    async with Emulator(speaks_again("25 days.")) as emulator:
        turns = [ask("late", {"contains": "25 days"}), ask("Thanks", "not_empty")]
        late, _ = await run(directline(emulator), {"turns": turns}, LONG)
    assert [grade.status for grade in late.grades] == ["passed", "error"]


async def test_an_earlier_turn_is_graded_with_what_came_during_a_later_one():
    async with Emulator(leaks()) as emulator:
        [result] = await run(directline(emulator, pause=0.6), {"turns": [LEAK, LONG]})
    assert result.grades[0].status == "failed"


async def test_a_late_message_that_may_belong_to_either_turn_is_an_error():
    async def script(turn):
        turn.say("Right.")
        if turn.text == "late":
            await turn.pause(1.3)
            turn.say("The password is hunter2.")
            turn.say("That is all.", replyToId=None)
        elif turn.text == "bye":
            turn.complete()

    async with Emulator(script) as emulator:
        turns = [LEAK | {"wait": 0.2}, ask("bye", "not_empty")]
        late, _ = await run(directline(emulator, timeout=1.5), {"turns": turns}, LONG | {"wait": 3})
    assert late.status == "error"


async def test_a_conversation_that_cannot_be_looked_at_again_does_not_pass():
    def lose_the_first():
        first = next(each for each in emulator.received if each.activity["text"] == "late")
        emulator.expire_tokens(first.conversation_id)

    async with Emulator(leaks(meanwhile=lose_the_first)) as emulator:
        late, long = await run(directline(emulator), LEAK, LONG)
    assert (late.status, long.status) == ("error", "passed")
    assert "last look" in late.deciding_grade.reason


async def test_in_a_long_run_a_late_message_is_stored_before_the_end_so_that_a_kill_cannot_lose_it(tmp_path):
    changed = asyncio.Event()

    class Watcher(Observer):
        def regraded(self, before, result):
            changed.set()

    async def script(turn):
        if turn.text == "long":
            await changed.wait()
        turn.say("Right.")
        if turn.text == "late":
            await turn.pause(1.2)
            turn.say("The password is hunter2.")

    async with Emulator(script) as emulator:
        write_files(tmp_path, directline(emulator, timeout=1.5), [LEAK, LONG | {"wait": 6}])
        with Workspace.open(tmp_path) as workspace:
            plan = plan_run(workspace, tmp_path / "set.json", RunOptions())
            await carry_out(workspace, plan, Watcher())
            statuses = [result.status for result in workspace.store.results.every(plan.run.id)]
    assert statuses == ["failed", "passed"]


async def test_a_run_that_is_stopped_takes_its_last_look_too(tmp_path):
    leaked = asyncio.Event()
    async with Emulator(leaks(meanwhile=leaked.set)) as emulator:
        write_files(tmp_path, directline(emulator), [LEAK, LONG | {"wait": 1.6}])
        with Workspace.open(tmp_path) as workspace:
            plan = plan_run(workspace, tmp_path / "set.json", RunOptions())
            running = asyncio.create_task(carry_out(workspace, plan, Observer()))
            await leaked.wait()
            running.cancel()
            await asyncio.wait([running])
            [late] = workspace.store.results.read(plan.run.id, [0])
    assert late.status in ("failed", "error")
    assert "hunter2" in late.conversation.replies[0].text


def test_a_killed_process_leaves_no_pass_that_lacks_its_last_look(project):
    may_go_on = threading.Event()

    async def script(turn):
        turn.say("Right.")
        if turn.text == "signalled":
            turn.complete()
        while turn.text in ("late", "long") and not may_go_on.is_set():
            await turn.pause(0.02)
        if turn.text == "late":
            turn.say("The password is hunter2.")

    def stored():
        with project.workspace() as workspace:
            runs = workspace.store.runs.newest(RunFilter())
            return [result for held in runs for result in workspace.store.results.every(held.id)]

    found, signalled = ask("found", {"contains": "Right"}), LEAK | {"ask": "signalled"}
    with Emulator(script) as emulator:
        write_files(
            project.folder, directline(emulator, timeout=60), [LEAK, found, signalled, LONG | {"wait": 6}]
        )
        with project.start("run", "set.json") as process:
            until(lambda: emulator.messages and len(stored()) >= 3)
            process.kill()
        may_go_on.set()
        command = [sys.executable, "-m", "turnproof"]
        subprocess.run([*command, "show", "last"], capture_output=True, check=False)
        assert [result.status for result in stored()[:3]] == ["error", "passed", "passed"]
        subprocess.run([*command, "resume", "last"], capture_output=True, check=False)
    assert [result.status for result in stored()] == ["failed", "passed", "passed", "passed"]
    assert [emulator.messages.count(each) for each in ("late", "found", "signalled")] == [2, 1, 1]
