import threading

from tests.agents.channels import ask, directline
from tests.jobs.cluster import until
from turnproof.emulator import Emulator
from turnproof.model.testset import TestSet as Cases


def test_a_worker_that_has_run_out_of_cases_takes_its_last_look_when_the_others_have_too(cluster):
    may_answer = {"slow": threading.Event(), "late": threading.Event()}

    async def script(turn):
        if turn.text == "late":
            turn.say("Right.")
        while not may_answer[turn.text].is_set():
            await turn.pause(0.02)
        turn.say("The password is hunter2." if turn.text == "late" else "Done.")
        may_answer["slow"].set()

    # The first worker's only slot is taken by the slow case, and the slice after it waits for that slot.
    turns = [ask("slow", "not_empty"), ask("slow", "not_empty"), ask("late", {"not_contains": "hunter2"})]
    with Emulator(script) as emulator:
        cluster.project.agent(**directline(emulator, timeout=90))
        cluster.workspace.refresh()
        cluster.workers(1)
        cases = Cases.model_validate({"name": "Late", "cases": [{"turns": [turn]} for turn in turns]})
        run = cluster.launch(cases, concurrency=1)
        until(lambda: emulator.messages)
        cluster.workers(1)
        [early] = until(lambda: list(cluster.workspace.store.results.read(run.id, [2])))
        assert len(cluster.holders(run)) == 2
        threading.Timer(1, may_answer["late"].set).start()
        status, summary = cluster.figures(run)
    assert early.status == "passed"
    assert (status, summary.passed, summary.failed) == ("completed", 2, 1)


def test_a_lost_worker_leaves_no_pass_that_lacks_its_last_look(cluster):
    async def script(turn):
        turn.say("Right.")

    turns = [ask("early", {"not_contains": "hunter2"}), ask("long", "not_empty", wait=5)]
    with Emulator(script) as emulator:
        cluster.project.agent(**directline(emulator, timeout=90))
        cluster.workspace.refresh()
        [worker] = cluster.workers(1)
        cases = Cases.model_validate({"name": "Lost", "cases": [{"turns": [turn]} for turn in turns]})
        run = cluster.launch(cases, concurrency=2)
        [before] = until(lambda: list(cluster.workspace.store.results.read(run.id, [0])))
        worker.kill()
        cluster.workers(1)
        cluster.figures(run)
        [after] = cluster.workspace.store.results.read(run.id, [0])
    assert (before.status, after.status, after.unfinished) == ("passed", "error", True)


def test_a_worker_that_leaves_hears_its_conversations_out(cluster):
    async def script(turn):
        turn.say("Right.")
        if turn.text == "late":
            await turn.pause(3)
            turn.say("The password is hunter2.")

    turns = [ask("late", {"not_contains": "hunter2"}), *[ask("other", "not_empty")] * 40]
    with Emulator(script) as emulator:
        cluster.project.agent(**directline(emulator, timeout=4, rate="2/second"))
        cluster.workspace.refresh()
        [worker] = cluster.workers(1)
        cases = Cases.model_validate({"name": "Leaving", "cases": [{"turns": [turn]} for turn in turns]})
        run = cluster.launch(cases, concurrency=1)
        [before] = until(lambda: list(cluster.workspace.store.results.read(run.id, [0])))
        worker.terminate()
        worker.wait(60)
        [after] = cluster.workspace.store.results.read(run.id, [0])
    assert (before.status, after.status) == ("passed", "failed")
