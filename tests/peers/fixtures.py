"""Other people's programs, as fixtures."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.peers import programs
from tests.peers.programs import PEERS


def required(found, name):
    if not found:
        pytest.fail(f"{name} is missing. Run the tests with `python scripts/test.py`, which gets it.", False)
    return found


@contextlib.contextmanager
def serving(*command):
    """Run a server that prints its address and ends when its input closes, as it does if pytest is killed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=PEERS, encoding="utf-8", **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), f"{command} did not start"
            yield url
        finally:
            process.kill()


@pytest.fixture(scope="session")
def node():
    """The path of node. Scripts in tests/peers can require the packages of its package.json."""
    required(programs.node_packages_installed(), "tests/peers/node_modules")
    return required(programs.find("node"), "node")


@pytest.fixture(scope="session")
def sdk_bot(node):
    """The Direct Line address, before /v3/directline, of the Agents SDK bot in sdk_bot.py."""
    with (
        serving(sys.executable, "-m", "sdk_bot") as bot_url,
        serving(node, "offline_directline.js", bot_url) as url,
    ):
        yield url


@pytest.fixture(scope="session")
def postgres():
    """A running PostgreSQL server. A test that stops it starts it again."""
    from tests.peers.postgres import Postgres  # psycopg is slow to import

    initdb = required(programs.find("initdb"), "PostgreSQL")
    # Not under pytest's own folder, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="turnproof-postgres-") as folder:
        server = Postgres(initdb.resolve().parent, Path(folder))
        server.start()
        yield server
        server.stop("immediate")


@pytest.fixture(scope="session")
def llama_server():
    """The path of llama.cpp's server."""
    return required(programs.find("llama-server"), "llama-server")


@pytest.fixture(scope="session")
def chromium():
    """The path of Chromium."""
    return required(programs.find_chromium(), "Chromium")


@pytest.fixture(scope="session")
def soffice():
    """The path of LibreOffice. It is too large to install for a developer, but CI must have it."""
    found = programs.find("soffice")
    if found is None and os.environ.get("CI"):
        pytest.fail("LibreOffice is missing. Install libreoffice-calc, as .ci/run does.", False)
    return found or pytest.skip("LibreOffice is not installed")
