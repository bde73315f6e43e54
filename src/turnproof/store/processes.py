"""Telling whether the process that wrote a row is still there."""

import os
import socket
import time
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _host() -> str:
    # Containers can share a host name, and yet not see each other's processes.
    namespace = Path("/proc/self/ns/pid")
    return socket.gethostname() + (f" ({namespace.stat().st_ino})" if namespace.exists() else "")


def this_process() -> dict[str, Any]:
    """The columns by which a row names this process."""
    return {"host": _host(), "pid": os.getpid(), "claimed_at": time.time()}


def process_exists(row: Any) -> bool | None:
    """Whether the process that a row names is running, or None where this machine cannot tell."""
    if row.host != _host():
        return None
    import psutil

    try:
        process = psutil.Process(row.pid)
        # A process that started after the row was written has only inherited the number.
        return bool(process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= row.claimed_at + 2)
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return None
