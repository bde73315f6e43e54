"""Where the judge's answers are kept."""

from typing import Protocol


class JudgementCache(Protocol):
    """Keeps the judge's answers under a digest of the request. It is called from other threads."""

    def get(self, digest: str) -> str | None:
        """The answer, if it is kept."""

    def put(self, digest: str, body: str) -> None:
        """Keeps an answer, in place of any other under that digest."""
