"""Serving the web app to whoever is at this machine."""

import sys
import webbrowser
from threading import Thread

from turnproof.cli.screen import say
from turnproof.workspace.workspace import Workspace


def on_a_terminal() -> bool:
    """Whether a person is there to see a browser open, and to press Ctrl-C."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def serve_locally(workspace: Workspace, port: int | None, *, open_at: str | None = None) -> None:
    """Serves until Ctrl-C. With `open_at`, a browser opens at that page."""
    from turnproof.server.app import create_app
    from turnproof.server.running import Server, listen

    def announce(url: str) -> None:
        say(f"Turnproof is at {url}{(open_at or '').rstrip('/')}", "Press Ctrl-C to stop.")
        if open_at:  # some browsers hold the call until they are closed
            Thread(target=webbrowser.open, args=(url + open_at,), daemon=True).start()

    Server(create_app(workspace), listen(port), announce).serve_until_stopped()
