"""The judges that a run can call on."""

from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from turnproof.judges.errors import NoJudge
from turnproof.judges.settings import JudgementCache, JudgeSettings
from turnproof.model.advice import SET_UP_A_JUDGE, joined
from turnproof.net.http import Http
from turnproof.net.secrets import Secrets

if TYPE_CHECKING:
    from turnproof.judges.endpoint import TokenSource
    from turnproof.judges.llm import Llm
    from turnproof.judges.local.runtime import LocalModels


class Judges:
    """The LLM judge where one is configured, and the local models. Nothing loads until it is used."""

    def __init__(
        self,
        settings: JudgeSettings | None,
        cache: JudgementCache | None = None,
        token: TokenSource | None = None,
        models: Path | None = None,
        secrets: Secrets | None = None,
    ) -> None:
        self._settings, self._cache, self._token, self._models = settings, cache, token, models
        self._secrets = secrets or Secrets()
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    @property
    def has_llm(self) -> bool:
        """Whether a judge is configured."""
        return self._settings is not None

    @cached_property
    def llm(self) -> Llm:
        """The configured judge. Raises `NoJudge` if there is none."""
        if self._settings is None:
            raise NoJudge(joined("A judge is needed.", SET_UP_A_JUDGE))
        from turnproof.judges.endpoint import JudgeEndpoint
        from turnproof.judges.llm import Llm

        http = Http(vouched=True)  # only an administrator sets the judge up
        self._stack.push_async_exit(http)
        return Llm(JudgeEndpoint(self._settings, http, self._token, self._secrets), self._cache)

    @cached_property
    def local(self) -> LocalModels:
        """The models that run on this machine."""
        from turnproof.judges.local.runtime import LocalModels

        return LocalModels(self._models)
