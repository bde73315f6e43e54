import os
import signal
import threading
import time
from collections import Counter
from xml.etree import ElementTree

import pytest

CASES = 300
CONCURRENCY = 8


@pytest.fixture
def running(project, endpoint):
    """A run in a process of its own, held up a third of the way until `go` is set."""
    go = threading.Event()
    endpoint.answer = lambda call: (len(endpoint.calls) < CASES // 3 or go.wait(60)) and call.ask
    cases = [{"ask": f"q{n}", "checks": [{"equals": f"q{n}"}]} for n in range(CASES)]
    project.write("set.json", {"name": "s", "cases": cases})
    with project.start("run", "set.json", "--json", "-o", "junit.xml") as process:
        endpoint.wait_for(CASES // 3)
        process.go = go
        yield process
        go.set()
        process.kill()


def test_after_a_kill_resume_repeats_only_what_was_in_flight(project, endpoint, running):
    running.kill()
    running.wait()
    running.go.set()
    shown = project("show", "last", "--json").json
    assert (shown["status"], shown["summary"]["total"]) == ("interrupted", CASES)
    assert shown["summary"]["skipped"] > 0
    resumed = project("resume", "last", "--json")
    assert (resumed.code, resumed.json["summary"]["passed"], len(resumed.statuses)) == (0, CASES, CASES)
    assert len(endpoint.calls) - CASES <= 2 * CONCURRENCY


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize("first", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_what_is_done_and_on_its_way_and_writes_the_report(project, endpoint, running, first):
    running.send_signal(first)
    next(line for line in running.stderr if line.startswith("Stopping"))
    running.send_signal(signal.SIGTERM)  # as a CI service does, when it grows impatient
    running.go.set()
    running.communicate()
    shown = project("show", "last", "--json").json
    assert (running.returncode, shown["status"]) == (1, "stopped")
    assert shown["summary"]["passed"] == len(endpoint.calls) == CASES - shown["summary"]["skipped"]
    [suite] = ElementTree.parse("junit.xml").getroot()
    assert int(suite.get("errors")) == len(suite.findall("*/error")) == shown["summary"]["skipped"] > 0
    assert project("resume", "last").code == 0
    assert set(Counter(endpoint.asks).values()) == {1}


def test_resume_refuses_a_live_owner_and_stop_reaches_it(project, endpoint, running):
    refused = project("resume", "last")
    assert (refused.code, f"still running, in process {running.pid}" in refused.err) == (2, True)
    assert project("delete", "last").code == 2
    project("stop", "last")
    running.communicate()
    assert project("show", "last", "--json").json["status"] == "stopped"


def test_two_commands_share_a_new_store(project, endpoint):
    endpoint.answer = lambda call: time.sleep(0.005) or call.ask
    project.write(
        "set.json", {"name": "s", "cases": [{"ask": f"q{n}", "checks": ["not_empty"]} for n in range(CASES)]}
    )
    processes = [project.start("run", "set.json") for _ in range(3)]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0, 0, 0]
    assert [run["summary"]["passed"] for run in project("runs", "--json").json["runs"]] == [CASES] * 3


@pytest.mark.skipif(os.name == "nt", reason="the disk is filled through a POSIX limit on file size")
def test_a_full_disk_is_a_clear_error_and_leaves_the_store_sound(project, endpoint):
    import resource

    endpoint.answer = lambda call: "long " * 4000
    project.write(
        "set.json", {"name": "s", "cases": [{"ask": f"q{n}", "checks": ["not_empty"]} for n in range(100)]}
    )
    ran = project.process(
        "run", "set.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20,) * 2)
    )
    assert (ran.code, "Free some disk space" in ran.err, "Traceback" in ran.err) == (2, True, False)
    assert project("resume", "last", "--json").statuses == ["passed"] * 100
