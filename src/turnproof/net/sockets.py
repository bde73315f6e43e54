"""How many sockets this process may hold."""

import sys
from contextlib import suppress

_WANTED = 4096


def socket_allowance() -> int:
    """The limit on open files, raised first where the system starts a process with as few as 256."""
    if sys.platform == "win32":
        return _WANTED
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _WANTED:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (_WANTED if hard < 0 else min(_WANTED, hard), hard))
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _WANTED if soft < 0 else min(soft, _WANTED)
