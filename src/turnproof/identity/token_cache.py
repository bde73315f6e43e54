"""Where a person's sign-in is kept between commands."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from turnproof.identity.profiles import Profile
from turnproof.identity.vault import Undecryptable, Vault, home, locked, write_private


class TokenCache:
    """An encrypted file of msal's tokens for one profile of one owner. It holds a single account."""

    def __init__(self, name: str, profile: Profile, owner: str) -> None:
        account = (profile.username or "").casefold()
        identity = [owner, name, profile.authority, profile.tenant_id, profile.client_id, account]
        self._path = home() / "tokens" / f"{sha256(json.dumps(identity).encode()).hexdigest()[:32]}.bin"

    def exists(self) -> bool:
        """Whether someone has signed in."""
        return self._path.is_file()

    @contextmanager
    def loaded_into(self, tokens: Any) -> Iterator[None]:
        """Fills msal's cache and saves its changes, under one lock, so that no process undoes another's."""
        vault = Vault.of_user()
        with locked(self._path):
            kept = self._path.read_text(encoding="ascii", errors="replace") if self.exists() else None
            tokens.deserialize(kept and vault.decrypt(kept))
            yield
            if tokens.has_state_changed:
                write_private(self._path, vault.encrypt(tokens.serialize()))

    def replace(self, tokens: Any) -> None:
        """Keeps a new sign-in in place of any before it."""
        ciphertext = Vault.of_user().encrypt(tokens.serialize())
        with locked(self._path):
            write_private(self._path, ciphertext)

    def move_to(self, other: TokenCache) -> None:
        """Keeps the sign-in, if there is one, when its profile is renamed."""
        if self.exists():
            with locked(self._path), locked(other._path):
                self._path.replace(other._path)

    def forget(self) -> bool:
        """Deletes the sign-in, and says whether there was one."""
        with locked(self._path):
            existed = self.exists()
            self._path.unlink(missing_ok=True)
        return existed


def rotate_caches(vault: Vault) -> int:
    """Encrypts every cache that the vault can open with its first key, and says how many that was."""
    rotated = 0
    for path in home().glob("tokens/*.bin"):
        with locked(path):
            try:
                write_private(path, vault.rotate(path.read_text(encoding="ascii", errors="replace")))
            except Undecryptable:
                continue
            rotated += 1
    return rotated
