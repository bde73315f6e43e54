"""An HTTP agent whose every byte a test decides, on a real socket."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def ask(self):
        return self.body["message"]


class Endpoint(ThreadingHTTPServer):
    """`answer(call)` gives a text to reply, JSON data, or (status, body, headers)."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/chat"
        self.calls = []
        self.answer = lambda call: call.ask

    @property
    def asks(self):
        return [call.ask for call in self.calls]

    def wait_for(self, calls):
        deadline = time.monotonic() + 60
        while len(self.calls) < calls:
            assert time.monotonic() < deadline, f"only {len(self.calls)} calls came"
            time.sleep(0.01)

    def handle_error(self, request, client_address):
        """Tests hang up on it, or kill their process, on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        call = Call(self.path, dict(self.headers), json.loads(sent or "{}"), time.monotonic())
        self.server.calls.append(call)
        answer = self.server.answer(call)
        answer = {"reply": answer} if isinstance(answer, str) else answer
        status, body, headers = answer if isinstance(answer, tuple) else (200, json.dumps(answer), {})
        self.send_response(status)
        for name, value in {"Content-Length": len(body.encode()), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(project):
    """An echoing endpoint, set up as the project's agent."""
    with Endpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        project.agent(kind="http", url=server.url)
        yield server
        server.shutdown()
