import json
import os
import re
import signal
import socket
import sys
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import httpx2
import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs signals and a pseudo-terminal")


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=60) as answer:
        return answer.read().decode()


@pytest.fixture
def browser(project):
    """The environment of a browser that only notes the address it is given."""
    script = project.write(
        "browser.py", "import pathlib, sys; pathlib.Path('opened').write_text(sys.argv[1])"
    )
    return {"BROWSER": f"{sys.executable} {script} %s"}


@posix_only
def test_serve_listens_on_loopback_shows_the_command_lines_runs_and_ends_on_ctrl_c(
    project, endpoint, browser
):
    ran = project.run([{"ask": "Hi", "checks": ["not_empty"]}]).json
    with project.start("serve", "--port", 0, env=browser) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            assert [run["id"] for run in json.loads(fetch(f"{url}/api/v1/runs"))["items"]] == [ran["id"]]
        finally:
            server.send_signal(signal.SIGINT)
        _, errors = server.communicate(timeout=60)
    assert (server.returncode, errors) == (0, "")
    assert not (project.folder / "opened").exists()


@posix_only
def test_a_second_ctrl_c_does_not_wait_for_a_reply(project):
    project.write(
        "slow.py", "import time\ndef reply(ask):\n    open('asked', 'w').close()\n    time.sleep(100)"
    )
    project.agent(kind="python", function="slow.py:reply")
    with project.start("serve", "--port", 0) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with httpx2.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60) as api:
                made = api.post(
                    "/sets", json={"name": "S", "cases": [{"ask": "Hi", "checks": ["not_empty"]}]}
                )
                api.post("/runs", json={"set_id": made.json()["id"]}).raise_for_status()
            while not (project.folder / "asked").exists():
                time.sleep(0.05)
            server.send_signal(signal.SIGINT)
            server.stderr.readline()  # it says that it waits
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == -signal.SIGINT
        finally:
            server.kill()


def test_a_port_in_use_is_explained(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = project("serve", "--port", taken.getsockname()[1])
    assert ran.code == 2 and "Choose another with --port" in ran.err


@posix_only
def test_on_a_terminal_the_demo_ends_in_the_web_app(project, browser):
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)
    opened = project.folder / "opened"
    with project.start("demo", "demo", env=browser, stdin=theirs, stdout=theirs, stderr=theirs) as demo:
        try:
            while not (opened.exists() and opened.read_text(encoding="utf-8")):
                assert demo.poll() is None
                time.sleep(0.05)
                drain(ours)
            assert "Help desk, version 2" in fetch(opened.read_text(encoding="utf-8"))
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    os.close(ours)
    os.close(theirs)


def drain(terminal):
    with suppress(BlockingIOError):
        os.read(terminal, 1 << 16)


def test_an_edit_of_the_settings_file_needs_no_restart(project, served):
    assert served.api.get("/agents").json()["items"] == []
    project.agent(kind="demo")
    assert served.api.get("/agents/bot").json()["in_file"]
