"""A real server with a tiny model. It proves the protocol; the model is too small to prove the prompts."""

import socket
import subprocess
import time
import urllib.request

import pytest

from tests.judges.grading import EXPECTED, RIGHT, grade
from tests.judges.small_model import small_model
from turnproof.judges.settings import JudgeSettings

KEY = "llama-test-key"


class Llama:
    def __init__(self, url, key=KEY):
        self.url, self.key = url, key

    def settings(self):
        # So small a model repeats itself for ever unless that is made costly.
        parameters = {"max_tokens": 300, "repeat_penalty": 1.3}
        return JudgeSettings(base_url=f"{self.url}/v1", model="smol", api_key=self.key, parameters=parameters)


@pytest.fixture(scope="module")
def llama(llama_server):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = {"model": small_model(), "host": "127.0.0.1", "port": port, "api-key": KEY, "alias": "smol"}
    options |= {"ctx-size": 2048, "parallel": 1, "threads": 1}
    command = [llama_server, *(str(part) for name, value in options.items() for part in (f"--{name}", value))]
    with subprocess.Popen([*command, "--log-disable"], stderr=subprocess.DEVNULL) as server:
        try:
            url = f"http://127.0.0.1:{port}"
            while not is_up(url):
                assert server.poll() is None, "llama-server ended"
                time.sleep(0.1)
            yield Llama(url)
        finally:
            server.kill()


def is_up(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health", timeout=5):
            return True
    except OSError:
        return False


async def test_a_real_server_fills_in_the_form(llama):
    found = await grade("meaning", RIGHT, llama, expected=EXPECTED)
    assert found.score in (0, 25, 50, 75, 100), found.reason
    assert found.judged_by == "smol"
    assert found.details["rationale"]
    assert found.details["tokens"]["input"] > 300 > found.details["tokens"]["output"] > 0


async def test_a_real_server_that_refuses_the_key_gives_an_error(llama):
    found = await grade("meaning", RIGHT, Llama(llama.url, "wrong-key"), expected=EXPECTED)
    assert found.status == "error" and "api_key" in found.reason
