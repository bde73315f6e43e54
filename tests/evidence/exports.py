"""Spans written by hand, in OTLP's JSON encoding."""

import json
import socket
from urllib.request import Request, urlopen

TRACE = "5b8efff798038103d269b633813fc60c"
AGENT = {"gen_ai.operation.name": "invoke_agent"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _value(value):
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value)}


def span(number, parent, attributes, trace=TRACE, **more):
    """Spans begin in the order of their numbers. `parent` is a number, an id or None."""
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if isinstance(parent, int) else parent or "",
        "name": "step",
        "startTimeUnixNano": str(1_800_000_000 * 10**9 + number * 10**6),
        "endTimeUnixNano": str(1_800_000_001 * 10**9 + number * 10**6),
        "attributes": [{"key": key, "value": _value(value)} for key, value in attributes.items()],
        **more,
    }


def tool(name, **arguments):
    recorded = {"gen_ai.tool.call.arguments": arguments} if arguments else {}
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, **recorded}


def chat(input_tokens=None, output_tokens=None, says=None):
    known = {
        "gen_ai.usage.input_tokens": input_tokens,
        "gen_ai.usage.output_tokens": output_tokens,
        "gen_ai.output.messages": says and [{"role": "assistant", "parts": says}],
    }
    return {"gen_ai.operation.name": "chat", **{key: value for key, value in known.items() if value}}


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def post(port, body, **headers):
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    headers = {"Content-Type": "application/json", **headers}
    with urlopen(Request(f"http://127.0.0.1:{port}/v1/traces", data, headers)) as answer:
        return answer.read()
