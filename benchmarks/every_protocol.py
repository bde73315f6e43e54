"""An agent that answers at once, in about 1,500 characters of Markdown, over every protocol.

Run, it prints each kind's settings as one line of JSON and serves until its input closes.
"""

import asyncio
import json
import random
import sys

WORDS = ("leave", "policy", "manager", "approve", "portal", "request", "days", "annual", "balance", "payroll")


def reply(ask: str) -> str:
    draw = random.Random(ask)
    steps = (
        f"{n}. **{draw.choice(WORDS).title()}**: {' '.join(draw.choices(WORDS, k=26))} [1]."
        for n in range(1, 8)
    )
    return f"## About {ask}\n\n" + "\n".join(steps) + '\n\n[1]: https://example.com/policy "Leave policy"'


async def serve() -> None:
    from aiohttp import web

    from turnproof.emulator import Emulator

    async def script(turn):
        turn.say(reply(turn.text))

    async def plain(request):
        return web.json_response({"reply": reply((await request.json())["message"])})

    async def completions(request):
        message = {"role": "assistant", "content": reply((await request.json())["messages"][-1]["content"])}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    async def card(_request):
        interface = {"url": f"{site}/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        return web.json_response({"name": "Agent", "supportedInterfaces": [interface], "capabilities": {}})

    async def a2a(request):
        call = await request.json()
        parts = [{"text": reply(call["params"]["message"]["parts"][0]["text"])}]
        message = {"messageId": "1", "role": "ROLE_AGENT", "parts": parts}
        return web.json_response({"jsonrpc": "2.0", "id": call["id"], "result": {"message": message}})

    app = web.Application()
    app.add_routes(
        [web.post("/chat", plain), web.post("/chat/completions", completions), web.post("/a2a", a2a)]
    )
    app.add_routes([web.get("/.well-known/agent-card.json", card)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    site = f"http://127.0.0.1:{runner.addresses[0][1]}"
    async with Emulator(script, turn_complete=True) as emulator:
        kinds = {
            "http": {"url": f"{site}/chat"},
            "python": {"function": f"{__file__}:reply"},
            "openai": {"base_url": site, "model": "any"},
            "a2a": {"url": site},
            "directline": {"token_endpoint": emulator.token_endpoint},
            "copilot-studio": {"url": emulator.engine_url, "token": "an-access-token"},
        }
        agents = {
            kind: {"kind": kind, "rate": "none", "concurrency": 64, **more} for kind, more in kinds.items()
        }
        print(json.dumps(agents), flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(serve())
