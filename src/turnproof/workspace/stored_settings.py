"""Settings that were saved from the browser or the API, and who may use a profile.

A stored entry shows its secrets masked, and decrypts them only when it is read. Whoever saves an agent's
address receives every token that is sent there. So someone else's profile is used with that agent only if the
profile's `lend_to` lists the address.
"""

import json
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

from pydantic import BaseModel

from turnproof.agents.base import Agent
from turnproof.formats.yaml_json import Document
from turnproof.model.base import Model, as_data, listed
from turnproof.net.secrets import Secrets
from turnproof.store.connections import ConnectionRow
from turnproof.workspace.access import Actor
from turnproof.workspace.config import FILE_NAME, Entry

LEND_TO = "lend_to"
"""A profile's setting: the addresses, saved by others, to which its tokens may be sent, or `any`."""
SHARED = "shared"
"""A setting of a profile of the file: `true` lets everyone on a team server test as it."""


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


def owns(profile: Entry, principal: str) -> bool:
    """Whether this principal created the profile. Nobody owns the profiles in turnproof.yaml."""
    return isinstance(profile, StoredEntry) and profile.kept.owner == principal


def is_shared(profile: Entry) -> bool:
    """Whether everyone may test as the profile."""
    if isinstance(profile, StoredEntry):
        return profile.kept.shared
    return as_data(profile.written.get(SHARED)) is True


def serves(profile: Entry, actor: Actor) -> bool:
    """Whether the actor may test as the profile."""
    if isinstance(profile, StoredEntry) and actor.answers_for(profile.kept.owner):
        return True
    return actor.local or is_shared(profile)


def origin_of(address: str) -> str:
    """The scheme, host and port of an address."""
    scheme, _, rest = address.lower().partition("://")
    return f"{scheme}://{re.split('[/?#]', rest)[0].rpartition('@')[2]}"


def address_refusal(name: str, profile: Entry | None, entry: Entry, settings: Model) -> str | None:
    """Why the profile's tokens may not go to the addresses in some settings, if they may not.

    Whoever saved the address must own the profile, or the profile's `lend_to` must list the address.
    """
    if profile is None or not isinstance(entry, StoredEntry) or owns(profile, entry.kept.saved_by):
        return None
    allowed = [str(each) for each in listed(profile.written.get(LEND_TO)) or ()]
    # The judge has a base_url, and an evidence source has a url.
    keys = settings.traits.addresses if isinstance(settings, Agent) else ("base_url", "url")
    origins = {origin_of(address) for key in keys if (address := getattr(settings, key, None))}
    if "any" in allowed or (origins and origins <= set(map(origin_of, allowed))):
        return None
    setting = f"`{LEND_TO}: [{', '.join(sorted(origins)) or 'any'}]`"
    way_out = "Its owner can add" if isinstance(profile, StoredEntry) else f"In {FILE_NAME}, give it"
    return (
        f'The profile "{name}" does not allow this address, which was set in the browser. '
        f"{way_out} {setting}. Or use a profile of your own."
    )
