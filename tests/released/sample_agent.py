"""The agent that the samples were recorded with. It uses the standard library alone, as any release may."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

CARD = {
    "type": "AdaptiveCard",
    "body": [{"type": "TextBlock", "text": "Your request is with the payroll office"}],
    "actions": [{"type": "Action.Submit", "title": "Confirm", "data": {"step": "confirm"}}],
}
ANSWERS = {
    "How much leave?": {"reply": "You get **twenty five** days a year. é🙂", "tools": ["LookUpLeave"]},
    "Book a day": {"reply": "Here it is.", "cards": [CARD]},
    "Where is the office?": {"reply": "In Leeds."},
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append(request)
        if request.get("ask") == "Are you there?":
            self.server.reached_slow_question.set()
            self.server.may_answer.wait(60)
        body = json.dumps(ANSWERS.get(request.get("ask"), {"reply": "Done."})).encode()
        self.send_response(500 if request.get("ask") == "Break" else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def sample_agent():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.reached_slow_question, server.may_answer = [], Event(), Event()
        server.may_answer.set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # a client that was killed has hung up
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()
