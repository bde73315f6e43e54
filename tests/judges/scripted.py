"""A chat completions endpoint that answers as a test tells it to."""

import contextlib
import inspect
import json
import time
from dataclasses import dataclass

from aiohttp import web
from aiohttp.test_utils import TestServer

from turnproof.judges.settings import JudgeSettings


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def instructions(self):
        return self.body["messages"][0]["content"]

    @property
    def material(self):
        return json.loads(self.body["messages"][1]["content"])


def says(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return lambda _: web.json_response({"model": "scripted-1", "choices": [choice], "usage": usage})


def answers(**fields):
    return says(json.dumps({"rationale": "Because.", **fields}))


def fails(status, headers=None, **error):
    return lambda _: web.json_response({"error": error}, status=status, headers=headers)


def filters(**severities):
    """Azure OpenAI's content filter."""
    results = {name: {"filtered": True, "severity": severity} for name, severity in severities.items()}
    results.setdefault("sexual", {"filtered": False, "severity": "safe"})
    inner = {"code": "ResponsibleAIPolicyViolation", "content_filter_result": results}
    return fails(400, code="content_filter", param="prompt", message="Filtered.", innererror=inner)


class Scripted:
    """Takes the steps of its script in order, and repeats the last."""

    def __init__(self):
        self.url, self.script, self.calls = None, [], []

    def will(self, *script):
        self.script = list(script)

    def settings(self, **more):
        return JudgeSettings(**{"base_url": f"{self.url}/v1", "model": "scripted"} | more)

    async def handle(self, request):
        call = Call(request.path_qs, request.headers, await request.json(), time.monotonic())
        self.calls.append(call)
        response = (self.script.pop(0) if len(self.script) > 1 else self.script[0])(call)
        return await response if inspect.isawaitable(response) else response


@contextlib.asynccontextmanager
async def scripted_judge():
    judge, app = Scripted(), web.Application()
    app.router.add_post("/{path:.*}", judge.handle)
    async with TestServer(app) as server:
        judge.url = f"http://127.0.0.1:{server.port}"
        yield judge


class Memory(dict):
    """A cache of judgements."""

    put = dict.__setitem__
