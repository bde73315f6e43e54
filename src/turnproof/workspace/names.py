"""The names that a stored agent, profile or rubric may have.

Any ordinary text will do, such as "HR & IT (test)": addresses, pages and exports all escape it.
"""

import re
import unicodedata
from secrets import token_hex

from turnproof.model.base import now

LONGEST_NAME = 64
ADDRESS_WORDS = (
    "chat",
    "grants",
    "monitoring",
    "principals",
    "schedules",
    "sets",
    "settings",
    "sharing",
    "studio",
    "webhooks",
)
"""What follows a name in an address. Routing decodes a slash, so "HR/chat" would lead to HR's chat."""
_JOINERS = "\u200c\u200d"  # invisible, but Persian, Indic scripts and emoji are written with them
_RETIRED = re.compile(r" \(deleted \d{4}-\d\d-\d\d, [0-9a-f]{4}\)$")


def tidy_name(typed: str) -> str:
    """A name without the differences that nobody can see, such as a doubled or no-break space."""
    return unicodedata.normalize("NFC", " ".join(typed.split()))


def spelling_problem(name: str) -> str | None:
    """Why some text cannot be a name, if it cannot."""
    if len(name) > LONGEST_NAME or not any(map(str.isalnum, name)):
        return f"A name has 1 to {LONGEST_NAME} characters, with at least one letter or digit."
    if any(unicodedata.category(each) in ("Cc", "Cf", "Cs") and each not in _JOINERS for each in name):
        return "The name holds an invisible character. Type it again."
    for part in name.split("/")[1:]:
        if part in ADDRESS_WORDS:
            return f'"/{part}" is part of an address here. Write "/{part.title()}", or use a hyphen.'
    if is_retired(name):
        return "A name that ends like this is kept for a deleted agent. Choose another."
    return None


def retired_name(agent: str) -> str:
    """What a deleted agent's runs and sets are kept under. No stored agent can have such a name."""
    return f"{agent} (deleted {now():%Y-%m-%d}, {token_hex(2)})"


def is_retired(name: str) -> bool:
    """Whether the name is one that `retired_name` gave."""
    return _RETIRED.search(name) is not None
