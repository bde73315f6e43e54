"""The judges that a run can call on."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Protocol, Self

from turnproof.judges.settings import JudgeSettings


class JudgementCache(Protocol):
    """Keeps the judge's answers under a digest of the request. It is called from other threads."""

    def get(self, digest: str) -> str | None:
        """The answer, if it is kept."""

    def put(self, digest: str, body: str) -> None:
        """Keeps an answer, in place of any other under that digest."""


class Judges:
    """The LLM judge where one is configured, and the local models. Nothing loads until it is used."""

    def __init__(
        self,
        settings: JudgeSettings | None,
        cache: JudgementCache | None = None,
        token: Callable[[str | None], Awaitable[str]] | None = None,
        models: Path | None = None,
    ) -> None:
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()
