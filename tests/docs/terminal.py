"""Types the manual's commands. `turnproof` runs in this process where it can, which is quick."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

NOT_RUN = {
    r"python -m (pip install --user|uv tool) ": "changes the user's account",
    r"python scripts/": "is what runs these tests, or remakes their environment",
    r"python (-m )?benchmarks[/.]": "takes minutes",
    r"sudo -u postgres |openssl ": "is not ours, and the first needs root",
    r"turnproof models": "fetches or copies 1 GB",
}
if os.name == "nt":
    NOT_RUN[r"turnproof login \w+ *(#|$)"] = "BROWSER cannot name a command with arguments there"

PASSWORD = "a long and unguessable password"
_BROWSER = shlex.join([sys.executable, str(Path(__file__).parents[1] / "identity/browser.py")]) + " %s &"
_ONLINE = os.environ.copy()
"""pip fetches a build backend. All else is kept on this machine by the proxy of the `tenant` fixture."""
_SERVERS = r"http://127\.0\.0\.1:8770|https://tests\.example\.com(?=/)"
_STRICTLY = 'set -euo pipefail; curl() { command curl -sS --fail-with-body "$@"; }\n'


class Terminal(ExitStack):
    """A command must exit 0, or as its comment says: `# exits 1`. Servers run until the terminal closes."""

    def __init__(self, project, new_database):
        super().__init__()
        self.project, self.new_database, self.site = project, new_database, None
        self.variables = self.enter_context(pytest.MonkeyPatch.context())
        self.variables.setenv("PYTHONPATH", str(project.folder / "installed"))
        self.variables.setenv("BROWSER", _BROWSER)

    def type(self, text):
        if re.search(r"\bcurl ", text):
            return self._in_bash(text)
        for line in text.replace("\\\n", "").splitlines():
            if line.startswith("set -a; "):  # it reads the file that `assign` has had
                continue
            if line.strip() and not any(re.match(pattern, line) for pattern in NOT_RUN):
                self._line(line)
        return None

    def assign(self, assignment, variables=None):
        name, _, value = assignment.partition("=")
        if name == "TURNPROOF_DATABASE_URL":
            value = self.new_database()
        if name not in ("TURNPROOF_SECRET_KEY", "TURNPROOF_HOME"):  # the test has its own
            (variables or self.variables).setenv(name, value)

    def _line(self, line):
        words, said = shlex.split(line, comments=True), re.search(r"#.*\bexits (\d)", line)
        if words[0] == "export":
            return self.assign(words[1])
        with pytest.MonkeyPatch.context() as variables:
            while "=" in words[0]:
                self.assign(words.pop(0), variables)
            status, output = self._run(words)
        assert status == (int(said[1]) if said else 0), f"{line}\n{output}"
        return None

    def _run(self, words):
        match words:
            case ["turnproof", "serve" | "worker", *_] | ["python", "-m", "turnproof.emulator", *_]:
                return self._start(words)
            case ["turnproof", *arguments] if not self._needs_a_process(arguments):
                typed = "I forgot my password\n/record chat.json\n" if "chat" in words else f"{PASSWORD}\n"
                outcome = self.project(*arguments, typed=typed)
                return outcome.code, outcome.out + outcome.err
        is_pip = words[0] == "pip"
        command = _command(words) + ["--target", os.environ["PYTHONPATH"]] * is_pip
        ran = subprocess.run(command, capture_output=True, encoding="utf-8", env=_ONLINE if is_pip else None)
        return ran.returncode, ran.stdout + ran.stderr

    def _needs_a_process(self, arguments):
        """A process looks for its plugins, and for its browser, only once."""
        return arguments[0] == "login" or (self.project.folder / "installed").exists()

    def _start(self, words):
        if "serve" in words:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
            words, self.site = [*words, "--port", str(port)], f"http://127.0.0.1:{port}"
        log = self.project.folder / f"{words[1]}.log"
        output = self.enter_context(log.open("wb"))
        process = self.enter_context(subprocess.Popen(_command(words), stdout=output, stderr=output))
        self.callback(process.kill)
        while not re.search("Ctrl-C|engine_url", said := log.read_text(encoding="utf-8")):
            assert process.poll() is None, said
            time.sleep(0.05)
        return 0, said

    def _in_bash(self, script):
        if os.name == "nt" or not all(map(shutil.which, ("bash", "curl", "jq"))):
            pytest.skip("the rest of this page needs bash, curl and jq")
        if "$TOKEN" in script:
            self.variables.setenv("TOKEN", self.project("admin", "token", "ada").out.strip())
        script = _STRICTLY + re.sub(_SERVERS, self.site, script)
        ran = subprocess.run(["bash", "-c", script], capture_output=True, encoding="utf-8")
        assert ran.returncode == 0, ran.stdout + ran.stderr


def _command(words):
    assert words[0] in ("python", "pip", "pytest", "turnproof"), (
        f"Fence what is no command as `text`: {words}"
    )
    return [sys.executable, *(words[1:] if words[0] == "python" else ["-m", *words])]
