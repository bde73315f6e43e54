"""The folder in the user's profile that holds keys and token caches."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turnproof.model.errors import TurnproofError

# A holder may be waiting on the sign-in service, which has its own shorter time-out.
_LOCK_SECONDS = 120


def home() -> Path:
    """The folder. It is never inside a project, so that nothing in it is committed or zipped by mistake."""
    from platformdirs import user_data_path

    return Path(os.environ.get("TURNPROOF_HOME") or user_data_path("turnproof", appauthor=False))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other threads and processes from a file, and explains any failure to use it."""
    from filelock import FileLock, Timeout

    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
            yield
    except Timeout:
        raise TurnproofError(f"Another process holds {path}. Try again when it has ended.") from None
    except OSError as error:
        message = f"Could not use {path}: {error.strerror}. Set TURNPROOF_HOME to a folder you can write to."
        raise TurnproofError(message) from None


def write_private(path: Path, text: str) -> None:
    """Replaces a file in one step with one that only its owner can read."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
