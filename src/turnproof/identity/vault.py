"""Encryption at rest, and the user's own folder that holds the key.

The keys come from the environment, or else from a file in the user's folder. That folder is outside every
project, so a copy of a project or its database does not reveal the secrets in it.
"""

import base64
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from turnproof.model.errors import TurnproofError

# A holder may be waiting on the sign-in service, which has its own shorter time-out.
_LOCK_SECONDS = 120
KEY_VARIABLE = "TURNPROOF_SECRET_KEY"
_URL_SAFE = str.maketrans("+/", "-_")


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


class Undecryptable(TurnproofError):
    """The text was encrypted with another key, or has been changed."""


def new_key() -> str:
    """A random key."""
    return base64.urlsafe_b64encode(os.urandom(32)).decode()


class Vault:
    """Encrypts with its first key and decrypts with any, so that a new key can go in front of the old."""

    def __init__(self, keys: Sequence[str], source: str = "the keys") -> None:
        from cryptography.fernet import Fernet, MultiFernet

        self._source = source
        try:
            self._fernet = MultiFernet([Fernet(key.translate(_URL_SAFE)) for key in keys])
        except ValueError:
            raise TurnproofError(
                f"{source} must hold keys of 32 bytes in base64, as `openssl rand -base64 32` makes them."
            ) from None

    @classmethod
    def of_user(cls) -> Self:
        """The vault of the keys in the environment, or else in the user's key file, which is made once."""
        source, keys = KEY_VARIABLE, os.environ.get(KEY_VARIABLE)
        if not keys:
            path = home() / "secret.key"
            with locked(path):
                if not path.exists():
                    write_private(path, new_key() + "\n")
                source, keys = str(path), path.read_text(encoding="utf-8-sig", errors="replace")
        return cls(keys.replace(",", " ").split(), source)

    def encrypt(self, text: str) -> str:
        """The text as authenticated ASCII ciphertext."""
        return self._fernet.encrypt(text.encode()).decode()

    def decrypt(self, ciphertext: str) -> str:
        """The text that was encrypted."""
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet.decrypt(ciphertext.encode()).decode()
        except InvalidToken:
            raise Undecryptable(
                f"No key in {self._source} opens a stored secret. Put the old key back, or enter it again."
            ) from None

    def rotate(self, ciphertext: str) -> str:
        """The same text under the first key, after which the older keys are not needed for it."""
        return self.encrypt(self.decrypt(ciphertext))
