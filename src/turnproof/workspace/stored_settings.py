"""Settings that were entered in the browser, read as those of turnproof.yaml are."""

import json
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

from pydantic import BaseModel

from turnproof.formats.yaml_json import Document
from turnproof.net.secrets import Secrets
from turnproof.store.connections import ConnectionRow
from turnproof.workspace.config import Entry


@lru_cache(maxsize=4096)
def _without_lines(name: str) -> Document:
    return Document(name, "")


@dataclass(frozen=True, slots=True)
class StoredEntry(Entry):
    """What is `written` has its secrets masked. Only reading it decrypts them."""

    kept: ConnectionRow = field(kw_only=True)

    @classmethod
    def of(cls, kept: ConnectionRow) -> Self:
        """The entry of a stored row."""
        return cls(kept.public, _without_lines(kept.name), (), False, kept=kept)

    def unsealed(self) -> dict[str, Any]:
        """The settings with their secrets."""
        from turnproof.identity.vault import Vault

        settings: dict[str, Any] = json.loads(Vault.of_user().decrypt(self.kept.sealed))
        for key in self.place:
            settings = settings[str(key)]
        return settings

    def part(self, key: str) -> Entry:
        return replace(self, written=self.written[key], place=(*self.place, key))

    def read[M: BaseModel](self, model: type[M], secrets: Secrets, *, without: tuple[str, ...] = ()) -> M:
        plain = Entry(self.unsealed(), self.document, self.place, reads_environment=False)
        return plain.read(model, secrets, without=without)
