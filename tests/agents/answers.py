"""Answers of each kind of agent as plain data, and a server that gives them byte for byte."""

import json
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.agents.channels import run


def chat(content, finish="stop", **message):
    return {
        "choices": [
            {"finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
        ]
    }


def message_item(text, **more):
    return {
        "type": "message",
        "status": "completed",
        "content": [{"type": "output_text", "text": text}],
        **more,
    }


def responses(*output, **more):
    return {"status": "completed", "output": list(output), **more}


def task(state="completed", text=None, **more):
    artifacts = [] if text is None else [{"artifactId": "a", "parts": [{"text": text}]}]
    return {"result": {"task": {"id": "t", "status": {"state": state}, "artifacts": artifacts, **more}}}


WHOLE = {
    "http": lambda text: {"reply": text},
    "chat": chat,
    "responses": lambda text: responses(message_item(text)),
    "a2a": lambda text: task(text=text),
}


def settings(kind, url):
    if kind == "http":
        return {"kind": "http", "url": url}
    if kind == "a2a":
        return {"kind": "a2a", "url": url, "version": "1.0"}
    return {"kind": "openai", "base_url": url, "api": kind}


@asynccontextmanager
async def serving(*scripts):
    """Answers "ask-N" with the next of script N: data, or a response's arguments. The last is repeated."""
    queues = [list(script) for script in scripts]

    async def handle(request):
        queue = queues[int((await request.text()).split("ask-")[1].split('"')[0])]
        answer = queue.pop(0) if len(queue) > 1 else queue[0]
        return web.Response(**answer) if "body" in answer else web.json_response(answer)

    app = web.Application()
    app.router.add_post("/{path:.*}", handle)
    async with TestServer(app) as server:
        yield f"http://127.0.0.1:{server.port}/"


def with_status(status, data):
    return {"status": status, "body": json.dumps(data).encode()}


async def results(kind, scripts, check, **more):
    """Runs a case for each script."""
    async with serving(*scripts) as url:
        cases = [{"ask": f"ask-{number}", "checks": [check]} for number in range(len(scripts))]
        return await run(settings(kind, url) | more, *cases)


async def statuses(kind, answers, check, **more):
    return [result.status for result in await results(kind, [[each] for each in answers], check, **more)]
