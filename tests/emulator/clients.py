"""Bare clients, so that the tests see exactly what is on the wire."""

import json

USER = {"Authorization": "Bearer user-token"}


class Line:
    """One Direct Line conversation."""

    def __init__(self, web, emulator, started):
        self.web = web
        self.id = started["conversationId"]
        self.stream_url = started["streamUrl"]
        self.url = f"{emulator.url}/v3/directline/conversations/{self.id}"
        self.headers = {"Authorization": f"Bearer {started['token']}"}

    @classmethod
    async def start(cls, web, emulator):
        token = (await (await web.get(emulator.token_endpoint)).json())["token"]
        headers = {"Authorization": f"Bearer {token}"}
        started = await web.post(f"{emulator.url}/v3/directline/conversations", headers=headers)
        return cls(web, emulator, await started.json())

    async def send(self, text=None, **fields):
        activity = {"type": "message", "from": {"id": "me", "role": "user"}, "text": text, **fields}
        return await self.web.post(f"{self.url}/activities", json=activity, headers=self.headers)

    async def get(self, path="", **query):
        return await (await self.web.get(self.url + path, params=query, headers=self.headers)).json()

    async def activities(self):
        return (await self.get("/activities"))["activities"]


async def until_complete(socket):
    activities = []
    while not activities or activities[-1].get("name") != "turn.complete":
        activities += (await socket.receive_json(timeout=10))["activities"]
    return activities


async def engine_post(web, emulator, path, body, accept="text/event-stream"):
    url = f"{emulator.engine_url}/conversations{path}?api-version=1"
    return await web.post(url, json=body, headers=USER | {"Accept": accept})


async def engine_turn(web, emulator, text, conversation="c1", **fields):
    body = {"activity": {"type": "message", "text": text, **fields}}
    lines = (await (await engine_post(web, emulator, f"/{conversation}", body)).text()).splitlines()
    assert lines[-3:] == ["event: end", "data: end", ""]
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


async def chat(web, emulator, message, session="c1"):
    return await web.post(emulator.chat_url, json={"message": message, "session": session})


async def reply(web, emulator, message, session="c1"):
    return (await (await chat(web, emulator, message, session)).json())["reply"]


def texts(activities):
    return [activity.get("text") for activity in activities if activity["type"] == "message"]


def kinds(activities):
    return [each.get("name") or each.get("valueType") or each["type"] for each in activities]
