"""A user's folder, in which tests run the real command."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from textwrap import dedent

import pytest
from typer.testing import CliRunner

from turnproof.cli.main import app
from turnproof.model.errors import TurnproofError
from turnproof.workspace.workspace import Workspace


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def statuses(self):
        return [result["status"] for result in self.json["results"]]


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        """Writes a text, or data as JSON, which is YAML too."""
        text = (
            dedent(content) if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=1)
        )
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def agent(self, **settings):
        """Sets up the one agent, named `bot`."""
        self.write("turnproof.yaml", {"agents": {"bot": settings}})

    def __call__(self, *arguments, typed=None):
        """Runs a command in this process, which is quick."""
        ran = CliRunner().invoke(app, list(map(str, arguments)), typed)
        if isinstance(ran.exception, TurnproofError):
            return Outcome(2, ran.stdout, ran.stderr + str(ran.exception))
        if ran.exception and not isinstance(ran.exception, SystemExit):
            raise ran.exception
        return Outcome(ran.exit_code, ran.stdout, ran.stderr)

    def run(self, cases, *arguments, **more):
        """Runs some cases with --json."""
        return self(
            "run", self.write("set.yaml", {"name": "Set", "cases": cases, **more}), "--json", *arguments
        )

    def start(self, *arguments, env=None, **options):
        """Starts a command as a process of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "turnproof", *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            encoding="utf-8",
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )

    def process(self, *arguments, **options):
        """Runs a command as a process of its own."""
        started = self.start(*arguments, **options)
        out, err = started.communicate()
        return Outcome(started.returncode, out, err)

    def workspace(self):
        return Workspace.open(self.folder)

    def stored_bytes(self):
        return b"".join(
            path.read_bytes() for path in (self.folder / ".turnproof").iterdir() if path.is_file()
        )


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Project(folder)
