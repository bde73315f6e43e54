"""The emulator's public interface: starting it, its addresses, what it received, and stopping it."""

import asyncio
import threading
import time
from collections.abc import Coroutine
from typing import Any, Self

from aiohttp import web

from turnproof.emulator.agent import ScriptedAgent
from turnproof.emulator.app_insights import EmulatedAppInsights
from turnproof.emulator.conversation import EmulatorSettings
from turnproof.emulator.dataverse import EmulatedDataverse
from turnproof.emulator.direct_to_engine import BASE_PATHS, DirectToEngine
from turnproof.emulator.directline import TOKEN_PATHS, DirectLine
from turnproof.emulator.gateway import Gateway
from turnproof.emulator.maker_api import EmulatedMakerApi
from turnproof.emulator.plain_http import PlainHttp
from turnproof.emulator.turn import Script, Turn

LONGEST_URL = 32 * 1024  # Dataverse's limit, which a batched filter can reach


async def echo(turn: Turn) -> None:
    turn.say(turn.text)


class Emulator:
    """Serves a script on 127.0.0.1 over every protocol.

    `async with` runs it on the current event loop, and `with` in a background thread. Leaving either
    block raises the first exception that the script raised.
    Other keywords are the fields of `EmulatorSettings`.
    """

    def __init__(
        self,
        script: Script = echo,
        *,
        greeting: str | Script | None = "Hello, how can I help?",
        port: int = 0,
        **settings: Any,
    ) -> None:
        self.port = port
        self.settings = EmulatorSettings(**settings)
        self._agent = ScriptedAgent(script, greeting, self.settings)
        self._gateway = Gateway(self._agent)
        self._directline = DirectLine(self._gateway)
        for service in (PlainHttp, DirectToEngine, EmulatedDataverse, EmulatedAppInsights):
            service(self._gateway)
        self.evaluations = EmulatedMakerApi(self._gateway).evaluations
        self.faults = self._agent.faults
        self.conversations = self._agent.conversations
        self.received = self._agent.received
        self.calls = self._gateway.calls

    @property
    def url(self) -> str:
        """The host of Direct Line, Dataverse and Application Insights."""
        return f"http://127.0.0.1:{self.port}"

    @property
    def chat_url(self) -> str:
        return f"{self.url}/chat"

    @property
    def token_endpoint(self) -> str:
        path = TOKEN_PATHS[self.settings.runtime].format(schema=self.settings.schema_name)
        return f"{self.url}{path}?api-version=2022-03-01-preview"

    @property
    def engine_url(self) -> str:
        """The direct-to-engine base, before `/conversations`."""
        return self.url + BASE_PATHS[self.settings.runtime].format(schema=self.settings.schema_name)

    @property
    def messages(self) -> list[str]:
        """The text of every message that reached the agent, in order, throttled ones included."""
        activities = [each.activity for each in self.received]
        return [activity.get("text") or "" for activity in activities if activity["type"] == "message"]

    @property
    def throttled(self) -> int:
        return self._agent.throttled

    def count(self, call: str) -> int:
        """How many calls of that name were made."""
        return sum(each.name == call for each in self.calls)

    def expire_tokens(self, conversation_id: str | None = None) -> None:
        """End every Direct Line token given so far, or those of one conversation."""
        for grant in list(self._gateway.grants.values()):
            if conversation_id in (None, grant.conversation_id):
                grant.expires = time.monotonic() - 1

    def drop_sockets(self) -> None:
        """Cut every open Direct Line socket."""
        for feed in list(self._directline.feeds.values()):
            self._loop.call_soon_threadsafe(feed.drop_socket)

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._runner = web.AppRunner(
            self._gateway.app,
            access_log=None,
            handler_cancellation=True,
            shutdown_timeout=0.05,
            max_line_size=LONGEST_URL,
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        await self._agent.stop()
        if self._agent.crashes:
            raise self._agent.crashes[0]

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="emulator", daemon=True)
        self._thread.start()
        try:
            self._wait_for(self.__aenter__())
        except BaseException:
            self._end_thread()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._wait_for(self.__aexit__())
        finally:
            self._end_thread()

    def _wait_for(self, work: Coroutine[Any, Any, object]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _end_thread(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
