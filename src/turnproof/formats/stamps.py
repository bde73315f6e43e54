"""The line by which an exported set names the version that it was made from."""

import re
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Self

from turnproof.model.stored import StoredSet

STAMP_KEY = "exported_from"
"""Its key in YAML and JSON."""

# It has no comma or semicolon, at which a spreadsheet might cut it.
_STAMP = re.compile(r"version ([1-9][0-9]{0,8}) of set ([0-9a-f]{1,64}) \(([0-9a-f]{8})(?:-([0-9a-f]{8}))?\)")


@dataclass(frozen=True, slots=True)
class Stamp:
    """One version of one stored set."""

    set_id: str
    number: int
    digest: str
    """Of the content. After a backup is restored, the same number may be given to another version."""
    export_id: str | None = field(default=None, compare=False)
    """Tells this export from others of the same version, so that its next import is known as such."""

    @classmethod
    def of(cls, stored: StoredSet) -> Self:
        """The stamp that an export of this version gets."""
        return cls(stored.id, stored.number, stored.snapshot[:8], token_hex(4))

    @classmethod
    def parse(cls, text: object) -> Self | None:
        """The stamp that a file spells. A damaged one is none, so the file is merged with more care."""
        found = _STAMP.fullmatch(str(text).strip())
        return cls(found[2], int(found[1]), found[3], found[4]) if found else None

    def __str__(self) -> str:
        code = f"{self.digest}-{self.export_id}" if self.export_id else self.digest
        return f"version {self.number} of set {self.set_id} ({code})"
