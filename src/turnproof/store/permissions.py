"""Keeping a store on disk from the machine's other users. It holds whatever the agents said."""

import stat
from contextlib import suppress
from pathlib import Path

_SIDE_FILES = ("-wal", "-shm", "-journal")


def keep_private(path: Path) -> None:
    """Takes away others' access to a file or folder, if it is there and ours to change."""
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & (stat.S_IRWXG | stat.S_IRWXO):
            path.chmod(mode & stat.S_IRWXU)


def keep_database_private(path: Path) -> None:
    """Makes a SQLite file that only its owner can read, or restricts the one that is there.

    SQLite gives new side files the permissions of the main file.
    """
    path = path.resolve()
    # Never open a file that exists: closing it would release the locks that SQLite holds in this process.
    # If the file cannot be made, SQLite reports why.
    with suppress(OSError):
        path.touch(mode=0o600, exist_ok=False)
    for ending in ("", *_SIDE_FILES):
        keep_private(Path(f"{path}{ending}"))
