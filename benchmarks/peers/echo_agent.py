"""The agent that every tool is timed against. It prints its port, then serves on loopback."""

import asyncio
import socket

from aiohttp import web

calls = 0


async def chat(request: web.Request) -> web.Response:
    global calls
    calls += 1
    message = (await request.json())["message"]
    if delay := float(request.match_info["delay"]):
        await asyncio.sleep(delay)
    return web.json_response({"reply": f"The answer to: {message}"})


async def take_count(_request: web.Request) -> web.Response:
    global calls
    counted, calls = calls, 0
    return web.json_response(counted)


app = web.Application()
app.add_routes([web.post("/chat/{delay}", chat), web.get("/calls", take_count)])
listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
print(listener.getsockname()[1], flush=True)
web.run_app(app, sock=listener, backlog=1024, access_log=None, print=None)
