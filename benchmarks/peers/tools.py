"""How each tool is installed, started on the benchmark's job, and asked what it found."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
INSTALLED = HERE.parents[1] / ".tools" / "peers"


class Turnproof:
    name = "turnproof"

    def install(self) -> None:
        """It is the one installed beside this Python."""

    def command(self, folder: Path, url: str, concurrency: int) -> list[str]:
        settings = {"agents": {"echo": {"kind": "http", "url": url, "body": {"message": "{{ask}}"}}}}
        (folder / "turnproof.yaml").write_text(json.dumps(settings), encoding="utf-8")
        program = str(Path(sys.executable).with_name("turnproof"))
        return [
            program,
            "run",
            "cases.csv",
            "--check",
            "contains",
            "--check",
            "equals",
            "-c",
            str(concurrency),
        ]

    def outcome(self, folder: Path, _printed: str) -> dict[str, float]:
        command = [sys.executable, "-m", "turnproof", "runs", "--json"]
        summary = json.loads(subprocess.check_output(command, cwd=folder))["runs"][0]["summary"]
        return {"passed": summary["passed"], "latency_ms": summary["latency"]["mean_ms"]}


class PythonPeer:
    def __init__(self, name: str, version: str) -> None:
        self.name, self._version = name, version
        self._python = INSTALLED / name / "bin" / "python"

    def install(self) -> None:
        if not self._python.exists():
            subprocess.run([sys.executable, "-m", "venv", self._python.parents[1]], check=True)
            packages = [f"{self.name}=={self._version}", "aiohttp"]
            subprocess.run([self._python, "-m", "pip", "install", "--quiet", *packages], check=True)

    def command(self, _folder: Path, url: str, concurrency: int) -> list[str]:
        return [
            str(self._python),
            str(HERE / f"with_{self.name.replace('-', '_')}.py"),
            url,
            str(concurrency),
        ]

    def outcome(self, _folder: Path, printed: str) -> dict[str, float]:
        return json.loads(printed.splitlines()[-1])


class Promptfoo:
    """Needs Node 22.22 or later on PATH."""

    name = "promptfoo"
    _program = INSTALLED / "promptfoo" / "node_modules" / ".bin" / "promptfoo"

    def install(self) -> None:
        if not self._program.exists():
            prefix = INSTALLED / "promptfoo"
            subprocess.run(
                ["npm", "install", "--ignore-scripts", "--prefix", prefix, "promptfoo@0.126.0"], check=True
            )

    def command(self, folder: Path, url: str, concurrency: int) -> list[str]:
        http = {"url": url, "method": "POST", "headers": {"Content-Type": "application/json"}}
        http |= {"body": {"message": "{{prompt}}"}, "transformResponse": "json.reply"}
        settings = {
            "prompts": ["{{question}}"],
            "providers": [{"id": "http", "config": http}],
            "defaultTest": {
                "assert": [{"type": kind, "value": "{{expected}}"} for kind in ("contains", "equals")]
            },
            "tests": "cases.csv",
        }
        (folder / "promptfooconfig.json").write_text(json.dumps(settings), encoding="utf-8")
        quiet = ["--no-cache", "--no-table", "--no-progress-bar"]
        return [
            shutil.which("node") or "node",
            os.path.realpath(self._program),
            "eval",
            *quiet,
            "-j",
            str(concurrency),
        ]

    def outcome(self, folder: Path, _printed: str) -> dict[str, float]:
        with closing(sqlite3.connect(folder / ".promptfoo" / "promptfoo.db")) as database:
            passed, latency = database.execute(
                "select sum(success), avg(latency_ms) from eval_results"
            ).fetchone()
        return {"passed": passed, "latency_ms": latency}


TOOLS = {
    tool.name: tool
    for tool in (
        Turnproof(),
        PythonPeer("pydantic-evals", "2.85.0"),
        PythonPeer("inspect-ai", "0.3.299"),
        Promptfoo(),
    )
}
