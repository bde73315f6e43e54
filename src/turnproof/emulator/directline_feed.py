"""A Direct Line conversation's activities, as polls and the socket get them."""

import asyncio
import contextlib
import json
from typing import Any

from aiohttp import web

from turnproof.emulator.agent import ScriptedAgent
from turnproof.emulator.conversation import Activity
from turnproof.emulator.gateway import halved, hang_up

ActivitySet = dict[str, Any]

_REORDERED_BY_SECONDS = 0.1


class EmulatedFeed:
    """Keeps activities in order behind a watermark, and pushes them to the one open socket."""

    def __init__(self, agent: ScriptedAgent) -> None:
        self.agent = agent
        self.stored: list[Activity] = []
        self._held: list[Activity] | None = None
        self._frames: asyncio.Queue[ActivitySet | None] | None = None

    def deliver(self, activity: Activity) -> None:
        """Pass on what the agent sent. A late message holds back what follows it, so order is kept."""
        is_message = activity["type"] == "message"
        fault = self.agent.faults.draw("message", "duplicate", "late", "reorder") if is_message else None
        if fault == "late" and self._held is None:
            self._held = []
            asyncio.get_running_loop().call_later(self.agent.settings.late_by, self._release)
        for _ in range(2 if fault == "duplicate" else 1):
            if self._held is None:
                self.publish(activity, overtaken=fault == "reorder")
            else:
                self._held.append(activity)

    def publish(self, activity: Activity, *, overtaken: bool = False) -> None:
        """Store an activity and push it. An `overtaken` one reaches the socket after those that follow."""
        watermark = None
        if activity["type"] != "typing":
            watermark = str(len(self.stored))
            self.stored.append(activity)
        frame = {"activities": [activity], "watermark": watermark}
        if self._frames and overtaken:
            asyncio.get_running_loop().call_later(_REORDERED_BY_SECONDS, self._frames.put_nowait, frame)
        elif self._frames:
            self._frames.put_nowait(frame)

    def after(self, watermark: int) -> ActivitySet:
        latest = str(len(self.stored) - 1) if self.stored else None
        return {"activities": self.stored[watermark + 1 :], "watermark": latest}

    def drop_socket(self) -> None:
        if self._frames:
            self._frames.put_nowait(None)

    async def stream(self, request: web.Request, watermark: int) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(compress=False, timeout=1)
        await socket.prepare(request)
        if self._frames:
            await socket.close(code=1008, message=b"collision")
            return socket
        self._frames = asyncio.Queue()
        if (missed := self.after(watermark))["activities"]:
            self._frames.put_nowait(missed)
        pushing = asyncio.create_task(self._push(request, socket, self._frames))
        try:
            async for _ in socket:  # clients send only keep-alives
                pass
        finally:
            self._frames = None
            pushing.cancel()
        return socket

    def _release(self) -> None:
        held, self._held = self._held or [], None
        for activity in held:
            self.publish(activity)

    async def _push(
        self, request: web.Request, socket: web.WebSocketResponse, frames: asyncio.Queue[ActivitySet | None]
    ) -> None:
        with contextlib.suppress(ConnectionError):
            while (frame := await self._next_frame(frames)) is not None:
                await socket.send_str(frame)
        hang_up(request)

    async def _next_frame(self, frames: asyncio.Queue[ActivitySet | None]) -> str | None:
        """The next frame's text, which is empty for a keep-alive, or None to drop the socket."""
        try:
            async with asyncio.timeout(self.agent.settings.keep_alive):
                activities = await frames.get()
        except TimeoutError:
            return ""
        fault = self.agent.faults.draw("frame", "drop_socket", "malformed") if activities else "drop_socket"
        if fault == "drop_socket":
            return None
        return halved(json.dumps(activities)) if fault else json.dumps(activities)
