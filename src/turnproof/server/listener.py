"""Listening, and serving an application until told to stop."""

import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn
from fastapi import FastAPI

from turnproof.model.errors import TurnproofError

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8770
# A request may be waiting for an agent, which can take minutes.
_SECONDS_TO_FINISH = 5


def listen(port: int | None, host: str = LOOPBACK) -> socket.socket:
    """A socket on the port. With none, it is the usual port, or any free one if that is taken."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return listen(0, host)
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise TurnproofError(
            f"Could not listen on port {port}: {cause}. Choose another with --port."
        ) from None
    # Accepted sockets inherit it. Without it, each answer's body waits for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """Where it listens."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """Serves an application on a socket, and says where once it answers."""

    def __init__(self, app: FastAPI, listener: socket.socket, on_ready: Callable[[str], object]) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                ws="none",
                lifespan="on",
                log_level="warning",
                log_config=None if app.state.team else uvicorn.config.LOGGING_CONFIG,
                server_header=False,
                timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            )
        )
        self._app = app
        self._listener = listener
        self._on_ready = on_ready
        self.url = url_of(listener)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._on_ready(self.url)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Lets work finish on the first signal, and stops on the second. Uvicorn would keep waiting."""
        super().handle_exit(sig, frame)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.state.stopping = True
        await super().shutdown(sockets)

    def serve_until_stopped(self) -> None:
        """Blocks until Ctrl-C, a signal to end, or `should_exit`."""
        with self._listener, suppress(KeyboardInterrupt, SystemExit):
            self.run([self._listener])
        if not self.started:
            raise TurnproofError("The server could not start, for the reason above.")
