"""HTTP for the sign-in libraries, which block and are built on requests."""

import ssl
from typing import Any
from urllib.parse import urlsplit

import requests
import truststore
from requests.adapters import HTTPAdapter
from requests.utils import select_proxy
from urllib3 import Retry

from turnproof.net.hosts import Guard

_SECONDS = 20


class Transport(HTTPAdapter):
    """An adapter for requests that sets a time-out and trusts the operating system's certificates."""

    def __init__(self, retry: Retry | int = 0, guard: Guard | None = None) -> None:
        super().__init__(max_retries=retry)
        self._guard = guard
        self._certificates = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def serve[S: requests.Session](self, session: S, *schemes: str) -> S:
        """Mounts this adapter on a session, which may then use only these schemes and follows no redirect."""
        session.adapters.clear()
        session.max_redirects = 0
        for scheme in schemes:
            session.mount(f"{scheme}://", self)
        return session

    def build_connection_pool_key_attributes(self, request: Any, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, *arguments, **options)
        pool = {**pool, "ssl_context": self._certificates}
        if checked := getattr(request, "checked_address", None):
            return {**host, "host": checked}, {**pool, "server_hostname": host["host"]}
        return host, pool

    def send(self, request: Any, *arguments: Any, **options: Any) -> requests.Response:
        options["timeout"] = _SECONDS
        if self._guard is None:
            return super().send(request, *arguments, **options)
        parts = urlsplit(request.url)
        addresses, _ = self._guard.admit(parts.hostname or "")
        if select_proxy(request.url, options.get("proxies")):  # the certificate shows where the proxy went
            return super().send(request, *arguments, **options)
        request.headers["Host"] = parts.netloc.rpartition("@")[2]
        failure = requests.ConnectionError(f"the name {parts.hostname} is not known")
        for address in addresses:
            request.checked_address = str(address)
            try:
                return super().send(request, *arguments, **options)
            except requests.ConnectionError as error:
                failure = error
        raise failure
