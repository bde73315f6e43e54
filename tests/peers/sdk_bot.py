"""A request tracker on Microsoft's Agents SDK. It prints its address, and serves until its input closes."""

import asyncio
import sys
from hashlib import sha256
from urllib.request import urlopen

from aiohttp import web
from microsoft_agents.hosting.aiohttp import CloudAdapter
from microsoft_agents.hosting.core import ActivityHandler, RestChannelServiceClientFactory

# The first phrase found in a question picks its answer. Anything else is echoed.
ANSWERS = {
    "show me all requests due": "Nothing has to be finished before Friday.",
    "show me all requests": "Each of the 3 requests has a status and a priority, and is assigned to a team.",
    "high priority requests?": "One request has high priority: the server migration.",
    "all blocked requests": "One request has the status Blocked: the badge printer repair.",
    "assigned to": "I can only search by team.",
    "conference room": "Request 2, the conference room booking, is in progress.",
}


def digest_at(address):
    with urlopen(address) as file:
        return sha256(file.read()).hexdigest()


class RequestTracker(ActivityHandler):
    async def on_message_activity(self, context):
        text = context.activity.text or ""
        for file in context.activity.attachments or ():
            text += f" {file.name} {file.content_type} {await asyncio.to_thread(digest_at, file.content_url)}"
        answers = (answer for phrase, answer in ANSWERS.items() if phrase in text.lower())
        await context.send_activity(next(answers, text))


async def serve():
    adapter = CloudAdapter(channel_service_client_factory=RestChannelServiceClientFactory(None))

    async def messages(request):
        return await adapter.process(request, RequestTracker())

    app = web.Application()
    app.router.add_post("/api/messages", messages)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/api/messages", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(serve())
