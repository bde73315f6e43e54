import asyncio
import socket

import aiohttp
from yarl import URL

from turnproof.emulator import Emulator

UPGRADE = (
    "Host: emulator\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


async def test_a_client_that_dies_while_opening_its_socket_leaves_no_traceback(caplog):
    async with Emulator() as emulator, aiohttp.ClientSession() as http:
        secret = {"Authorization": f"Bearer {emulator.settings.secret}"}
        started = await http.post(f"{emulator.url}/v3/directline/conversations", headers=secret)
        url = URL((await started.json())["streamUrl"])
        # Nothing is awaited here, so the client is gone before the emulator reads its request.
        with socket.create_connection((url.host, url.port)) as client:
            client.sendall(f"GET {url.raw_path_qs} HTTP/1.1\r\n{UPGRADE}".encode())
        await asyncio.sleep(0.2)
        assert emulator.count("socket") == 1
    assert "Traceback" not in caplog.text
