"""Making aiohttp connect to the addresses that the guard checked, and to no other.

If aiohttp looked a host up again after the check, DNS could give it another address, such as an internal one.
So its resolver answers only with the addresses that were checked.
"""

import asyncio
import math
import socket
import time
from collections.abc import Mapping
from typing import Any

from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.resolver import ThreadedResolver
from yarl import URL

from turnproof.model.conversation import CallError, Cause
from turnproof.model.errors import TurnproofError
from turnproof.net.hosts import IP, Guard, address_in, refused

_SECONDS_FRESH = 5
_SECONDS_TRUSTED = 60


class Pins(AbstractResolver):
    """Resolves only the hosts that were admitted, and the proxies."""

    def __init__(self, guard: Guard, *, vouched: bool = False) -> None:
        self._guard, self._vouched = guard, vouched
        self._admitted: dict[str, tuple[float, list[IP], bool]] = {}
        self._proxies: set[str] = set()
        self._checks: dict[str, asyncio.Task[TurnproofError | None]] = {}

    async def admit(
        self, url: URL, headers: Mapping[str, str] | None, route: Mapping[str, Any]
    ) -> tuple[URL, Mapping[str, str] | None]:
        """The address and headers to call with. Raises if the host is not allowed."""
        host = url.raw_host or ""
        addresses, listed = await self._checked(host)
        if not route["proxy"]:
            if not addresses:
                raise CallError(Cause.UNREACHABLE, f"Could not connect to {host}: the name is not known.")
            return url, headers
        self._proxies.add(URL(route["proxy"]).raw_host or "")
        # A proxy looks a name up again, and may get another answer. Over TLS, the certificate shows that.
        if listed or (url.scheme in ("https", "wss") and address_in(host) is None):
            return url, headers
        if not addresses:
            raise refused(host, "has an address that only the proxy knows")
        return url.with_host(str(addresses[0])), {"Host": url.host_port_subcomponent or "", **(headers or {})}

    async def _checked(self, host: str) -> tuple[list[IP], bool]:
        """A host's checked addresses.

        They are refreshed in the background, as a wait would count as latency.
        """
        age = time.monotonic() - self._admitted[host][0] if host in self._admitted else math.inf
        if age > _SECONDS_FRESH and (host not in self._checks or self._checks[host].done()):
            self._checks[host] = asyncio.create_task(self._check(host))
        if age > _SECONDS_TRUSTED and (refusal := await asyncio.shield(self._checks[host])):
            raise refusal
        return self._admitted[host][1:]

    async def _check(self, host: str) -> TurnproofError | None:
        try:
            addresses, listed = await asyncio.to_thread(self._guard.admit, host, vouched=self._vouched)
        except TurnproofError as refusal:
            self._admitted.pop(host, None)
            return refusal
        # A look-up that fails for a moment must not cut off a host that was reached.
        earlier = self._admitted[host][1] if host in self._admitted else []
        self._admitted[host] = time.monotonic(), addresses or earlier, listed
        return None

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if host in self._proxies and host not in self._admitted:
            return await ThreadedResolver().resolve(host, port, family)
        if host not in self._admitted or not self._admitted[host][1]:
            raise OSError(None, "its address was not checked")
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET6 if address.version == 6 else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in self._admitted[host][1]
        ]

    async def close(self) -> None:
        """It holds nothing open."""
