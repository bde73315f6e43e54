"""Disk and peak memory for long conversations with a stateless agent, and for very large replies.

    python benchmarks/large_conversations.py [history] [replies] [--turns N] [--replies N]

Each figure is of the whole command, against a server in this process. It needs Linux or macOS, and exits with
1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MB = 1_000_000
SENTENCE = "You have 25 days of leave left this year, and can carry five over. "


class Agent(BaseHTTPRequestHandler):
    """Answers as a chat completion. A question that begins with "Large" gets 15 MB, and any other 1 kB."""

    def do_POST(self):
        question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        size = 15 * MB if question.startswith("Large") else 1000
        message = {"role": "assistant", "content": f"{question}: {SENTENCE * (size // len(SENTENCE))}"}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def agents_at(url):
    return {
        "http": {
            "kind": "http",
            "url": url,
            "body": {"messages": "{{messages}}"},
            "reply": "choices[0].message.content",
        },
        "openai": {"kind": "openai", "base_url": url},
    }


# A child's peak starts from that of its parent, so a small process in between starts the command.
PEAK_OF_COMMAND = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def peak_megabytes(folder, *arguments):
    command = [sys.executable, "-c", PEAK_OF_COMMAND, sys.executable, "-m", "turnproof", *arguments]
    environment = os.environ | {"TURNPROOF_HOME": str(folder / "home")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return int(done.stdout) / MB


def measure(agent, cases):
    """The megabytes of disk, of memory to run the cases, and of memory to export them as JUnit."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "turnproof.yaml").write_text(json.dumps({"agents": {"bot": agent}}), encoding="utf-8")
        (folder / "set.json").write_text(json.dumps({"name": "Benchmark", "cases": cases}), encoding="utf-8")
        run = peak_megabytes(folder, "run", "set.json")
        disk = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / MB
        export = peak_megabytes(folder, "export", "last", "-o", "results.xml")
    return {"disk": disk, "run": run, "export": export}


def turn(question):
    return {"ask": question, "checks": [{"contains": "25 days"}]}


def report(title, figures, targets):
    """Prints the figures, and says whether they meet their targets."""
    missed = [name for name, most in targets.items() if figures[name] >= most]
    shown = ", ".join(f"{name} {value:,.0f} MB" for name, value in figures.items())
    print(f"{title}: {shown}" + (f" (missed: {', '.join(missed)})" if missed else ""), flush=True)
    return not missed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=["history", "replies"])
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--replies", type=int, default=20)
    options = parser.parse_args()
    parts = options.parts or ["history", "replies"]
    server = ThreadingHTTPServer(("127.0.0.1", 0), Agent)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    agents, met = agents_at(f"http://127.0.0.1:{server.server_port}/"), []
    if "history" in parts:
        cases = [{"turns": [turn(f"Question {c}.{t}") for t in range(options.turns)]} for c in range(10)]
        for kind, agent in agents.items():
            title = f"10 conversations of {options.turns} turns, {kind}"
            met.append(report(title, measure(agent, cases), {"disk": 30, "run": 250, "export": 150}))
    if "replies" in parts:
        cases = [turn(f"Large {number}") for number in range(options.replies)]
        title = f"{options.replies} replies of 15 MB"
        met.append(report(title, measure(agents["http"], cases), {"run": 900, "export": 400}))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
